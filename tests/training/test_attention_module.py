import numpy as np
import pytest
import torch
from PIL import Image

from harmonize.attention.loading import load_attention
from harmonize.training.attention.data import MaskDataModule
from harmonize.training.attention.module import compute_mask_loss
from harmonize.training.attention.networks import TrainableBASNet, TrainableBiSeNet


@pytest.fixture
def mask_directory(tmp_path):
    """White boxes on black, each its labeled_samples mask; one image has no mask."""
    for subdirectory in ("images", "masks"):
        (tmp_path / "set" / subdirectory).mkdir(parents=True)
        for n in range(3):
            image = Image.new("L", (90, 60))
            image.paste(255, (10 * n, 10, 50, 40 + n))
            image.save(tmp_path / "set" / subdirectory / f"{n}.png")
    image.save(tmp_path / "set/images/no_mask.png")
    return tmp_path / "set"


def test_augmentation_keeps_masks_aligned(mask_directory):
    sources = {
        "own": {"images": "images", "saliency": "masks"},
        "drawn": {"images": "flat", "skin": "none", "graphic": True},
    }
    dataset = MaskDataModule(mask_directory, sources, 1, 0, 0).dataset
    samples = [dataset[index] for index in range(16)]
    labeled_samples = [sample for sample in samples if sample["graphic"] < 0]
    assert 0 < len(labeled_samples) < len(samples)
    for sample in labeled_samples:
        assert np.corrcoef(sample["image"][0].flatten(), sample["saliency"].flatten())[0, 1] > 0.98
        assert (sample["skin"] < 0).all()


def test_unlabeled_pixels_have_zero_gradient():
    logits, labels = torch.zeros(1, 2, 4, 4, requires_grad=True), torch.ones(1, 1, 4, 4)
    labels[..., :2] = -1
    compute_mask_loss(logits, labels).backward()
    assert (logits.grad[..., :2] == 0).all()
    assert (logits.grad[..., 2:] < 0).all()


def test_exported_weights_load_in_apply(run_cli, caplog, mask_directory, demo, tmp_path):
    overrides = ("network.pretrained=false", "data.batch_size=2", "trainer.max_steps=2")
    run_cli("train-attention", "data.root=set", "trainer=cpu", *overrides)
    assert "no_mask" in caplog.text
    (weights,) = tmp_path.glob("outputs/*/weights.safetensors")
    run_cli("apply", demo / "rocket.jpg", "-o", "out", "--attention", weights)


def test_paper_networks_backpropagate_and_reload(tmp_path):
    torch.manual_seed(0)
    image, paths = torch.rand(2, 3, 64, 64), {}
    for name, network, batch_size in (
        ("basnet", TrainableBASNet(), 1),
        ("bisenet", TrainableBiSeNet("skin"), 2),
    ):
        (logits,) = network(image[:batch_size])
        compute_mask_loss(logits, image[:batch_size, :1].round()).backward()
        assert all(parameter.grad is not None for parameter in network.parameters())
        network.export(paths.setdefault(name, tmp_path / f"{name}.safetensors"))
    attention = load_attention("paper", dataset="custom", foreground=[1], skin=[0, 1], **paths)
    assert attention(image[:1]).skin.min() > 0.999
    paths["basnet"].unlink()
