import json

import numpy as np
import pytest
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab
from skimage.metrics import peak_signal_noise_ratio, structural_similarity


def test_directory_means_match_scikit_image(run_cli, harmonizer, read_demo_image, demo, tmp_path):
    (tmp_path / "out").mkdir()
    expected = []
    for name in ("astronaut", "poster"):
        before = read_demo_image(name)
        after = harmonizer(before, "triadic", 40, 1, ()).image
        Image.fromarray(after).save(tmp_path / f"out/{name}.png")
        expected.append(
            (
                peak_signal_noise_ratio(before, after),
                structural_similarity(before, after, channel_axis=2),
                deltaE_ciede2000(rgb2lab(before), rgb2lab(after)).mean(),
            )
        )
    Image.new("RGB", (5, 5)).save(tmp_path / "out/rocket.jpg")

    process = run_cli(
        "evaluate", demo, "out", "--json", "--mode", "triadic", "--anchor", "40", status=1
    )

    means = json.loads(process.stdout.splitlines()[-1])
    actual = means["psnr"], means["ssim"], means["delta_e"]
    assert actual == pytest.approx(np.mean(expected, 0), rel=2e-3)
    weighted_sum = 0.4 * means["harmony"] + 0.35 * means["consistency"] + 0.25 * means["artifact"]
    assert means["pchi"] == pytest.approx(weighted_sum)
    assert means["pairs"] == 2
    assert means["removed"] > 0.9
    assert "coffee.jpg: expected exactly one result" in process.stderr
    assert "rocket.jpg: size is 5 x 5" in process.stderr


def test_identical_files_score_as_input(run_cli, demo):
    lines = run_cli("evaluate", demo / "coffee.jpg", demo / "coffee.jpg").stdout.splitlines()
    metrics = {name: float(value) for name, value in map(str.split, lines)}
    assert metrics["pchi"] == metrics["input_pchi"]
    assert (metrics["delta_e"], metrics["ssim"], metrics["artifact"]) == (0, 1, 1)
