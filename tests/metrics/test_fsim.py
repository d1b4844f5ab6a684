import csv

import numpy as np
import piq
import pytest
import torch
from PIL import Image

from harmonize.metrics.fsim import compute_feature_similarity, fsim, fsimc


def array_to_batch(pixels):
    return torch.from_numpy(np.array(pixels)).permute(2, 0, 1)[None]


def test_values_match_reference_implementation(shared):
    directory = shared / "data/ratings/fsim"
    for row in csv.DictReader((directory / "values.csv").read_text().splitlines()):
        pair = (
            array_to_batch(Image.open(directory / row[name])) for name in ("reference", "distorted")
        )
        for name, value in compute_feature_similarity(*pair)._asdict().items():
            assert not row[name] or value.item() == pytest.approx(float(row[name]), abs=1e-4)


@pytest.mark.parametrize("size", [(64, 96), (75, 51)])
def test_batch_matches_piq(read_demo_image, size):
    crops = [
        read_demo_image(name)[100 : 100 + size[0], 200 : 200 + size[1]]
        for name in ("coffee", "astronaut")
    ]
    before = torch.cat(list(map(array_to_batch, crops))) / 255
    noise = torch.randn(before.shape, generator=torch.Generator().manual_seed(0))
    after = (before + 0.08 * noise).clamp(0, 1)
    for metric, chromatic in ((fsim, False), (fsimc, True)):
        expected = piq.fsim(before, after, reduction="none", chromatic=chromatic)
        torch.testing.assert_close(metric(before, after), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("side", [1, 2, 33])
def test_uniform_image_scores_1_with_finite_gradient(side):
    uniform = torch.full((1, 3, side, side), 0.4, requires_grad=True)
    value = fsimc(uniform.detach(), uniform)
    value.backward()
    assert value.item() == pytest.approx(1)
    assert uniform.grad.isfinite().all()
