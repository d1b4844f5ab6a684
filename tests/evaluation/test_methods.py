import itertools
import math

import numpy as np
import pytest
import torch
import yaml
from skimage.color import hsv2rgb, rgb2hsv

from harmonize.bundled import CONFIG_DIRECTORY
from harmonize.cli.overrides import instantiate_config
from harmonize.evaluation.fitted_method import FittedMethod
from harmonize.evaluation.methods.cohen_or import CohenOr
from harmonize.evaluation.methods.learned import Affine, Filtered, Ours
from harmonize.evaluation.methods.moon_spencer import MoonSpencer
from harmonize.evaluation.methods.optimized import Optimized
from harmonize.evaluation.methods.reinhard import Reinhard
from harmonize.evaluation.scene import ImageView
from harmonize.losses import Change
from harmonize.mapping.affine import PixelAffine
from harmonize.mapping.models import save_model

pytestmark = pytest.mark.usefixtures("no_grad")


@pytest.fixture
def no_grad():
    with torch.no_grad():
        yield


def hues_to_rgb(hues):
    hues = np.asarray(hues) / 360
    return np.round(255 * hsv2rgb(np.stack([hues, 0 * hues + 1, 0 * hues + 1], -1)))


def render_hsv(method, scene):
    return rgb2hsv(ImageView.from_tensor(method(scene)(1.0)).array) * [360, 1, 1]


def test_cohen_or_applies_gaussian_shift_and_preserves_saturation_and_value(make_scene):
    hsv = render_hsv(CohenOr(100), make_scene(hues_to_rgb([[100, 120, 40, 200]]), "analogous", 100))
    offsets = [45 * (1 - math.exp(-(d**2) / (2 * 45**2))) * np.sign(d) for d in (0, 20, -60, 100)]
    assert hsv[0, :, 0] == pytest.approx(100 + np.array(offsets), abs=0.3)
    assert (hsv[..., 1:] == 1).all()


@pytest.mark.parametrize("data_weight", [0.3, 3, 30])
def test_cohen_or_graph_cut_minimizes_energy(make_scene, data_weight):
    scene = make_scene(
        hues_to_rgb([[60, 84, 96], [88, 94, 130], [80, 150, 140]]), "complementary", 0
    )
    hues = np.radians(rgb2hsv(scene.before.array)[..., 0] * 360)

    def compute_energy(labels):
        data_term = np.where(labels, np.radians(165) - hues, hues - np.radians(15)).sum()
        smoothness_term = sum(
            (np.diff(labels, axis=x) / np.abs(np.diff(hues, axis=x))).sum() for x in (0, 1)
        )
        return data_weight * data_term + smoothness_term

    labelings = np.reshape(list(itertools.product([False, True], repeat=9)), (-1, 3, 3))
    labeling = render_hsv(CohenOr(data_weight), scene)[..., 0] > 90
    assert compute_energy(labeling) == pytest.approx(min(map(compute_energy, labelings)))


def test_matsuda_selects_best_fitting_template(make_scene):
    scene = make_scene(hues_to_rgb([[70, 75, 250, 255]]), "monochromatic", 0)
    hues = render_hsv(CohenOr(3, ["matsuda-v", "matsuda-i"]), scene)[..., 0]
    assert hues[0] == pytest.approx([70, 75, 250, 255], abs=6)


def test_matsuda_centers_sector_that_fits_at_many_rotations(make_scene):
    scene = make_scene(hues_to_rgb([[60, 60]]), "monochromatic", 0)
    assert render_hsv(CohenOr(3, ["matsuda-t"]), scene)[0, 0, 0] == pytest.approx(60, abs=1)


def test_reinhard_maps_uniform_color_to_target_and_preserves_gray(make_scene):
    image = np.repeat([[[60, 160, 60], [128, 128, 128]]], 8, 1)
    hsv = render_hsv(Reinhard(depth=1, sharpness=3), make_scene(image, "monochromatic", 200))
    assert hsv[0, 0, 0] == pytest.approx(200, abs=1.5)
    assert tuple(hsv[0, -1]) == pytest.approx((0, 0, 128 / 255))


def test_moon_spencer_raises_harmony_and_removes_discord(scene):
    fitted = FittedMethod(MoonSpencer(restraint=0.01, sharpness=4), scene)
    assert fitted.measure_trade_off(1.0)["removed"] > 0.4
    unconstrained, constrained = (
        FittedMethod(MoonSpencer(restraint, 4), scene).measure_trade_off(1.0)
        for restraint in (0.001, 10)
    )
    assert unconstrained["harmony"] > constrained["harmony"] + 0.02
    assert unconstrained["delta_e"] > constrained["delta_e"]


def test_optimization_lowers_loss_of_closed_form(scene):
    loss = instantiate_config(yaml.safe_load((CONFIG_DIRECTORY / "loss/default.yaml").read_text()))
    closed_form, optimized = (
        loss(
            Change(
                scene.before.colors.rgb,
                ImageView.from_tensor(x(scene)(1.0)).colors.rgb,
                scene.template,
            )
        )
        for x in (Ours("cpu", correct=False), Optimized(loss, 12, 0.03))
    )
    assert optimized["total"] < closed_form["total"]


def test_paper_method_matches_harmonizer_with_same_weights(scene, tmp_path):
    torch.manual_seed(0)
    save_model(PixelAffine((4, 4)), weights := tmp_path / "paper.safetensors")
    row, applied = (
        ImageView.from_tensor(method(scene)(0.5)).array
        for method in (Filtered(Affine("cpu", weights)), Ours("cpu", weights))
    )
    assert np.abs(row.astype(int) - scene.before.array).mean() > 5
    np.testing.assert_allclose(row, applied, atol=1)


def test_stronger_method_is_matched_in_delta_e(scene):
    weak, strong = FittedMethod(Ours("cpu"), scene), FittedMethod(CohenOr(3), scene)
    assert weak.match_delta_e(strong)["strength"] == 1
    weakened = strong.match_delta_e(weak)
    assert weakened["strength"] < 0.9
    assert weakened["delta_e"] == pytest.approx(weak.measure_trade_off(1.0)["delta_e"], rel=0.011)
