import math

import pytest
import torch
from torch.testing import assert_close

from harmonize.color.lab import srgb_to_lab
from harmonize.metrics.harmony import (
    aesthetic_measure,
    cluster_palette,
    compute_chroma_retention,
    compute_harmony,
    compute_moon_spencer,
)


def make_chip(angle, chroma_step, value, chroma):
    """CIELAB of a Munsell chip, given its hue's CIELAB angle and C*ab per step of chroma."""
    radius, angle = chroma * chroma_step, math.radians(angle)
    return [10 * value, radius * math.cos(angle), radius * math.sin(angle)]


R, YR, Y, BG, RP = (23.5, 4.83), (58.7, 5.84), (92.7, 7.17), (187.1, 5.21), (352.2, 4.43)


def compute_order(chips, areas):
    """The mean sum of factors, with the mapping from [-1.3, 6.2] undone."""
    return (
        7.5 * compute_moon_spencer(torch.tensor(chips).T[None], torch.tensor([areas])).item() - 1.3
    )


def make_stripes(*chips):
    return torch.tensor(chips).T[None, :, None].repeat_interleave(8, -1).expand(-1, -1, 8, -1)


@pytest.mark.parametrize(
    ("other", "factors"),
    [
        (make_chip(*R, 5, 4), (1.5, -1.3, 0.8)),
        (make_chip(40, 5.3, 5.3, 6), (0, -1, 0)),
        (make_chip(*YR, 6, 8), (1.1, 0.7, 0.1)),
        (make_chip(*RP, 4, 4), (1.1, 0.7, 0.8)),
        (make_chip(*Y, 7, 10), (0.65, -0.2, 0)),
        (make_chip(*BG, 8, 12), (1.7, 3.7, 0.4)),
        ([90, 0, 0], (1, 3.7, 0.1)),
    ],
    ids=["same", "ambiguous", "similar", "across zero", "ambiguous again", "contrast", "gray"],
)
def test_pair_order_matches_factor_table(other, factors):
    assert compute_order([make_chip(*R, 5, 4), other], [0.9, 0.1]) == pytest.approx(
        sum(factors), abs=1e-4
    )


def test_aesthetic_measure_is_order_over_complexity():
    chips = [make_chip(*R, 2, 4), make_chip(*BG, 8, 4), make_chip(*YR, 3, 4)]
    colors, hues, values = 3, 3, 3  # no pair differs in chroma
    expected = (6.2 + 2.6 + 6.2) / (colors + hues + values)
    assert aesthetic_measure(torch.tensor(chips).T[None]).item() == pytest.approx(expected)


def test_pairs_are_weighted_by_area_product():
    chips = [make_chip(*R, 2, 4), make_chip(*BG, 8, 4), make_chip(*YR, 3, 4)]
    expected = (0.15 * 6.2 + 0.10 * 2.6 + 0.06 * 6.2) / 0.31
    assert compute_order(chips, [0.5, 0.3, 0.2]) == pytest.approx(expected, abs=1e-4)


def test_single_color_scores_as_identical_pair():
    uniform = make_stripes(make_chip(*R, 5, 4))
    assert compute_harmony(uniform, uniform).item() == pytest.approx((1 + 1.3) / 7.5)


def test_attention_weights_palette_colors():
    image = make_stripes(make_chip(*R, 2, 4), make_chip(*BG, 8, 4), make_chip(*BG, 7.7, 6))
    left, right = torch.tensor([[1.0, 1, 0], [0, 1, 1]]).view(2, 1, 1, 1, 3)
    assert compute_harmony(image, image, left).item() == pytest.approx(1, abs=0.01)
    assert compute_harmony(image, image, right).item() == pytest.approx((0.5 + 1.3) / 7.5, abs=0.01)


@pytest.mark.parametrize("level", [0, 1e-9])
def test_near_zero_attention_is_uniform(photo, noise, level):
    lab = srgb_to_lab(photo)
    assert_close(
        cluster_palette(lab, level * noise[:, :1, :9, :9].abs()),
        cluster_palette(lab),
        atol=1e-3,
        rtol=1e-3,
    )


def test_chroma_gain_does_not_offset_loss():
    before, after = (
        make_stripes([50.0, 30, 0], [50, 0, 10]),
        make_stripes([50.0, 0, 15], [50, 0, 90]),
    )
    assert compute_chroma_retention(before, after).item() == pytest.approx(25 / 40, abs=1e-4)


def test_gray_input_retains_all_chroma():
    gray = make_stripes([20.0, 0, 0], [70, 0, 0])
    assert compute_chroma_retention(gray, gray).item() == 1
