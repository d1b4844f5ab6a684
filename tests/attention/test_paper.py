import json

import numpy as np
import pytest
import torch
from pytorch_lightning import Trainer

from harmonize import HarmonizeError
from harmonize.attention.basnet import BASNet
from harmonize.attention.bisenet import BiSeNetV2
from harmonize.attention.loading import load_attention
from harmonize.losses import HueEnergy, LossStack
from harmonize.mapping.corrector import Corrector
from harmonize.training.data import ImageDataModule
from harmonize.training.module import HarmonizerModule
from harmonize.training.samples import ModeSampler


@pytest.fixture(scope="module")
def reference_directory(shared):
    return shared / "data/masks/keys"


@pytest.fixture(scope="module")
def checkpoints(reference_directory, tmp_path_factory):
    """Both networks' official layouts, with the seeded weights of the reference outputs."""
    paths = {}
    for option, name in (("basnet", "basnet"), ("bisenet", "bisenetv2")):
        rng, state = np.random.default_rng(0), {}
        for key, shape in sorted(
            json.loads((reference_directory / f"{name}.json").read_text()).items()
        ):
            if key.endswith("num_batches_tracked"):
                state[key] = torch.tensor(0)
                continue
            values = rng.standard_normal(shape)
            if len(shape) == 4:
                values = values / np.sqrt(np.prod(shape[1:]))
            elif key.endswith("running_var"):
                values = 1 + 0.1 * abs(values)
            else:
                values = 1 + 0.1 * values if key.endswith(".weight") else 0.05 * values
            state[key] = torch.from_numpy(values).float()
        paths[option] = tmp_path_factory.mktemp(name) / f"{name}.pth"
        torch.save(state, paths[option])
    yield paths
    for path in paths.values():
        path.unlink()


@pytest.fixture
def input_image():
    return torch.from_numpy(np.random.default_rng(1).standard_normal((1, 3, 64, 64))).float()


@torch.no_grad()
def test_basnet_matches_reference_output(reference_directory, checkpoints, input_image):
    network = BASNet().eval()
    network.load_state_dict(torch.load(checkpoints["basnet"]))
    expected = np.load(reference_directory / "basnet_output.npy")
    np.testing.assert_allclose(network(input_image).sigmoid(), expected, atol=1e-5, rtol=0)


@torch.no_grad()
def test_bisenet_matches_reference_output(reference_directory, checkpoints, input_image):
    network = BiSeNetV2(19, auxiliary=True).eval()
    network.load_state_dict(torch.load(checkpoints["bisenet"]))
    expected = np.load(reference_directory / "bisenetv2_output.npy")
    np.testing.assert_allclose(network(input_image)[0], expected, atol=1e-5, rtol=0)


def test_parameter_counts_match_published_values():
    with torch.device("meta"):
        networks = BASNet(), BiSeNetV2(19, auxiliary=True), BiSeNetV2(19)
    counts = [sum(p.numel() for p in network.parameters()) for network in networks]
    assert counts == [87_060_360, 5_231_487, 3_358_627]


def test_training_keeps_networks_frozen_and_runs_them_once_per_image(checkpoints, demo, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jpg").write_bytes((demo / "coffee.jpg").read_bytes())
    attention, calls = load_attention("paper", **checkpoints), []
    attention.register_forward_hook(lambda *_: calls.append(1))
    frozen = {name: tensor.clone() for name, tensor in attention.state_dict().items()}
    directories, modes = {"all": {"path": "in"}}, ModeSampler([(0, 30)])
    data = ImageDataModule(
        tmp_path, directories, attention.train(), modes, tmp_path / "cache", 2, 0, 32, 0, 60, 0
    )
    module = HarmonizerModule(Corrector(), LossStack({"hue": HueEnergy()}, {"hue": 1}), 1e-3)
    Trainer(max_steps=3, accelerator="cpu", barebones=True).fit(module, data)

    assert module.model.network.last.weight.any()
    assert len(calls) == 1
    assert not any(parameter.requires_grad for parameter in attention.parameters())
    assert all(torch.equal(frozen[name], tensor) for name, tensor in attention.state_dict().items())


def test_foreground_is_the_union_of_selected_classes(checkpoints, tmp_path):
    (tmp_path / "mine.yaml").write_text(f"foreground: {list(range(19))}")
    attention = load_attention(tmp_path / "mine.yaml", **checkpoints)
    image = torch.rand(1, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    assert attention(image).foreground.all()
    attention.foreground = [0]
    assert not attention(image).foreground.all()


def test_apply_accepts_paper_attention(run_cli, checkpoints, demo, tmp_path):
    paths = "--basnet", checkpoints["basnet"], "--bisenet", checkpoints["bisenet"]
    run_cli("apply", demo / "coffee.jpg", "-o", "out", "--attention", "paper", *paths)
    assert (tmp_path / "out/coffee.jpg").exists()


def test_missing_or_invalid_weights_raise_an_error(tmp_path):
    with pytest.raises(HarmonizeError, match="--basnet FILE"):
        load_attention("paper")
    with pytest.raises(HarmonizeError, match=r"gone\.pth: there is no such"):
        load_attention("paper", basnet=tmp_path / "gone.pth")
    torch.save({"other": torch.zeros(1)}, other := tmp_path / "other.pth")
    with pytest.raises(HarmonizeError, match="not BASNet's weights"):
        load_attention("paper", basnet=other, bisenet=other)
    torch.save(torch.nn.Linear(1, 1), pickled := tmp_path / "pickled.pth")
    with pytest.raises(HarmonizeError, match="plain tensors"):
        load_attention("paper", basnet=pickled)
