import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

FORMATS_DIRECTORY = Path(__file__).parents[1] / "formats"


def test_images_and_themes_are_ranked_separately_and_labeled_weak(run_cli, tmp_path):
    (tmp_path / "in").mkdir()
    for color in ("black", "white"):
        Image.new("RGB", (20, 20), color).save(tmp_path / f"in/{color}.png")
    (tmp_path / "in/broken.png").write_text("not an image")
    process = run_cli("score", "in", "#777,#777", "#000,#fff", "--json", status=1)
    broken, white, black, contrast, same = map(json.loads, process.stdout.splitlines())
    assert "broken.png" in broken["error"]
    assert (white["input"], white["rank"], contrast["rank"]) == ("in/white.png", 1, 1)
    # Uniform images are below the lower bound of every feature except lightness.
    assert [white["score"], black["score"]] == pytest.approx([1.499 + 0.249, 0.249])
    assert next(iter(white["drivers"])) == "mean L*"
    # Moon and Spencer give +3.7 for a contrast of value and -1.3 for none, in a range of 7.5.
    assert contrast["score"] - same["score"] == pytest.approx(5 / 7.5)
    assert all("weak predictor" in record["note"] for record in (white, same))


def test_undecodable_file_name_is_sanitized(run_cli, tmp_path):
    Image.new("RGB", (20, 20)).save(tmp_path / "caf\udce9\x1b[2J.png")
    assert "caf\ufffd\ufffd[2J.png" in run_cli("score", ".").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["#12345,#fff"], "'#12345' is not a color"),
        (["."], "contains no images"),
        (["a.png", "--model", FORMATS_DIRECTORY / "ratings-theme-1.safetensors"], "scores themes"),
        (["#fff", "--model", "absent"], "absent: there is no such"),
    ],
)
def test_invalid_arguments_raise_descriptive_error(run_cli, arguments, message):
    assert message in run_cli("score", *arguments, status=2).stderr


def test_a_saved_model_runs_without_the_analysis_extra():
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'scipy', 'pandas']))\n"
        "from harmonize.cli import main; main(sys.argv[1:])"
    )
    arguments = [
        "score",
        "#264653,#2a9d8f",
        "--model",
        FORMATS_DIRECTORY / "ratings-theme-1.safetensors",
    ]
    process = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True
    )
    assert "Predicted rating" in process.stdout, process.stderr
