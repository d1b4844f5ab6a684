"""Resuming a comparison across versions.

`formats/comparison-1` is an interrupted run of `COMMAND` by harmonize 0.1.0. For poster.png,
`ours` and `external` have no result, and `optimized` has an image without a record.
"""

import json
import shutil
from pathlib import Path

import pytest

from harmonize.bundled import CONFIG_DIRECTORY
from harmonize.evaluation.cache_keys import REVISIONS

COMMAND = (
    *("compare", "images", "-o", "images/report", "--results", "external", "--json"),
    *("method=[cohen-or,optimized,ours]", "modes=[triadic]", "strengths=[0.5]"),
    *("method.optimized.build.steps=2", "loss.weights.hue=20"),
)
REPORT = Path("images/report")


@pytest.fixture(autouse=True)
def version_1_directory(tmp_path, monkeypatch):
    shutil.copytree(
        Path(__file__).parents[1] / "formats/comparison-1", tmp_path, dirs_exist_ok=True
    )
    monkeypatch.setattr("harmonize.evaluation.runner.COST_IMAGE_SIZE", 32)


def get_write_times():
    """The modification time of each method's result for coffee.png."""
    paths = REPORT.glob("results/*/coffee-triadic.png")
    return {path.parent.name: path.stat().st_mtime_ns for path in paths}


def list_rewritten(write_times):
    return sorted(name for name, time in get_write_times().items() if time != write_times[name])


def test_version_1_run_is_completed_and_resumes_again(run_cli):
    write_times = get_write_times()
    process = run_cli(*COMMAND)
    assert [json.loads(line)["cases"] for line in process.stdout.splitlines()] == [2] * 5
    rewritten = list_rewritten(write_times)
    assert not {"input", "cohen-or", "external"} & set(rewritten)
    assert ("recomputing" in process.stderr) == bool(rewritten)

    write_times = get_write_times()
    assert run_cli(*COMMAND).stdout == process.stdout
    assert list_rewritten(write_times) == []


def test_version_1_method_omitted_from_one_run_is_kept_for_the_next(run_cli):
    run_cli(*(text.replace("cohen-or,", "") for text in COMMAND))
    write_times = get_write_times()
    run_cli(*COMMAND)
    assert list_rewritten(write_times) == []


def test_upgrade_recomputes_only_the_changed_methods(run_cli, tmp_path, monkeypatch):
    configs = Path(shutil.copytree(CONFIG_DIRECTORY, tmp_path / "configs"))
    loss_path = configs / "loss/default.yaml"
    loss_path.write_text(loss_path.read_text().replace("  structure: 1\n", "  structure: 2\n"))
    for module in ("overrides", "comparison"):
        monkeypatch.setattr(f"harmonize.cli.{module}.CONFIG_DIRECTORY", configs)
    [target] = (target for target, kind in REVISIONS.items() if kind.startswith("ours/"))
    monkeypatch.setitem(REVISIONS, target, "ours/999")
    baseline_path = REPORT / "records/cohen-or/coffee-triadic.json"
    old_record = json.loads(baseline_path.read_text()) | {"matched": [{}, {}]}
    baseline_path.write_text(json.dumps(old_record))
    write_times = get_write_times()

    assert "recomputing optimized, ours, which an upgrade" in run_cli(*COMMAND).stderr

    assert list_rewritten(write_times) == ["optimized", "ours"]
    record = json.loads(baseline_path.read_text())
    assert record["figures"] == old_record["figures"]
    baseline, reference = record["matched"]
    assert baseline["delta_e"] == pytest.approx(reference["delta_e"], rel=0.03, abs=0.01)


@pytest.mark.parametrize(
    "change",
    [
        "loss.weights.hue=5",
        "method.cohen-or.build.data_weight=1",
        "metric=[pchi]",
        "reference=cohen-or",
        "max_side=8",
        "images/coffee.png",
        "external/coffee.png",
    ],
)
def test_user_change_to_version_1_run_is_rejected(run_cli, change):
    if "=" not in change:
        shutil.copy("images/poster.png", change)
    write_times, run = get_write_times(), (REPORT / "run.json").read_bytes()
    assert "add --overwrite" in run_cli(*COMMAND, *[change] * ("=" in change), status=2).stderr
    assert list_rewritten(write_times) == []
    assert (REPORT / "run.json").read_bytes() == run
