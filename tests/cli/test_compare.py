import hashlib
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab

from harmonize.bundled import CHECKPOINT_DIRECTORY
from harmonize.cli.comparison import format_device_overrides
from harmonize.evaluation.cases import read_cases

COMPARE = ("compare", "images", "-o", "report", "modes=[triadic]", "strengths=[0.5]")
TWO_METHODS = "method=[cohen-or,ours]"
METRIC_SOURCE = """
def measure_redness(outcome):
    return {"redness": outcome.after.colors.rgb[:, 0].mean()}
"""


@pytest.fixture(autouse=True)
def images(read_demo_image, tmp_path):
    for name, kind in (("astronaut", "photo"), ("poster", "<b>poster")):
        (tmp_path / "images" / kind).mkdir(parents=True)
        Image.fromarray(read_demo_image(name)[::8, ::8]).save(
            tmp_path / f"images/{kind}/{name}.png"
        )


@pytest.fixture(autouse=True)
def small_cost_image(monkeypatch):
    monkeypatch.setattr("harmonize.evaluation.runner.COST_IMAGE_SIZE", 32)


def test_report_matches_result_images_and_resumes(run_cli, harmonizer, tmp_path):
    report = tmp_path / "report"
    lines = run_cli(*COMPARE, TWO_METHODS, "--json").stdout.splitlines()
    means = {row["method"]: row for row in map(json.loads, lines)}
    assert list(means) == ["input", "cohen-or", "ours"]

    cases, expected = pd.read_csv(report / "cases.csv"), []
    for case in cases.itertuples():
        paths = report / case.image, report / f"results/ours/{case.case}.png"
        before, after = (np.asarray(Image.open(path)) for path in paths)
        assert (after == harmonizer(before, case.mode, case.anchor, 1, ()).image).all()
        expected.append(deltaE_ciede2000(rgb2lab(before), rgb2lab(after)).mean())
    metrics = pd.read_csv(report / "figures.csv").query("method == 'ours'")
    assert list(metrics["delta_e"]) == pytest.approx(expected, rel=2e-3)
    assert means["ours"]["delta_e"] == pytest.approx(np.mean(expected), rel=2e-3)
    matched = pd.read_csv(report / "strengths.csv").dropna(subset="matched_to")
    equal = matched.pivot(index="case", columns="method", values="delta_e")
    assert list(equal["cohen-or"]) == pytest.approx(list(equal["ours"]), rel=0.03)

    page = (report / "report.html").read_text()
    assert "<b>" not in page
    assert all(x.startswith("data:") for x in re.findall('(?:src|href)="([^"]*)', page))
    assert (
        hashlib.sha256((CHECKPOINT_DIRECTORY / "mapping.safetensors").read_bytes()).hexdigest()
        in page
    )

    deleted, *kept = sorted(report.glob("results/*/*/*.png"))
    deleted.unlink()
    times, written = [x.stat().st_mtime_ns for x in kept], (report / "figures.csv").read_bytes()
    run_cli(*COMPARE, TWO_METHODS)
    assert deleted.exists()
    assert [x.stat().st_mtime_ns for x in kept] == times
    assert (report / "figures.csv").read_bytes() == written

    assert (
        "--overwrite"
        in run_cli(*COMPARE, TWO_METHODS, "method.cohen-or.build.data_weight=1", status=2).stderr
    )
    assert [x.stat().st_mtime_ns for x in kept] == times


def test_external_results_and_user_metric_are_added_and_failures_reported(
    run_cli, tmp_path, monkeypatch
):
    shutil.copytree(tmp_path / "images/photo", tmp_path / "their run/photo")
    (tmp_path / "images/cut.png").write_bytes(b"\x89PNG")
    (tmp_path / "my_metric.py").write_text(METRIC_SOURCE)
    (tmp_path / "mine/metric").mkdir(parents=True)
    config = "redness: {_target_: my_metric.measure_redness, _partial_: true}"
    (tmp_path / "mine/metric/redness.yaml").write_text(config)
    monkeypatch.syspath_prepend(tmp_path)
    user_arguments = "--config-dir", "mine", "metric=[redness]", "--results", "their run"

    process = run_cli(*COMPARE, "method=[paper,ours]", "--json", *user_arguments, status=1)

    assert "training.root=DIRECTORY was not given: paper" in process.stderr
    assert "cut.png" in process.stderr
    assert "their run on <b>poster/poster-triadic" in process.stderr
    external = json.loads(process.stdout.splitlines()[-1])
    red = np.asarray(Image.open(tmp_path / "images/photo/astronaut.png"))[..., 0].mean() / 255
    assert (external["method"], external["cases"], external["removed"]) == ("their run", 1, 0)
    assert external["redness"] == pytest.approx(red, abs=1e-4)
    assert "| redness |" in (tmp_path / "report/tables.md").read_text()


def test_each_method_is_trained_once_with_its_own_loss(run_cli, tmp_path):
    rows = "method=[ours,ablation-global,ablation-weights]"
    training = "training.root=images", "training.steps=1"
    process = run_cli(*COMPARE, rows, *training, "--json")
    assert len(list(map(json.loads, process.stdout.splitlines()))) == 4
    assert "also compared" in process.stderr
    weights = sorted(tmp_path.glob("report/training/*/weights.safetensors"))
    assert len({path.read_bytes() for path in weights}) == 2
    assert "ablation-weights minus ablation-global" in (tmp_path / "report/tables.md").read_text()
    assert "Training in" not in run_cli(*COMPARE, rows, *training).stderr


def test_each_sweep_job_has_its_own_report(run_cli, tmp_path):
    run_cli(*COMPARE, "method=[ours]", "examples=0", "--multirun", "max_side=16,32")
    sizes = [Image.open(x).size for x in sorted(tmp_path.glob("report/*/results/ours/photo/*"))]
    assert sizes == [(16, 16), (32, 32)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "figures.csv: the report would replace this"),
        (["--overwrite", "method=[cohen-or]"], "reference=ours"),
        (["method=[ours,nobody]"], "nobody"),
        (["--overwrite", "method=[ours]", "strengths=[2]"], "between 0 and 1"),
        (["--overwrite", "method=[ours]", "--results", "gone"], "gone: no such directory"),
        (["--overwrite", "method=[ours]", "--results", "report/results/a"], "overwrite it"),
    ],
)
def test_usage_error_prints_one_line_and_writes_nothing(run_cli, tmp_path, arguments, cause):
    (tmp_path / "report").mkdir()
    (tmp_path / "report/figures.csv").write_text("mine")
    [line] = run_cli(*COMPARE, *arguments, status=2).stderr.splitlines()
    assert cause in line
    assert [path.read_text() for path in (tmp_path / "report").iterdir()] == ["mine"]


@pytest.mark.parametrize("flag", [[], ["--overwrite"]])
def test_input_table_is_never_replaced(run_cli, tmp_path, flag):
    (table := tmp_path / "images/cases.csv").write_text(text := "image\nphoto/astronaut.png\n")
    assert "replace an input" in run_cli("compare", table, "-o", "images", *flag, status=2).stderr
    assert table.read_text() == text


@pytest.mark.parametrize("parent", ["images", "external"])
def test_report_under_input_directory_replaces_only_its_own_files(run_cli, tmp_path, parent):
    shutil.copytree(tmp_path / "images", tmp_path / "external")
    arguments = "compare", "images", "-o", f"{parent}/report", *COMPARE[4:], "--results", "external"
    arguments += "method=[ours]", "examples=0", "max_side=16", "--overwrite"
    run_cli(*arguments)
    run_cli(*arguments, "max_side=32")
    original = tmp_path / parent / "report/results/ours/photo/astronaut-triadic.png"
    content = (tmp_path / "images/photo/astronaut.png").read_bytes()
    original.write_bytes(content)
    assert "did not record writing" in run_cli(*arguments, status=2).stderr
    assert original.read_bytes() == content


def test_masks_are_listed_and_ambiguous_stem_matches_no_result(run_cli, tmp_path):
    for name in ("a/1.png", "b/1.png", "b/2.png", "res/1.png", "res/2.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(tmp_path / "images/photo/astronaut.png", tmp_path / name)
    (tmp_path / "t.csv").write_text("case,image,mask\nx,a/1.png,b/2.png\ny,b/1.png,\nz,b/2.png,\n")
    arguments = *COMPARE[2:], "method=[ours]", "examples=0", "max_side=16", "--results", "res"
    run_cli("compare", "t.csv", *arguments, status=1)
    assert [path.name for path in tmp_path.glob("report/results/res/*")] == ["z-triadic.png"]
    masks = [case.mask for case in read_cases(tmp_path / "report/cases.csv", ["triadic"])]
    assert masks == [tmp_path.resolve() / "b/2.png", None, None]


def test_device_index_becomes_lightning_device_list():
    assert format_device_overrides("cuda:1") == ["trainer.accelerator=cuda", "trainer.devices=[1]"]
    assert format_device_overrides("auto") == ["trainer.accelerator=auto"]
