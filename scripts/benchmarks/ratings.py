"""Benchmarks: FSIM against piq, the 16 color features against thumbnailing, and GEP's search."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from scripts.benchmarks.harness import BenchmarkEnv, Row, format_speedup, time_call


def benchmark_feature_similarity(env: BenchmarkEnv) -> Iterator[Row]:
    import piq  # type: ignore[import-untyped]
    import torch

    from harmonize import media
    from harmonize.media.thumbnail import make_thumbnail
    from harmonize.metrics.fsim import fsimc

    frame = media.read(env.small_images[0]).frames[0]
    before = make_thumbnail(frame, 512)[..., :384, :].contiguous()
    after = (before + 0.05 * torch.randn_like(before)).clamp(0, 1)
    our_time, piq_time = (
        time_call(partial(metric, before, after), 15) for metric in (fsimc, piq.fsim)
    )
    yield "FSIMc, 512 x 384", format_speedup(our_time, piq_time, "piq")


def benchmark_color_features(env: BenchmarkEnv) -> Iterator[Row]:
    """Both sides read the file. The goal is 3 times the thumbnail, plus 20 ms."""
    from harmonize import media
    from harmonize.media.thumbnail import make_thumbnail
    from harmonize.ratings.features.sets import FeatureExtractor, Item

    def read_thumbnail(path: Path) -> object:
        return make_thumbnail(media.read(path).frames[0])

    def extract_features(path: Path) -> object:
        return FeatureExtractor(("color",)).extract([Item(path.name, path)])

    for name, paths in (("small", env.small_images[:30]), ("12 MP", env.large_images[:3])):
        our_time, read_time = (
            1000 * np.mean([time_call(partial(function, path)) for path in paths])
            for function in (extract_features, read_thumbnail)
        )
        goal = f"goal {3 * read_time + 20:.0f} ms, as its thumbnail takes {read_time:.1f} ms"
        yield f"16 color features, {name} image", f"{our_time:.1f} ms; {goal}"


def benchmark_gene_expression(env: BenchmarkEnv) -> Iterator[Row]:
    from harmonize.ratings.models.gep import GEP

    times, success_count = [], 0
    for seed in range(10):
        points = np.random.default_rng(seed).uniform(-5, 5, (400, 3))
        x, y, z = points.T
        values, model = x * x + x * y - z, GEP(random_state=seed)
        times.append(time_call(partial(model.fit, points[:200], values[:200]), 1))
        success_count += model.score(points[200:], values[200:]) >= 0.999
    yield (
        "GEP, x*x + x*y - z",
        f"found for {success_count} seeds of 10, the slowest in {max(times):.1f} s",
    )
