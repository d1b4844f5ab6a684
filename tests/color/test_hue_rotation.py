import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from skimage.color import rgb2hsv, rgb2lab

from harmonize.color.colors import Colors
from harmonize.color.hue_rotation import clip_to_gamut, rotate_hue
from harmonize.color.srgb import linear_to_luminance, linear_to_srgb, srgb_to_linear

levels = st.integers(0, 255)


def rotate_srgb(rgb, shift, gain=1.0):
    linear = rotate_hue(Colors.from_srgb(rgb), torch.tensor(float(shift)), gain)
    return linear_to_srgb(linear).numpy()


def compute_chroma(rgb):
    return np.hypot(*rgb2lab(np.asarray(rgb), channel_axis=0)[1:])


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.tuples(levels, levels, levels), st.floats(-360, 360), st.floats(0, 2))
def test_luminance_and_gamut_are_preserved(color, shift, gain):
    rgb = torch.tensor(color).view(3, 1, 1) / 255
    linear = rotate_hue(Colors.from_srgb(rgb), torch.tensor(shift), gain)
    assert_allclose(
        linear_to_luminance(linear), linear_to_luminance(srgb_to_linear(rgb)), atol=1e-5
    )
    assert -1e-5 <= linear.min() <= linear.max() <= 1 + 1e-5


def test_zero_shift_is_identity(colors):
    assert_allclose(rotate_srgb(colors, 0), colors, atol=0.25 / 255)


def test_grays_are_unchanged():
    ramp = torch.linspace(0, 1, 256).expand(3, 1, 256)
    assert_allclose(rotate_srgb(ramp, 120, 1.5), ramp, atol=0.25 / 255)


@pytest.mark.parametrize("shift", [-100, 30, 180])
def test_hue_moves_by_the_shift(colors, shift):
    before, after = (
        rgb2hsv(x, channel_axis=0)[0] for x in (colors.numpy(), rotate_srgb(colors, shift))
    )
    error = np.abs((360 * (after - before) - shift + 180) % 360 - 180)
    assert error.mean() < 0.5
    assert error.max() < 5


@pytest.mark.parametrize(("shift", "gain"), [(60, 1), (180, 1), (-90, 0.5), (0, 1.2)])
def test_chroma_scales_by_gain_inside_the_gamut(colors, shift, gain):
    desaturated = 0.43 + 0.14 * colors
    assert_allclose(
        compute_chroma(rotate_srgb(desaturated, shift, gain)),
        gain * compute_chroma(desaturated),
        rtol=0.03,
        atol=0.05,
    )


def test_clip_to_gamut_projects_onto_the_cube_face():
    outside = torch.tensor([1.5, 0.25, 0.5]).view(3, 1, 1)
    inside = clip_to_gamut(outside, torch.tensor(0.5))
    assert_allclose(inside.flatten(), [1, 0.375, 0.5], atol=1e-5)


def test_gradcheck(colors):
    rgb, shift = colors[:, :1, :4], 360 * colors[:1, 1:2, :4]
    inputs = rgb.requires_grad_(), shift.requires_grad_()
    assert torch.autograd.gradcheck(lambda x, angle: rotate_hue(Colors.from_srgb(x), angle), inputs)


def test_gradients_are_finite_on_grays_and_primaries(corners):
    shift = torch.full_like(corners[:1], 40).requires_grad_()
    rotate_hue(Colors.from_srgb(corners), shift).square().sum().backward()
    assert corners.grad.isfinite().all()
    assert shift.grad.isfinite().all()
