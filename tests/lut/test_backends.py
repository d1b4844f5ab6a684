import numpy as np
import pytest
import torch
from skimage.color import rgb2xyz

from harmonize.color.colors import Colors
from harmonize.color.encoding import SRGB_ENCODING
from harmonize.color.srgb import linear_to_srgb
from harmonize.lut.ocio_backend import ArrayRenderer, CachedLUTRenderer
from harmonize.lut.torch_backend import apply_transform, bake_lut
from harmonize.media.tensors import pixels_to_tensor, tensor_to_pixels
from harmonize.transforms.hue_chroma import HueChromaTransform
from harmonize.transforms.hue_chroma_grid import CHROMA_BIN_COUNT, HUE_BIN_COUNT

GRID_SHAPE = (1, 1, CHROMA_BIN_COUNT, HUE_BIN_COUNT)


@pytest.fixture
def random_transform():
    """Much less smooth than a fitted transform, so that a wrong index or weight is detected."""
    generator = torch.Generator().manual_seed(0)
    return HueChromaTransform(
        *(scale * torch.randn(GRID_SHAPE, generator=generator) for scale in (60, 0.3, 0))
    )


@pytest.fixture
def colors():
    return torch.rand(1, 3, 60, 70, generator=torch.Generator().manual_seed(1))


@pytest.mark.parametrize(("dtype", "tolerance"), [("u1", 1), ("u2", 8), ("f4", 1e-4)])
def test_torch_and_opencolorio_backends_agree(random_transform, colors, dtype, tolerance):
    pixels = tensor_to_pixels(colors, np.dtype(dtype))
    expected = tensor_to_pixels(
        apply_transform(random_transform, pixels_to_tensor(pixels)), pixels.dtype
    )
    ArrayRenderer(bake_lut(random_transform, SRGB_ENCODING)[0], SRGB_ENCODING, pixels.dtype)(pixels)
    assert np.abs(pixels.astype(float) - expected).max() <= tolerance


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_identity_transform_preserves_every_level(colors, dtype):
    pixels = tensor_to_pixels(colors, np.dtype(dtype))
    before, identity = (
        pixels.copy(),
        HueChromaTransform(*torch.zeros(3, *GRID_SHAPE)),
    )
    ArrayRenderer(bake_lut(identity, SRGB_ENCODING)[0], SRGB_ENCODING, pixels.dtype)(pixels)
    np.testing.assert_array_equal(pixels, before)


@pytest.mark.parametrize("size", [(1, 1), (1, 2), (40, 50)])
def test_cached_renderer_matches_uncached(random_transform, size):
    arguments = bake_lut(random_transform, SRGB_ENCODING)[0], SRGB_ENCODING, np.dtype("u1")
    uncached, cached = ArrayRenderer(*arguments), CachedLUTRenderer(*arguments)
    rng = np.random.default_rng(0)
    for _ in range(3):  # later iterations mix cache hits and misses
        pixels = 17 * rng.integers(0, 16, (*size, 3), np.uint8)
        expected = pixels.copy()
        uncached(expected)
        cached(pixels)
        np.testing.assert_array_equal(pixels, expected)


def test_interpolation_preserves_luminance(random_transform, colors):
    before, after = (
        rgb2xyz(x[0].permute(1, 2, 0))[..., 1]
        for x in (colors, apply_transform(random_transform, colors))
    )
    np.testing.assert_allclose(after + 0.05, before + 0.05, rtol=0.005)


def test_lut_approximates_a_smooth_transform(colors):
    transform = HueChromaTransform(torch.full(GRID_SHAPE, 40.0), *torch.zeros(2, *GRID_SHAPE))
    expected = linear_to_srgb(transform(Colors.from_srgb(colors)))
    assert (apply_transform(transform, colors) - expected).abs().mean() < 0.5 / 255


def test_apply_transform_gradcheck(random_transform, colors):
    transform = HueChromaTransform(
        random_transform.shift.double(),
        random_transform.log_gain.double(),
        random_transform.lightness.double(),
    )
    image = colors[..., :2, :3].double().requires_grad_()
    assert torch.autograd.gradcheck(lambda rgb: apply_transform(transform, rgb), image)
