"""Reinhard, Ashikhmin, Gooch and Shirley, "Color Transfer between Images"."""

import math

import torch
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.hue import subtract_hues
from harmonize.color.hue_rotation import rotate_hue
from harmonize.color.lab import compute_norm
from harmonize.color.srgb import linear_to_srgb, mix_channels
from harmonize.evaluation.methods.method import Method, StrengthRenderer
from harmonize.evaluation.scene import Scene
from harmonize.harmony.template import NEUTRAL_CHROMA, Template
from harmonize.media.thumbnail import STATISTICS_SIZE, subsample_image

_RGB_TO_LMS = ((0.3811, 0.5783, 0.0402), (0.1967, 0.7244, 0.0782), (0.0241, 0.1288, 0.8444))
_LMS_TO_LAB = tuple(
    tuple(value / math.hypot(*row) for value in row) for row in ((1, 1, 1), (1, 1, -2), (1, -1, 0))
)
_LMS_TO_RGB, _LAB_TO_LMS = (
    tuple(map(tuple, torch.tensor(matrix).double().inverse().tolist()))
    for matrix in (_RGB_TO_LMS, _LMS_TO_LAB)
)
_LMS_OFFSET = 0.01  # keeps the logarithm of black finite
_MIN_STD = 0.005  # of a swatch along an axis; that of a uniform color is 0


class Reinhard(Method):
    """Match means and standard deviations in l-alpha-beta (`lab` here) to a target's, per swatch.

    The target is the image with each hue outside the template moved `depth` half widths into its
    nearest sector. Grays form one swatch; each sector has one inside it and one on either side.
    Pixels blend the swatches, weighted by standardized distance to the power of -`sharpness`.
    """

    def __init__(self, depth: float, sharpness: float) -> None:
        self.depth, self.sharpness = depth, sharpness

    def __call__(self, scene: Scene) -> StrengthRenderer:
        colors = Colors.from_srgb(subsample_image(scene.thumbnail, STATISTICS_SIZE))
        shift, swatches = _assign_swatches(colors, scene.template, self.depth)
        members = (swatches == swatches.unique().view(-1, 1, 1, 1)).float()
        mean, std = _compute_statistics(_rgb_to_lab(colors.rgb), members)
        target = _rgb_to_lab(linear_to_srgb(rotate_hue(colors, shift)))
        target_mean, target_std = _compute_statistics(target, members)

        lab = _rgb_to_lab(scene.before.colors.rgb)
        standardized = (lab - mean) / std
        weights = (-self.sharpness * compute_norm(standardized).log()).softmax(0)
        transferred = (weights * (standardized * target_std + target_mean)).sum(0, keepdim=True)
        return lambda strength: _lab_to_rgb(lab.lerp(transferred, strength))


def _assign_swatches(colors: Colors, template: Template, depth: float) -> tuple[Tensor, Tensor]:
    """Each color's hue shift into its nearest sector, and its swatch index."""
    center_offsets = subtract_hues(colors.hue, template.centers)
    distance, sector = (center_offsets.abs() - template.half_widths).min(1, keepdim=True)
    is_chromatic = colors.chroma > NEUTRAL_CHROMA
    side = center_offsets.gather(1, sector).sign() * (distance > 0) * is_chromatic
    shift = -side * (distance + depth * template.half_widths.flatten()[sector])
    return shift, (3 * sector + side + 2) * is_chromatic


def _compute_statistics(lab: Tensor, members: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and standard deviation of each swatch, (swatches, 3, 1, 1)."""
    weights = members / members.sum((2, 3), keepdim=True)
    mean = (weights * lab).sum((2, 3), keepdim=True)
    variance = (weights * (lab - mean).square()).sum((2, 3), keepdim=True)
    return mean, (variance + _MIN_STD**2).sqrt()


def _rgb_to_lab(rgb: Tensor) -> Tensor:
    return mix_channels(_LMS_TO_LAB, (mix_channels(_RGB_TO_LMS, rgb) + _LMS_OFFSET).log10())


def _lab_to_rgb(lab: Tensor) -> Tensor:
    return mix_channels(_LMS_TO_RGB, 10 ** mix_channels(_LAB_TO_LMS, lab) - _LMS_OFFSET)
