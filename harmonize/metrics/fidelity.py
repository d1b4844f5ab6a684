"""Full-reference fidelity metrics: PSNR, SSIM and mean delta E00."""

import torch
from torch import Tensor

from harmonize.color.ciede2000 import ciede2000
from harmonize.color.lab import linear_to_lab
from harmonize.metrics.tiles import LocalMap, compute_map_means, to_float, to_linear

_MAX_PSNR = 60
_SSIM_WINDOW = 7
_SSIM_C1, _SSIM_C2 = 0.01**2, 0.03**2


def psnr(before: Tensor, after: Tensor) -> Tensor:
    """Peak signal-to-noise ratio in dB, (B,), capped at 60 so that means stay finite."""
    return _mse_to_psnr(compute_map_means(before, after, _SQUARED_ERROR)[0])


def ssim(before: Tensor, after: Tensor) -> Tensor:
    """Mean structural similarity over R, G and B, (B,), with scikit-image's default settings.

    Differentiable. Along a side shorter than the 7-pixel window, the window is that side.
    """
    return compute_map_means(before, after, _SIMILARITY)[0]


def delta_e(before: Tensor, after: Tensor) -> Tensor:
    """Mean CIEDE2000 difference, (B,)."""
    return compute_map_means(before, after, _COLOR_DIFFERENCE)[0]


def measure_fidelity(before: Tensor, after: Tensor) -> dict[str, Tensor]:
    """PSNR, SSIM and delta E00 by name, from one pass over the pixels."""
    maps = _SQUARED_ERROR, _SIMILARITY, _COLOR_DIFFERENCE
    error, similarity, difference = compute_map_means(before, after, *maps)
    return {"psnr": _mse_to_psnr(error), "ssim": similarity, "delta_e": difference}


def _mse_to_psnr(mean_squared_error: Tensor) -> Tensor:
    return -10 * mean_squared_error.clamp(min=10 ** (-_MAX_PSNR / 10)).log10()


def _compute_squared_error(before: Tensor, after: Tensor) -> Tensor:
    return (to_float(after) - to_float(before)).square()


def _compute_color_difference(before: Tensor, after: Tensor) -> Tensor:
    return ciede2000(linear_to_lab(to_linear(before)), linear_to_lab(to_linear(after)))


def _compute_ssim_map(before: Tensor, after: Tensor) -> Tensor:
    """SSIM of each window (Wang, Bovik, Sheikh and Simoncelli, "Image Quality Assessment").

    Expressed in the sum and difference of the images, it needs four box filters instead of five.
    """
    before, after = to_float(before), to_float(after)
    height, width = (min(side, _SSIM_WINDOW) for side in before.shape[-2:])
    count = height * width

    def sum_boxes(image: Tensor) -> Tensor:
        return _sum_windows(_sum_windows(image, height, -2), width, -1)

    def compute_moments(image: Tensor) -> tuple[Tensor, Tensor]:
        """The squared mean times count², and the sample variance times count - 1."""
        squared_sum, squares = sum_boxes(image).square(), sum_boxes(image.square())
        return squared_sum, torch.sub(squares, squared_sum, alpha=1 / count)

    sum_mean, sum_variance = compute_moments(after + before)
    difference_mean, difference_variance = compute_moments(after - before)
    luminance = _compute_ssim_term(sum_mean + 2 * _SSIM_C1 * count**2, difference_mean)
    variance_offset = 2 * _SSIM_C2 * max(count - 1, 1)
    return luminance * _compute_ssim_term(sum_variance + variance_offset, difference_variance)


def _compute_ssim_term(sum_moment: Tensor, difference_moment: Tensor) -> Tensor:
    return (sum_moment - difference_moment) / (sum_moment + difference_moment)


def _sum_windows(values: Tensor, window: int, dim: int) -> Tensor:
    """Sums of `window` neighbors, by doubling: `cumsum` loses precision and pooling is slow."""
    if window == 1:
        return values
    count, half = values.shape[dim] - window + 1, window // 2
    halves = _sum_windows(values, half, dim)
    sums = halves.narrow(dim, 0, count) + halves.narrow(dim, half, count)
    return sums.add_(values.narrow(dim, window - 1, count)) if window % 2 else sums


_SQUARED_ERROR = LocalMap(_compute_squared_error)
_SIMILARITY = LocalMap(_compute_ssim_map, _SSIM_WINDOW)
_COLOR_DIFFERENCE = LocalMap(_compute_color_difference)
