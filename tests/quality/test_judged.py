"""The metrics of docs/quality.md, on held-out images. `pytest -s` prints them."""

import csv
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from harmonize import Harmonizer

pytestmark = pytest.mark.filterwarnings("ignore:Mean of empty slice")


def read_table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def map_in_threads(function, items):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(function, items))


@pytest.fixture
def evaluate_cases(shared, judge, flaws, harmonizer):
    """Return a function that computes the reference metrics of the selected cases, by case name."""

    def evaluate_table(
        name,
        protect,
        strength=1,
        model=harmonizer,
        selection=slice(None),
        prefixes="",
        match="color",
    ):
        def evaluate_case(case):
            before = np.asarray(Image.open(directory / case["image"]).convert("RGB"))
            harmony = case["mode"], float(case["anchor"])
            after = model(before, *harmony, strength, protect, match=match).image
            mask = judge.load(directory / case["mask"])[..., 0] > 0.5 if "mask" in case else None
            pair = np.float32([before, after]) / 255
            olive = flaws.measure_flaws(*pair)["olive"] if name == "general.csv" else 0
            return case["case"], {**judge.judge(*pair, *harmony, mask), "olive": olive}

        directory = shared / "data/cases"
        cases = [case for case in read_table(directory / name) if case["case"].startswith(prefixes)]
        return dict(map_in_threads(evaluate_case, cases[selection]))

    return evaluate_table


@pytest.fixture
def summarize_metrics(judge):
    def print_summary(title, rows):
        metrics = judge.summarize(list(rows))
        print(f"\n{title}: {metrics}")
        return metrics

    return print_summary


@pytest.mark.figures
@pytest.mark.parametrize(
    ("match", "minimums", "maximums"),
    [
        ("color", {"removed": 0.93, "chroma_kept": 0.85}, {"tears": 0.27, "olive": 1.4}),
        (
            "hue",
            {"removed": 0.94, "chroma_kept": 0.92},
            {"tears": 0.2, "lost_edges": 0.4, "spill": 0.06, "lightness": 0.1},
        ),
    ],
)
def test_modes_hold_their_documented_metrics(
    evaluate_cases, summarize_metrics, match, minimums, maximums
):
    corrected, initial = (
        summarize_metrics(
            f"match={match}, correct={correct}",
            evaluate_cases(
                "general.csv", "none", model=Harmonizer(device="cpu", correct=correct), match=match
            ).values(),
        )
        for correct in (True, False)
    )
    assert [name for name, limit in minimums.items() if corrected[name] < limit] == []
    assert [name for name, limit in maximums.items() if corrected[name] > limit] == []
    assert corrected["tears"] <= initial["tears"] * 2 / 3


@pytest.mark.figures
def test_match_hue_preserves_lightness_at_half_strength(evaluate_cases, summarize_metrics):
    rows = evaluate_cases("general.csv", "none", 0.5, selection=slice(None, None, 5), match="hue")
    assert summarize_metrics("half strength, every fifth case", rows.values())["lightness"] <= 0.5


def test_skin_is_preserved_in_every_lightness_group(evaluate_cases, summarize_metrics, shared):
    rows = evaluate_cases("skin.csv", "skin")
    metrics = summarize_metrics("skin", rows.values())
    assert metrics["masked_delta_e"] <= 1
    assert metrics["removed"] >= 0.69
    index = read_table(shared / "data/masks/skin/index.csv")
    groups = {row["name"]: row["lightness_group"] for row in index}
    for group in ("dark", "medium", "light"):
        group_rows = [row for name, row in rows.items() if groups[name] == group]
        assert summarize_metrics(f"{group} skin", group_rows)["masked_delta_e"] <= 2


def test_skin_is_preserved_by_default(evaluate_cases, summarize_metrics):
    metrics = summarize_metrics(
        "skin and subject", evaluate_cases("skin.csv", "skin,subject").values()
    )
    assert metrics["masked_delta_e"] <= 0.5
    assert metrics["removed"] >= 0.3


@pytest.mark.figures
def test_subjects_are_preserved(evaluate_cases, summarize_metrics):
    metrics = summarize_metrics("subject", evaluate_cases("subject.csv", "subject").values())
    assert metrics["masked_delta_e"] <= 1.2
    assert metrics["removed"] >= 0.55


@pytest.mark.figures
def test_graphics_are_recolored_by_default(evaluate_cases, summarize_metrics):
    rows = evaluate_cases("general.csv", "skin,subject", prefixes=("illustration", "poster", "ui"))
    assert summarize_metrics("graphics", rows.values())["removed"] >= 0.85


@pytest.mark.figures
def test_default_change_is_visible_and_bounded(shared, judge, harmonizer, summarize_metrics):
    def evaluate_case(path):
        before = np.asarray(Image.open(path).convert("RGB"))
        result = harmonizer(before)
        return judge.judge(*np.float32([before, result.image]) / 255, result.mode, result.anchor)

    rows = map_in_threads(evaluate_case, sorted(shared.glob("data/images/val/*/*")))
    metrics, changed = (
        summarize_metrics("no options", rows),
        [row for row in rows if row["delta_e"] >= 0.5],
    )
    assert metrics["tears"] <= 0.3
    assert 1 <= metrics["delta_e"] <= 3.5
    assert len(changed) >= len(rows) / 2
    assert (
        summarize_metrics(f"the {len(changed)} of {len(rows)} that changed", changed)["removed"]
        >= 0.5
    )
