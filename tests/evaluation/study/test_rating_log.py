import csv
import os
import shutil
import subprocess
import sys
from hashlib import sha256

import pytest

from harmonize.errors import HarmonizeError
from harmonize.evaluation.study.rating_log import Rater, RatingLog
from harmonize.evaluation.study.ratings import read_ratings

GRADES = {"harmony": 1, "naturalness": 2, "structure": 3, "artifacts": 4}
RATER = Rater('Simulated, "é"', True)


def test_row_has_documented_columns_and_relative_paths(table_path, trials):
    with RatingLog(table_path) as log:
        for _ in range(2):
            assert log.save_rating(RATER, trials[0][1], GRADES)
    assert list(csv.DictReader(table_path.read_text("utf-8").splitlines())) == [
        {"version": "1", "rater": RATER.name, "designer": "yes", "method": "garish"}
        | {"reference": "../inputs/0.png", "image": "../garish/0.jpg"}
        | {"reference_sha256": sha256(trials[0][1].reference.read_bytes()).hexdigest()}
        | {"image_sha256": sha256(trials[0][1].image.read_bytes()).hexdigest()}
        | {name: str(grade) for name, grade in GRADES.items()}
    ]


def test_row_is_synced_before_save_returns(table_path, trials, monkeypatch):
    synced = []
    with RatingLog(table_path) as log:
        monkeypatch.setattr(os, "fsync", lambda _: synced.append(table_path.read_bytes()))
        log.save_rating(RATER, trials[0][0], GRADES)
    assert synced[0].endswith(b",1,2,3,4\r\n")


def test_truncated_row_loses_no_earlier_row(table_path, trials):
    with RatingLog(table_path) as log:
        log.save_rating(RATER, trials[0][0], GRADES)
        size = len(table_path.read_bytes())
        log.save_rating(RATER, trials[0][1], GRADES)
    content = table_path.read_bytes()
    for end in [*range(size, len(content) - 16, 5), *range(len(content) - 16, len(content) + 1)]:
        table_path.write_bytes(content[:end])
        with RatingLog(table_path) as log:
            assert len(log) == (2 if end >= len(content.rstrip()) else 1)
            log.save_rating(RATER, trials[0][1], GRADES)
        assert table_path.read_bytes().splitlines() == content.splitlines()


@pytest.mark.parametrize("name", [RATER.name, "x;=1+1;", 'x;"@a', "x,-1", "x;'=1"])
def test_name_survives_restart_and_correction_and_is_never_a_formula(table_path, trials, name):
    rater, corrected = Rater(name, True), GRADES | {"harmony": 5}
    with RatingLog(table_path) as log:
        for trial in trials[0]:
            log.save_rating(rater, trial, GRADES)
        assert not log.save_rating(rater, trials[0][0], corrected)
        assert log.save_rating(rater, trials[0][0], corrected, replace=True)
        log.save_rating(rater, trials[1][0], GRADES)
    with RatingLog(table_path) as log:
        assert log.find_rater(name.upper()) == rater
        grades = [log.get_grades(rater, trial) for trial in trials[0] + trials[1]]
    assert grades == [corrected, GRADES, GRADES, None]
    rows = csv.reader(table_path.read_text("utf-8").splitlines(), delimiter=";")
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


def test_unrelated_table_is_not_modified(table_path):
    table_path.parent.mkdir()
    table_path.write_text("name;score\nx;1")
    with pytest.raises(HarmonizeError, match="cannot be added"), RatingLog(table_path):
        pass
    assert table_path.read_text() == "name;score\nx;1"


def test_second_writer_is_refused_through_any_path(table_path, tmp_path):
    with RatingLog(table_path):
        (tmp_path / "link").symlink_to(table_path.parent)
        (tmp_path / "link.csv").symlink_to(table_path)
        table_path.rename(tmp_path / "moved.csv")
        for path in (table_path, tmp_path / "link/ratings.csv", tmp_path / "link.csv"):
            with pytest.raises(HarmonizeError, match="another study server"), RatingLog(path):
                pass
    with RatingLog(table_path) as log:
        assert len(log) == 0


def test_lock_is_released_when_owner_is_killed(table_path):
    table_path.parent.mkdir()
    script = "import sys, filelock\nwith filelock.FileLock(sys.argv[1]): print(flush=True); input()"
    arguments = [sys.executable, "-c", script, table_path.with_name(".ratings.csv.lock")]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with pytest.raises(HarmonizeError, match="another study server"), RatingLog(table_path):
            pass
        process.kill()
    with RatingLog(table_path) as log:
        assert len(log) == 0


@pytest.mark.parametrize("rating_count", [1, 2])
@pytest.mark.parametrize(
    "remove_table",
    [
        lambda table_path: table_path.rename(table_path.with_name("moved.csv")),
        lambda table_path: table_path.parent.rename(table_path.parent.with_name("moved")),
        lambda table_path: shutil.rmtree(table_path.parent),
    ],
)
def test_removed_table_is_restored(table_path, trials, remove_table, rating_count):
    with RatingLog(table_path) as log:
        log.save_rating(RATER, trials[0][0], GRADES)
        remove_table(table_path)
        if rating_count == 2:
            log.save_rating(RATER, trials[0][1], GRADES)
            with pytest.raises(HarmonizeError, match="another study server"), RatingLog(table_path):
                pass
    assert len(read_ratings(table_path)) == rating_count


@pytest.mark.parametrize("content", [b"", b"version;rater\r\n1;x\r\n"])
def test_modified_table_is_kept_as_a_copy_and_restored(table_path, trials, content, caplog):
    with RatingLog(table_path) as log:
        for trial in trials[0]:
            log.save_rating(RATER, trial, GRADES)
            table_path.write_bytes(content)
    assert len(read_ratings(table_path)) == 2
    assert [path.read_bytes() for path in table_path.parent.glob("*.conflict-?.csv")] == [
        content
    ] * 2
    assert "ratings.conflict-2.csv" in caplog.text


def test_correction_keeps_the_table_permissions(table_path, trials):
    with RatingLog(table_path) as log:
        table_path.chmod(0o600)
        for _ in range(2):
            log.save_rating(RATER, trials[0][0], GRADES, replace=True)
    assert table_path.stat().st_mode & 0o777 == 0o600
