"""Templates: modes rotated to an anchor hue, as tensors with one row per image."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from harmonize.color.hue import subtract_hues
from harmonize.color.srgb import get_constant
from harmonize.harmony.mode import Mode

NEUTRAL_CHROMA = 3.0
"""The C*ab below which hue is rounding noise and is ignored."""


def stack_sectors(modes: Sequence[Mode], device: torch.device | None = None) -> Tensor:
    """Return centers and widths, (len(modes), S, 2)."""
    count = max(len(mode.sectors) for mode in modes)
    rows = tuple(mode.pad_sectors(count) for mode in modes)
    return get_constant(rows, torch.float32, device or torch.device("cpu"))


@dataclass(frozen=True)
class Template:
    sectors: Tensor
    """(B, S, 2), as from `stack_sectors`."""
    anchor: Tensor
    """(B,) HSV hues."""

    @classmethod
    def of(cls, mode: Mode, anchor: float, device: torch.device | None = None) -> "Template":
        """Build a template of batch size 1, which broadcasts over any batch."""
        return cls(stack_sectors([mode], device), torch.full((1,), float(anchor), device=device))

    @property
    def centers(self) -> Tensor:
        """(B, S, 1, 1), in absolute hue."""
        return (self.sectors[..., 0] + self.anchor[:, None])[..., None, None]

    @property
    def half_widths(self) -> Tensor:
        """(B, S, 1, 1)."""
        return self.sectors[..., 1, None, None] / 2

    def distance(self, hue: Tensor) -> Tensor:
        """Return degrees from `hue`, (B, 1, H, W), to the nearest border; negative inside."""
        return (subtract_hues(hue, self.centers).abs() - self.half_widths).amin(1, keepdim=True)

    def measure_gaps(self, hue: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For `hue` in a gap, return the degrees to the gap's start and end, and its index."""
        down, gap = ((hue - self.centers - self.half_widths) % 360).min(1, keepdim=True)
        up = ((self.centers - self.half_widths - hue) % 360).amin(1, keepdim=True)
        return down, up, gap

    def compute_profile(self, count: int) -> Tensor:
        """Sample `distance` at `count` evenly spaced hues from the anchor: (B, count)."""
        offsets = torch.arange(count, device=self.anchor.device) * (360 / count)
        return self.distance((self.anchor[:, None] + offsets)[:, None, None]).flatten(1)
