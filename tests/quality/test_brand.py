"""Palettes, protection and LUT export on the validation images."""

from itertools import cycle

import numpy as np
import pytest
from PIL import Image

from harmonize import Harmonizer
from tests.oracles import compute_delta_e
from tests.pipeline.test_assignment import measure_instability
from tests.pipeline.test_looks import apply_with_ffmpeg, apply_with_opencolorio

pytestmark = pytest.mark.figures
GRAPHICS = "[!p]*/*", "poster/*"


def read_images(shared, *patterns):
    for path in sorted(x for y in patterns for x in shared.glob(f"data/images/val/{y}")):
        yield np.asarray(Image.open(path).convert("RGB"))


def measure_palettes(model, shared, judge, flaws):
    """Return the mean flaws of the validation graphics for each palette."""
    summaries = []
    for palette in (shared / "data/cases/palettes.txt").read_text().split():
        rows = [
            flaws.measure_flaws(
                *np.float32([before, model(before, palette=palette).image]) / 255,
                flaws.parse_colors(palette),
            )
            for before in read_images(shared, *GRAPHICS)
        ]
        summaries.append(judge.summarize(rows))
        print(f"\n{palette}: {summaries[-1]}")
    return {name: np.array([summary[name] for summary in summaries]) for name in summaries[0]}


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
def test_palettes_have_few_flaws_and_the_network_lowers_them(harmonizer, shared, judge, flaws):
    corrected = measure_palettes(harmonizer, shared, judge, flaws)
    initial = measure_palettes(Harmonizer(device="cpu", correct=False), shared, judge, flaws)
    for name, maximum in {
        "olive": 0.5,
        "contrast_lost": 0.5,
        "merged": 1.6,
        "inconsistent": 0.5,
    }.items():
        assert corrected[name].max() <= maximum, name
    assert corrected["on_palette"].min() >= 0.9
    assert corrected["chroma_ratio"].min() >= 0.8
    assert corrected["exact"].mean() >= 0.2
    for name in ("contrast_lost", "merged"):
        assert corrected[name].mean() < initial[name].mean(), name


def test_few_assignments_flip_with_profile_or_compression(harmonizer, shared, tmp_path):
    palettes = cycle((shared / "data/cases/palettes.txt").read_text().split())
    differences = [
        measure_instability(harmonizer, before, next(palettes), tmp_path)
        for before in read_images(shared, *GRAPHICS)
    ]
    mean, flipped = np.mean(differences, 0), np.mean(np.array(differences) > 8, 0)
    print(f"\nDisplay P3 and JPEG: mean delta E00 {mean.round(2)}, share over 8 {flipped}")
    assert flipped.max() <= 0.15


def test_protection_cuts_no_object_in_two(harmonizer, shared, judge, flaws):
    rows = [
        flaws.measure_flaws(*np.float32([x, harmonizer(x, "monochromatic", 200).image]) / 255)
        for x in read_images(shared, "photo/*")
    ]
    print(f"\nphotos, monochromatic at 200: {judge.summarize(rows)}")
    assert judge.summarize(rows)["inconsistent"] <= 0.2


def test_exported_lut_matches_apply(harmonizer, shared, tmp_path):
    lut_path, differences = str(tmp_path / "look.cube"), []
    for before in list(read_images(shared, "*/*"))[::4]:
        settings = {"mode": "complementary", "strength": 1}
        expected = harmonizer(before, **settings).image
        harmonizer.write_look(before, lut_path, **settings)
        results = (
            apply_with_ffmpeg(before, lut_path),
            apply_with_ffmpeg(before * np.uint16(257), lut_path),
            apply_with_opencolorio(before, lut_path),
            harmonizer(before, look=lut_path).image,
        )
        differences.append(
            [compute_delta_e(x[::2, ::2], expected[::2, ::2]).mean() for x in results]
        )
    mean, worst = (np.round(f(differences, 0), 2) for f in (np.mean, np.max))
    print(f"\nffmpeg in 8 and 16 bits, OpenColorIO, --look: mean {mean}, worst image {worst}")
    assert max(*mean, *worst[1:]) <= 0.5
