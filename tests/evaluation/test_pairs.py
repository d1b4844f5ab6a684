import shutil

import pytest

from harmonize.evaluation.pairs import find_pairs
from harmonize.media import derive_output, plan_jobs, write_atomically


def test_each_input_is_paired_with_output_of_apply(tmp_path):
    for name in ("a.jpg", "a.png", "a.tif", "deep/a.png", "b.v2.JPG", "b.v3.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    jobs = plan_jobs([tmp_path], tmp_path / "out", "png")
    for job in jobs:
        job.target.parent.mkdir(exist_ok=True, parents=True)
        job.target.touch()
    assert find_pairs(tmp_path, tmp_path / "out") == [(job.source, job.target) for job in jobs]


def write_result(source, output):
    with derive_output(output, [source], False, record_source=True), write_atomically(output) as x:
        x.write_text(f"result of {source.name}")


@pytest.fixture
def inputs(tmp_path):
    """a.png was converted to a.jpg, so the result of the later a.jpg is named a-2.jpg."""
    (directory := tmp_path / "in").mkdir()
    for name, output_name in (("a.png", "a.jpg"), ("a.jpg", "a-2.jpg")):
        (directory / name).write_text(name)
        write_result(directory / name, tmp_path / "out" / output_name)
    return directory


def find_result_names(before, after):
    return {pair.before.name: pair.after and pair.after.name for pair in find_pairs(before, after)}


def test_renamed_outputs_are_paired_by_manifest(inputs, tmp_path):
    assert find_result_names(inputs, tmp_path / "out") == {"a.png": "a.jpg", "a.jpg": "a-2.jpg"}


def test_copied_outputs_are_paired_by_content_of_source(inputs, tmp_path):
    copy = shutil.copytree(tmp_path / "out", tmp_path / "archive/out")
    assert find_result_names(inputs, copy) == {"a.png": "a.jpg", "a.jpg": "a-2.jpg"}


def test_input_is_not_paired_with_result_of_another_input(inputs, tmp_path):
    (tmp_path / "out/a-2.jpg").unlink()
    assert find_result_names(inputs, tmp_path / "out") == {"a.png": "a.jpg", "a.jpg": None}


def test_unrecorded_result_is_paired_by_name(inputs, tmp_path):
    for path in (inputs / "b.png", tmp_path / "out/b.webp"):
        path.touch()
    assert find_result_names(inputs, tmp_path / "out")["b.png"] == "b.webp"
