"""From an unbounded correction to a transform. Training, inference and baselines all use this."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from harmonize.color.lab import lightness_to_luminance, linear_to_lab
from harmonize.harmony.main_colors import MIN_TEXT_CONTRAST, MainColors, compute_log_luminance
from harmonize.harmony.template import NEUTRAL_CHROMA
from harmonize.mapping.problem import MappingProblem
from harmonize.transforms.hue_chroma import HueChromaTransform
from harmonize.transforms.hue_chroma_grid import get_grid_chromas, get_grid_hues

MAX_SHIFT, MAX_LOG_GAIN, MAX_LIGHTNESS = 90.0, 2.0, 40.0
MAX_OVERSHOOT = 15.0
"""Degrees past a sector border. No loss sees the hues that a thumbnail lacks."""
PALETTE_SCALE = 0.3
"""A palette assignment is near its optimum, so its corrections have a smaller range."""
_MIN_FILL_AREA, _MIN_EDGE_LENGTH = 0.02, 0.02


def constrain_correction(correction: Tensor, problem: MappingProblem) -> HueChromaTransform:
    """Add `correction`, (B, 3 * levels, rows, columns), to the initial solution.

    Grays and hues inside the template are not corrected, and text keeps a contrast of 4.5.
    """
    initial, curve, target = problem.initial, problem.curve, problem.target
    hues, chromas = get_grid_hues(correction.device), get_grid_chromas(correction.device)
    chromatic = ((chromas - NEUTRAL_CHROMA) / 15).clamp(0, 1)
    if curve:
        gate = (target.template.distance(hues) / 5 + 0.5).clamp(0, 1) * (chromas > NEUTRAL_CHROMA)
        gate = gate * (1 - curve.get_opening(hues))
    else:
        gate = PALETTE_SCALE * chromatic
    shift, log_gain, lightness = (gate * correction.tanh()).chunk(3, 1)
    shift = initial.shift + MAX_SHIFT * shift
    if curve:
        down, up, _ = target.template.measure_gaps(hues)
        shift = shift.clamp(-down - MAX_OVERSHOOT, up + MAX_OVERSHOOT)
        lightness = lightness * chromatic
    lightness = MAX_LIGHTNESS * lightness * target.move_lightness
    log_gain = initial.log_gain + MAX_LOG_GAIN * log_gain
    transform = replace(initial, shift=shift, log_gain=log_gain, lightness=lightness)
    scale = _compute_safe_scale(transform, problem.main_colors)
    return replace(transform, lightness=lightness * scale)


@torch.no_grad()
def _compute_safe_scale(transform: HueChromaTransform, main: MainColors) -> Tensor:
    """Return the largest factor on the lightness offsets, (B, 1, 1, 1), that keeps text readable.

    Text is a main color that meets a flat fill at a contrast of at least 4.5.
    """
    linear = transform.base(main.colors) if transform.base else main.colors.linear
    lightness = linear_to_lab(linear)[:, :1] + transform.sample_offsets(main.colors)[2]
    corrected = (lightness_to_luminance(lightness.clamp(0, 100)) + 0.05).log()
    original, initial, corrected = (
        x - x.mT for x in (*map(compute_log_luminance, (main.colors.linear, linear)), corrected)
    )
    is_fill = (main.fill_areas > _MIN_FILL_AREA)[:, None, None]
    is_text = (original >= math.log(MIN_TEXT_CONTRAST)) & (is_fill | is_fill.mT)
    is_text &= main.edge_lengths[:, None] > _MIN_EDGE_LENGTH
    slack = (initial - math.log(1.02 * MIN_TEXT_CONTRAST)).relu() + 0.005
    return 1 / (is_text * (initial - corrected) / slack).amax((2, 3), keepdim=True).clamp(min=1)
