import colorsys
import math

import pytest
import torch

from harmonize import losses
from harmonize.harmony.mode import load_mode
from harmonize.harmony.template import Template
from harmonize.losses import Change
from tests.oracles import make_stripes

TEMPLATE = Template.of(load_mode("complementary"), 30)
LOSS_CLASSES = [
    getattr(losses, name) for name in losses.__all__ if name not in ("Change", "LossStack")
]
CORNERS = [*torch.cartesian_prod(*[torch.tensor([0.0, 1.0])] * 3), torch.full((3,), 0.5)]


def make_hue_stripes(*hues, saturation=0.6, brightness=0.8):
    """Return vertical stripes, each 8 pixels wide."""
    colors = [colorsys.hsv_to_rgb(hue / 360, saturation, brightness) for hue in hues]
    return torch.tensor(colors).T.repeat_interleave(8, 1)[None, :, None].expand(1, 3, 8, -1)


def make_change(before, after, **fields):
    fields = {"keep_memory_colors": 1.0, "assigned": before, **fields}
    return Change(before, after, TEMPLATE, **fields)


def compute_loss(loss, before, after, **maps):
    return loss(make_change(before, after, **maps)).item()


@pytest.mark.parametrize("loss", LOSS_CLASSES)
def test_gradcheck(loss):
    generator = torch.Generator().manual_seed(3)
    before, after = 0.2 + 0.6 * torch.rand(2, 1, 3, 8, 8, generator=generator).double()
    before[..., :2, :] = before[..., :1, :1]  # uniform rows, which produce new edges
    after[..., -2:, :] = (
        0.9 * after[..., -1:, :1] + 0.1 * after[..., -2:, :]
    )  # low-contrast rows, which produce lost edges
    after.requires_grad_()

    def evaluate_loss(image):
        return loss()(make_change(before, image))

    assert torch.autograd.grad(evaluate_loss(after), after)[0].any()
    assert torch.autograd.gradcheck(evaluate_loss, after, fast_mode=True)


@pytest.mark.parametrize("loss", LOSS_CLASSES)
def test_gradients_are_bounded_on_grays_and_primaries(loss):
    stripes = torch.stack(CORNERS, 1)[None, :, None].expand(1, 3, 9, 9)
    for before in (stripes, stripes.transpose(2, 3)):
        after = stripes.clone().requires_grad_()
        loss()(make_change(before, after)).backward()
        assert after.grad.abs().max() < 1e4


@pytest.mark.parametrize(
    "loss", sorted(set(LOSS_CLASSES) - {losses.HueEnergy, losses.IdealHueDistance}, key=str)
)
def test_loss_is_zero_for_identical_images(loss):
    image = make_hue_stripes(10, 100, 250)
    assert compute_loss(loss(), image, image) == pytest.approx(0, abs=1e-4)


def test_hue_energy_is_the_remaining_discord_fraction():
    energy = losses.HueEnergy()
    assert compute_loss(energy, make_hue_stripes(100), make_hue_stripes(100)) == pytest.approx(
        1, abs=0.01
    )
    assert compute_loss(
        energy, make_hue_stripes(100, 100), make_hue_stripes(100, 40)
    ) == pytest.approx(0.5, abs=0.01)
    weights = (make_hue_stripes(100, 240)[:, 2:] > 0.5).float()
    assert (
        compute_loss(energy, make_hue_stripes(100, 100), make_hue_stripes(100, 40), weights=weights)
        < 0.45
    )


def test_ideal_hue_distance_is_degrees_to_the_last_sector():
    assert compute_loss(
        losses.IdealHueDistance(), make_hue_stripes(0), make_hue_stripes(100)
    ) == pytest.approx(195 - 100, abs=0.01)


def test_appearance_follows_equation_2():
    colour = pytest.importorskip("colour")
    before, after = make_hue_stripes(20), make_hue_stripes(70, saturation=0.4, brightness=0.6)
    old, new = (
        colour.XYZ_to_CIECAM02(
            100 * colour.sRGB_to_XYZ(x[0, :, 0, 0].numpy()),
            [95.05, 100, 108.9],
            64 / math.pi / 5,
            20,
            discount_illuminant=True,
        )
        for x in (before, after)
    )
    relaxed = 0.5 * math.log(new.J / old.J) ** 2 + 0.3 * (new.C / old.C - 1) ** 2
    expected = relaxed / 2 + 0.2 * math.sin(math.radians(new.h - old.h) / 2) ** 2
    actual = compute_loss(losses.AppearanceDeviation(floor=0), before, after, tolerance=2.0)
    assert actual == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("loss", [losses.ShiftSmoothness, losses.NewEdges, losses.Structure])
def test_false_edge_costs_more_than_an_existing_edge(loss):
    split = make_hue_stripes(45, 195)
    assert compute_loss(loss(), make_hue_stripes(119, 121), split) > 1.5 * compute_loss(
        loss(), make_hue_stripes(60, 180), split
    )


def test_lost_edges_and_lost_chroma_are_penalized():
    assert (
        compute_loss(losses.LostEdges(), make_hue_stripes(100, 170), make_hue_stripes(45, 45)) > 50
    )
    assert compute_loss(
        losses.LostChroma(), make_hue_stripes(100), make_hue_stripes(100, saturation=0)
    ) == pytest.approx(1, abs=0.01)


def make_image(*colors):
    return torch.tensor(make_stripes(*colors, side=8)).movedim(2, 0)[None] / 255


@pytest.mark.parametrize(
    ("text", "is_penalized"),
    # WCAG contrast on white: 4.95, 3.45 and 2.32, from 7.46.
    [("#707070", False), ("#8a8a8a", True), ("#aaaaaa", True)],
)
def test_lost_contrast_starts_below_the_wcag_ratio(text, is_penalized):
    before, after = make_image("#555555", "#ffffff"), make_image(text, "#ffffff")
    assert (compute_loss(losses.LostContrast(), before, after) > 0) == is_penalized


def test_merged_colors_need_not_be_adjacent():
    before = make_image("#dc2626", "#ffffff", "#16a34a")
    merged, distinct = (make_image("#dc2626", "#ffffff", x) for x in ("#d83030", "#f0a0a0"))
    assert compute_loss(losses.MergedColors(), before, merged) > 10
    assert compute_loss(losses.MergedColors(), before, distinct) == 0


def test_only_new_olive_is_penalized():
    red, olive, yellow = map(make_image, ("#c03030", "#808000", "#ffe040"))
    assert compute_loss(losses.NewOlive(), red, olive) > 50
    for before, after in ((olive, olive), (red, yellow)):
        assert compute_loss(losses.NewOlive(), before, after) == 0
    assert compute_loss(losses.NewOlive(), red, olive, move_lightness=0.0) == 0


def test_memory_color_shift_is_degrees_past_the_sky_range():
    loss, sky = losses.MemoryColorShift(), make_hue_stripes(220)
    assert compute_loss(loss, sky, make_hue_stripes(230)) == 0
    assert compute_loss(loss, sky, make_hue_stripes(255)) == pytest.approx(20, abs=0.3)
    assert compute_loss(loss, sky, make_hue_stripes(255), keep_memory_colors=0.0) == 0
