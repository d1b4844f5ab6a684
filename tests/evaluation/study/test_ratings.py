from pathlib import Path

import pytest

from harmonize.errors import HarmonizeError
from harmonize.evaluation.study.ratings import read_ratings

VERSION_1_TABLE = Path(__file__).parents[2] / "formats/study-1.csv"


def test_format_version_1_is_read():
    ratings = read_ratings(VERSION_1_TABLE)
    assert ratings.overall.tolist() == [4.5, 2.0, 4.0, 2.5]
    assert ratings.designer.tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("5,4,5,4", "6,4,5,4", "row 2, column harmony: '6' is invalid; expected 1"),
        ("1,simulated-2", "2,simulated-2", "row 4, column version"),
        ("no,first", "maybe,first", "row 4, column designer: 'maybe' is invalid; expected yes"),
        ("no,second", "yes,second", "row 5, column designer: 'yes' contradicts"),
        ("yes,second", "yes,first", "row 3, column rater: 'simulated-1' has rated"),
    ],
)
def test_invalid_cell_is_named(tmp_path, old, new, message):
    (path := tmp_path / "ratings.csv").write_text(VERSION_1_TABLE.read_text().replace(old, new))
    with pytest.raises(HarmonizeError, match=message):
        read_ratings(path)
