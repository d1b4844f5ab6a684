"""Perceptual requirements: skin tones, smooth skies, text contrast, and no halos."""

import colorsys
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw
from skimage.color import hsv2rgb, rgb2hsv, rgb2lab, rgb2xyz

from harmonize.harmony.mode import CLASSIC_MODES, load_named_modes
from tests.oracles import compute_delta_e

GREEN = {"mode": "monochromatic", "anchor": 130, "strength": 1}
NOON = (0.16, 0.33, 0.78), (0.68, 0.86, 0.95)
DUSK = (0.16, 0.12, 0.43), (0.63, 0.24, 0.59), (0.98, 0.51, 0.27)  # spans whole gaps
FACE = np.s_[90:160, 195:255]


def make_swatches(colors, size=24):
    return colors.repeat(size, 0).repeat(size, 1)


def test_face_color_is_preserved(harmonizer, read_demo_image):
    photo = read_demo_image("astronaut")
    changes = {
        protect: compute_delta_e(photo, harmonizer(photo, protect=protect, **GREEN).image)
        for protect in ("none", "skin", "skin,subject")
    }
    assert changes["none"][FACE].mean() > 10
    assert changes["skin"][FACE].mean() < 0.5
    assert changes["skin,subject"][FACE].mean() < 0.1
    suit = np.s_[370:420, 60:110]
    assert changes["skin"][suit].mean() > 10 > 1 > changes["skin,subject"][suit].mean()


def test_a_wooden_table_is_not_skin(harmonizer, read_demo_image):
    photo = read_demo_image("coffee")
    assert (
        compute_delta_e(photo, harmonizer(photo, protect="skin", **GREEN).image)[300:, 500:].min()
        > 3
    )


def test_skin_in_a_photograph_within_a_poster_is_preserved(harmonizer, read_demo_image):
    poster = read_demo_image("poster").copy()
    poster[200:456, 100:356] = read_demo_image("astronaut")[:256, 100:356]
    change = compute_delta_e(poster, harmonizer(poster, **GREEN).image)
    assert change[290:360, 195:255].mean() < 1
    assert change[:30].mean() > 10


@pytest.mark.parametrize("name", ["poster", "dashboard"])
def test_in_a_graphic_equal_colors_stay_equal(harmonizer, read_demo_image, name):
    graphic = read_demo_image(name)
    color_pairs = np.dstack([graphic, harmonizer(graphic, "triadic", 50).image]).reshape(-1, 6)
    assert (color_pairs[:, :3] != color_pairs[:, 3:]).any(1).mean() > 0.2
    assert len(np.unique(color_pairs, axis=0)) == len(np.unique(color_pairs[:, :3], axis=0))


@pytest.mark.parametrize("strength", [0.5, 1])
@pytest.mark.parametrize("mode", load_named_modes())
def test_match_hue_preserves_the_contrast_of_any_two_colors(harmonizer, mode, strength):
    colors = np.random.default_rng(0).integers(0, 256, (30, 30, 3), np.uint8)
    after = harmonizer(make_swatches(colors, 8), mode, 77, strength, "none", match="hue").image[
        ::8, ::8
    ]
    old, new = (rgb2xyz(x)[..., 1].reshape(-1, 1) + 0.05 for x in (colors, after))
    assert (new / new.T)[old / old.T >= 4.6].min() >= 4.5


@pytest.mark.parametrize("seed", range(12))
def test_dominant_colors_of_a_graphic_remain_distinct(harmonizer, seed):
    rng = np.random.default_rng(seed)
    colors = (255 * hsv2rgb(rng.uniform((0, 0.4, 0.5), 1, (1, 7, 3)))).astype(np.uint8)
    colors[0, -2:] = (220, 38, 38), (22, 163, 74)
    screen = Image.new("RGB", (800, 600), "white")
    for index, color in enumerate(colors[0].tolist()):
        left, size = 20 + 110 * index, 14 if index > 4 else 100
        ImageDraw.Draw(screen).rectangle(
            (left, 50, left + size, 50 + size * (1 + 3 * (index < 5))), tuple(color)
        )
    after = np.asarray(harmonizer(screen).image)[None, 55, 25::110][:, :7]
    old, new = (
        compute_delta_e(x.repeat(7, 0), x.repeat(7, 0).swapaxes(0, 1)) for x in (colors, after)
    )
    assert new[old >= 20].min() >= 8


@pytest.mark.parametrize("anchor", [0, 30, 120, 300])
@pytest.mark.parametrize("mode", CLASSIC_MODES)
@pytest.mark.parametrize("stops", [NOON, DUSK], ids=["noon", "dusk"])
def test_smooth_sky_has_no_banding(harmonizer, stops, mode, anchor):
    ramp = np.concatenate([np.linspace(*ends, 600, False) for ends in pairwise(stops)])
    sky = (65535 * ramp[:, None].repeat(64, 1)).round().astype(np.uint16)
    after = harmonizer(sky, mode, anchor, 1).image
    assert (after == after[:, :1]).all()
    old, new = (np.linalg.norm(np.diff(rgb2lab(x[:, 0]), axis=0), axis=1) for x in (sky, after))
    assert 0 < new.min() <= new.max() < 3 * old.max()


@pytest.mark.parametrize("background_hue", [10, 75, 120, 290, 330])
def test_by_default_a_sky_stays_blue_and_foliage_green(harmonizer, background_hue):
    hues = np.array([205, 222, 100, *[background_hue] * 9])[:, None] / 360
    scene = make_swatches(hsv2rgb(np.dstack([hues, 0 * hues + 0.6, 0 * hues + 0.75])).repeat(12, 1))
    low_sky, high_sky, foliage = 360 * rgb2hsv(harmonizer(scene).image)[12:72:24, 0, 0]
    assert 192 < low_sky < 240
    assert 192 < high_sky < 240
    assert 52 < foliage < 160


@pytest.mark.parametrize("mode", CLASSIC_MODES)
def test_harmonious_image_is_unchanged_by_default(harmonizer, mode):
    hues = [
        20 + center + fraction * width
        for center, width in load_named_modes()[mode].sectors
        for fraction in np.linspace(-0.4, 0.4, 8)
    ]
    colors = np.array(
        [[colorsys.hsv_to_rgb(hue / 360 % 1, 0.6, v) for hue in hues] for v in (0.5, 0.9)]
    )
    image = make_swatches(colors)
    assert compute_delta_e(image, harmonizer(image).image).mean() < 0.3


@pytest.mark.parametrize("protect", ["skin", "subject", "skin,subject"])
def test_protection_gives_equal_colors_equal_results(harmonizer, read_demo_image, protect):
    photo = read_demo_image("astronaut")
    pairs = np.dstack([photo, harmonizer(photo, protect=protect, **GREEN).image]).reshape(-1, 6)
    assert len(np.unique(pairs, axis=0)) == len(np.unique(pairs[:, :3], axis=0))


@pytest.mark.parametrize("anchor", [60, 75, 90])
def test_match_color_avoids_olive(harmonizer, read_demo_image, anchor):
    def measure_olive(match):
        after = harmonizer(
            read_demo_image("coffee"), "monochromatic", anchor, 1, (), match=match
        ).image
        lightness, a, b = rgb2lab(after[::4, ::4]).T
        is_yellow = abs(np.degrees(np.arctan2(b, a)) - 99) < 17
        return np.mean(is_yellow & (lightness < 68) & (np.hypot(a, b) > 15))

    assert measure_olive("color") < measure_olive("hue") / 3


def test_content_overrides_the_classifier(harmonizer, read_demo_image):
    photo, suit = read_demo_image("astronaut"), np.s_[370:420, 60:110]
    as_photo, as_graphic = (
        compute_delta_e(photo, harmonizer(photo, content=x, **GREEN).image)[suit].mean()
        for x in ("photo", "graphic")
    )
    assert as_photo < 1 < 10 < as_graphic  # only a photo has a protected subject


def test_user_mask_is_pixel_exact(harmonizer, read_demo_image):
    poster, mask = read_demo_image("poster"), np.zeros((640, 480), np.uint8)
    mask[100:301, 7:200], mask[400:] = 255, 128
    unmasked = harmonizer(poster, protect=(), match="hue", **GREEN).image
    masked = harmonizer(poster, protect=(), match="hue", mask=mask, **GREEN).image
    assert_array_equal(masked[mask == 255], poster[mask == 255])
    assert_array_equal(masked[mask == 0], unmasked[mask == 0])
    # A 50% blend of nearly opposite hues must preserve lightness.
    assert compute_delta_e(masked, poster)[450:480].mean() > 5
    assert np.abs(rgb2lab(masked)[..., 0] - rgb2lab(poster)[..., 0]).max() < 0.5
