"""What each image of a batch is moved toward."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from harmonize.color.hex_colors import RGB
from harmonize.harmony.mode import Mode
from harmonize.harmony.ramps import Ramps
from harmonize.harmony.template import Template


@dataclass(frozen=True)
class Target:
    template: Template
    """For a palette, a narrow sector at each of its hues."""
    move_lightness: Tensor
    """(B, 1, 1, 1): 1 for `match="color"`, 0 for `match="hue"`."""
    keep_memory_colors: Tensor
    """(B, 1, 1, 1): 1 for `mode="auto"`, under which skin, sky and foliage must stay plausible."""
    ramps: Ramps | None = None
    """Set for a palette."""
    palette: tuple[RGB, ...] = ()
    candidates: tuple[Mode, ...] = ()
    mode_indices: Tensor = field(default_factory=lambda: torch.zeros(0))
    """(B,) indices into `candidates`."""

    # Properties, because reading a tensor synchronizes a GPU.
    @property
    def modes(self) -> list[Mode]:
        return [self.candidates[index] for index in self.mode_indices.tolist()]

    @property
    def anchors(self) -> list[float]:
        return [round(anchor, 2) % 360 for anchor in self.template.anchor.tolist()]
