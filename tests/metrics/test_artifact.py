import math

import pytest
import torch
from scipy.ndimage import gaussian_filter

from harmonize.color.colors import Colors
from harmonize.color.hue_rotation import rotate_hue
from harmonize.color.lab import linear_to_lab, srgb_to_lab
from harmonize.metrics.artifact import compute_artifact_score, compute_contrast_sensitivity


def test_sensitivity_peaks_near_1_at_8_cycles_per_degree():
    peak, frequency = compute_contrast_sensitivity(torch.arange(60.0)).max(0)
    assert (frequency.item(), peak.item()) == (8, pytest.approx(0.98, abs=0.005))


@pytest.mark.parametrize("scale", [1, 2])
def test_grating_score_matches_formula_at_any_resolution(scale):
    # The diagonal spans 20°, so the width spans 16°, and 48 periods are 3 cycles per degree.
    before = torch.zeros(1, 3, 240 * scale, 320 * scale)
    after = before.clone()
    wave = 10 * (torch.arange(320 * scale) * math.tau * 48 / (320 * scale)).sin()
    after[:, 0] = wave
    filtered = 2.6 * (0.0192 + 0.342) * math.exp(-(0.342**1.1)) * wave
    expected = 1 - filtered.square().log1p().mean() / math.log(401)
    assert compute_artifact_score(before, after).item() == pytest.approx(expected.item(), abs=0.005)


DISTORTIONS = {
    "noise": lambda image, noise, amount: image + 0.02 * amount * noise,
    "blocks": lambda image, noise, amount: (
        image + 0.02 * amount * torch.kron(noise[..., :32, :32].contiguous(), torch.ones(8, 8))
    ),
    "seam": lambda image, noise, amount: image + 0.02 * amount * (torch.arange(256) > 100),
    "banding": lambda image, noise, amount: (image * 32 / amount).round() * amount / 32,
    "halos": lambda image, noise, amount: image.lerp(
        torch.from_numpy(gaussian_filter(image.numpy(), 3, axes=(2, 3))), -0.3 * amount
    ),
}


@pytest.mark.parametrize("kind", DISTORTIONS)
def test_score_decreases_with_distortion(photo, noise, kind):
    distorted = torch.cat([DISTORTIONS[kind](photo, noise, amount) for amount in (1, 2, 4)]).clamp(
        0, 1
    )
    scores = compute_artifact_score(srgb_to_lab(photo).expand_as(distorted), srgb_to_lab(distorted))
    assert 0.9999 > scores[0] > scores[1] > scores[2] > 0


def test_uniform_hue_rotation_scores_higher_than_blotchy_rotation(photo, noise):
    blotches = torch.kron(noise[:, :1, :64, :64].sign().contiguous(), torch.ones(4, 4))
    colors = Colors.from_srgb(photo)
    smooth, blotchy = (
        1 - compute_artifact_score(srgb_to_lab(photo), linear_to_lab(rotate_hue(colors, 40 * sign)))
        for sign in (torch.tensor(1.0), blotches)
    )
    assert smooth < 0.1
    assert blotchy > 3 * smooth
