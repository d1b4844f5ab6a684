"""Benchmarks of mining throughput, mining scalability and ranking latency."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyvips

from scripts.benchmarks.harness import HARMONIZE, BenchmarkEnv, Row, time_call, time_command

if TYPE_CHECKING:
    from harmonize.palettes.collection import Collection

IMAGE_COUNT = 1500


def benchmark_image_mining(env: BenchmarkEnv) -> Iterator[Row]:
    """The whole command, including start-up."""
    directory = env.directory / "looks"
    directory.mkdir()
    thumbnails = [
        pyvips.Image.thumbnail(source, 256, height=256, size="force").jpegsave_buffer(Q=90)
        for source in env.small_images[:200]
    ]
    for index in range(IMAGE_COUNT):
        (directory / f"{index}.jpg").write_bytes(thumbnails[index % len(thumbnails)])
    duration = time_command(
        *HARMONIZE, "palette", "mine", directory, "-o", directory / "library", repeats=1
    )
    yield (
        f"palette mine, {IMAGE_COUNT:,} images of 256 px",
        f"{IMAGE_COUNT / duration:.0f} per second",
    )


def benchmark_mining_scalability(env: BenchmarkEnv) -> Iterator[Row]:
    """Random palettes are the worst case, since they keep every group open."""
    from harmonize.palettes.library import save_library
    from harmonize.palettes.recommendation.mining import mine_palettes
    from harmonize.palettes.settings import MiningSettings

    def mine_and_save(collection: "Collection") -> None:
        save_library(mine_palettes(collection, MiningSettings()), env.directory / "grown")

    for count in (10_000, 100_000):
        collection = _make_random_collection(count)
        duration = time_call(partial(mine_and_save, collection), repeats=1)
        tracemalloc.start()
        mine_and_save(collection)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield f"mining {count:,} palettes", f"{duration:.1f} s, {peak / 1e6:.0f} MB peak"


def benchmark_palette_ranking(env: BenchmarkEnv) -> Iterator[Row]:
    """The whole command, including start-up, with a profile and a look of three garments."""
    from harmonize.palettes.collection import save_index
    from harmonize.palettes.library import save_library
    from harmonize.palettes.recommendation.mining import mine_palettes
    from harmonize.palettes.settings import MiningSettings, Scorer

    index, library, profile = (env.directory / name for name in ("index", "library", "me.yaml"))
    save_index(_make_random_collection(10_000), index)
    save_library(
        mine_palettes(_make_random_collection(1000), MiningSettings(min_support=0.004)), library
    )
    profile.write_text("navy: 0.9\norange: 0.1\n")
    look = ["--with", "navy skirt", "--with", "brown boots", "--with", "bag=#c9a66b"]
    for scorer in Scorer:
        options = ["-l", library, "--profile", profile, "--scorer", scorer, *look]
        duration = time_command(*HARMONIZE, "palette", "rank", index, *options)
        yield f"palette rank, 10,000 indexed items, {scorer} scorer", f"{1000 * duration:.0f} ms"


def _make_random_collection(count: int) -> "Collection":
    from harmonize.palettes.collection import Collection, CollectionItem, ItemPiece
    from harmonize.palettes.palette import Palette

    rng = np.random.default_rng(count)
    colors, shares = rng.integers(256, size=(count, 6, 3)), rng.dirichlet([1] * 6, count)
    palettes = map(Palette.from_colors, colors, shares)
    return Collection.from_items(
        CollectionItem(str(index), (ItemPiece(palette),)) for index, palette in enumerate(palettes)
    )
