import math

import pytest
import torch
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import jensenshannon

from harmonize.color.lab import srgb_to_lab
from harmonize.metrics.consistency import (
    compute_consistency,
    compute_edge_histogram,
    compute_jensen_shannon,
)


def test_divergence_matches_scipy_with_empty_bins():
    p, q = torch.tensor([[0.5, 0.5, 0, 0], [0.1, 0.6, 0.3, 0]], dtype=torch.float64)
    assert compute_jensen_shannon(p, q).item() == pytest.approx(jensenshannon(p, q, base=2) ** 2)


@pytest.mark.parametrize("channel", range(3))
@pytest.mark.parametrize("degrees", [0, 30, 90, 170])
def test_gradient_in_any_channel_fills_its_direction_bin(channel, degrees):
    y, x = torch.meshgrid(torch.arange(100.0), torch.arange(100.0), indexing="ij")
    lab, angle = torch.zeros(1, 3, 100, 100), math.radians(degrees)
    lab[0, channel] = 6 * (x * math.cos(angle) + y * math.sin(angle))
    histogram = compute_edge_histogram(lab)[0]
    assert histogram[degrees // 10].item() == pytest.approx(0.75, abs=0.02)
    assert histogram.sum().item() == pytest.approx(1, abs=1e-3)


def apply_blur(image, amount):
    return torch.from_numpy(gaussian_filter(image.numpy(), amount, axes=(2, 3)))


def apply_warp(image, amount):
    shifts = (2 * amount * (torch.arange(image.shape[2]) / 4).sin()).round().int().tolist()
    return torch.stack([image[:, :, row].roll(shift, -1) for row, shift in enumerate(shifts)], 2)


@pytest.mark.parametrize("distort", [apply_blur, apply_warp])
def test_score_decreases_with_distortion(photo, distort):
    lab = srgb_to_lab(photo)
    scores = [compute_consistency(lab, distort(lab, amount)).item() for amount in (1, 2, 4)]
    assert 0.9999 > scores[0] > scores[1] > scores[2]


def test_hue_rotation_preserves_consistency(photo):
    lab = srgb_to_lab(photo)
    lightness, a, b = lab.unbind(1)
    assert compute_consistency(lab, torch.stack([lightness, -b, a], 1)).item() == pytest.approx(
        1, abs=1e-6
    )
