"""`harmonize compare` against the reference evaluator, and the claims of docs/evaluation.md."""

import json
import subprocess

import pandas as pd
import pytest

from harmonize.evaluation.statistics import run_paired_tests

BASELINES = ("moon-spencer", "matsuda", "cohen-or", "reinhard", "paper")
KNOWN_FAILURE = pytest.mark.xfail(strict=True, reason="docs/evaluation.md reports the shortfall")


@pytest.mark.parametrize("table", ["general.csv", "subject.csv"])
def test_metrics_match_the_reference_evaluator(run_cli, shared, judge, tmp_path, table):
    cases = pd.read_csv(shared / "data/cases" / table).iloc[[5]]
    for column in {"image", "mask"} & set(cases):
        cases[column] = [shared / "data/cases" / path for path in cases[column]]
    cases.to_csv(tmp_path / "cases.csv", index=False)
    arguments = "method=[cohen-or]", "reference=cohen-or", "strengths=[]", "examples=0", "--json"
    actual = json.loads(
        run_cli("compare", "cases.csv", "-o", "out", *arguments).stdout.splitlines()[-1]
    )

    [case] = cases.to_dict("records")
    pair = map(judge.load, (case["image"], tmp_path / f"out/results/cohen-or/{case['case']}.png"))
    mask = judge.load(case["mask"])[..., 0] > 0.5 if "mask" in case else None
    expected = judge.judge(*pair, case["mode"], case["anchor"], mask)
    assert {name: actual[name] for name in expected} == pytest.approx(expected, rel=0.01, abs=1e-3)


@pytest.fixture(scope="module")
def matched_metrics(build_command, shared, tmp_path_factory):
    """Per baseline, our per-image metrics and the baseline's, at equal delta E00."""
    data, report = shared / "data/cases/general.csv", tmp_path_factory.mktemp("report")
    training = f"training.root={shared / 'data/images/train'}"
    subprocess.run(build_command("compare", data, "-o", report, training), check=True)
    print((report / "tables.md").read_text())
    rows = pd.read_csv(report / "strengths.csv").merge(pd.read_csv(data), on="case")
    pairs = dict(iter(rows.set_index("image").groupby(["method", "matched_to"])))
    return {name: (pairs["ours", name], pairs[name, "ours"]) for name in BASELINES}


@pytest.mark.figures
def test_removes_more_discord_at_equal_delta_e(matched_metrics):
    removed = {
        name: [metrics["removed"] for metrics in pair] for name, pair in matched_metrics.items()
    }
    for name, test in run_paired_tests(removed, groups=matched_metrics["paper"][0].index).items():
        ours, baseline = matched_metrics[name]
        assert ours["delta_e"].mean() == pytest.approx(baseline["delta_e"].mean(), rel=0.01), name
        assert test.interval.mean > 0, name
        assert max(test.t_test, test.wilcoxon) < 0.05, name


@pytest.mark.figures
@pytest.mark.parametrize(
    "name",
    [
        "moon-spencer",
        "cohen-or",
        "reinhard",
        *(pytest.param(name, marks=KNOWN_FAILURE) for name in ("matsuda", "paper")),
    ],
)
def test_has_at_most_half_the_false_edges_at_equal_delta_e(matched_metrics, name):
    ours, baseline = matched_metrics[name]
    assert ours["tears"].mean() <= baseline["tears"].mean() / 2
