import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from harmonize import Harmonizer
from harmonize.cli import main

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def harmonizer():
    return Harmonizer(device="cpu")


@pytest.fixture(scope="session")
def demo():
    return ROOT / "demo"


@pytest.fixture(scope="session")
def read_demo_image(demo):
    """Return a function that reads a demo image by name, as a read-only array."""
    return lambda name: np.asarray(Image.open(next(demo.glob(f"{name}.*"))))


@pytest.fixture(scope="session")
def shared():
    """The directory of real data beside the checkout, if there is one."""
    if not (ROOT.parent / "shared/data").is_dir():
        pytest.skip("the real data is not available")
    return ROOT.parent / "shared"


@pytest.fixture(scope="session")
def build_command():
    """Return a function that builds the argv of the command line."""
    return lambda *arguments: [sys.executable, "-m", "harmonize", *map(str, arguments)]


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capfd):
    """Run the command line in the test's directory and process, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, status=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        process = subprocess.CompletedProcess(arguments, exit.value.code or 0, *capfd.readouterr())
        assert process.returncode == status, process.stderr
        return process

    return run_command


@pytest.fixture
def spawn_cli(build_command, tmp_path):
    """Like `run_cli`, but in a subprocess, which takes seconds longer."""

    def run_command(*arguments, status=0):
        process = subprocess.run(
            build_command(*arguments), cwd=tmp_path, capture_output=True, text=True
        )
        assert process.returncode == status, process.stderr
        assert "Traceback" not in process.stderr
        return process

    return run_command
