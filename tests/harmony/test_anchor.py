import pytest
import torch

from harmonize.color.hue import hue_to_srgb, subtract_hues
from harmonize.harmony.anchor import compute_hue_distribution, find_dominant_hue, fit_template
from harmonize.harmony.color_statistics import ColorStatistics
from harmonize.harmony.mode import CLASSIC_MODES, load_mode

MODES = [load_mode(name) for name in CLASSIC_MODES]


def make_stripe_statistics(*hues):
    row = torch.tensor(hues, dtype=torch.float32).repeat_interleave(8).view(1, 1, 1, -1)
    return ColorStatistics.from_image(0.2 + 0.6 * hue_to_srgb(row.expand(1, 1, 16, -1)))


@pytest.mark.parametrize(
    ("hues", "mode", "anchor"),
    [
        ((100,), "monochromatic", 100),
        ((20, 40, 60, 80, 100), "analogous", 60),
        ((210, 210, 30), "complementary", 210),
        ((200, 350, 50), "split-complementary", 200),
        ((10, 10, 10, 130, 250), "triadic", 10),
        ((5, 5, 5, 95, 185, 275), "square", 5),
    ],
)
def test_fit_template_recovers_mode_and_anchor(hues, mode, anchor):
    stats = make_stripe_statistics(*hues)
    index, template = fit_template(
        compute_hue_distribution(stats, torch.zeros_like(stats.hue)), MODES
    )
    assert MODES[index].name == mode
    assert subtract_hues(template.anchor, anchor).abs() <= 5


@pytest.mark.parametrize("subject", [270, 320])
def test_template_contains_the_weighted_subject_hue(subject):
    stats = make_stripe_statistics(270, 320)
    weights = (subtract_hues(stats.hue, subject).abs() < 1).float()
    _, template = fit_template(compute_hue_distribution(stats, weights), MODES[:1])
    assert template.distance(torch.full((1, 1, 1, 1), float(subject))) <= 0.5


def test_dominant_hue_uses_the_foreground_if_present():
    stats = make_stripe_statistics(200, 200, 200, 40, 40, 120)
    empty_mask, partial_mask = torch.zeros_like(stats.hue), (stats.hue < 150).float()
    assert find_dominant_hue(stats, empty_mask).item() == pytest.approx(200, abs=0.5)
    assert find_dominant_hue(stats, partial_mask).item() == pytest.approx(40, abs=0.5)
