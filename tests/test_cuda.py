from contextlib import contextmanager

import pytest
import torch
from hydra import compose, initialize_config_dir
from numpy.testing import assert_allclose
from omegaconf import OmegaConf

from harmonize import Harmonizer
from harmonize.bundled import CONFIG_DIRECTORY
from harmonize.cli.overrides import instantiate_config
from harmonize.harmony.mode import load_mode
from harmonize.training.samples import TrainingSample

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="CUDA is not available")


@contextmanager
def forbid_synchronization(device):
    """Raise on a CUDA synchronization. On the meta device, any read of a value already raises."""
    if device == "cuda":
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        if device == "cuda":
            torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("device", ["meta", pytest.param("cuda", marks=requires_cuda)])
@pytest.mark.parametrize("overrides", [[], ["experiment=paper"]], ids=["default", "paper"])
def test_training_step_does_not_synchronize(device, overrides):
    with initialize_config_dir(str(CONFIG_DIRECTORY)):
        recipe = OmegaConf.to_container(compose("train", overrides).recipe, resolve=True)
    module = instantiate_config(recipe).to(device)
    sectors = torch.tensor([load_mode("triadic").sectors] * 2)
    planes = torch.randint(256, (2, 5, 96, 96), dtype=torch.uint8)
    palettes, flags = torch.rand(2, 3, 1, 4), torch.ones(3, 2, 1, 1, 1)
    tensors = planes, planes[..., :32, :32], sectors, torch.zeros(2), palettes, *flags
    batch = TrainingSample(*(tensor.to(device) for tensor in tensors))
    module(batch, use_palette=bool(module.palette_loss))
    module.loss(module(batch))  # constants are uploaded once
    with forbid_synchronization(device):
        module.loss(module(batch))["total"].backward()
        if module.palette_loss:
            module.palette_loss(module(batch, use_palette=True))["total"].backward()
    assert all(parameter.grad is not None for parameter in module.parameters())


@pytest.mark.parametrize("device", ["meta", pytest.param("cuda", marks=requires_cuda)])
@pytest.mark.parametrize(
    "options",
    [{}, {"anchor": "dominant"}, {"mode": "square", "anchor": 9}, {"palette": "#0b5fff,#ffb000"}],
)
def test_batch_inference_does_not_synchronize(device, options):
    harmonizer, images = Harmonizer(device=device), torch.rand(2, 3, 64, 48, device=device)
    harmonizer(images, **options)
    with forbid_synchronization(device):
        result = harmonizer(images, **options).image
    assert (result.shape, result.device) == (images.shape, images.device)


@requires_cuda
@pytest.mark.parametrize("name", ["astronaut", "poster"])
def test_cpu_and_gpu_agree(harmonizer, read_demo_image, name):
    gpu_harmonizer, array = Harmonizer(device="cuda"), read_demo_image(name)
    expected = harmonizer(array, "triadic", 40).image
    tensor = torch.tensor(array, device="cuda").permute(2, 0, 1)
    for actual in (
        gpu_harmonizer(array, "triadic", 40).image,
        gpu_harmonizer(tensor, "triadic", 40).image.cpu().permute(1, 2, 0),
    ):
        assert_allclose(
            abs(expected.astype(float) - torch.as_tensor(actual).numpy()).mean(), 0, atol=0.2
        )


@requires_cuda
def test_training_runs_on_the_gpu(run_cli, demo, tmp_path):
    run_cli("train", f"data.root='{demo}'", "trainer=gpu", "trainer.max_steps=20")
    assert any(tmp_path.glob("outputs/*/weights.safetensors"))
