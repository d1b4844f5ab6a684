"""Losses against visible defects that a change of lightness or a distant hue can cause."""

from torch import Tensor, nn

from harmonize.color.hue import subtract_hues
from harmonize.color.lab import compute_norm, srgb_to_lab
from harmonize.harmony.defects import measure_contrast_loss, measure_merging, measure_olive_depth
from harmonize.harmony.memory_colors import compute_hue_shift_limits
from harmonize.losses.change import Change


class LostContrast(nn.Module):
    """A soft percentage of the readable edges that lost WCAG contrast, up to a ratio of 4.5."""

    def forward(self, change: Change) -> Tensor:
        lost, weights = measure_contrast_loss(change.old, change.new)
        return 100 * ((lost / 0.15).log1p() * weights.abs()).sum(3).mean()


class MergedColors(nn.Module):
    """A soft percentage of the distinct pairs of frequent colors that became alike.

    A forced mode must merge some, so samples count by `forced`, or not at all at fixed lightness.
    """

    def __init__(self, forced: float = 1.0) -> None:
        super().__init__()
        self.forced = forced

    def forward(self, change: Change) -> Tensor:
        merged = measure_merging(change.old, change.new)[0].sum((2, 3), keepdim=True)
        automatic = change.keep_memory_colors
        weights = automatic + (1 - automatic) * self.forced * change.move_lightness
        return 100 * (merged * weights).mean()


class NewOlive(nn.Module):
    """A soft percentage of the chromatic pixels that became olive, where lightness may move."""

    def forward(self, change: Change) -> Tensor:
        chromatic = (change.old.chroma > 12) * (measure_olive_depth(change.old) < 0.05)
        olive = (3 * measure_olive_depth(change.new)).log1p() * chromatic * change.move_lightness
        return 100 * (olive.mean((1, 2, 3)) / (chromatic.float().mean((1, 2, 3)) + 0.01)).mean()


class MemoryColorShift(nn.Module):
    """The mean degrees, by chroma, that hues moved past their plausible limits under `auto`."""

    def forward(self, change: Change) -> Tensor:
        down, up = compute_hue_shift_limits(change.old.hue)
        shift = subtract_hues(change.new.hue, change.old.hue)
        weights = (change.old.excess_chroma.minimum(change.new.excess_chroma) / 10).tanh()
        excess = (shift - up).maximum(-down - shift).relu() * weights * change.keep_memory_colors
        return (excess.mean((1, 2, 3)) / (weights.mean((1, 2, 3)) + 0.01)).mean()


class AssignmentDistance(nn.Module):
    """The mean delta E76 from the palette assignment, relative to the image's chromatic share."""

    def forward(self, change: Change) -> Tensor:
        assert change.assigned is not None, "AssignmentDistance is a term of palette_loss"
        distance = compute_norm(change.new.lab - srgb_to_lab(change.assigned)).mean((1, 2, 3))
        return (distance / ((change.old.chroma > 10).float().mean((1, 2, 3)) + 0.05)).mean()
