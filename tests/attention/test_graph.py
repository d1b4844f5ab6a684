import pytest
import torch

from harmonize import HarmonizeError
from harmonize.attention.compact import CompactNetwork
from harmonize.attention.frozen import MAP_SIZE, CompactAttention
from harmonize.storage.weights import save_weights


def test_exported_graph_matches_the_original_network(tmp_path):
    torch.manual_seed(0)
    network, images = CompactNetwork(), torch.rand(4, 3, MAP_SIZE, MAP_SIZE)
    with torch.no_grad():
        for _ in range(3):
            network(images)  # updates the batch norm statistics
        network.export(tmp_path / "a.safetensors")
        saliency, skin, graphic = (logits.sigmoid() for logits in network(images))
    attention = CompactAttention(tmp_path / "a.safetensors")(images)
    assert saliency.std() > 0.05
    actual = attention.saliency, attention.skin, attention.graphic
    torch.testing.assert_close(actual, (saliency, skin, graphic), atol=0.02, rtol=0)


def test_disallowed_operation_is_refused(tmp_path):
    steps = [("out", "aten.from_file.default", ["anything"])]
    save_weights(tmp_path / "a.safetensors", "attention", {}, {"steps": steps, "outputs": ["out"]})
    with pytest.raises(HarmonizeError, match="not allowed"):
        CompactAttention(tmp_path / "a.safetensors")
