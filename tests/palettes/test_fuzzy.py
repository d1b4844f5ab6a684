import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import ImageColor

from harmonize.errors import HarmonizeError
from harmonize.palettes import fuzzy
from harmonize.palettes.recommendation.color_words import (
    get_representative_color,
    match_fuzzy_colors,
)

COLORS = np.vstack(
    [
        np.random.default_rng(0).integers(256, size=(20_000, 3)),
        np.arange(256).repeat(3).reshape(-1, 3),
    ]
)


def compute_similarity(first_colors, second_colors):
    first, second = (
        fuzzy.compute_signatures(fuzzy.compute_memberships(x).mean(0))
        for x in (first_colors, second_colors)
    )
    return first @ second


def test_hsi_matches_textbook_formulas():
    rgb = COLORS[np.ptp(COLORS, axis=1) > 0]
    r, g, b = rgb.T
    cosine = (2 * r - g - b) / 2 / np.sqrt((r - g) ** 2 + (r - b) * (g - b))
    angle = np.degrees(np.arccos(cosine))
    hue, saturation, intensity = fuzzy.srgb_to_hsi(rgb)
    assert_allclose(hue, np.where(b > g, 360 - angle, angle), atol=0.01)
    assert_allclose(saturation, 1 - 3 * rgb.min(1) / rgb.sum(1), atol=1e-5)
    assert_allclose(intensity, rgb.mean(1) / 255, atol=1e-6)


def test_memberships_partition_color_space():
    memberships = fuzzy.compute_memberships(COLORS)
    assert len(set(fuzzy.NAMES)) == memberships.shape[1] == 93
    assert memberships.min() >= 0
    assert_allclose(memberships.sum(1), 1, atol=1e-5)
    assert memberships.max(0).min() > 0.9


def test_memberships_are_continuous():
    shifted = (COLORS + np.array([1, 0, 0])).clip(0, 255)
    step = fuzzy.compute_memberships(shifted) - fuzzy.compute_memberships(COLORS)
    assert np.abs(step).max() < 0.5


@pytest.mark.parametrize(
    ("css", "name"),
    [
        ("maroon", "dark saturated red"),
        ("red", "medium saturated red"),
        ("yellow", "medium saturated yellow"),
        ("navy", "dark saturated blue"),
        ("pink", "light muted red"),
        ("steelblue", "medium muted azure"),
        ("gray", "gray"),
        ("#020008", "black"),
        ("white", "white"),
    ],
)
def test_css_colors_get_expected_names(css, name):
    assert fuzzy.name_of(ImageColor.getrgb(css)) == name


def test_each_center_is_classified_as_its_fuzzy_color():
    assert tuple(map(fuzzy.name_of, fuzzy.compute_centers())) == fuzzy.NAMES


def test_center_distances_are_metric_and_correlate_with_ciede2000():
    from skimage.color import deltaE_ciede2000, rgb2lab

    actual, lab = fuzzy.compute_center_distances(), rgb2lab(fuzzy.compute_centers() / 255)
    expected = deltaE_ciede2000(*np.broadcast_arrays(lab[:, None], lab))
    assert (actual[:, None] <= actual[..., None] + actual + 1e-3).all()
    assert np.corrcoef(actual.ravel(), expected.ravel())[0, 1] > 0.9


def test_similarity_decreases_with_color_distance():
    red, crimson, orange, blue, white = map(
        ImageColor.getrgb, ("red", "#c02850", "orange", "blue", "white")
    )
    values = [
        compute_similarity([red, white], [white, color]) for color in (red, crimson, orange, blue)
    ]
    assert values[0] == pytest.approx(1, abs=1e-5)
    assert values == sorted(values, reverse=True)
    assert compute_similarity([blue], [orange]) < 0.01


@pytest.mark.parametrize(
    ("phrase", "inside", "outside"),
    [
        ("Dark  Red", "maroon", "red"),
        ("blue", "steelblue", "teal"),
        ("navy blue", "navy", "blue"),
        ("light-grey", "silver", "gray"),
        ("brown", "saddlebrown", "orange"),
        ("pink", "hotpink", "red"),
        ("sky blue", "skyblue", "blue"),
        ("#f00", "crimson", "maroon"),
    ],
)
def test_color_words_match_expected_colors(phrase, inside, outside):
    matches = np.array(fuzzy.NAMES)[match_fuzzy_colors(phrase)]
    assert fuzzy.name_of(ImageColor.getrgb(inside)) in matches
    assert fuzzy.name_of(ImageColor.getrgb(outside)) not in matches
    assert fuzzy.name_of(get_representative_color(phrase)) in matches


@pytest.mark.parametrize(
    ("phrase", "message"),
    [
        ("purpel", "Did you mean 'purple'"),
        ("dark light red", "no color matches"),
        ("", "no color matches"),
    ],
)
def test_invalid_color_phrase_is_rejected(phrase, message):
    with pytest.raises(HarmonizeError, match=message):
        match_fuzzy_colors(phrase)
