"""PCHI on real data: the measurements in docs/metrics.md."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image, ImageColor
from scipy import ndimage, stats
from skimage.color import lab2rgb, rgb2lab

from harmonize.attention.frozen import CompactAttention
from harmonize.media.thumbnail import subsample_image
from harmonize.metrics import pchi
from harmonize.metrics.harmony import aesthetic_measure

pytestmark = pytest.mark.figures


def apply_blur(image, sigma):
    return ndimage.gaussian_filter(image, sigma, axes=(0, 1))


def add_noise(image, sigma):
    return image + sigma * np.random.default_rng(0).standard_normal(image.shape, np.float32)


def compress_jpeg(image, quality):
    Image.fromarray(np.uint8(image * 255 + 0.5)).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.float32(Image.open(file)) / 255


def quantize_levels(image, levels):
    return np.round(image * (levels - 1)) / (levels - 1)


def add_halos(image, amount):
    return image + amount * (image - apply_blur(image, 4))


def apply_warp(image, pixels):
    rows, columns = np.indices(image.shape[:2], np.float32)
    coordinates = rows + pixels * np.sin(columns / 8), columns + pixels * np.sin(rows / 8)
    resample = partial(ndimage.map_coordinates, coordinates=coordinates, order=1, mode="nearest")
    return np.stack([resample(image[..., channel]) for channel in range(3)], 2)


def array_to_batch(image):
    return torch.from_numpy(np.float32(image).clip(0, 1)).permute(2, 0, 1)[None]


@pytest.fixture(scope="module")
def images(shared):
    paths = sorted(shared.glob("data/images/val/*/*"))
    return [np.float32(Image.open(path).convert("RGB")) / 255 for path in paths]


@pytest.mark.parametrize(
    ("distort", "amounts", "term"),
    [
        (add_noise, (0.01, 0.03, 0.1), "artifact"),
        (compress_jpeg, (50, 20, 5), "artifact"),
        (quantize_levels, (32, 16, 8), "artifact"),
        (add_halos, (0.3, 1, 2), "artifact"),
        (apply_blur, (1, 2, 4), "consistency"),
        (apply_warp, (1, 3, 6), "consistency"),
    ],
)
def test_each_distortion_step_lowers_its_term(images, distort, amounts, term):
    scores = np.array(
        [
            [
                getattr(pchi(array_to_batch(x), array_to_batch(distort(x, amount))), term).item()
                for amount in amounts
            ]
            for x in images
        ]
    )
    decreasing = (np.diff(scores, prepend=1) < 0).all(1)
    print(f"\n{distort.__name__}: {scores.mean(0).round(3)}, falls in {decreasing.sum()}")
    assert decreasing.mean() >= 0.9


def test_desaturation_does_not_raise_pchi(images):
    attention, changes = CompactAttention(), []
    for image in images:
        before, lab = array_to_batch(image), rgb2lab(image)
        weights = attention(subsample_image(before)).weights
        grayed = (
            array_to_batch(lab2rgb(lab * np.float32([1, chroma_scale, chroma_scale])))
            for chroma_scale in (0.5, 0)
        )
        input_score, *others = (
            pchi(before, after, weights).pchi.item() for after in (before, *grayed)
        )
        changes.append(np.subtract(others, input_score))
    not_higher = np.less_equal(changes, 0).all(1)
    print(
        f"\nhalf and wholly gray: {np.mean(changes, 0).round(3)}, no higher in {not_higher.sum()}"
    )
    assert not_higher.mean() >= 0.9


def test_harmony_is_uncorrelated_with_theme_ratings(shared):
    themes = pd.read_csv(shared / "data/ratings/themes/mturk.csv").query("split == 'test'")
    hexes = themes[["c1", "c2", "c3", "c4", "c5"]].to_numpy()
    rgb = np.float32([[ImageColor.getrgb(color) for color in theme] for theme in hexes]) / 255
    stripes = torch.from_numpy(rgb).mT[:, :, None]
    scores = {
        "PCHI's harmony": pchi(stripes, stripes).harmony,
        "plain Moon-Spencer": aesthetic_measure(torch.from_numpy(rgb2lab(rgb)).mT),
    }
    for name, score in scores.items():
        pearson, spearman = (x(score, themes["rating"]) for x in (stats.pearsonr, stats.spearmanr))
        low, high = pearson.confidence_interval()
        print(
            f"\n{name}, {len(themes)} themes: r {pearson.statistic:.3f} [{low:.3f}, {high:.3f}], "
            f"rho {spearman.statistic:.3f}"
        )
        assert abs(pearson.statistic) < 0.15
