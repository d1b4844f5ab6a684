"""A palette as ramps: each color with its tints and shades, tabulated by lightness."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from harmonize.color.ciede2000 import ciede2000
from harmonize.color.colors import Colors
from harmonize.color.falloff import compute_falloff
from harmonize.color.hue import get_channel_extremes, hue_to_srgb
from harmonize.color.lab import compute_norm, srgb_to_lab

MAX_RAMP_COUNT = 12
STEPS_PER_LIGHTNESS = 4
"""Table rows per unit of L*."""
COARSE_STEP = 4
"""The L* between the candidates that an assignment chooses from."""
COARSE_LEVEL_COUNT = 100 // COARSE_STEP + 1
_SAMPLE_COUNT = 32  # per side of a color, before resampling by lightness
# A dark yellow is olive, so shades of HSV hues from 37 to 64 turn to brown, and up to 92 to green.
_BROWN_HUE, _SPLIT_HUE, _GREEN_HUE = 37.0, 64.0, 96.0


@dataclass(frozen=True)
class Ramps:
    """R ramps for each image of a batch. The last is plain gray, and not a palette color."""

    colors: Colors
    """(B, C, 1, R)."""
    table: Tensor
    """sRGB, (B, 3, R, 100 * STEPS_PER_LIGHTNESS + 1)."""
    candidates: Colors
    """(B, C, R, U): each ramp at the coarse levels, and then at each palette color's L*."""
    offsets: Tensor
    """(B, 1, R, U): delta E00 from each candidate to its palette color."""
    distances: Tensor
    """(B, R * U, R * U): delta E00 between candidates."""

    @classmethod
    def from_palette(cls, palette: Tensor) -> Self:
        """`palette` is sRGB, (B, 3, 1, R - 1)."""
        colors = Colors.from_srgb(torch.cat([palette, torch.full_like(palette[..., :1], 0.5)], 3))
        table = _resample_by_lightness(_sample_ramps(colors))
        coarse = torch.arange(0, 101, COARSE_STEP, device=palette.device).expand(len(palette), -1)
        levels = torch.cat([coarse, colors.lab[:, 0, 0, :-1]], 1)
        rows = (levels * STEPS_PER_LIGHTNESS).round().long()[:, None, None]
        candidates = Colors.from_srgb(table.gather(3, rows.expand(-1, *table.shape[1:3], -1)))
        offsets = ciede2000(candidates.lab, colors.lab.mT)
        lab = candidates.lab.flatten(2)[:, :, None]
        return cls(colors, table, candidates, offsets, ciede2000(lab, lab.mT)[:, 0])


def select_distinct_colors(palette: Tensor) -> Tensor:
    """Reduce `palette`, (1, 3, 1, N), to `MAX_RAMP_COUNT` colors by farthest-point sampling.

    A design system lists many tints of each color, and a ramp has those anyway.
    """
    if palette.shape[3] <= MAX_RAMP_COUNT:
        return palette
    lab, indices = srgb_to_lab(palette), [0]
    lab[:, 0] *= 0.3
    distances = compute_norm(lab - lab[..., :1])
    while len(indices) < MAX_RAMP_COUNT:
        indices.append(int(distances.argmax()))
        distances = distances.minimum(compute_norm(lab - lab[..., indices[-1:]]))
    return palette[..., sorted(indices)]


def _sample_ramps(colors: Colors) -> Tensor:
    """Return (B, 3, R, N), from black through each color to white."""
    rgb, hue, lightness = colors.rgb.mT, colors.hue.mT, colors.lab[:, :1].mT
    position = torch.linspace(0, 1, _SAMPLE_COUNT + 1, device=rgb.device)
    safe_hue = torch.where(hue < _SPLIT_HUE, hue.clamp(max=_BROWN_HUE), hue.clamp(min=_GREEN_HUE))
    # The rotation ends before L* 68. A palette color that is itself olive keeps its hue.
    rotation = compute_falloff(position * lightness / lightness.clamp(min=1), 0.8, 1.0)
    rotation = rotation * (1 - compute_falloff(lightness, 62, 70))
    shades = position * torch.lerp(
        *get_channel_extremes(rgb), hue_to_srgb(hue.lerp(safe_hue, rotation))
    )
    return torch.cat([shades, rgb + position[1:] * (1 - rgb)], 3)


def _resample_by_lightness(samples: Tensor) -> Tensor:
    lightness = srgb_to_lab(samples)[:, :1].cummax(3).values.contiguous()
    levels = torch.linspace(0, 100, 100 * STEPS_PER_LIGHTNESS + 1, device=samples.device)
    levels = levels.expand(*lightness.shape[:3], -1).contiguous()
    upper = torch.searchsorted(lightness, levels).clamp(1, samples.shape[3] - 1)
    low, high = lightness.gather(3, upper - 1), lightness.gather(3, upper)
    upper = upper.expand(-1, 3, -1, -1)
    fraction = ((levels - low) / (high - low).clamp(min=1e-6)).clamp(0, 1)
    return samples.gather(3, upper - 1).lerp(samples.gather(3, upper), fraction)
