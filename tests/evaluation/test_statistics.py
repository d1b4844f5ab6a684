import math

import numpy as np
import pytest

from harmonize.evaluation.report.table import format_differences
from harmonize.evaluation.statistics import (
    adjust_p_values_holm,
    bootstrap_mean_interval,
    run_paired_tests,
)

# Extra hours of sleep under two drugs, from Student, "The Probable Error of a Mean".
FIRST = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
SECOND = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]


def test_large_sample_interval_matches_normal_interval():
    values = np.random.default_rng(1).normal(5, 2, 400)
    interval, margin = bootstrap_mean_interval(values), 1.96 * values.std() / 20
    assert (interval.low, interval.high) == pytest.approx(
        (values.mean() - margin, values.mean() + margin), abs=0.01
    )


def test_missing_values_are_ignored_and_single_value_has_no_interval():
    interval = bootstrap_mean_interval([3.0, math.nan])
    assert (interval.mean, interval.count) == (3, 1)
    assert math.isnan(interval.low)


def test_paired_tests_match_students_sleep_data():
    [difference] = run_paired_tests({"drug": (FIRST, SECOND)}).values()
    assert difference.interval.mean == pytest.approx(-1.58)
    assert difference.t_test == pytest.approx(0.002833, rel=1e-3)
    assert difference.wilcoxon == pytest.approx(2 / 2**9)  # all nine unequal pairs agree


def test_test_family_is_corrected():
    tests = run_paired_tests({"drug": (FIRST, SECOND), "same": (FIRST, FIRST), "one": ([1], [2])})
    assert tests["drug"].t_test == pytest.approx(2 * 0.002833, rel=1e-3)
    assert (tests["same"].t_test, tests["same"].wilcoxon) == (1, 1)
    assert math.isnan(tests["one"].t_test)


def test_t_test_is_undefined_for_constant_nonzero_differences():
    pairs = {"drug": (FIRST, SECOND), "shifted": (np.add(FIRST, 0.1), FIRST)}
    tests = run_paired_tests(pairs)
    assert math.isnan(tests["shifted"].t_test)
    assert tests["drug"].t_test == pytest.approx(0.002833, rel=1e-3)  # a family of one
    assert tests["shifted"].wilcoxon == pytest.approx(2 * 2 / 2**10)
    assert format_differences([tests["shifted"]]) == [("+0.100", "p 0.004")]


def test_holm_adjustment_is_monotonic_and_preserves_order():
    assert adjust_p_values_holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx(
        [0.06, 0.03, 0.06, 0.02]
    )


def test_duplicates_within_group_do_not_narrow_interval():
    groups = np.repeat(range(10), 4)
    once = run_paired_tests({"drug": (FIRST, SECOND)})["drug"]
    copies = run_paired_tests({"drug": np.repeat([FIRST, SECOND], 4, 1)}, groups=groups)["drug"]
    assert (copies.t_test, copies.interval.low) == pytest.approx((once.t_test, once.interval.low))


def test_mean_is_over_values_not_groups():
    assert bootstrap_mean_interval([1, 1, 4], groups=["a", "a", "b"]).mean == 2
