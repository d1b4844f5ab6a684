from pathlib import Path

import pytest

from harmonize import HarmonizeError
from harmonize.evaluation.report.table import Table, format_differences, format_means
from harmonize.evaluation.result_cache import read_record
from harmonize.evaluation.statistics import Difference, Interval


def test_names_are_escaped_in_markdown():
    table = Table(
        "", "", "kind", ["a|b <i>\n_c_"], {"delta_e": format_means([Interval(4.123, 3.7, 4.6, 9)])}
    )
    header, _, row = table.to_markdown().splitlines()
    assert header == "| kind | delta_e |"
    assert row == r"| a\|b \<i\> \_c\_ | 4.12 [3.70, 4.60] |"


def test_difference_has_sign_interval_and_both_p_values():
    [cell] = format_differences([Difference(Interval(0.25, 0.21, 0.28, 9), 0.0312, 1e-9)])
    assert cell == ("+0.250", "[0.210, 0.280] p 0.031, < 0.001")


def test_format_1_record_is_readable():
    record = read_record(Path(__file__).parents[1] / "formats/comparison-1.json")
    assert (record["mode"], record["sweep"][-1]["strength"]) == ("triadic", 1)
    assert record["figures"]["removed"] == record["sweep"][-1]["removed"]
    assert len(record["matched"]) == 2


def test_newer_format_is_rejected(tmp_path):
    (tmp_path / "run.json").write_text('{"harmonize_version": 3}')
    with pytest.raises(HarmonizeError, match="Upgrade"):
        read_record(tmp_path / "run.json")
