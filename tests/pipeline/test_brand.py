import json

import numpy as np
import pytest
import pyvips
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw
from skimage.color import hsv2rgb

from tests.oracles import (
    compute_chroma,
    compute_delta_e,
    compute_hue,
    compute_hue_distance,
    make_stripes,
)

BRAND = "#0b5fff", "#ffb000"
BRAND_HUES = compute_hue(make_stripes(*BRAND, side=1))[0]
RED = "#e30613"
colors = st.binary(min_size=3, max_size=3).map(lambda rgb: f"#{rgb.hex()}")


def make_logo(color, background):
    """Return an antialiased disc and its per-pixel coverage."""
    large = Image.new("L", (1024, 1024))
    ImageDraw.Draw(large).ellipse((200, 250, 800, 770), 255)
    coverage = np.asarray(large.reduce(8))[..., None] / 255
    return blend_colors(
        make_stripes(color)[0, 0], make_stripes(background)[0, 0], coverage
    ), coverage


def blend_colors(color, background, coverage):
    return (color * coverage + background * (1 - coverage)).round().astype(np.uint8)


def test_poster_hues_map_to_palette_hues(harmonizer, read_demo_image):
    after = harmonizer(read_demo_image("poster"), palette=",".join(BRAND), protect=()).image[
        ::2, ::2, :3
    ]
    near = compute_hue_distance(compute_hue(after)[..., None], BRAND_HUES).min(2) <= 15
    assert np.average(near, weights=compute_chroma(after)) > 0.9


def test_palette_is_equal_as_text_list_file_or_image(harmonizer, read_demo_image, tmp_path):
    (tmp_path / "brand.gpl").write_text("GIMP Palette\n11 95 255 Blue\n255 176 0 Amber\n")
    (tmp_path / "brand.txt").write_text("#0B5FFF\n\n#FFB000\n")
    Image.fromarray(make_stripes(BRAND[0], *BRAND, "#ffffff")).save(tmp_path / "brand.png")
    before = read_demo_image("dashboard")
    expected = harmonizer(before, palette="#0b5fff, #ffb000").image
    for palette in (BRAND, "0b5fff,ffb000", *map(str, tmp_path.iterdir())):
        assert_array_equal(harmonizer(before, palette=palette).image, expected)


def test_palette_accepts_more_colors_than_max_sectors(harmonizer):
    tints = [f"#{level:02x}{level + 30:02x}ff" for level in range(0, 200, 10)]
    after = harmonizer(
        make_stripes("#30a060", "#d06030"), palette=[*tints, "#ff0000"], protect=()
    ).image
    assert compute_hue_distance(compute_hue(after)[0, 0], 222) < 18
    assert compute_hue_distance(compute_hue(after)[0, -1], 0) < 12


@settings(max_examples=25)
@given(
    colors.filter(lambda color: compute_chroma(make_stripes(color, side=1)) > 30),
    st.permutations(["#1b2a6b", "#ffb000", "#00a19a"]),
)
def test_a_fill_without_text_lands_on_a_palette_color(harmonizer, dominant, palette):
    after = harmonizer(make_stripes(dominant), palette=palette, content="graphic", protect=()).image
    assert compute_delta_e(after[:1, :1], make_stripes(*palette, side=1)).min() < 2


def test_match_color_assigns_same_hue_colors_by_lightness(harmonizer):
    palette = "#14285a", "#8cc4ff"
    after = harmonizer(
        make_stripes("#a0e0c0", "#3c1464"), palette=palette, match="color", protect=()
    ).image
    assert compute_delta_e(after, make_stripes(*palette[::-1])).max() < 2


def test_match_color_maps_a_dark_color_to_the_dark_palette_color(harmonizer):
    after = harmonizer(
        make_stripes("#0a6b3c"), palette="#1b2a6b,#7ac943", match="color", protect=()
    ).image
    assert compute_delta_e(after, make_stripes("#1b2a6b")).max() < 2


@settings(max_examples=25)
@given(st.lists(colors, min_size=1, max_size=2), colors, st.sampled_from([np.uint8, np.uint16]))
def test_kept_colors_are_unchanged_in_every_pixel(harmonizer, preserved, background, dtype):
    before = make_stripes(background, *preserved, background).astype(dtype) * (
        np.iinfo(dtype).max // 255
    )
    after = harmonizer(before, palette=BRAND, match="color", keep=preserved, protect=()).image
    assert_array_equal(after[:, 64:-64], before[:, 64:-64])


@pytest.mark.parametrize("background", ["#ffffff", "#101010", "#30a050", "#f0e060", "#8040c0"])
def test_preserved_logo_edge_blends_with_the_new_background(harmonizer, background):
    before, coverage = make_logo(RED, background)
    after = harmonizer(before, "monochromatic", 215, 1, (), keep=RED).image
    assert compute_delta_e(after, harmonizer(before, "monochromatic", 215, 1, ()).image)[0, 0] < 1
    edge = (coverage[..., 0] > 0) & (coverage[..., 0] < 1)
    fringe = compute_delta_e(after, blend_colors(make_stripes(RED)[0, 0], after[0, 0], coverage))[
        edge
    ]
    assert fringe.mean() < 1
    assert fringe.max() < 4


def test_library_selects_the_nearest_chromatic_palette_per_image(run_cli, tmp_path):
    datasets = {
        "mined": {
            "warm": ("#d04020", "#f0b030"),
            "cool": ("#2050c0", "#30a0c0"),
            "gray": ("#eeeeee",),
        },
        "given": {"pale": ("#eeeeee",) * 9 + ("#3060a0",), "red": ("#d04020", "#e0d040")},
    }
    for directory, images in datasets.items():
        (tmp_path / directory).mkdir()
        for name, stripes in images.items():
            Image.fromarray(make_stripes(*stripes)).save(tmp_path / directory / f"{name}.png")
    run_cli("palette", "mine", "mined", "-o", "mine.palettes")
    lines = run_cli("apply", "given", "-o", "out", "--palette", "mine.palettes", "--json").stdout
    selected = [set(json.loads(line)["palette"]) for line in lines.splitlines()]
    assert selected == [set(datasets["mined"]["cool"]), set(datasets["mined"]["warm"])]


def test_other_colors_can_match_a_preserved_palette_color(harmonizer):
    before = make_stripes("#7a6ad0", "#7a6ad0", "#ffffff", BRAND[0], "#ffffff")
    after = harmonizer(before, palette=BRAND, match="color", keep=BRAND[0], protect=()).image
    assert compute_delta_e(after[:1, :1], make_stripes(BRAND[0], side=1)) < 2


@pytest.mark.parametrize("space", ["cmyk", "p3"])
def test_preserved_color_is_unchanged_in_other_color_spaces(run_cli, tmp_path, space):
    image = pyvips.Image.new_from_array(make_stripes(RED, "#30a0a0"), interpretation="srgb")
    image.icc_transform(space, input_profile="srgb").write_to_file(tmp_path / "a.tif")
    options = "--palette", "#0b5fff,#00b050", "--match", "color", "--keep", RED, "--protect", "none"
    run_cli("apply", "a.tif", "-o", "out", *options)
    before, after = (np.asarray(Image.open(path)) for path in ("a.tif", "out/a.tif"))
    assert_array_equal(after[:, :64], before[:, :64])
    assert (after[:, 64:] != before[:, 64:]).any()


def test_together_maps_a_small_region_to_a_palette_hue(harmonizer):
    hues = np.linspace(221, 401, 256) % 360 / 360
    gradient = np.uint8(255 * hsv2rgb(np.dstack(np.broadcast_arrays(hues[None], 0.7, 0.9))))
    screens = [
        make_stripes("#c84040", "#7a6ad0"),
        make_stripes(*["#ffffff"] * 30, "#ec4899", side=8),
    ]
    after = harmonizer([gradient, *screens * 3], palette=BRAND, together=True, protect=()).image
    assert compute_hue_distance(compute_hue(after[-1])[0, -1], BRAND_HUES).min() <= 15
