"""`apply` and `look` lose no file, leak no file, and report what they skip."""

import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harmonize import media


def create_image(path, gray_level=128):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pixels = np.full((32, 32, 3), gray_level, np.uint8)
    pixels[:8], pixels[-8:] = (200, 40, 40), (40, 160, 90)
    Image.fromarray(pixels).save(path)
    return Path(path)


def create_video(path):
    av = pytest.importorskip("av")
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 10, width=64, height=64)
        frame = av.VideoFrame.from_ndarray(np.full((64, 64, 3), (200, 40, 40), np.uint8), "rgb24")
        container.mux([*stream.encode(frame), *stream.encode()])


def test_resumed_run_gives_each_input_its_own_output(run_cli):
    create_image("in/a.png", 60)
    run_cli("apply", "in", "-o", "out", "--format", "jpg")
    create_image("in/a.jpg", 200)
    for option in ("--skip-existing", "--overwrite"):
        process = run_cli("apply", "in", "-o", "out", "--format", "jpg", "--json", option)
        gray_levels = {
            record["input"]: Image.open(record["output"]).getpixel((16, 16))[0]
            for record in map(json.loads, process.stdout.splitlines())
        }
        assert gray_levels == pytest.approx({"in/a.png": 60, "in/a.jpg": 200}, abs=8)


@pytest.mark.parametrize("options", [[], ["--overwrite"], ["--skip-existing"]])
def test_output_of_a_concurrent_run_is_not_replaced(run_cli, monkeypatch, options):
    read_image = media.read

    def read_after_other_run(*arguments):
        Path("out/a.png").write_text("other run")
        return read_image(*arguments)

    monkeypatch.setattr(media, "read", read_after_other_run)
    Path("out").mkdir()
    process = run_cli("apply", create_image("a.png"), "-o", "out", *options, status=1)
    assert "out/a.png exists" in process.stderr
    assert Path("out/a.png").read_text() == "other run"


@pytest.mark.parametrize(
    "command_line",
    [
        "apply in -o in/best --overwrite",
        "apply in -o in/best --skip-existing",
        "apply in -o linked --overwrite",
        "apply in -o in/best --format jpg --sheet in/best/a.png --overwrite",
        "look in -o in/own.cube --overwrite",
        "look in -o in/best/a.png --overwrite",
    ],
)
def test_original_is_never_replaced(run_cli, command_line):
    originals = [create_image(name) for name in ("in/a.png", "in/best/a.png", "linked/a.png")]
    Path("in/link").symlink_to("../linked")
    Path("in/own.cube").write_text("original")
    contents = {path: path.read_bytes() for path in (*originals, Path("in/own.cube"))}
    assert "would replace an input" in run_cli(*command_line.split(), status=2).stderr
    assert {path: path.read_bytes() for path in contents} == contents


@pytest.mark.parametrize(
    "command_line", ["apply in -o in/out --sheet in/sheet.png", "look in -o in/look.png"]
)
def test_command_that_writes_under_its_input_can_be_repeated(run_cli, command_line):
    create_image("in/a.png")
    run_cli(*command_line.split(), "--overwrite")
    paths = set(Path("in").rglob("*"))
    run_cli(*command_line.split(), "--overwrite")
    assert set(Path("in").rglob("*")) == paths


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("strength", [0, 1], ids=["copied", "encoded"])
def test_outputs_are_no_more_accessible_than_their_inputs(run_cli, strength):
    modes = {"a.jpg": 0o600, "b.png": 0o400, "c.tif": 0o600, "d.webp": 0o600, "e.mp4": 0o600}
    for name, mode in modes.items():
        (create_video if name == "e.mp4" else create_image)(f"in/{name}")
        Path("in", name).chmod(mode)
    options = ["--mode", "monochromatic", "--anchor", 200, "--strength", strength]
    run_cli("apply", "in", "-o", "out", "--sheet", "out/sheet.png", *options)
    expected = modes | {"sheet.png": 0o400, ".harmonize-outputs": 0o600}
    assert {path.name: path.stat().st_mode & 0o777 for path in Path("out").iterdir()} == expected


@pytest.mark.parametrize("command_line", ["apply in -o out", "look in -o out"])
def test_skipped_files_and_unreadable_directories_are_reported(
    run_cli, monkeypatch, caplog, command_line
):
    image = create_image("in/z/a.png")
    create_image("in/lost+found/b.png")
    for name in ("a.pdf", "b.PDF", "c.ts", "README", ".hidden.png"):
        Path("in", name).touch()
    Path("in/link").symlink_to("z")
    scan_directory = os.scandir

    def deny_access(path):
        if str(path).endswith("lost+found"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scan_directory(path)

    monkeypatch.setattr(os, "scandir", deny_access)
    process = run_cli(*f"{command_line}.cube".split(), status=1)
    assert Path("out.cube").exists()
    assert media.find_images(Path("in")) == [image]
    for messages in (process.stderr, caplog.text):
        assert "in/lost+found: cannot be listed" in messages
        assert "2 .pdf, 1 hidden, 1 without a suffix, 1 .ts, 1 symlinked directory" in messages
