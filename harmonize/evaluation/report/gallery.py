"""Results side by side, with magnified crops. Cases are sampled at random, to avoid bias."""

import random
from collections import defaultdict

import torch
import torch.nn.functional as F
from torch import Tensor

from harmonize.color.lab import compute_norm
from harmonize.evaluation.cases import Case
from harmonize.evaluation.experiment import INPUT
from harmonize.evaluation.result_cache import ResultCache
from harmonize.evaluation.scene import ImageView
from harmonize.harmony.color_statistics import EDGE_THRESHOLD
from harmonize.media import from_array
from harmonize.metrics.edges import MIN_TEXTURE_CONTRAST
from harmonize.pipeline.preview import embed_preview
from harmonize.reporting.pages import embed_image

MAX_EXAMPLES = 24
_PREVIEW_SIZE, _CROP_SIZE = 320, 40

type Panel = tuple[str, str, list[str]]
"""The method's name, and the data URIs of its preview and of an edge and a texture crop."""


def sample_examples(cache: ResultCache) -> dict[str, list[Panel]]:
    """The panels of `examples` random cases of each kind, by case name."""
    rng, by_kind = random.Random(cache.experiment.seed), defaultdict(list)
    for case in cache.cases:
        if cache.load_record(INPUT, case):
            by_kind[case.kind].append(case)
    count = cache.experiment.examples
    sampled = [case for x in by_kind.values() for case in rng.sample(x, min(count, len(x)))]
    return {case.name: _build_panels(cache, case) for case in sampled[:MAX_EXAMPLES]}


def _build_panels(cache: ResultCache, case: Case) -> list[Panel]:
    max_side, cpu = cache.experiment.max_side, torch.device("cpu")
    names = [name for name in cache.experiment.compared_names if cache.load_record(name, case)]
    views = {x: ImageView.read(cache.get_image_path(x, case), max_side, cpu) for x in names}
    before = views[INPUT].colors.lab
    changes = [compute_norm(view.colors.lab - before) for view in views.values()]
    change, padded = torch.cat(changes).median(0).values, F.pad(before, (0, 1, 0, 1), "replicate")
    gradient = compute_norm(padded[..., 1:, :-1] - before)
    gradient = gradient.maximum(compute_norm(padded[..., :-1, 1:] - before))
    is_texture = (gradient > MIN_TEXTURE_CONTRAST) & (gradient <= EDGE_THRESHOLD)
    regions = gradient > EDGE_THRESHOLD, is_texture
    windows = [_find_peak_window(region * (change + 0.01)) for region in regions]
    panels = []
    for name, view in views.items():
        preview = embed_preview(from_array(view.array).frames[0], _PREVIEW_SIZE)
        crops = [embed_image(view.array[window], lossless=True) for window in windows]
        panels.append((name, preview, crops))
    return panels


def _find_peak_window(score_map: Tensor) -> tuple[slice, slice]:
    """The rows and columns of the crop with the largest sum of `score_map`, (1, 1, H, W)."""
    size = min(_CROP_SIZE, *score_map.shape[2:])
    stride = max(size // 4, 1)
    sums = F.avg_pool2d(score_map, size, stride)
    top, left = (stride * index for index in divmod(int(sums.argmax()), sums.shape[3]))
    return slice(top, top + size), slice(left, left + size)
