import colour
import numpy as np
import pytest
import torch
from torch.testing import assert_close

from harmonize.color.wheels import RYB, get_wheel
from tests.oracles import compute_hue_distance


@pytest.mark.parametrize("name", ["hsv", "ryb", "cam"])
def test_wheel_is_monotonic_periodic_and_invertible(name):
    wheel, hues = get_wheel(name), torch.linspace(-400, 760, 2000, dtype=torch.float64)
    angles = wheel.hue_to_angle(hues)
    assert (angles.diff() > 0).all()
    assert_close(wheel.hue_to_angle(hues + 360), angles + 360)
    assert_close(wheel.angle_to_hue(angles), hues)


def test_ryb_complements_are_red_green_and_blue_orange():
    opposites = RYB.angle_to_hue(RYB.hue_to_angle(torch.tensor([0.0, 240])) + 180) % 360
    assert opposites.tolist() == [120, 30]


def test_cam_wheel_matches_ciecam02_hue():
    hues = np.arange(0, 360, 7.0)
    rgb = colour.HSV_to_RGB(np.stack([hues / 360, 0.65 + 0 * hues, 0.8 + 0 * hues], 1))
    white = colour.sRGB_to_XYZ([1, 1, 1]) * 100
    expected = colour.XYZ_to_CIECAM02(
        colour.sRGB_to_XYZ(rgb) * 100, white, 4, 20, discount_illuminant=True
    )
    angles = get_wheel("cam").hue_to_angle(torch.tensor(hues)).numpy()
    assert compute_hue_distance(angles, expected.h).max() < 3
