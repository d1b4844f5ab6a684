"""Cohen-Or, Sorkine, Gal, Leyvand and Xu, "Color Harmonization"."""

from collections.abc import Sequence

import maxflow
import numpy as np
import torch
from torch import Tensor

from harmonize.color.hue import get_channel_extremes, hue_to_srgb, subtract_hues
from harmonize.evaluation.methods.method import Method, StrengthRenderer
from harmonize.evaluation.scene import Scene
from harmonize.harmony.color_statistics import compute_hue_histogram
from harmonize.harmony.mode import load_mode
from harmonize.harmony.template import Template, stack_sectors

_MIN_HUE_STEP = 0.5  # degrees: keeps the edge weight between equal neighbors finite
_TIE_BREAK_WEIGHT = 0.01
_LOWER_NEIGHBOR = np.array([[0, 0, 0], [0, 0, 0], [0, 1, 0]])


class CohenOr(Method):
    """A graph cut assigns each pixel to a sector, and a Gaussian contracts its hue into it.

    `data_weight` is the paper's lambda, for angles in radians. With `templates`, the best-fitting
    one replaces the case's, as in the paper. Strength scales the hue shift.
    """

    def __init__(self, data_weight: float, templates: Sequence[str] = ()) -> None:
        self.data_weight, self.modes = data_weight, [load_mode(name) for name in templates]

    def __call__(self, scene: Scene) -> StrengthRenderer:
        hue = scene.before.colors.hue
        low, high = get_channel_extremes(scene.before.colors.rgb)
        saturation = (high - low) / high.clamp(min=1e-6)
        template = self._fit_template(hue, saturation) if self.modes else scene.template
        offset, half_width = self._compute_offsets(hue, saturation, template)
        inward = offset.sign() * half_width * (1 - (-(offset / half_width).square() / 2).exp())
        shift = inward - offset
        return lambda strength: torch.lerp(low, high, hue_to_srgb(hue + strength * shift))

    def _fit_template(self, hue: Tensor, saturation: Tensor) -> Template:
        """The template and rotation that minimize the sum of saturation times distance."""
        sectors, zero = stack_sectors(self.modes, hue.device), hue.new_zeros(1)
        outside = Template(sectors, zero).compute_profile(360).relu()
        off_center = Template(sectors * hue.new_tensor([1, 0]), zero).compute_profile(360)
        # A wide sector fits at many rotations, and hues near its border would shift far.
        distances = outside + _TIE_BREAK_WEIGHT * off_center
        histogram = compute_hue_histogram(hue, saturation).flatten()
        # Row n of the unfolded histogram is rotated to an anchor of n degrees.
        costs = distances @ histogram.repeat(2).unfold(0, 360, 1)[:360].T
        mode, anchor = divmod(int(costs.argmin()), 360)
        return Template.of(self.modes[mode], anchor, hue.device)

    def _compute_offsets(
        self, hue: Tensor, saturation: Tensor, template: Template
    ) -> tuple[Tensor, Tensor]:
        """Each pixel's signed degrees from the center of its sector, and half of its width."""
        center_offsets = subtract_hues(hue, template.centers)
        distance, nearest = (center_offsets.abs() - template.half_widths).min(1, keepdim=True)
        down, up, below = template.measure_gaps(hue)
        above = ((template.centers - template.half_widths - hue) % 360).argmin(1, keepdim=True)
        inside = distance <= 0
        upward = self._solve_graph_cut(hue, saturation, down, up, ~inside)
        sector = torch.where(inside, nearest, torch.where(upward, above, below))
        half_width = template.half_widths.flatten()[sector]
        outside = torch.where(upward, -up - half_width, down + half_width)
        return torch.where(inside, center_offsets.gather(1, nearest), outside), half_width

    def _solve_graph_cut(
        self, hue: Tensor, saturation: Tensor, down: Tensor, up: Tensor, unassigned: Tensor
    ) -> Tensor:
        """Which `unassigned` pixels shift to a higher hue: the minimum of lambda E1 + E2."""
        graph = maxflow.GraphFloat()
        nodes = graph.add_grid_nodes(hue.shape[2:])
        for axis, structure in ((2, _LOWER_NEIGHBOR), (3, _LOWER_NEIGHBOR.T)):
            step = subtract_hues(hue, hue.roll(-1, axis)).abs().clamp(min=_MIN_HUE_STEP)
            edge_weight = saturation.maximum(saturation.roll(-1, axis)) / step.deg2rad()
            edge_weight = edge_weight * (unassigned & unassigned.roll(-1, axis))
            graph.add_grid_edges(nodes, edge_weight[0, 0].cpu().numpy(), structure, symmetric=True)
        # A pixel on the sink side costs the capacity of its source edge.
        weight = self.data_weight * saturation
        costs = (weight * distance.deg2rad() * unassigned for distance in (up, down))
        graph.add_grid_tedges(nodes, *(cost[0, 0].cpu().numpy() for cost in costs))
        graph.maxflow()
        return torch.from_numpy(graph.get_grid_segments(nodes)).view_as(hue).to(hue.device)
