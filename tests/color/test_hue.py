import colorsys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from kornia.color import hsv_to_rgb, rgb_to_hsv
from numpy.testing import assert_allclose

from harmonize.color.hue import hue_to_srgb, srgb_to_hue, subtract_hues

hypothesis_settings = settings(max_examples=60, derandomize=True, database=None, deadline=None)
levels, degrees = st.integers(0, 255), st.integers(-1080, 1080)


def test_hue_matches_kornia(colors, corners):
    for rgb in (colors, corners.detach()):
        assert_allclose(srgb_to_hue(rgb), rgb_to_hsv(rgb)[:1].rad2deg(), atol=1e-4)


@hypothesis_settings
@given(levels, levels, levels)
def test_hue_matches_colorsys(red, green, blue):
    hue = srgb_to_hue(torch.tensor([red, green, blue]).view(3, 1, 1) / 255)
    assert hue.item() == pytest.approx(360 * colorsys.rgb_to_hsv(red, green, blue)[0], abs=0.01)


def test_saturated_colors_match_kornia_modulo_360():
    hues = torch.arange(-360.0, 720, 7).view(1, 1, -1)
    ones = torch.ones_like(hues)
    expected = hsv_to_rgb(torch.cat([(hues % 360).deg2rad(), ones, ones]))
    assert_allclose(hue_to_srgb(hues), expected, atol=1e-5)


@hypothesis_settings
@given(degrees, degrees)
def test_difference_is_the_shortest_angle(a, b):
    assert subtract_hues(torch.tensor(float(a)), b).item() == (a - b + 180) % 360 - 180


def test_gradcheck(colors):
    assert torch.autograd.gradcheck(srgb_to_hue, colors[:, :2, :4].requires_grad_())


def test_gradient_is_finite_on_grays_and_primaries(corners):
    srgb_to_hue(corners).sum().backward()
    assert corners.grad.isfinite().all()
