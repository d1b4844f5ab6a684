import pytest
import torch
from kornia.color import linear_rgb_to_rgb, rgb_to_linear_rgb
from numpy.testing import assert_allclose
from torch.testing import assert_close

from harmonize.color.srgb import (
    get_constant,
    linear_to_luminance,
    linear_to_srgb,
    srgb_to_linear,
    srgb_to_xyz,
)

RAMP = torch.linspace(0, 1, 4001, dtype=torch.float64)


def test_transfer_curves_match_colour_science(colour):
    assert_allclose(srgb_to_linear(RAMP), colour.models.eotf_sRGB(RAMP.numpy()), atol=1e-8)
    assert_allclose(linear_to_srgb(RAMP), colour.models.eotf_inverse_sRGB(RAMP.numpy()), atol=1e-7)


def test_transfer_curves_match_kornia():
    ramp = RAMP.expand(3, 1, -1)
    assert_allclose(srgb_to_linear(ramp), rgb_to_linear_rgb(ramp), atol=1e-8)
    assert_allclose(linear_to_srgb(ramp), linear_rgb_to_rgb(ramp), atol=1e-7)


def test_every_16_bit_level_survives_a_round_trip_in_float32():
    levels = torch.arange(65536.0)
    assert torch.equal((linear_to_srgb(srgb_to_linear(levels / 65535)) * 65535).round(), levels)


def test_xyz_and_luminance_match_colour_science(colour, colors):
    expected = colour.sRGB_to_XYZ(colors.movedim(0, -1).numpy())
    assert_allclose(srgb_to_xyz(colors).movedim(0, -1), expected, atol=1e-8)
    assert_allclose(linear_to_luminance(srgb_to_linear(colors))[0], expected[..., 1], atol=1e-8)


@pytest.mark.parametrize(("curve", "slope"), [(srgb_to_linear, 1 / 12.92), (linear_to_srgb, 12.92)])
def test_slope_at_black_equals_the_linear_segment(curve, slope):
    assert torch.func.grad(curve)(torch.tensor(0.0)).item() == pytest.approx(slope)


def test_autocast_does_not_lower_precision(colors):
    with torch.autocast("cpu", torch.bfloat16):
        actual = srgb_to_xyz(colors.float())
    assert_close(actual, srgb_to_xyz(colors).float())


def test_constant_created_in_inference_mode_supports_autograd():
    with torch.inference_mode():
        constant = get_constant((2.0, 3.0, 5.0), torch.float32, torch.device("cpu"))
    factors = torch.ones(3, requires_grad=True)
    (factors * constant).sum().backward()
    assert factors.grad.tolist() == [2, 3, 5]
