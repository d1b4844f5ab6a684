"""Phase congruency, as used by FSIM (Kovesi, "Image Features from Phase Congruency")."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

_WAVELENGTHS = (6, 12, 24, 48)
_ORIENTATION_COUNT = 4
_RADIAL_WIDTH = math.log(0.55)
_ANGULAR_WIDTH = math.pi / _ORIENTATION_COUNT / 1.2
_NOISE_DEVIATIONS = 2
_NOISE_BIAS = 1.7  # Kovesi's factor by which the noise is overestimated for this energy measure
_EPSILON = 1e-12
_AMPLITUDE_EPSILON = 1e-4


def compute_phase_congruency(luma: Tensor) -> Tensor:
    """Phase congruency in [0, 1] of `luma`, (B, H, W) in [0, 255]."""
    bank, noise_gains = _build_log_gabor_bank(*luma.shape[-2:], luma.dtype, luma.device)
    # The filters ignore the mean, but its rounding noise would dominate a uniform image.
    spectra = torch.fft.fft2(luma - luma.mean((1, 2), keepdim=True))
    maps = []
    for spectrum in spectra:
        # Process one orientation of one image at a time, to stay in the CPU cache.
        responses = (
            _compute_energy_and_amplitude(spectrum, filters, gain)
            for filters, gain in zip(bank, noise_gains, strict=True)
        )
        energy, amplitude = (sum(terms[1:], terms[0]) for terms in zip(*responses, strict=True))
        maps.append(energy / (amplitude + _AMPLITUDE_EPSILON))
    return torch.stack(maps)


def _compute_energy_and_amplitude(
    spectrum: Tensor, filters: Tensor, noise_gain: float
) -> tuple[Tensor, Tensor]:
    """Energy above the noise threshold, and amplitude, of one orientation, summed over scales."""
    responses = torch.fft.ifft2(spectrum * filters, norm="forward")
    even, odd = responses.real.contiguous(), responses.imag.contiguous()
    amplitude = (even * even).addcmul_(odd, odd).add_(_EPSILON).sqrt_()
    total_even, total_odd = even.sum(0), odd.sum(0)
    magnitude = (total_even * total_even).addcmul_(total_odd, total_odd).add_(_EPSILON).sqrt_()
    # Along the mean phase the responses sum to `magnitude`; only the orthogonal part remains.
    orthogonal = (even * total_odd).addcmul_(odd, total_even, value=-1).abs_().sum(0) / magnitude
    noise = noise_gain * _compute_median(amplitude[0])
    return (magnitude - orthogonal - noise).relu(), amplitude.sum(0)


def _compute_median(values: Tensor) -> Tensor:
    if values.is_cpu and not values.requires_grad:  # NumPy's selection is several times faster.
        middle = (values.numel() - 1) // 2
        return torch.as_tensor(np.partition(values.numpy(), middle, axis=None)[middle])
    return values.median()


@lru_cache(maxsize=4)
def _build_log_gabor_bank(
    height: int, width: int, dtype: torch.dtype, device: torch.device
) -> tuple[Tensor, list[float]]:
    """Filters (orientation, scale, H, W), and each orientation's noise per median amplitude."""
    with torch.inference_mode(False):
        # An odd side reaches the Nyquist frequency at both ends, as in Kovesi's grid.
        rows, columns = (torch.fft.fftfreq(n) * n / max(n - n % 2, 1) for n in (height, width))
        radius = torch.hypot(rows[:, None], columns).clamp(min=_EPSILON)
        octaves = radius.log() + torch.tensor(_WAVELENGTHS).log().view(-1, 1, 1)
        low_pass = 1 / (1 + (30 * (radius / 0.45).log().clamp(min=-1)).exp())
        radial = (octaves.square() / (-2 * _RADIAL_WIDTH**2)).clamp(min=-40).exp() * low_pass
        directions = torch.arange(_ORIENTATION_COUNT).view(-1, 1, 1) * math.pi / _ORIENTATION_COUNT
        angle = torch.atan2(-columns, rows[:, None]) - directions
        angle = (angle + math.pi) % (2 * math.pi) - math.pi
        angular = (angle.square() / (-2 * _ANGULAR_WIDTH**2)).exp()

        # By Parseval's theorem, the power of a filter's real part is that of its symmetric part.
        summed = angular * radial.sum(0)
        symmetric = (summed + summed.flip(1, 2).roll((1, 1), (1, 2))) / 2
        finest = (angular * radial[0]).square().sum((1, 2)) + _EPSILON
        rayleigh = (symmetric.square().sum((1, 2)) / finest / math.log(2)).sqrt()
        threshold = math.sqrt(math.pi / 2) + _NOISE_DEVIATIONS * math.sqrt(2 - math.pi / 2)
        # The inverse transform's 1 / (H W) is folded into the filters.
        bank = (angular[:, None] * (radial / (height * width))).to(device, dtype)
        return bank, (rayleigh * threshold / _NOISE_BIAS).tolist()
