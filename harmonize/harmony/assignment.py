"""Assigns each main color a ramp and a lightness, by mean-field inference in a pairwise model.

A state is one of the `Ramps.candidates`. Shapes: K clusters, R ramps, U lightness levels.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from harmonize.color.ciede2000 import ciede2000
from harmonize.color.falloff import compute_falloff
from harmonize.color.hue import subtract_hues
from harmonize.color.lab import compute_norm, lightness_to_luminance
from harmonize.color.srgb import get_constant
from harmonize.harmony.main_colors import MIN_TEXT_CONTRAST, MainColors, compute_log_luminance
from harmonize.harmony.ramps import COARSE_LEVEL_COUNT, COARSE_STEP, Ramps

MAX_NEUTRAL_CHROMA = 12.0
"""The C*ab up to which a color is paper or ink."""

# Unary costs, which are multiplied by a cluster's weight.
EXACT_GAIN = 6.0  # for landing on a palette color
OFF_COLOR_COST = 3.0  # for a tint or shade at a delta E00 of 30 from its palette color
GRAY_COST = 3.0  # for a color that becomes a gray that the palette lacks
LIGHTNESS_COST = 1.5  # for a change of 30 L*
LOST_CHROMA_COST = 2.5
GAINED_CHROMA_COST = 0.4
HUE_COST = 2.0  # for the opposite hue
ORDER_COST = 1.0  # for the last palette color; with HUE_COST, it keeps noise from deciding a tie
MIN_CHANGE_WEIGHT = 0.15
"""Added for lightness and chroma: a small cluster stands for colors that no pair describes."""
# Pairwise costs.
CONTRAST_COST = 18.0  # per unit of log WCAG contrast lost at a readable edge
TEXT_FACTOR = 5.0  # if that takes it below 4.5
EDGE_SHARE_FACTOR = 10.0  # added for a pair that has all the readable edges
FAINT_EDGE_FACTOR = 0.3  # instead, at an edge that is not readable
STROKE_FACTOR = 0.2  # for contrast above 4.5, which a thin stroke's antialiased pixels lose
FAINT_CONTRAST_SHARE = 0.6  # that a faint edge should keep
CONTRAST_TOLERANCE = 0.04  # of the log ratio, for edges that are already under 4.5
MERGE_COST = 5.0
SHARED_RAMP_COST = 1.0  # for fills of unlike hues on one ramp
SPLIT_RAMP_COST = 1.0  # for like hues on two
GRADIENT_COST = 1.2  # for unequal lightness changes in a gradient
GRADIENT_RAMP_COST = 2.5  # for two ramps in one

_FORBIDDEN = 1e3
_TEMPERATURES = (0.5, 2.0, 0.02, 2.0)
"""The initial temperature of each restart."""
_COOLING, _ITERATION_COUNT = 0.72, 14
_GREEDY_STEP_COUNT = 5


@dataclass(frozen=True)
class Pins:
    """Results that are decided elsewhere, which the other clusters must adapt to."""

    lab: Tensor
    """(B, 3, 1, K)."""
    pinned: Tensor
    """(B, K), boolean."""


def assign_colors(
    main: MainColors, ramps: Ramps, move_lightness: Tensor, pins: Pins | None = None
) -> tuple[Tensor, Tensor]:
    """Return each cluster's ramp index and L*, both (B, K). `move_lightness` is (B,), 0 or 1."""
    lightness = main.colors.lab[:, 0].mT
    levels = ramps.candidates.lab[:, 0, -1:].expand(*lightness.shape[:2], -1).clone()
    # Each cluster's coarse levels are shifted so that one of them is its own lightness.
    levels[..., :COARSE_LEVEL_COUNT] += lightness - (lightness / COARSE_STEP).round() * COARSE_STEP
    levels = levels.clamp(0, 100)
    unary = _compute_unary_costs(main, ramps, levels, move_lightness.view(-1, 1, 1, 1), pins)
    unchanged = (levels - lightness).abs()[:, :, None] < 0.05
    state = _minimize_energy(unary, unchanged, _PairwiseCosts.from_colors(main, ramps, levels))
    level_count = levels.shape[2]
    return state // level_count, levels.gather(2, state[..., None] % level_count)[..., 0]


def _compute_cluster_weights(main: MainColors) -> Tensor:
    """Return (B, K). A color counts by its share of the chromatic area, so a headline matters."""
    chromatic = main.colors.chroma.flatten(1) > MAX_NEUTRAL_CHROMA
    chromatic_area = (main.areas * chromatic).sum(1, keepdim=True) + 0.1
    return 2.5 * torch.where(chromatic, main.areas / chromatic_area, main.areas) ** 0.75 + 0.03


def _compute_unary_costs(
    main: MainColors, ramps: Ramps, levels: Tensor, move_lightness: Tensor, pins: Pins | None
) -> Tensor:
    """Return (B, K, R, U)."""
    source, candidates = main.colors, ramps.candidates
    lightness, chroma, hue = (
        x.movedim(3, 1) for x in (source.lab[:, :1], source.chroma, source.hue)
    )
    ramp_count, device = candidates.hue.shape[2], levels.device
    ramp_indices = torch.arange(ramp_count, device=device)[:, None]
    is_gray = ramp_indices == ramp_count - 1
    is_exact = ramp_indices == torch.arange(levels.shape[2], device=device) - COARSE_LEVEL_COUNT
    weights, change = (
        _compute_cluster_weights(main)[..., None, None],
        (levels[:, :, None] - lightness).abs(),
    )
    change_factor = 1 + MIN_CHANGE_WEIGHT / weights

    lost_chroma = (chroma.clamp(max=60) - candidates.chroma).relu() / chroma.clamp(35, 60)
    chromatic = (
        change_factor * (LOST_CHROMA_COST * lost_chroma + GRAY_COST * is_gray)
        + GAINED_CHROMA_COST * (candidates.chroma / chroma.clamp(min=1) - 1.5).relu()
        + OFF_COLOR_COST * ramps.offsets / 30 * ~is_gray
        + HUE_COST * (subtract_hues(hue, candidates.hue).deg2rad() / 2).sin().square()
        + ORDER_COST * ramp_indices / ramp_count
        - EXACT_GAIN * is_exact * (1 + main.flatness[..., None, None]) / 2
    )
    # Paper and ink stay gray, or become a nearby brand neutral or a near-black brand color.
    is_ink = candidates.chroma < MAX_NEUTRAL_CHROMA + 20 * (candidates.lab[:, :1] < 22)
    is_branded = is_exact & is_ink & (change < 20) & (move_lightness > 0)
    neutral = torch.where(is_branded, -EXACT_GAIN, _FORBIDDEN * ~is_gray) + change / 10
    costs = torch.where(chroma > MAX_NEUTRAL_CHROMA, chromatic, neutral)
    costs = costs + LIGHTNESS_COST * change_factor * (change / 60 + (change / 30).square() / 2)
    if pins:
        offset = candidates.lab[:, None] - pins.lab.movedim(3, 1)[..., None]
        distance = offset[:, :, 0].abs() + 0.05 * compute_norm(offset[:, :, 1:])[:, :, 0]
        costs = torch.where(pins.pinned[..., None, None], 10 * distance * change_factor, costs)
    return costs * weights + _FORBIDDEN * (1 - move_lightness) * (change > 0.05)


@dataclass(frozen=True)
class _PairwiseCosts:
    """Factored by what each cost depends on, so that an expectation is a few matrix products."""

    by_level: Tensor
    """(B, K * U, K * U)."""
    same_ramp: Tensor
    """(B, K, K): the cost of sharing a ramp; negative where two clusters should share one."""
    distinct: Tensor
    """(B, K, K): the cost of ending as one color."""
    similarity: Tensor
    """(B, R * U, R * U): 1 for equal candidates, and 0 for clearly distinct ones."""

    @classmethod
    def from_colors(cls, main: MainColors, ramps: Ramps, levels: Tensor) -> "_PairwiseCosts":
        colors, used = main.colors, (main.areas > 0).float()
        pairs = used[:, None] * used[..., None] * (1 - torch.eye(used.shape[1], device=used.device))
        distance = ciede2000(colors.lab, colors.lab.mT)[:, 0]
        weights, flatness = _compute_cluster_weights(main)[:, None], main.flatness[:, None]
        weights = weights.minimum(weights.mT) * pairs
        # Near colors and gradient neighbors must move alike, or the transform is steep between.
        coupling = (main.gradient_lengths / 0.5).tanh() + 0.2 * compute_falloff(distance, 5, 20)
        coupling = coupling * pairs

        chromatic = (colors.chroma[:, 0] > MAX_NEUTRAL_CHROMA).float()
        like_hue = compute_falloff(subtract_hues(colors.hue, colors.hue.mT)[:, 0].abs(), 10, 45)
        same_ramp = (
            SHARED_RAMP_COST * flatness * flatness.mT * (1 - like_hue) - SPLIT_RAMP_COST * like_hue
        )
        same_ramp = (weights * same_ramp - GRADIENT_RAMP_COST * coupling) * chromatic * chromatic.mT

        visible = (main.areas / 0.01).tanh()
        visible = visible[:, None] * visible[..., None] + 0.1 * (main.edge_lengths / 0.3).tanh()
        visible = visible + 3 * weights * flatness * flatness.mT
        distinct = MERGE_COST * visible * pairs * (1 - compute_falloff(distance, 10, 20))
        by_level = _compute_level_costs(
            main, levels, GRADIENT_COST * coupling / (distance + 3).square()
        )
        return cls(by_level, same_ramp, distinct, compute_falloff(ramps.distances, 6, 13))

    def compute_expectation(self, beliefs: Tensor) -> Tensor:
        """Return the cost of each state, given the other clusters' `beliefs`, (B, S, K, R, U)."""
        by_level = (beliefs.sum(3).flatten(2) @ self.by_level).view_as(beliefs[..., :1, :])
        by_state = (self.distinct[:, None] @ beliefs.flatten(3)).flatten(1, 2) @ self.similarity
        by_ramp = self.same_ramp[:, None] @ beliefs.sum(4)
        return by_state.view_as(beliefs) + by_level + by_ramp[..., None]


def _compute_level_costs(main: MainColors, levels: Tensor, stiffness: Tensor) -> Tensor:
    """Lost WCAG contrast, with its sign, and unequal lightness changes in gradients."""
    before = compute_log_luminance(main.colors.linear)[:, 0]
    contrast, text_contrast = before.mT - before, math.log(MIN_TEXT_CONTRAST)
    magnitude, lengths = contrast.abs(), main.readable_lengths
    readable = (lengths / 0.02).tanh()
    is_text = magnitude >= text_contrast
    required = torch.where(is_text, text_contrast + 0.03, magnitude - CONTRAST_TOLERANCE)
    required = required * (FAINT_CONTRAST_SHARE + (1 - FAINT_CONTRAST_SHARE) * readable)
    share = lengths / (lengths.sum((1, 2), keepdim=True) + 0.1)
    weight = readable * (1 + (TEXT_FACTOR - 1) * is_text) + EDGE_SHARE_FACTOR * share
    weight = CONTRAST_COST * (weight + FAINT_EDGE_FACTOR * (main.edge_lengths / 0.1).tanh())
    sign, required, stroke_contrast, weight, stiffness = (
        x[:, :, None, :, None]
        for x in (contrast.sign(), required, 0.85 * magnitude * readable, weight, stiffness)
    )
    after, change = (lightness_to_luminance(levels) + 0.05).log(), levels - main.colors.lab[:, 0].mT
    after, change = (x[..., None, None] - x[:, None, None] for x in (after, change))
    deficit = (required - after.mul_(sign)).clamp_(min=0)
    deficit += (4 * deficit).clamp_(max=0.2)  # any loss costs more than its size
    deficit.add_((stroke_contrast - after).clamp_(min=0), alpha=STROKE_FACTOR)
    return deficit.mul_(weight).addcmul_(stiffness, change.square_()).flatten(3).flatten(1, 2)


def _minimize_energy(unary: Tensor, unchanged: Tensor, pairwise: _PairwiseCosts) -> Tensor:
    """Return the states (B, K) of the best of S restarts, which run as a batch.

    Each anneals damped mean-field updates, then takes the best single moves. Half start at the
    `unchanged` lightness, which loses no contrast, and half at the lowest unary costs.
    """
    temperatures = get_constant(_TEMPERATURES, unary.dtype, unary.device).view(-1, 1, 1)
    costs = torch.stack([unary + _FORBIDDEN * ~unchanged, unary], 1).repeat_interleave(2, 1)
    shape, unary = costs.shape, unary.flatten(2)[:, None]

    def compute_costs(beliefs: Tensor) -> Tensor:
        return unary + pairwise.compute_expectation(beliefs.view(shape)).flatten(3)

    def compute_beliefs(costs: Tensor, temperatures: Tensor) -> Tensor:
        # The clamp keeps beliefs from becoming denormal floats, which are slow on a CPU.
        return ((costs.amin(3, keepdim=True) - costs) / temperatures).clamp_(min=-25).softmax(3)

    beliefs = compute_beliefs(costs.flatten(3), temperatures)
    for step in range(_ITERATION_COUNT):
        beliefs.lerp_(compute_beliefs(compute_costs(beliefs), temperatures * _COOLING**step), 0.5)
    state = beliefs.argmax(3, keepdim=True)
    for step in range(_GREEDY_STEP_COUNT + 1):
        costs = compute_costs(torch.zeros_like(beliefs).scatter_(3, state, 1.0))
        if step < _GREEDY_STEP_COUNT:
            lowest, best = costs.min(3, keepdim=True)
            cluster = (costs.gather(3, state) - lowest).argmax(2, keepdim=True)
            state = state.scatter(2, cluster, best.gather(2, cluster))
    energies = (costs + unary).gather(3, state).sum(2, keepdim=True)  # twice the energy
    return state.take_along_dim(energies.argmin(1, keepdim=True), 1)[:, 0, :, 0]
