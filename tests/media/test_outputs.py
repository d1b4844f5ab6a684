"""Atomic writes, the protection of input directories, and the manifest."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harmonize.errors import HarmonizeError
from harmonize.media import check_outputs, derive_output, manifest, plan_jobs, write_atomically
from harmonize.media.manifest import MANIFEST_NAME


def create_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_output(path, text, **options):
    with write_atomically(path, **options) as temporary:
        temporary.write_text(text)


def run_jobs(jobs):
    for job in jobs:
        with derive_output(job.target, [job.source], overwrite=True, record_source=True):
            write_output(job.target, f"from {job.source.read_text()}")


def summarize_plan(*arguments, **options):
    jobs = plan_jobs(*arguments, **options)
    return {job.source.name: (job.target.name, job.target_state) for job in jobs}


def test_concurrent_writers_each_write_a_complete_file(tmp_path):
    path = tmp_path / "a.mp4"
    with write_atomically(path) as temporary, temporary.open("w", buffering=1) as file:
        file.write("first\n")
        write_output(path, "second")
        assert path.read_text() == "second"
        file.write("end")
    assert path.read_text() == "first\nend"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_file_created_after_the_check_is_kept(tmp_path, monkeypatch, has_hard_links):
    def refuse_link(*_):
        raise OSError(errno.EPERM, "no hard links")

    if not has_hard_links:
        monkeypatch.setattr(os, "link", refuse_link)
    contested, uncontested = tmp_path / "a.csv", tmp_path / "b.csv"
    check_outputs([contested, uncontested], [], overwrite=False)
    contested.write_text("other process")
    with pytest.raises(HarmonizeError, match="--overwrite"):
        write_output(contested, "new")
    write_output(uncontested, "draft")
    write_output(uncontested, "final")
    assert {path.read_text() for path in tmp_path.iterdir()} == {"other process", "final"}
    write_output(contested, "shared", shared=True)
    assert contested.read_text() == "shared"


@pytest.mark.skipif(os.name != "posix", reason="checks process IDs")
def test_only_stale_temporary_files_are_removed(tmp_path):
    with write_atomically(tmp_path / "probe") as temporary:
        running_name = temporary.name
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        exited_name = running_name.replace(f"-{os.getpid()}-", f"-{process.pid}-")
    remote_name, old_name = f".{'0' * 16}{exited_name[17:]}", f".{'1' * 16}.partial"
    for name in (running_name, exited_name, remote_name, old_name, ".user.partial"):
        create_file(tmp_path / "out" / name, "")
    for name in (old_name, ".user.partial"):
        os.utime(tmp_path / "out" / name, (0, 0))
    write_output(tmp_path / "out/a", "")
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {running_name, remote_name, ".user.partial", "a"}


@pytest.mark.parametrize("output", ["in/sub/a.txt", "link/a.txt", "in/outward/a.txt", "in/b.txt"])
def test_unrecorded_file_under_an_input_is_protected(tmp_path, output):
    create_file(tmp_path / "in/sub/a.txt", "original")
    create_file(tmp_path / "elsewhere/a.txt", "original")
    (tmp_path / "link").symlink_to("in/sub")
    (tmp_path / "in/outward").symlink_to("../elsewhere")
    (tmp_path / "in/b.txt").symlink_to("missing")
    with pytest.raises(HarmonizeError, match="did not record"):
        check_outputs([tmp_path / output], [tmp_path / "in"], overwrite=True)


def test_hard_link_to_an_original_is_not_written_through(tmp_path):
    original = create_file(tmp_path / "in/a.txt", "original")
    (output := tmp_path / "a.txt").hardlink_to(original)
    check_outputs([output], [original.parent], overwrite=True)
    write_output(output, "new")
    assert (original.read_text(), output.read_text()) == ("original", "new")


def test_recorded_output_is_replaceable_until_it_is_modified(tmp_path):
    (tmp_path / "in").mkdir()
    for text in ("one", "two"):
        check_outputs([tmp_path / "in/out/a.txt"], [tmp_path / "in"], overwrite=True)
        write_output(tmp_path / "in/out/a.txt", text)
    output = shutil.copytree(tmp_path / "in", tmp_path / "moved") / "out/a.txt"
    check_outputs([output], [tmp_path / "moved"], overwrite=True)
    status = output.stat()
    output.write_text("own")
    os.utime(output, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(HarmonizeError, match="modified"):
        write_output(output, "three")
    assert output.read_text() == "own"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_private_input_restricts_the_temporary_file_and_the_manifest(tmp_path):
    source, output = create_file(tmp_path / "in/a.png", "a"), tmp_path / "in/report.html"
    source.chmod(0o600)
    check_outputs([output], [source.parent, source], overwrite=False)
    with write_atomically(output) as temporary:
        assert temporary.stat().st_mode & 0o777 == 0o600
    assert [path.stat().st_mode & 0o777 for path in source.parent.iterdir()] == [0o600] * 3


def test_input_keeps_its_output_when_another_claims_the_name(tmp_path):
    inputs, output_directory = [tmp_path / "in"], tmp_path / "out"
    create_file(tmp_path / "in/a.png", "png")
    run_jobs(plan_jobs(inputs, output_directory, "jpg"))
    create_file(tmp_path / "in/a.jpg", "jpg")
    expected = {"a.png": ("a.jpg", "recorded"), "a.jpg": ("a-2.jpg", "absent")}
    assert summarize_plan(inputs, output_directory, "jpg") == expected
    shutil.copytree(tmp_path / "in", tmp_path / "copy/of/in")
    output_directory = shutil.copytree(output_directory, tmp_path / "out2")
    assert (
        summarize_plan([tmp_path / "copy/of/in"], output_directory, "jpg", resume=True) == expected
    )


def test_other_content_under_the_same_name_is_not_skipped(tmp_path):
    source, output_directory = create_file(tmp_path / "x/a.png", "x"), tmp_path / "out"
    run_jobs(plan_jobs([source], output_directory))
    other = create_file(tmp_path / "y/a.png", "y")
    assert summarize_plan([other], output_directory) == {"a.png": ("a-2.png", "absent")}
    source.write_text("edited")
    assert summarize_plan([source], output_directory, resume=True)["a.png"] == ("a-2.png", "absent")
    assert summarize_plan([source], output_directory)["a.png"] == ("a.png", "recorded")
    (output_directory / "a.png").write_text("retouched")
    assert summarize_plan([source], output_directory)["a.png"] == ("a.png", "modified")


def test_ambiguous_unrecorded_output_is_attributed_to_no_input(tmp_path):
    for name in ("in/a.png", "in/a.jpg", "in/b.png", "out/a.jpg", "out/b.jpg"):
        create_file(tmp_path / name, name)
    assert summarize_plan([tmp_path / "in"], tmp_path / "out", "jpg", resume=True) == {
        "a.jpg": ("a-2.jpg", "absent"),
        "a.png": ("a-png.jpg", "absent"),
        "b.png": ("b.jpg", "unrecorded"),
    }


def test_late_rank_plans_the_same_targets(tmp_path):
    inputs = [create_file(tmp_path / f"{index}/a.png", str(index % 3)) for index in range(8)]
    jobs = plan_jobs(inputs, tmp_path / "out", resume=True)
    run_jobs(jobs[::2])
    late_jobs = plan_jobs(inputs, tmp_path / "out", resume=True)
    assert [job.target for job in late_jobs] == [job.target for job in jobs]
    assert [job.target_state for job in late_jobs] == ["recorded", "absent"] * 4


def test_resuming_parses_each_record_once_and_reads_no_file(tmp_path, monkeypatch):
    for index in range(200):
        create_file(tmp_path / f"in/secret-{index}.png", str(index))
    run_jobs(plan_jobs([tmp_path / "in"], tmp_path / "out"))
    assert "secret" not in (tmp_path / "out" / MANIFEST_NAME).read_text()
    lines, parse_record = [], manifest._parse_record
    monkeypatch.setattr(manifest, "_parse_record", lambda *x: lines.append(x) or parse_record(*x))
    monkeypatch.delattr(manifest, "compute_file_digest")
    jobs = plan_jobs([tmp_path / "in"], tmp_path / "out", resume=True)
    assert {job.target_state for job in jobs} == {"recorded"}
    assert len(lines) == 201


def test_manifest_version_1_is_read_despite_a_truncated_line(tmp_path):
    stored = (Path(__file__).parents[1] / "formats/outputs-1.jsonl").read_text()
    path = create_file(tmp_path / "out" / MANIFEST_NAME, stored + stored[:40])
    create_file(tmp_path / "out/a.jpg", "from png")
    create_file(tmp_path / "in/a.png", "png")
    run_jobs(plan_jobs([create_file(tmp_path / "in/a.jpg", "jpg")], path.parent))
    expected = {"a.png": ("a.jpg", "recorded"), "a.jpg": ("a-2.jpg", "recorded")}
    assert summarize_plan([tmp_path / "in"], path.parent, "jpg", resume=True) == expected
    path.write_text('{"version": 2}')
    with pytest.raises(HarmonizeError, match="Upgrade harmonize"):
        plan_jobs([tmp_path / "in"], path.parent)
