"""Metrics for pairs of files, and their means over all ranks."""

import statistics
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed

from harmonize import media
from harmonize.attention.frozen import CompactAttention
from harmonize.color.colors import Colors
from harmonize.errors import HarmonizeError, format_error
from harmonize.evaluation.pairs import Pair
from harmonize.harmony.template import Template
from harmonize.media.tensors import frame_to_srgb
from harmonize.media.thumbnail import make_thumbnail
from harmonize.metrics import measure
from harmonize.metrics.discord import compute_removed_discord
from harmonize.pipeline.device import resolve_device
from harmonize.pipeline.parallel import get_rank_and_world_size

ScoreRecord = dict[str, Any]
"""`before` and `after` with either the metrics or an `error`."""


class Scorer:
    """`template` is the target harmony, if known. It adds the metric `removed`."""

    def __init__(self, device: str, max_pixels: int, template: Template | None = None) -> None:
        self.device, self.max_pixels, self.template = resolve_device(device), max_pixels, template
        self.attention = CompactAttention().to(self.device)

    def __call__(self, pair: Pair) -> ScoreRecord:
        names = {"before": str(pair.before), "after": pair.after and str(pair.after)}
        try:
            return names | self._measure_pair(pair)
        except Exception as error:
            return names | {"error": format_error(error, pair.before)}

    def _measure_pair(self, pair: Pair) -> dict[str, float]:
        if pair.after is None:
            raise HarmonizeError(f"{pair.before}: expected exactly one result with this name.")
        paths = pair.before, pair.after
        before, after = (media.read(path, self.max_pixels).frames[0] for path in paths)
        if before.color.shape != after.color.shape:
            sizes = [f"{x.color.shape[1]} x {x.color.shape[0]}" for x in (after, before)]
            raise HarmonizeError(f"{pair.after}: size is {sizes[0]}; expected {sizes[1]}.")
        thumbnail = make_thumbnail(before)
        weights = self.attention(thumbnail.to(self.device)).weights
        pixels = [frame_to_srgb(frame).to(self.device) for frame in (before, after)]
        values = measure(pixels[0], pixels[1], weights)
        if self.template:
            old, new = map(Colors.from_srgb, (thumbnail, make_thumbnail(after)))
            values["removed"] = compute_removed_discord(old, new, self.template)
        return {name: value.item() for name, value in values.items() if not value.isnan()}


def gather_records(records: list[ScoreRecord]) -> list[ScoreRecord]:
    """Every rank's records, in the order of a single-process run."""
    _, count = get_rank_and_world_size()
    if count == 1:
        return records
    torch.distributed.init_process_group("gloo")
    shards: list[Any] = [None] * count
    torch.distributed.all_gather_object(shards, records)
    torch.distributed.destroy_process_group()
    return [shards[n % count][n // count] for n in range(sum(map(len, shards)))]


def compute_means(records: Sequence[ScoreRecord]) -> dict[str, float]:
    values = [{k: v for k, v in record.items() if isinstance(v, float)} for record in records]
    names = dict.fromkeys(name for row in values for name in row)
    return {name: statistics.fmean(row[name] for row in values if name in row) for name in names}
