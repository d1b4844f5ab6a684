"""The training loss, minimized for each image without a network."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from harmonize.attention.maps import compute_tolerance_field
from harmonize.evaluation.methods.method import Method, StrengthRenderer, render_with_lut
from harmonize.evaluation.scene import Scene
from harmonize.losses import Change, LossStack
from harmonize.mapping.constraints import constrain_correction
from harmonize.media.thumbnail import STATISTICS_SIZE, THUMBNAIL_SIZE
from harmonize.pipeline.fitting import fit_initial_solution
from harmonize.pipeline.rendering import render_tensor
from harmonize.pipeline.targets import select_target
from harmonize.settings import Settings
from harmonize.transforms.hue_chroma_grid import CHROMA_BIN_COUNT, HUE_BIN_COUNT

_KNOT_SHAPE = (3, HUE_BIN_COUNT // 2)  # coarser than the grid, most of whose cells have few pixels
_STRIDE = THUMBNAIL_SIZE // STATISTICS_SIZE
_SETTINGS = Settings.from_options("monochromatic", 0)
"""The defaults of a named mode. The case's template replaces this one."""


class Optimized(Method):
    """Adam finds the correction, from the network's initial solution and under its constraints.

    Each step uses different pixels of the thumbnail, which prevents overfitting to one subset.
    """

    def __init__(self, loss: LossStack, steps: int, learning_rate: float) -> None:
        self.loss, self.steps, self.learning_rate = loss, steps, learning_rate

    def __call__(self, scene: Scene) -> StrengthRenderer:
        analysis = scene.analysis
        target = select_target(analysis, _SETTINGS)
        problem = fit_initial_solution(
            analysis, replace(target, template=scene.template), _SETTINGS
        )
        salient = analysis.subsample_map(analysis.attention.salient)
        tolerance = compute_tolerance_field(analysis.statistics.rgb, salient)
        knots = tolerance.new_zeros(1, 3, *_KNOT_SHAPE, requires_grad=True)
        optimizer = torch.optim.Adam([knots], self.learning_rate)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self.steps)
        for step in range(self.steps):
            top, left = step % _STRIDE, step // _STRIDE % _STRIDE
            before = analysis.thumbnails[..., top::_STRIDE, left::_STRIDE].contiguous()
            with torch.enable_grad():
                after = render_tensor(before, constrain_correction(_upsample_knots(knots), problem))
                change = Change(before, after, scene.template, analysis.weights, tolerance)
                [knots.grad] = torch.autograd.grad(self.loss(change)["total"], knots)
            optimizer.step()
            schedule.step()
        transform = constrain_correction(_upsample_knots(knots.detach()), problem)
        return lambda strength: render_with_lut(transform.scale_strength(strength), scene.before)


def _upsample_knots(knots: Tensor) -> Tensor:
    periodic, size = torch.cat([knots, knots[..., :1]], 3), (CHROMA_BIN_COUNT, HUE_BIN_COUNT + 1)
    return F.interpolate(periodic, size, mode="bilinear", align_corners=True)[..., :-1]
