"""Metrics of the change in contrast between neighboring pixels.

Each metric is (B,), and NaN for an image without applicable pixel pairs.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from harmonize.color.lab import compute_norm
from harmonize.harmony.color_statistics import EDGE_THRESHOLD, compute_pair_contrast
from harmonize.metrics.discord import compute_masked_mean

MIN_TEXTURE_CONTRAST = 2.0  # delta E76; texture ranges from here to the strong-edge threshold
_FAR_OFFSET = 4  # pixel distance at which blotches and soft halos are detected


class Contrasts(NamedTuple):
    """Delta E76 of the horizontal and vertical pairs of pixels, each (B, 1, 1, pairs)."""

    near: Tensor
    far: Tensor

    @classmethod
    def from_lab(cls, lab: Tensor) -> Self:
        offset = _FAR_OFFSET
        steps = lab[..., offset:, :] - lab[..., :-offset, :], lab[..., offset:] - lab[..., :-offset]
        far = torch.cat([compute_norm(step).flatten(2) for step in steps], 2)
        return cls(compute_pair_contrast(lab), far[:, :, None])


def compute_tears(old: Contrasts, new: Contrasts) -> Tensor:
    """False edges: pairs per 1,000 whose contrast exceeds twice its old value plus 4."""
    before, after = torch.cat(old, 3), torch.cat(new, 3)
    return 1000 * (after > 2 * before + 4).sum((1, 2, 3)) / before.shape[3]


def compute_lost_edges(old: Contrasts, new: Contrasts) -> Tensor:
    """The percentage of strong edges whose contrast fell below a third."""
    before, after = torch.cat(old, 3), torch.cat(new, 3)
    return 100 * compute_masked_mean(after < before / 3, before > EDGE_THRESHOLD)


def compute_edge_fidelity(old: Contrasts, new: Contrasts) -> Tensor:
    """Contrast retention of adjacent pixels across strong edges, from 0 to 100."""
    return _compute_fidelity(old.near, new.near, old.near > EDGE_THRESHOLD)


def compute_texture_fidelity(old: Contrasts, new: Contrasts) -> Tensor:
    """Contrast retention of adjacent pixels in texture, from 0 to 100."""
    is_texture = (old.near > MIN_TEXTURE_CONTRAST) & (old.near <= EDGE_THRESHOLD)
    return _compute_fidelity(old.near, new.near, is_texture)


def _compute_fidelity(before: Tensor, after: Tensor, mask: Tensor) -> Tensor:
    return 100 * compute_masked_mean(before.minimum(after) / before.maximum(after), mask)
