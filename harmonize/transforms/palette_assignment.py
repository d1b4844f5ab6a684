"""The initial solution for a palette: the main colors' assignment, interpolated to all colors."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.falloff import compute_falloff
from harmonize.color.hue import compute_channel_range, subtract_hues
from harmonize.color.hue_rotation import clip_to_gamut
from harmonize.color.lab import lab_to_chroma, lightness_to_luminance, srgb_to_lab
from harmonize.color.srgb import disable_autocast, linear_to_luminance, srgb_to_linear
from harmonize.harmony.assignment import MAX_NEUTRAL_CHROMA, Pins, assign_colors
from harmonize.harmony.main_colors import MainColors, compute_squared_distances
from harmonize.harmony.ramps import STEPS_PER_LIGHTNESS, Ramps
from harmonize.transforms.base import ColorTransform

MAX_GRAPHIC_GAIN, MAX_PHOTO_GAIN = 4.0, 1.4
"""The largest factor on a main color's chroma."""
MIN_FLAT_SHARE = 0.8
_HUE_RADIUS = 60.0  # the distance of hues one radian apart, against 1 for 2.5 L* or C*ab


@dataclass(frozen=True)
class PaletteAssignment(ColorTransform):
    """A color is a mix of the nearby chromatic clusters and the nearby neutral ones.

    Each group is interpolated by inverse distance, and saturation sets their ratio. So tints,
    shades and antialiased edges follow their fill, in proportion.
    """

    ramps: Ramps
    positions: Tensor
    """(B, 4, K), from `_embed_colors`."""
    values: Tensor
    """(B, 2 * (5 + R), K). For each group: membership, then membership times the channel range,
    L*, the change of L*, whether it is tinted paper, and the share of each ramp."""

    @classmethod
    def fit(
        cls,
        main: MainColors,
        ramps: Ramps,
        move_lightness: Tensor,
        graphic: Tensor,
        pins: Pins | None = None,
    ) -> Self:
        """`move_lightness` and `graphic` are (B, 1, 1, 1), each 0 or 1."""
        ramp, new_lightness = assign_colors(main, ramps, move_lightness, pins)
        lightness, chroma = main.colors.lab[:, 0], main.colors.chroma[:, 0]
        ramp_count, chromatic = ramps.table.shape[2], chroma > MAX_NEUTRAL_CHROMA
        # Tinted paper that stays a neutral takes its tint from the ramp of the nearest hue.
        hue_distance = subtract_hues(main.colors.hue, ramps.colors.hue.mT).abs()
        nearest = (hue_distance + 360 * (ramps.colors.chroma.mT < MAX_NEUTRAL_CHROMA)).argmin(2)
        tinted = ~chromatic & (ramp[:, None] == ramp_count - 1)
        ramp = torch.where(tinted, nearest, ramp[:, None])
        shares = (ramp == torch.arange(ramp_count, device=ramp.device)[:, None]).float()
        target = (_look_up_ramps(ramps, new_lightness[:, None]) * shares[:, None]).sum(2, True)
        # Only a flat fill is boosted from low chroma: in a texture, that would amplify noise.
        flat = main.flatness[:, None] > MIN_FLAT_SHARE
        boost = (1 - compute_falloff(chroma, MAX_NEUTRAL_CHROMA, 20)).maximum(flat) * ~tinted
        max_gain = MAX_PHOTO_GAIN + graphic[:, 0] * (MAX_GRAPHIC_GAIN - MAX_PHOTO_GAIN)
        gain = 1 + (max_gain - 1) * boost * move_lightness[:, 0]
        amount = gain * chroma / lab_to_chroma(srgb_to_lab(target))[:, 0]
        shares = shares * torch.where(chromatic | tinted, amount.clamp(max=1), 1.0)

        change = (new_lightness[:, None] - lightness) * move_lightness[:, 0]
        columns = [
            torch.ones_like(chroma),
            compute_channel_range(main.colors.rgb)[:, 0],
            lightness,
            change,
            tinted,
        ]
        values = torch.cat([*columns, shares], 1) * (main.areas > 0)[:, None]
        groups = torch.cat([values * chromatic, values * ~chromatic], 1)
        return cls(ramps, _embed_colors(main.colors), groups)

    def __call__(self, colors: Colors) -> Tensor:
        size, batch_size = colors.hue.shape[2:], len(self.values)
        positions = _embed_colors(colors).expand(batch_size, -1, -1)
        with disable_autocast(positions.device):
            distances = compute_squared_distances(self.positions.to(positions), positions)
            weights = distances.add_(0.3).square_().reciprocal_()
            sums = (self.values.to(weights) @ weights).unflatten(1, (2, -1))
        colored, neutral = (sums[:, :, 1:] / (sums[:, :, :1] + 1e-14)).unbind(1)

        lightness = colors.lab[:, :1].flatten(2)
        channel_range = compute_channel_range(colors.rgb).flatten(2)
        excess = (channel_range - neutral[:, :1]).relu()
        saturation = (excess / (colored[:, :1] - neutral[:, :1]).clamp(min=0.02)).clamp(max=1)
        # The share of a fill that is left in its tint or shade of this lightness.
        fill = colored[:, 1:2].clamp(1, 99)
        coverage = (lightness / fill).minimum((100 - lightness) / (100 - fill)).clamp(1e-3, 1)
        change = neutral[:, 2:3].lerp(colored[:, 2:3], saturation.minimum(coverage))
        # Only a brand neutral gives color to a pure gray.
        tint = 1 - neutral[:, 3:4] * (1 - channel_range / neutral[:, :1].clamp(min=1e-3)).relu()
        shares = (tint * neutral[:, 4:]).lerp(colored[:, 4:], (saturation / coverage).clamp(max=1))

        lightness = (lightness + change).clamp(0, 100)
        rows = _look_up_ramps(self.ramps, lightness)
        gray = rows[:, :, -1]
        rgb = gray + ((rows - gray[:, :, None]) * shares[:, None]).sum(2)
        linear, luminance = (
            srgb_to_linear(rgb[:, :, None]),
            lightness_to_luminance(lightness)[:, None],
        )
        linear = linear * ((luminance + 1e-7) / (linear_to_luminance(linear) + 1e-7))
        return clip_to_gamut(linear, luminance).view(batch_size, 3, *size)


def _look_up_ramps(ramps: Ramps, lightness: Tensor) -> Tensor:
    """Return every ramp at `lightness` (B, 1, N): sRGB (B, 3, R, N)."""
    table = ramps.table.to(lightness).expand(len(lightness), -1, -1, -1)
    rows = (lightness.detach() * STEPS_PER_LIGHTNESS).round().long()[:, None]
    return table.gather(3, rows.expand(-1, *table.shape[1:3], -1))


def _embed_colors(colors: Colors) -> Tensor:
    """Return (B, 4, N). HSV hue dominates the distance, since mixing with gray preserves it."""
    angle, radius = colors.hue.deg2rad(), _HUE_RADIUS * (colors.chroma / 20).clamp(max=1).square()
    parts = [
        0.4 * (colors.lab[:, :1] - 50),
        0.4 * colors.chroma,
        radius * angle.cos(),
        radius * angle.sin(),
    ]
    return torch.cat(parts, 1).flatten(2)
