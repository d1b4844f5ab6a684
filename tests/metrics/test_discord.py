import colorsys

import pytest
import torch
from skimage.color import rgb2lab

from harmonize.color.colors import Colors
from harmonize.harmony.mode import load_mode
from harmonize.harmony.template import Template
from harmonize.metrics.discord import compute_removed_discord, measure_side_effects

RED_TEMPLATE = Template.of(load_mode("monochromatic"), 0)  # up to 15°


def make_colors(*hues):
    rgb = [colorsys.hsv_to_rgb(hue / 360, 0.6, 0.8) for hue in hues]
    return Colors.from_srgb(torch.tensor(rgb).T[None, :, None])


def compute_lightness_and_chroma(hue):
    lightness, a, b = rgb2lab(colorsys.hsv_to_rgb(hue / 360, 0.6, 0.8))
    return lightness, abs(complex(a, b))


def test_discord_is_degrees_times_chroma():
    (_, old), (_, new) = compute_lightness_and_chroma(75), compute_lightness_and_chroma(45)
    expected = 1 - 30 * (new - 3) / (60 * (old - 3))
    assert compute_removed_discord(
        make_colors(0, 75), make_colors(0, 45), RED_TEMPLATE
    ).item() == pytest.approx(expected, abs=1e-3)


def test_removed_is_nan_for_input_inside_template():
    assert compute_removed_discord(make_colors(10), make_colors(90), RED_TEMPLATE).isnan()


def test_side_effects_are_measured_outside_and_inside_template():
    difference = torch.tensor([[[[2.0, 9.0]]]])
    actual = measure_side_effects(make_colors(0, 75), make_colors(0, 15), RED_TEMPLATE, difference)
    old, new = compute_lightness_and_chroma(75), compute_lightness_and_chroma(15)
    expected = {"lightness": old[0] - new[0], "chroma_kept": new[1] / old[1], "spill": 2}
    assert {name: x.item() for name, x in actual.items()} == pytest.approx(expected, rel=1e-3)
