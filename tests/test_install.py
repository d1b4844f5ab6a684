"""The package as it is installed elsewhere, with the dependencies of this environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_every_command_runs_outside_the_checkout(demo, tmp_path, route):
    if route == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "-w", tmp_path, ROOT], check=True)
        (source,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    subprocess.run([*PIP, "install", *OFFLINE, "--target", tmp_path / "site", source], check=True)

    def run_program(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output(arguments, cwd=tmp_path, env=environment, text=True)

    config_directory = run_program(
        sys.executable, "-c", "from harmonize.bundled import CONFIG_DIRECTORY as d; print(d)"
    )
    assert config_directory.startswith(str(tmp_path / "site"))
    harmonize = tmp_path / "site/bin/harmonize"
    run_program(harmonize, "train", f"data.root='{demo}'", "trainer=cpu", "trainer.max_steps=1")
    run_program(harmonize, "apply", demo / "poster.png", "-o", "out")
    assert "pchi" in run_program(harmonize, "evaluate", demo / "poster.png", "out/poster.png")
    overrides = "method=[ours,reinhard]", "modes=[triadic]", "metric=[pchi]", "max_side=64"
    (tmp_path / "data").mkdir()
    shutil.copy(demo / "poster.png", tmp_path / "data")
    run_program(harmonize, "compare", "data", "-o", "report", *overrides)
    assert (tmp_path / "report/report.html").is_file()


def test_demo_commands_need_no_extra(demo, tmp_path):
    script = """
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv.pop().split()))
runpy.run_module("harmonize", run_name="__main__")
"""
    extras = "av matplotlib pandas pillow_heif scipy segmentation_models_pytorch sklearn starlette"
    for arguments in (["apply", demo, "-o", tmp_path], ["evaluate", demo, tmp_path]):
        subprocess.run([sys.executable, "-c", script, *arguments, extras], check=True)
