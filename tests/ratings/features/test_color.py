import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy import ndimage, signal, stats
from skimage.color import rgb2lab
from skimage.measure import shannon_entropy
from skimage.morphology import disk, local_minima

from harmonize.media import from_array
from harmonize.ratings.features.color import FEATURE_NAMES, compute_color_features, compute_warmth
from harmonize.ratings.features.watershed import compute_basin_areas


def extract_features(pixels):
    return dict(
        zip(
            FEATURE_NAMES,
            compute_color_features(from_array(np.array(pixels)).frames[0]),
            strict=True,
        )
    )


def test_features_match_reference_implementation_at_larger_size(read_demo_image):
    pixels = np.asarray(Image.fromarray(read_demo_image("coffee")).resize((320, 180)))
    kernel = disk(12.5)[..., None] / disk(12.5).sum()
    padded = np.pad(pixels / 255, [(13, 12), (13, 12), (0, 0)], "edge")
    blurred = signal.fftconvolve(padded, kernel, "valid", (0, 1)).clip(0, 1)
    lab = rgb2lab(blurred)
    flat, lightness = lab.reshape(-1, 3), lab[::2, ::2, 0]
    neighbors = [np.roll(lightness, (y - 1, x - 1), (0, 1)) for y, x in np.ndindex(3, 3)]
    actual = extract_features(pixels)
    moments = [*flat.mean(0), *flat.std(0), *np.cbrt(stats.moment(flat, 3))]
    assert list(actual.values())[:9] == pytest.approx(moments, rel=0.04, abs=0.3)
    assert actual["tone contrast"] == pytest.approx(np.hypot(*flat.std(0)[1:]), rel=0.02)
    gray = (255 * blurred @ [0.299, 0.587, 0.114]).round()
    assert actual["richness"] == pytest.approx(shannon_entropy(gray), abs=0.05)
    contrast = np.square(lightness - neighbors)[:, 1:-1, 1:-1].sum(0).mean() / 8
    assert actual["lightness contrast"] == pytest.approx(contrast, rel=0.07)


def test_features_are_resolution_independent(read_demo_image):
    image = Image.fromarray(read_demo_image("rocket"))
    small, large = (
        extract_features(image),
        extract_features(image.resize((3 * image.width, 3 * image.height))),
    )
    for name in ("mean L*", "spread a*", "lightness contrast", "cool/warm contrast"):
        assert large[name] == pytest.approx(small[name], rel=0.04)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (50, 40)])
def test_one_color_is_one_region_without_contrast(shape):
    actual = extract_features(np.full((*shape, 3), (200, 30, 30), np.uint8))
    assert (actual["regions"], actual["richness"], actual["region sizes"]) == (1, 0, 0)
    assert actual["tone contrast"] == pytest.approx(0, abs=1e-3)
    assert actual["area difference"] == pytest.approx(np.std([1] + 7 * [0]))


def test_warmth_is_equation_28():
    orange = torch.tensor([60, 40 * np.cos(np.radians(50)), 40 * np.sin(np.radians(50))])
    expected = -0.89 + 0.052 * 40 * (1 + 0.16 * np.cos(np.radians(-250)))
    assert compute_warmth(orange.view(3, 1, 1)).item() == pytest.approx(expected)


@settings(max_examples=60)
@given(
    arrays(
        np.uint8,
        array_shapes(min_dims=2, max_dims=2, min_side=3, max_side=12),
        elements=st.integers(0, 3),
        fill=st.nothing(),
    )
)
def test_basin_count_equals_regional_minimum_count(gray):
    areas = compute_basin_areas(gray)
    assert len(areas) == max(ndimage.label(local_minima(gray, connectivity=1))[1], 1)
    assert areas.sum() == gray.size


def test_pixels_drain_to_their_downhill_minimum():
    assert list(compute_basin_areas(np.uint8([[0, 1, 2, 3, 9, 5, 4]]))) == [5, 2]
