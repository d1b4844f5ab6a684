"""All ratings here are simulated."""

import json
import re
import shutil
from html import unescape
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image

from harmonize.evaluation.study.criteria import CRITERIA
from harmonize.evaluation.study.rating_log import Rater, RatingLog
from harmonize.evaluation.study.trials import create_trials, find_results

VERSION_1_TABLE = Path(__file__).parents[1] / "formats/study-1.csv"


@pytest.fixture
def directories(tmp_path, read_demo_image):
    rng = np.random.default_rng(0)
    for index in range(5):
        crop = read_demo_image("coffee")[::4, ::4][5 * index :, 9 * index :][:48, :64]
        noisy = (crop + rng.normal(0, 30, crop.shape)).clip(0, 255).astype(np.uint8)
        for name, pixels in (("inputs", crop), ("clean", crop), ("noisy<i>", noisy)):
            (tmp_path / name).mkdir(exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / name / f"{index}.png")
    return "inputs", "clean", "noisy<i>"


def simulate_raters(url, _):
    """Two raters give 5 to a result that equals its original, and 2 to any other."""
    with httpx.Client(base_url=url, trust_env=False, follow_redirects=True) as client:
        for designer in ("yes", "no"):
            response = client.get(f"/rate?rater=simulated-{designer}&designer={designer}")
            while links := re.findall(r'(?:src|action)="(/rate/.*?)"', unescape(response.text)):
                grade = 5 if client.get(links[0]).content == client.get(links[1]).content else 2
                response = client.post(links[2], data=dict.fromkeys(CRITERIA, grade))


def test_study_is_served_and_reported(run_cli, directories, tmp_path, monkeypatch):
    monkeypatch.setattr("harmonize.cli.study.announce_url", simulate_raters)
    report = json.loads(run_cli("study", *directories, "-o", "study", "--json").stdout)
    means = {method: scores["overall"]["mean"] for method, scores in report["scores"].items()}
    assert means == {"clean": 5, "noisy<i>": 2}
    assert report["ratings"] == 20
    assert report["alpha"] == dict.fromkeys(CRITERIA, 1)
    assert report["tests"]["overall"][0]["difference"]["mean"] == 3
    assert sum(x["mean"] for x in report["pchi"]["weights"].values()) == pytest.approx(1)
    assert report["pchi"]["refitted_correlation"] > 0.8
    page = (tmp_path / "study/study.html").read_text("utf-8")
    assert "noisy&lt;i&gt;" in page
    assert "noisy<i>" not in page

    Image.new("RGB", (64, 48)).save(tmp_path / "clean/3.png")
    assert (
        "clean/3.png: this is not the image"
        in run_cli("study", *directories, "-o", "study", status=2).stderr
    )
    report = json.loads(
        run_cli("study", "--report", "study", "--json", "--overwrite", status=1).stdout
    )
    assert (report["replaced"], report["pchi"]) == (["../clean/3.png"], None)
    assert "../clean/3.png" in (tmp_path / "study/study.html").read_text("utf-8")


def test_ratings_table_trains_a_model(run_cli, directories, tmp_path):
    methods = {name: tmp_path / name for name in directories[1:]}
    with RatingLog(tmp_path / "ratings.csv") as log:
        for trials in create_trials(find_results(tmp_path / "inputs", methods)[0]):
            for trial, grade in zip(trials, (5, 2), strict=True):
                log.save_rating(Rater("simulated", False), trial, dict.fromkeys(CRITERIA, grade))
    run_cli("ratings", "fit", "ratings.csv", "-o", "model")
    process = run_cli(
        "score", "clean/0.png", "--reference", "inputs/0.png", "--model", "model", "--json"
    )
    assert json.loads(process.stdout.splitlines()[0])["score"] > 3.5


def test_identical_inputs_count_once(run_cli, directories, tmp_path, monkeypatch):
    for index in range(1, 5):
        shutil.copy(tmp_path / "inputs/0.png", tmp_path / f"inputs/{index}.png")
    monkeypatch.setattr("harmonize.cli.study.announce_url", simulate_raters)
    report = json.loads(run_cli("study", *directories, "-o", "study", "--json").stdout)
    assert (report["ratings"], report["inputs"], report["pchi"]) == (20, 1, None)
    assert report["tests"]["overall"][0]["t_test_inputs"] is None


def test_table_is_reported_without_its_images(run_cli, tmp_path):
    shutil.copy(VERSION_1_TABLE, tmp_path / "ratings.csv")
    process = run_cli("study", "--report", ".", status=1)
    assert process.stdout.splitlines()[1].split()[:2] == ["first", "4.25"]
    assert "not refitted" in process.stderr
    assert (tmp_path / "study.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["inputs", "clean"], "-o STUDY"),
        (["inputs", "clean", "absent", "-o", "study"], "absent: there is no such directory"),
        (["inputs", "clean", "inputs/../clean", "-o", "study"], "the same method name"),
        (["--report", "inputs"], "ratings.csv: cannot be read"),
    ],
)
def test_invalid_arguments_are_explained(run_cli, directories, tmp_path, arguments, message):
    assert message in run_cli("study", *arguments, status=2).stderr
    assert not (tmp_path / "study").exists()


def test_report_is_replaced_only_with_overwrite(run_cli, directories, tmp_path):
    shutil.copy(VERSION_1_TABLE, tmp_path / "copy.csv")
    (page := tmp_path / "study.html").write_text("full report")
    for arguments in (["--report", "copy.csv"], [*directories, "-o", "."]):
        assert "--overwrite" in run_cli("study", *arguments, status=2).stderr
    assert page.read_text() == "full report"
    run_cli("study", "--report", "copy.csv", "--overwrite", status=1)
    assert "Mean opinion scores" in page.read_text("utf-8")


def test_second_server_is_refused(run_cli, directories, tmp_path):
    with RatingLog(tmp_path / "study/ratings.csv"):
        assert (
            "another study server" in run_cli("study", *directories, "-o", "study", status=2).stderr
        )


def test_report_in_an_input_directory_replaces_only_its_own_output(
    run_cli, directories, tmp_path, monkeypatch
):
    monkeypatch.setattr("harmonize.cli.study.announce_url", simulate_raters)
    arguments = [*directories, "--sample", 1, "-o", "inputs/study"]
    for _ in range(2):
        run_cli("study", *arguments)
    (page := tmp_path / "inputs/study/study.html").unlink()
    page.write_text("the user's file")
    for options in (arguments, ["--report", "inputs/study"]):
        assert "study.html" in run_cli("study", *options, "--overwrite", status=2).stderr
    assert page.read_text() == "the user's file"
