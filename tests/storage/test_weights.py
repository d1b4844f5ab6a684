from pathlib import Path

import pytest
import torch
from numpy.testing import assert_allclose

from harmonize import HarmonizeError, Harmonizer
from harmonize.bundled import CHECKPOINT_DIRECTORY
from harmonize.mapping.affine import PixelAffine
from harmonize.mapping.models import load_model, save_model
from harmonize.storage import weights
from tests.oracles import make_stripes

FORMATS_DIRECTORY = Path(__file__).parents[1] / "formats"
EXPECTED_COLORS = {
    "corrector": [[189, 57, 161], [1, 162, 128], [158, 86, 171]],
    "affine": [[39, 28, 61], [0, 12, 0], [0, 0, 0]],
}


def test_model_round_trips(tmp_path):
    model = PixelAffine((4, 6))
    save_model(model, tmp_path / "w.safetensors")
    torch.testing.assert_close(
        load_model(tmp_path / "w.safetensors").state_dict(), model.state_dict()
    )


def test_bundled_weights_are_under_8_mb():
    assert 0 < sum(path.stat().st_size for path in CHECKPOINT_DIRECTORY.glob("*.safetensors")) < 8e6


def test_invalid_file_is_refused_with_name_and_cause(tmp_path, monkeypatch):
    (tmp_path / "truncated").write_bytes(
        (CHECKPOINT_DIRECTORY / "mapping.safetensors").read_bytes()[:5000]
    )
    torch.save({}, tmp_path / "last.ckpt")
    with monkeypatch.context() as patch:
        patch.setattr(weights, "VERSION", 99)
        save_model(PixelAffine(), tmp_path / "newer")
    for path, cause in (
        (tmp_path / "missing", "no such"),
        (tmp_path / "truncated", "not a whole"),
        (tmp_path / "last.ckpt", "not a whole"),
        (tmp_path / "newer", "format 99"),
        (CHECKPOINT_DIRECTORY / "attention.safetensors", "attention, where mapping"),
    ):
        with pytest.raises(HarmonizeError, match=f"{path.name}: .*{cause}"):
            Harmonizer(path)


@pytest.mark.parametrize("model", ["corrector", "affine"])
def test_format_1_weights_reproduce_their_result(model):
    harmonizer = Harmonizer(
        FORMATS_DIRECTORY / f"{model}-1.safetensors", FORMATS_DIRECTORY / "attention-1.safetensors"
    )
    result = harmonizer(
        make_stripes("#c84040", "#40a070", "#4070c8"), "triadic", 60, 1, "none", match="hue"
    ).image
    assert_allclose(result[32, 32::64], EXPECTED_COLORS[model], atol=2)
