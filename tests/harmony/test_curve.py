import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from harmonize.color.colors import Colors
from harmonize.color.hue import hue_to_srgb
from harmonize.color.hue_rotation import rotate_hue
from harmonize.color.srgb import linear_to_srgb
from harmonize.harmony.color_statistics import ColorStatistics
from harmonize.harmony.curve import HALF_WIDTH, HueCurve
from harmonize.harmony.mode import Mode, load_mode
from harmonize.harmony.template import Template

ALL_HUES = torch.arange(360.0).view(1, 1, 1, -1)
sector_lists = st.lists(
    st.tuples(st.integers(0, 359), st.integers(10, 200)), min_size=1, max_size=4
)


def make_statistics(hues):
    return ColorStatistics.from_image(0.3 + 0.5 * hue_to_srgb(hues.expand(1, 1, 32, -1)))


@settings(max_examples=40)
@given(sector_lists, st.integers(0, 359))
def test_distance_is_to_the_nearest_hue_in_a_sector(sectors, anchor):
    inside = [anchor + c + step / 2 for c, width in sectors for step in range(-width, width + 1)]
    differences = (ALL_HUES.view(-1, 1) - torch.tensor(inside)) % 360
    expected = torch.minimum(differences, 360 - differences).amin(1)
    distance = Template.of(Mode.from_sectors("any", sectors), anchor).distance(ALL_HUES)
    torch.testing.assert_close(distance.flatten().clamp(min=0), expected)


@settings(max_examples=40)
@given(sector_lists, st.floats(0, 360))
def test_inside_hues_are_fixed_and_others_map_into_the_template(sectors, anchor):
    template = Template.of(Mode.from_sectors("any", sectors), anchor)
    curve = HueCurve.fit(make_statistics(ALL_HUES), template)
    shift = curve.compute_shift(ALL_HUES)
    assert (shift[template.distance(ALL_HUES) <= 0] == 0).all()
    outside_transition = curve.measure_split_offset(ALL_HUES).abs() >= HALF_WIDTH
    assert (template.distance(ALL_HUES + shift)[outside_transition] <= 0).all()


def test_gradient_across_the_gap_midpoint_is_not_split():
    sky = torch.linspace(195, 225, 64).view(1, 1, 1, -1)
    curve = HueCurve.fit(make_statistics(sky), Template.of(load_mode("monochromatic"), 30))
    shifted_hues = (sky + curve.compute_shift(sky)) % 360
    assert shifted_hues.max() - shifted_hues.min() < 1


def test_split_separates_two_colors_that_would_merge():
    hues = torch.tensor([195.0, 255.0]).repeat(16).view(1, 1, 1, -1)
    blue = Colors.from_srgb(torch.tensor([0.5, 0.6, 0.85]).view(1, 3, 1, 1).expand(1, 3, 32, 32))
    stripes = ColorStatistics.from_image(linear_to_srgb(rotate_hue(blue, hues - blue.hue)))
    curve = HueCurve.fit(stripes, Template.of(load_mode("complementary"), 168))
    first, second = curve.compute_shift(hues)[0, 0, 0, :2]
    assert first < 0 < second  # although both are closer to the lower border
