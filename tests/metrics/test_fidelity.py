import numpy as np
import pytest
import torch
from skimage.color import deltaE_ciede2000, rgb2lab
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from torch.testing import assert_close

from harmonize.metrics import delta_e, psnr, ssim


def make_random_pair(*shape):
    rng = np.random.default_rng(0)
    before = rng.random(shape)
    after = (before + rng.normal(0, 0.2, shape) * np.linspace(0, 1, shape[-1])).clip(0, 1)
    return torch.from_numpy(before), torch.from_numpy(after)


@pytest.mark.parametrize("shape", [(2, 3, 7, 7), (2, 3, 40, 61), (1, 3, 140, 1040)], ids=str)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_metrics_match_scikit_image(shape, dtype):
    before, after = make_random_pair(*shape)
    values = [metric(before.to(dtype), after.to(dtype)) for metric in (psnr, ssim, delta_e)]
    for index, pair in enumerate(zip(before.numpy(), after.numpy(), strict=True)):
        labs = [rgb2lab(image.transpose(1, 2, 0)) for image in pair]
        decibels, similarity, difference = (value[index].item() for value in values)
        assert decibels == pytest.approx(peak_signal_noise_ratio(*pair, data_range=1), abs=1e-4)
        expected = structural_similarity(*pair, channel_axis=0, data_range=1)
        assert similarity == pytest.approx(expected, abs=1e-6)
        assert difference == pytest.approx(deltaE_ciede2000(*labs).mean(), rel=1e-3)


def test_ssim_is_precise_on_bright_uniform_image(noise):
    before, after = torch.full_like(noise, 0.97), 0.97 + 0.003 * noise
    pair = (image[0].double().numpy() for image in (before, after))
    expected = structural_similarity(*pair, channel_axis=0, data_range=1)
    assert ssim(before, after).item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 1), (3, 9), (20, 20)], ids=str)
def test_identical_images_score_perfectly_at_any_size(size):
    image = make_random_pair(1, 3, *size)[0].float()
    values = [metric(image, image).item() for metric in (psnr, ssim, delta_e)]
    assert values == pytest.approx([60, 1, 0], abs=1e-5)


def test_ssim_window_shrinks_to_small_image():
    before, after = make_random_pair(1, 3, 5, 5)
    pair = before[0].numpy(), after[0].numpy()
    expected = structural_similarity(*pair, win_size=5, channel_axis=0, data_range=1)
    assert ssim(before, after).item() == pytest.approx(expected)


def test_ssim_of_one_pixel_is_its_luminance_term():
    similarity = ssim(torch.full((1, 3, 1, 1), 0.2), torch.full((1, 3, 1, 1), 0.4))
    assert similarity.item() == pytest.approx((0.16 + 1e-4) / (0.2 + 1e-4))


def test_ssim_passes_gradcheck():
    pair = [image.requires_grad_() for image in make_random_pair(2, 3, 8, 9)]
    assert torch.autograd.gradcheck(ssim, pair, fast_mode=True)


@pytest.mark.parametrize("level", [0.0, 1.0])
def test_ssim_gradient_is_zero_for_identical_uniform_images(level):
    image = torch.full((1, 3, 9, 9), level, requires_grad=True)
    ssim(image.detach(), image).backward()
    assert_close(image.grad, torch.zeros_like(image))
