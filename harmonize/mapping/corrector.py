"""The default model: the AdaIN network corrects the initial solution on the hue-chroma grid."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harmonize.mapping.adain import PROFILE_SIZE, AdaINNetwork, encode_template
from harmonize.mapping.constraints import constrain_correction
from harmonize.mapping.features import FEATURE_COUNT, compute_features
from harmonize.mapping.problem import MappingProblem
from harmonize.transforms.hue_chroma import HueChromaTransform
from harmonize.transforms.hue_chroma_grid import LEVEL_COUNT

_OUTPUT_SHAPE = (3, 3, LEVEL_COUNT)
"""The heads (template, what `match="color"` adds to it, palette), the offsets, and the levels."""
_FLAG_COUNT = 3


class Corrector(nn.Module):
    """Predicts hue, chroma and lightness offsets. Untrained, it gives the initial solution."""

    kind, pointwise = "Corrector", True

    def __init__(self, widths: tuple[int, int] = (32, 64)) -> None:
        super().__init__()
        output_count, style_size = torch.Size(_OUTPUT_SHAPE).numel(), PROFILE_SIZE + _FLAG_COUNT
        self.widths = widths
        self.network = AdaINNetwork(FEATURE_COUNT, output_count, widths, style_size)
        nn.init.zeros_(self.network.last.weight)
        self.register_load_state_dict_pre_hook(_migrate_version_1)

    def forward(self, problem: MappingProblem) -> HueChromaTransform:
        target, padding = problem.target, self.network.PADDING
        features = F.pad(compute_features(problem), (padding, padding, 0, 0), "circular")
        features = F.pad(features, (0, 0, padding, padding), "replicate")
        is_palette = torch.full_like(target.move_lightness, problem.curve is None)
        flags = torch.cat([target.move_lightness, target.keep_memory_colors, is_palette], 1)
        style = encode_template(target.template) * (problem.curve is not None)
        output = self.network(features, torch.cat([style, flags.flatten(1)], 1)) / 8
        by_hue, by_color, by_palette = output.chunk(_OUTPUT_SHAPE[0], 1)
        correction = by_hue + by_color * target.move_lightness if problem.curve else by_palette
        return constrain_correction(correction, problem)


def _migrate_version_1(_: nn.Module, state: dict[str, Tensor], prefix: str, *__: Any) -> None:
    """Version 1 has fewer inputs, and one hue and one chroma output. The template head gets those
    outputs at every level, and everything that is new gets weight 0."""
    prefix += "network."
    if len(state.get(f"{prefix}last.bias", ())) != 2:
        return
    for name in ("last.weight", "last.bias"):
        old = state[prefix + name]
        new = old.new_zeros(*_OUTPUT_SHAPE, *old.shape[1:])
        new[0, :2] = old[:, None]
        state[prefix + name] = new.flatten(0, 2)
    first = state[f"{prefix}first.weight"]
    state[f"{prefix}first.weight"] = F.pad(first, (0, 0, 0, 0, 0, FEATURE_COUNT - first.shape[1]))
    for name in ("first_norm.style.weight", "second_norm.style.weight"):
        state[prefix + name] = F.pad(state[prefix + name], (0, _FLAG_COUNT))
