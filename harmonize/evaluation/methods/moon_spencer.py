"""Palette optimization for Moon and Spencer's "Aesthetic Measure", within the template."""

import torch
from torch import Tensor

from harmonize.color.ciede2000 import ciede2000
from harmonize.color.colors import Colors
from harmonize.color.hue import subtract_hues
from harmonize.color.hue_rotation import clip_to_gamut, rotate_hue
from harmonize.color.lab import compute_norm, linear_to_lab
from harmonize.color.srgb import linear_to_luminance
from harmonize.evaluation.methods.method import Method, StrengthRenderer, render_with_lut
from harmonize.evaluation.scene import Scene
from harmonize.harmony.template import NEUTRAL_CHROMA, Template
from harmonize.media.thumbnail import STATISTICS_SIZE, subsample_image
from harmonize.metrics.harmony import cluster_palette, compute_moon_spencer

_SECTOR_OFFSETS = (-0.9, -0.5, 0.0, 0.5, 0.9)  # candidate hues, in half widths from a center
_EXPOSURE_STOPS = (0.0, -0.5, -0.25, 0.25, 0.5)  # candidate exposure changes
_PASS_COUNT = 3


class MoonSpencer(Method):
    """Coordinate ascent over the hue and value of eight palette colors.

    The objective is the palette's order minus `restraint` times the mean delta E00. The measure
    ignores templates, so all candidate hues lie inside the case's. Pixels blend the adjustments,
    weighted by CIELAB distance to the power of -`sharpness`.
    """

    def __init__(self, restraint: float, sharpness: float) -> None:
        self.restraint, self.sharpness = restraint, sharpness

    def __call__(self, scene: Scene) -> StrengthRenderer:
        samples = Colors.from_srgb(subsample_image(scene.thumbnail, STATISTICS_SIZE))
        centers, areas = cluster_palette(samples.lab)
        # A centroid may lie outside sRGB, so the nearest pixel represents it.
        nearest = torch.cdist(centers.mT, samples.lab.flatten(2).mT).argmin(2)[0]
        colors = Colors.from_srgb(samples.rgb.flatten(2)[..., nearest, None])
        adjustments = self._search_adjustments(colors, areas, scene.template)

        def map_colors(lattice: Colors, strength: float) -> Tensor:
            weights = (-self.sharpness * compute_norm(lattice.lab - colors.lab).log()).softmax(2)
            blended = (weights * adjustments).sum(2, keepdim=True)
            return _apply_adjustments(lattice, strength * blended)

        return lambda strength: render_with_lut(lambda x: map_colors(x, strength), scene.before)

    def _search_adjustments(self, colors: Colors, areas: Tensor, template: Template) -> Tensor:
        """For colors (1, 3, K, 1), the best adjustments, (1, 2, K, 1), by coordinate ascent."""
        adjustments = _list_candidates(colors, template)
        lab = linear_to_lab(_apply_adjustments(colors, adjustments))
        costs = self.restraint * areas.T * ciede2000(colors.lab, lab)[0, 0]
        choice = costs.argmin(1)
        for index in [*range(len(choice))] * _PASS_COUNT:
            selected = lab.take_along_dim(choice.view(1, 1, -1, 1), 3)
            palettes = selected[..., 0].repeat(lab.shape[3], 1, 1)
            palettes[:, :, index] = lab[0, :, index].T
            choice[index] = (compute_moon_spencer(palettes, areas) - costs[index]).argmax()
        return adjustments.take_along_dim(choice.view(1, 1, -1, 1), 3)


def _list_candidates(colors: Colors, template: Template) -> Tensor:
    """Hue shifts in degrees and exposure changes in stops, (1, 2, K, candidates)."""
    offsets = colors.hue.new_tensor(_SECTOR_OFFSETS)
    hues = (template.centers + template.half_widths * offsets).flatten()
    shifts = subtract_hues(hues, colors.hue) * (colors.chroma > NEUTRAL_CHROMA)
    # A color that is inside the template may also keep its hue.
    unchanged = shifts[..., :1] * (template.distance(colors.hue) > 0)
    shifts = torch.cat([unchanged, shifts], 3)[..., None]
    stops = shifts.new_tensor(_EXPOSURE_STOPS)
    return torch.cat(torch.broadcast_tensors(shifts, stops), 1).flatten(3)


def _apply_adjustments(colors: Colors, adjustments: Tensor) -> Tensor:
    shift, stops = adjustments.split(1, 1)
    linear = rotate_hue(colors, shift) * stops.exp2()
    return clip_to_gamut(linear, linear_to_luminance(linear).clamp(max=1))
