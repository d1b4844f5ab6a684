import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from harmonize.media.manifest import MANIFEST_NAME


def parse_records(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


def list_names(directory):
    return {path.name for path in directory.iterdir()} - {MANIFEST_NAME}


def read_pixels(path):
    return np.asarray(Image.open(path))


@pytest.fixture
def input_directory(demo, tmp_path):
    (tmp_path / "in").mkdir()
    for index in range(40):
        shutil.copy(demo / "rocket.jpg", tmp_path / f"in/{index:02}.jpg")
    return tmp_path / "in"


def test_directory_layout_is_mirrored_and_a_truncated_file_fails_alone(
    run_cli, harmonizer, demo, tmp_path
):
    (tmp_path / "in/été [1]").mkdir(parents=True)
    shutil.copy(demo / "poster.png", tmp_path / "in/été [1]/a=1,b.PNG")
    shutil.copy(demo / "astronaut.jpg", tmp_path / "in/z.jpg")
    (tmp_path / "in/cut.jpg").write_bytes((demo / "rocket.jpg").read_bytes()[:4000])
    (tmp_path / "in/z.xmp").touch()

    process = run_cli(
        "apply", "in", "-o", "in/out", "--json", "--format", "png", "--sheet", "s.png", status=1
    )

    failed, *succeeded = parse_records(process)
    assert failed.keys() == {"input", "error"}
    assert failed["error"].startswith("in/cut.jpg: ")
    assert failed["error"] in process.stderr
    assert [record["output"] for record in succeeded] == [
        "in/out/z.png",
        "in/out/été [1]/a=1,b.png",
    ]
    for record in succeeded:
        expected = harmonizer(tmp_path / record["input"])
        assert (record["mode"], record["anchor"]) == (expected.mode, expected.anchor)
        assert_allclose(read_pixels(tmp_path / record["output"]), expected.image, atol=1)
    assert Image.open(tmp_path / "s.png").height > 480


def test_replacing_a_file_requires_overwrite(run_cli, demo, tmp_path):
    source = shutil.copy(demo / "poster.png", tmp_path)
    assert "input" in run_cli("apply", source, "-o", ".", "--overwrite", status=2).stderr
    assert "sheet" in run_cli("apply", source, "-o", "out", "--sheet", source, status=2).stderr
    (tmp_path / "out").mkdir()
    (result := tmp_path / "out/poster.png").write_text("mine")
    assert "--overwrite" in run_cli("apply", source, "-o", "out", status=1).stderr
    assert parse_records(run_cli("apply", source, "-o", "out", "--skip-existing", "--json"))[0][
        "skipped"
    ]
    assert result.read_text() == "mine"
    run_cli("apply", source, "-o", "out", "--overwrite", "--strength", "0")
    assert_array_equal(read_pixels(result), read_pixels(demo / "poster.png"))
    assert (tmp_path / "poster.png").read_bytes() == (demo / "poster.png").read_bytes()


def test_masks_are_found_by_name(run_cli, demo, tmp_path):
    (tmp_path / "in/masks").mkdir(parents=True)
    for name in ("poster.png", "dashboard.png"):
        shutil.copy(demo / name, tmp_path / "in")
    mask = Image.new("1", (240, 320))
    mask.paste(1, (0, 0, 240, 160))
    mask.save(tmp_path / "in/masks/Poster.bmp")
    process = run_cli(
        "apply", "in", "-o", "out", "--mask", "in/masks", "--mode", "monochromatic", status=1
    )
    assert "no mask named dashboard" in process.stderr
    assert list_names(tmp_path / "out") == {"poster.png"}
    changed = (read_pixels(tmp_path / "out/poster.png") != read_pixels(demo / "poster.png")).any(2)
    assert not changed[:318].any()
    assert changed[322:].mean() > 0.3


@pytest.mark.parametrize(
    ("options", "cause", "status"),
    [
        (["--mode", "pentadic"], "unknown mode", 2),
        (["--anchor", "#12"], "anchor='#12' is invalid", 2),
        (["--format", "psd"], "unknown format", 2),
        (["--weights", "gone.safetensors"], "gone.safetensors", 2),
        (["--device", "abacus"], "not available", 2),
        (["--max-megapixels", "0.1"], "over the limit", 1),
    ],
)
def test_invalid_option_prints_one_error_line(run_cli, demo, options, cause, status):
    errors = run_cli("apply", demo / "poster.png", "-o", "out", *options, status=status).stderr
    assert [cause in line for line in errors.splitlines() if line.startswith("error: ")] == [True]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_complete_files_and_resumes(
    run_cli, build_command, input_directory, tmp_path, signal_number
):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen(
        build_command("apply", input_directory, "-o", tmp_path / "out", "--json"), **pipes
    )
    process.stdout.readline()
    process.send_signal(signal_number)
    errors = process.communicate()[1]
    finished = list(tmp_path.glob("out/*.jpg"))
    assert 0 < len(finished) < 40
    if signal_number == signal.SIGINT:
        assert process.returncode == 130
        assert f"{len(finished)} done, {40 - len(finished)} left" in errors
    run_cli("apply", input_directory, "-o", "out", "--skip-existing")
    assert list_names(tmp_path / "out") == list_names(input_directory)
    assert len({path.read_bytes() for path in tmp_path.glob("out/*.jpg")}) == 1


def test_two_ranks_shard_the_files_and_give_the_same_means(run_cli, demo, tmp_path):
    def run_torchrun(*arguments):
        launcher_arguments = [
            "-m",
            "torch.distributed.run",
            "--standalone",
            "--local-addr",
            "127.0.0.1",
        ]
        command_line = [
            sys.executable,
            *launcher_arguments,
            "--nproc-per-node",
            "2",
            "-m",
            "harmonize",
            *arguments,
        ]
        return subprocess.run(
            command_line, cwd=tmp_path, capture_output=True, text=True, check=True
        )

    outputs = parse_records(run_torchrun("apply", demo, "-o", "out", "--json"))
    assert sorted(record["input"] for record in outputs) == sorted(map(str, demo.glob("*.*g")))
    distributed, single = (
        parse_records(run("evaluate", demo, "out", "--json")) for run in (run_torchrun, run_cli)
    )
    assert [record.get("before") for record in distributed] == [
        record.get("before") for record in single
    ]
    assert distributed[-1] == pytest.approx(single[-1], rel=1e-5)


@pytest.mark.parametrize(
    ("arguments", "forbidden_modules"),
    [
        (["--help"], {"torch", "numpy", "pyvips", "rich"}),
        (["apply", "--help"], {"torch", "numpy", "pyvips", "rich"}),
        (["apply", "poster.png", "-o", "out"], {"pytorch_lightning", "hydra", "timm", "sympy"}),
    ],
)
def test_a_command_imports_only_what_it_needs(demo, tmp_path, arguments, forbidden_modules):
    shutil.copy(demo / "poster.png", tmp_path)
    command_line = [sys.executable, "-X", "importtime", "-m", "harmonize", *arguments]
    log = subprocess.run(
        command_line, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & forbidden_modules
