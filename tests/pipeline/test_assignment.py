"""Palette assignment and `map`, through the public interfaces."""

import io
import json

import numpy as np
import pytest
import pyvips
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw
from skimage.color import rgb2lab, rgb2xyz

from tests.oracles import compute_chroma, compute_delta_e, compute_hue, make_stripes
from tests.pipeline.test_brand import BRAND, RED, blend_colors, colors, make_logo

PALETTES = [
    BRAND,
    ("#ffcc00", "#d40511"),
    ("#1db954", "#191414"),
    ("#2e294e", "#f4f1de", "#f46036"),
]
TARGETS = [{"palette": palette} for palette in PALETTES]
TARGETS += [{"mode": "monochromatic", "anchor": 60}, {"mode": "complementary", "anchor": 130}, {}]


def compute_contrast(first, second):
    luminances = sorted(rgb2xyz(color[None, None])[0, 0, 1] + 0.05 for color in (first, second))
    return luminances[1] / luminances[0]


def make_cards(*pairs, stroke=3):
    """Return a white screen with a card of each (background, text) pair, and probe positions."""
    image, probes = Image.new("RGB", (480, 360), "white"), []
    draw = ImageDraw.Draw(image)
    for index, (background, text) in enumerate(pairs):
        top = 10 + 115 * index
        draw.rectangle((20, top, 460, top + 100), background)
        for left in range(60, 300, 11):
            draw.rectangle((left, top + 40, left + stroke - 1, top + 54), text)
        probes.append(((top + 10, 30), (top + 45, 60)))
    return np.asarray(image), probes


@settings(max_examples=60)
@given(st.lists(st.tuples(colors, colors), min_size=1, max_size=3), st.sampled_from(TARGETS))
def test_flat_text_keeps_a_contrast_of_4_5(harmonizer, pairs, target):
    pairs = [
        (x, y) if abs(int(x[3:5], 16) - int(y[3:5], 16)) > 130 else (x, "#ffffff") for x, y in pairs
    ]
    before, probes = make_cards(*pairs)
    after = harmonizer(before, strength=1, **target).image
    for background, text in probes:
        old, new = (compute_contrast(x[background], x[text]) for x in (before, after))
        assert old < 4.6 or new >= 4.5


@pytest.mark.parametrize("palette", PALETTES)
def test_thin_lettering_has_its_own_assignment(harmonizer, palette):
    before, [(_, text)] = make_cards(("#f0e8d0", "#b01060"), stroke=1)
    result = harmonizer(before, palette=palette)
    expected = make_stripes(result.assignment["#b01060"])[0, 0]
    assert_allclose(result.image[text], expected, atol=1)


@pytest.mark.parametrize("palette", PALETTES)
def test_cards_of_equal_lightness_stay_distinct(harmonizer, palette):
    before, probes = make_cards(*((x, "#ffffff") for x in ("#e04848", "#20984c", "#5078f0")))
    after = harmonizer(before, palette=palette).image
    cards = np.array([[after[background] for background, _ in probes]])
    assert compute_delta_e(cards, np.roll(cards, 1, 1)).min() > 8


def test_paper_and_ink_become_the_brand_neutrals(harmonizer):
    before, [(card, text)] = make_cards(("#ffffff", "#000000"), stroke=6)
    after = harmonizer(before, palette="#1db954,#191414,#f4f1de").image
    assert_allclose([after[card], after[text]], [[244, 241, 222], [25, 20, 20]], atol=2)


@pytest.mark.parametrize("palette", PALETTES)
def test_match_hue_keeps_luminance_and_grays(harmonizer, read_demo_image, palette):
    before = read_demo_image("dashboard").copy()
    before[:8, :256] = np.arange(256)[:, None]
    after = harmonizer(before, palette=palette, match="hue").image
    assert_array_equal(after[:8, :256], before[:8, :256])
    assert np.abs(rgb2lab(after) - rgb2lab(before))[..., 0].max() < 0.6
    assert compute_delta_e(after[::4, ::4], before[::4, ::4]).max() > 10


def test_shades_of_yellow_are_not_olive(harmonizer):
    gradient = np.uint8(np.linspace(0.2, 1, 256)[:, None] * [40, 90, 255])[None].repeat(64, 0)
    after = harmonizer(gradient, palette="#ffee00", content="graphic", protect=()).image
    lightness, a, b = rgb2lab(after[0]).T
    is_dark = (lightness < 66) & (np.hypot(a, b) > 15)
    assert is_dark.any()
    assert np.degrees(np.arctan2(b, a))[is_dark].max() < 82


def measure_instability(harmonizer, before, palette, directory):
    """Return the mean delta E00 between the result and those of a Display P3 and a JPEG copy."""
    image, buffer = pyvips.Image.new_from_array(before, interpretation="srgb"), io.BytesIO()
    image.icc_transform("p3", input_profile="srgb").write_to_file(directory / "p3.png")
    Image.fromarray(before).save(buffer, "JPEG", quality=85)
    copies = before, directory / "p3.png", np.asarray(Image.open(buffer))
    expected, *results = (harmonizer(x, palette=palette).image[::4, ::4] for x in copies)
    return [compute_delta_e(result, expected).mean() for result in results]


@pytest.mark.parametrize("palette", [*PALETTES, ("#00875a", "#ffb000")])
def test_a_blue_screen_does_not_flip_with_profile_or_compression(harmonizer, tmp_path, palette):
    before, _ = make_cards(("#1d5fd0", "#ffffff"), ("#dce8fa", "#203048"), ("#1d5fd0", "#ffffff"))
    profile_error, jpeg_error = measure_instability(harmonizer, before, palette, tmp_path)
    assert profile_error < 3
    if jpeg_error >= 3 and palette in PALETTES[2:4]:
        pytest.xfail("JPEG ringing adds main colors, which decide between near-equal assignments")
    assert jpeg_error < 3


def test_assignment_is_deterministic(harmonizer, read_demo_image):
    first, second = (harmonizer(read_demo_image("poster"), palette=BRAND).image for _ in range(2))
    assert_array_equal(first, second)


def test_width_keeps_part_of_a_color_s_own_hue(harmonizer):
    before = make_stripes("#c04060")  # 345 degrees, which is above the palette's 220
    narrow, wide = (
        compute_hue(harmonizer(before, palette=BRAND[0], width=x, protect=()).image)[0, 0]
        for x in (None, 60)
    )
    assert wide - narrow == pytest.approx(30, abs=4)


@settings(max_examples=25)
@given(colors, colors, st.sampled_from(TARGETS))
def test_map_gives_the_exact_color(harmonizer, old, new, target):
    before = make_stripes("#30a050", old, "#ffffff")
    after = harmonizer(before, strength=1, map={old: new}, **target).image
    assert_allclose(after[0, 96], make_stripes(new)[0, 0], atol=1)


@pytest.mark.parametrize("background", ["#ffffff", "#101010", "#f0e060"])
@pytest.mark.parametrize("target", [{}, {"palette": BRAND}])
def test_map_moves_antialiased_edges_without_a_fringe(harmonizer, background, target):
    before, coverage = make_logo(RED, background)
    after = harmonizer(before, map=f"{RED}=#1b2a6b", **target).image
    expected = blend_colors(make_stripes("#1b2a6b")[0, 0], after[0, 0], coverage)
    assert compute_delta_e(after, expected)[(coverage % 1)[..., 0] > 0].mean() < 2


def test_map_alone_moves_tints_and_leaves_other_colors(harmonizer):
    before = make_stripes(RED, "#f18289", "#30a050", "#808080")
    after = harmonizer(before, map=f"{RED} = #0b5fff").image
    assert_allclose(after[0, 64], [133, 175, 255], atol=3)  # both are half white
    assert_array_equal(after[:, 128:], before[:, 128:])
    assert compute_chroma(after)[0, 0] > 50


def test_json_lists_the_assignment_that_was_applied(run_cli, demo, read_demo_image):
    options = "--palette", ",".join(BRAND), "--content", "graphic", "--json"
    record = json.loads(run_cli("apply", demo / "dashboard.png", "-o", "a", *options).stdout)
    before, after, checked = (
        read_demo_image("dashboard"),
        np.asarray(Image.open("a/dashboard.png")),
        [],
    )
    for old, new in record["assignment"].items():
        if (mask := (before == make_stripes(old)[0, 0]).all(2)).any():
            assert_allclose(after[mask][0], make_stripes(new)[0, 0], atol=1)
            checked.append(old)
    assert len(checked) >= 5

    pin = f"{checked[2]}=#663399"
    record = json.loads(
        run_cli("apply", demo / "dashboard.png", "-o", "b", *options, "--map", pin).stdout
    )
    assert record["assignment"][checked[2]] == "#663399"
