"""All ratings here are simulated."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from harmonize.evaluation.study.agreement import compute_ordinal_alpha, compute_rater_correlations
from harmonize.evaluation.study.criteria import CRITERIA
from harmonize.evaluation.study.opinions import (
    compare_methods,
    compare_rater_groups,
    compute_opinion_score,
)
from harmonize.evaluation.study.refit import PCHI_COMPONENTS, refit_pchi_weights
from harmonize.evaluation.study.report import StudyReport


def simulate_ratings(gain=0.0, rater_spread=0.0, designers_gain=0.0):
    """Method b is better than a by `gain`, plus a per-rater offset within +/- `rater_spread`."""
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([range(16), range(20), ["a", "b"]])
    rows = index.to_frame(index=False, name=["rater", "reference", "method"])
    rows["input_id"] = rows.reference
    rows["designer"] = rows.rater < 5
    effect = (
        gain + rater_spread * np.linspace(-1, 1, 16)[rows.rater] + designers_gain * rows.designer
    )
    rows["overall"] = 3 + (rows.method == "b") * effect + rng.normal(0, 0.3, len(rows))
    return rows


def test_alpha_matches_krippendorffs_published_example():
    missing = math.nan
    observers = {
        "A": [1, 2, 3, 3, 2, 1, 4, 1, 2, missing, missing, missing],
        "B": [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, missing, 3],
        "C": [missing, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, missing],
        "D": [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, missing],
    }
    assert compute_ordinal_alpha(pd.DataFrame(observers)) == pytest.approx(0.815, abs=5e-4)
    assert math.isnan(compute_ordinal_alpha(pd.DataFrame({"A": observers["A"]})))


def test_inverted_rater_has_negative_correlation():
    ascending = [1, 2, 3, 4, 5]
    scores = pd.DataFrame({"a": ascending, "b": ascending, "c": ascending, "d": ascending[::-1]})
    assert compute_rater_correlations(scores) == pytest.approx({"a": 1, "b": 1, "c": 1, "d": -1})


def test_rater_disagreement_widens_interval_and_raises_p_value():
    ratings = simulate_ratings(gain=0.2, rater_spread=1.5)
    (contrast,) = compare_methods(ratings, "overall", 0)
    by_rater = ratings.pivot_table("overall", "rater", "method")
    assert (contrast.first, contrast.second) == ("b", "a")
    assert contrast.t_test_raters == pytest.approx(stats.ttest_rel(by_rater.b, by_rater.a).pvalue)
    assert contrast.t_test_inputs < 0.001 < 0.05 < contrast.t_test_raters
    assert contrast.difference.low < 0 < contrast.difference.high
    score = compute_opinion_score(ratings[ratings.method == "b"], "overall", 0)
    assert (score.high - score.low) / 2 == pytest.approx(1.96 * by_rater.b.sem(), rel=0.1)


def test_designers_differ_only_on_the_affected_method():
    unaffected, affected = compare_rater_groups(simulate_ratings(designers_gain=1), 0)
    assert affected.designers.mean - affected.others.mean == pytest.approx(1, abs=0.1)
    assert affected.welch < 0.001 < 0.05 < unaffected.welch


def test_refit_recovers_simulated_weights():
    rng = np.random.default_rng(0)
    results = pd.DataFrame(rng.random((120, 3)), columns=PCHI_COMPONENTS)
    opinion = 1 + 4 * results @ [0.7, 0.0, 0.3] + rng.normal(0, 0.1, 120)
    results = results.assign(
        pchi=results @ [0.4, 0.35, 0.25], opinion=opinion, input_id=np.arange(120) // 3
    )
    fit = refit_pchi_weights(results, 0)
    assert [x.mean for x in fit.weights.values()] == pytest.approx([0.7, 0, 0.3], abs=0.02)
    assert 0.65 < fit.weights["harmony"].low < 0.7 < fit.weights["harmony"].high < 0.75
    assert fit.refitted_correlation > 0.98 > 0.9 > fit.paper_correlation
    assert refit_pchi_weights(results[:12], 0) is None
    assert refit_pchi_weights(results.assign(opinion=-results.pchi), 0) is None


def create_report(rows):
    ratings = pd.DataFrame(rows, columns=["rater", "reference", "method", "overall"])
    grades = dict.fromkeys(CRITERIA, ratings.overall)
    ratings = ratings.assign(input_id=ratings.reference, designer=False, **grades)
    return StudyReport.from_ratings(ratings, [], [], 0)


def test_equal_differences_have_no_t_test(tmp_path):
    grades = {"a": [3, 3, 3], "b": [4, 3, 4]}
    report = create_report(
        [(rater, i, name, grades[name][i]) for rater in "xy" for i in range(3) for name in "ab"]
    )
    (contrast,) = report.tests["overall"]
    assert math.isnan(contrast.t_test_raters)
    assert contrast.t_test_inputs == pytest.approx(stats.ttest_1samp([1, 0, 1], 0).pvalue)
    assert contrast.wilcoxon_raters == pytest.approx(0.5)
    assert not report.notes
    report.write_html(tmp_path / "study.html")
    assert "0.001" not in (tmp_path / "study.html").read_text("utf-8")


def test_incomplete_rater_is_explained_and_tables_share_one_order(tmp_path):
    rows = [(rater, 0, name, grade) for rater in "xy" for name, grade in (("a", 2), ("b", 4))]
    report = create_report([*rows, ("x", 1, "a", 5), ("x", 1, "b", 2)])
    (contrast,) = report.tests["overall"]
    assert list(report.scores) == [contrast.first, contrast.second] == ["a", "b"]
    assert contrast.difference.mean == pytest.approx(0.5)
    assert report.unweighted_means == pytest.approx({"a": 3, "b": 10 / 3})
    report.write_html(tmp_path / "study.html")
    page = (tmp_path / "study.html").read_text("utf-8")
    assert "all 4 results: y (2)" in page
    assert "below it by unweighted mean (3.00 against 3.33)" in page


def test_paired_difference_that_contradicts_the_scores_is_explained():
    report = create_report([("x", 0, "a", 3), ("x", 0, "b", 4), ("y", 0, "b", 1)])
    assert list(report.scores) == ["a", "b"]
    assert "prefer b by 1.00" in report.notes[-1]
