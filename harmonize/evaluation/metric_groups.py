"""The targets of `configs/metric/`. Each maps an `Outcome` to metric values by name."""

from collections.abc import Callable, Mapping
from typing import SupportsFloat

from torch import Tensor

from harmonize import metrics
from harmonize.evaluation.scene import Outcome
from harmonize.metrics import discord, edges
from harmonize.metrics.harmony import compute_harmony
from harmonize.metrics.index import prepare_lab_pair

type MetricGroup = Callable[[Outcome], Mapping[str, SupportsFloat]]


def measure_pchi(outcome: Outcome) -> dict[str, Tensor]:
    pair = outcome.scene.before.pixels, outcome.after.pixels
    return metrics.pchi(*pair, outcome.scene.attention.weights)._asdict()


def measure_fidelity(outcome: Outcome) -> dict[str, Tensor]:
    pair = outcome.scene.before.pixels, outcome.after.pixels
    return {"psnr": metrics.psnr(*pair), "ssim": metrics.ssim(*pair)}


def measure_structure(outcome: Outcome) -> dict[str, Tensor]:
    pair = outcome.scene.before.contrasts, outcome.after.contrasts
    return {
        "lost_edges": edges.compute_lost_edges(*pair),
        "edge_fidelity": edges.compute_edge_fidelity(*pair),
        "texture_fidelity": edges.compute_texture_fidelity(*pair),
    }


def measure_side_effects(outcome: Outcome) -> dict[str, Tensor]:
    scene, colors = outcome.scene, (outcome.scene.before.colors, outcome.after.colors)
    values = discord.measure_side_effects(*colors, scene.template, outcome.difference)
    if scene.kept is not None:
        values["masked_delta_e"] = discord.compute_masked_mean(outcome.difference, scene.kept)
    return values


def measure_trade_off(outcome: Outcome) -> dict[str, Tensor]:
    """Harmony gained against change made. Always measured, at every strength."""
    scene, before, after = outcome.scene, outcome.scene.before, outcome.after
    unmasked = 1.0 if scene.kept is None else ~scene.kept
    lab_pair, colors = prepare_lab_pair(before.pixels, after.pixels), (before.colors, after.colors)
    return {
        "harmony": compute_harmony(*lab_pair, scene.attention.weights),
        "removed": discord.compute_removed_discord(*colors, scene.template, unmasked),
        "tears": edges.compute_tears(before.contrasts, after.contrasts),
        "delta_e": outcome.difference.mean(),
    }
