import base64
import io
import re

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from harmonize import HarmonizeError, Harmonizer
from tests.oracles import (
    compute_chroma,
    compute_delta_e,
    compute_hue,
    compute_hue_distance,
    make_stripes,
)

FULL_STRENGTH = {"strength": 1, "protect": ()}
STRIPES = make_stripes("#c84040", "#b0a040", "#40a070", "#4070c8", "#a050c0")


@pytest.fixture(scope="module")
def uncorrected():
    return Harmonizer(device="cpu", correct=False)


@pytest.mark.parametrize(("width", "max_distance"), [(10, 5), (120, 60)])
def test_width_bounds_the_distance_to_the_anchor(uncorrected, width, max_distance):
    after = uncorrected(STRIPES, "monochromatic", 30, width=width, **FULL_STRENGTH).image
    assert compute_hue_distance(compute_hue(after), 30).max() == pytest.approx(max_distance, abs=3)


def test_explicit_sectors_equal_the_named_mode_with_widths(harmonizer):
    named = harmonizer(STRIPES, "complementary", 30, width="50, 20").image
    assert_array_equal(harmonizer(STRIPES, "0:50,180:20", 30).image, named)


@pytest.mark.parametrize(("wheel", "opposite"), [("hsv", 180), ("ryb", 120), ("CAM", 185)])
def test_wheel_determines_the_complement_of_red(uncorrected, wheel, opposite):
    result = uncorrected(
        make_stripes("#c84040", "#40a070"),
        "complementary",
        0,
        width=4,
        wheel=wheel,
        **FULL_STRENGTH,
    )
    assert compute_hue_distance(compute_hue(result.image)[0, -1], opposite) < 6
    assert compute_hue_distance(result.anchor, 0) < 0.1


def test_anchor_is_fitted_on_the_selected_wheel(harmonizer):
    blue_and_orange = make_stripes("#3030d0", "#d08030")
    result = harmonizer(blue_and_orange, "complementary", wheel="ryb", width=12, **FULL_STRENGTH)
    assert compute_delta_e(result.image, blue_and_orange).max() < 1
    hsv_result = harmonizer(blue_and_orange, "complementary", width=12)
    assert compute_delta_e(hsv_result.image, blue_and_orange).max() > 3


def test_neutral_protects_only_low_chroma_colors(harmonizer):
    before = make_stripes("#8a9a88", "#20c020")
    unprotected, protected = (
        harmonizer(before, "monochromatic", 240, neutral=n, **FULL_STRENGTH).image for n in (0, 0.8)
    )
    assert compute_delta_e(unprotected, before)[0, 0] > 10
    assert_array_equal(protected[0, 0], before[0, 0])
    assert_array_equal(protected[0, -1], unprotected[0, -1])


def test_saturation_scales_the_chroma_of_each_sector(uncorrected):
    before = make_stripes("#b08060", "#6090b0")
    after = uncorrected(before, "complementary", 24, saturation=[1.3, 0.5], **FULL_STRENGTH).image
    assert_allclose(
        (compute_chroma(after) / compute_chroma(before))[0, [0, -1]], [1.3, 0.5], atol=0.04
    )


def test_no_control_changes_a_pixel_at_strength_zero(harmonizer):
    after = harmonizer(STRIPES, strength=0, saturation=0, palette="#0b5fff", match="color").image
    assert_array_equal(after, STRIPES)


@pytest.mark.parametrize(
    ("controls", "cause"),
    [
        ({"width": 0}, "width=0 is out of range"),
        ({"width": "wide"}, "width=wide"),
        ({"width": "10,20"}, "requires a mode"),
        ({"mode": "triadic", "saturation": [1, 1]}, "triadic has 3 sectors"),
        ({"neutral": float("nan")}, "neutral=nan"),
        ({"wheel": "rgb"}, "wheel='rgb' is invalid"),
        ({"mode": "0:30,90"}, "sectors"),
        ({"match": "shade"}, "match='shade' is invalid"),
        ({"content": "poster"}, "content='poster' is invalid"),
        ({"map": "#ff0000"}, "expected '#old=#new'"),
        ({"map": "#ff0000=#00ff00", "keep": "#ff0000"}, "two results"),
        ({"palette": "#0b5fff", "mode": "triadic"}, "omit mode"),
        ({"palette": "#0b5fff,#ffb00"}, "'#ffb00' is not a color"),
        ({"palette": "#ffffff,#222"}, "only grays"),
        ({"palette": "brand.gpl"}, "brand.gpl: no such"),
        ({"keep": "redd"}, "'redd' is not a color"),
        ({"look": "a.cube", "anchor": 30}, "look replaces mode"),
    ],
)
def test_invalid_control_raises_an_error_that_names_it(harmonizer, controls, cause):
    with pytest.raises(HarmonizeError, match=cause):
        harmonizer(STRIPES, **controls)


@pytest.mark.parametrize(
    "controls",
    [
        {"mode": "triadic", "wheel": "ryb", "neutral": 0.4, "saturation": "1.2,1,0.7"},
        {"palette": "#0b5fff,#ffb000", "match": "color", "keep": "#c84040"},
        {"together": True, "mode": "analogous"},
    ],
)
def test_tensors_with_gradients_match_arrays(harmonizer, controls):
    arrays = np.stack([STRIPES, STRIPES[..., ::-1]])
    batch = (torch.tensor(arrays).movedim(3, 1) / 255).requires_grad_()
    after = harmonizer(batch, **controls).image
    after.sum().backward()
    assert batch.grad.isfinite().all()
    expected = harmonizer(arrays, **controls).image
    assert_allclose(after.detach().movedim(1, 3) * 255, expected, atol=1.5)


@pytest.mark.parametrize("with_gradient", [False, True])
def test_free_overrides_protection_and_mask_overrides_free(
    harmonizer, read_demo_image, with_gradient
):
    before = read_demo_image("astronaut")
    left, top = np.zeros((2, *before.shape[:2]), bool)
    left[:, :256], top[:200] = True, True
    image = (torch.tensor(before).movedim(2, 0) / 255).requires_grad_(with_gradient)

    def harmonize_image(**options):
        return harmonizer(image, "monochromatic", 200, **options).image.detach().numpy() * 255

    after, protected, unprotected = (
        harmonize_image(free=left, mask=top),
        harmonize_image(),
        harmonize_image(protect=()),
    )
    assert np.abs(protected - unprotected)[:, left & ~top].mean() > 5
    assert_allclose(after[:, top], before[top].T, atol=0.5)
    assert_allclose(after[:, left & ~top], unprotected[:, left & ~top], atol=0.5)
    assert_allclose(after[:, ~left & ~top], protected[:, ~left & ~top], atol=0.5)


@pytest.mark.parametrize(
    "convert", [np.asarray, Image.fromarray, lambda a: torch.tensor(a).movedim(2, 0)]
)
def test_a_notebook_shows_before_and_after(harmonizer, convert):
    page = harmonizer(convert(STRIPES), "monochromatic", 200, **FULL_STRENGTH)._repr_html_()
    before, after = (
        np.asarray(Image.open(io.BytesIO(base64.b64decode(content))))
        for content in re.findall(r'base64,([^"]+)', page)
    )
    assert np.median(compute_delta_e(before, STRIPES)) < 1
    assert np.median(compute_hue_distance(compute_hue(after), 200)) < 25
    assert "monochromatic at 200°" in page


def test_keep_leaves_a_protected_background_unchanged(harmonizer, read_demo_image):
    before = read_demo_image("astronaut").copy()
    before[118:124, 205:245] = 0xE3, 0x06, 0x13
    plain, kept = (
        harmonizer(before, "monochromatic", 200, strength=1, **options).image
        for options in ({}, {"keep": "#e30613"})
    )
    errors = [compute_delta_e(x, before)[130:160, 195:255].mean() for x in (plain, kept)]
    assert errors[1] <= errors[0] + 0.1


def test_keep_preserves_tints_under_a_look(harmonizer, tmp_path):
    before, look = make_stripes("#e30613", "#4070c8", "#f18289"), tmp_path / "look.cube"
    harmonizer.write_look(before, look, mode="monochromatic", anchor=130, **FULL_STRENGTH)
    plain, kept = (
        compute_delta_e(harmonizer(before, look=look, protect=(), **options).image, before)[0, -1]
        for options in ({}, {"keep": "#e30613"})
    )
    assert kept < 1 < 10 < plain
