"""`harmonize apply` on a directory of SVG icons."""

import math
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from scripts.benchmarks.apply import CAMERA_JPEG
from scripts.benchmarks.harness import BenchmarkEnv, Row, format_ratio, time_command

FILE_COUNT = 1000


def benchmark_icons(env: BenchmarkEnv) -> Iterator[Row]:
    """Time per file; the time of a run on one small JPEG is subtracted as start-up."""
    icons = Path(tempfile.mkdtemp(dir=env.directory))
    for index in range(FILE_COUNT):
        (icons / f"{index}.svg").write_text(_make_icon(random.Random(index)))
    jpegs = env.make_inputs(env.small_images[::8], FILE_COUNT, CAMERA_JPEG)
    start_time = time_command(*env.build_command(env.make_inputs(env.small_images, 1)))
    duration, baseline = (
        (time_command(*env.build_command(directory), repeats=1) - start_time) / FILE_COUNT
        for directory in (icons, jpegs)
    )
    yield f"{FILE_COUNT:,} SVG icons", format_ratio(duration, baseline, "small JPEGs")


def _make_icon(generator: random.Random) -> str:
    """About 2 KB, like an emoji: eight curved shapes in five colors."""
    colors, paths = [f"#{generator.randbytes(3).hex()}" for _ in range(5)], []
    for _ in range(8):
        x, y = generator.uniform(8, 28), generator.uniform(8, 28)
        radii = (generator.uniform(4, 10) for _ in range(19))
        start, *points = (
            f"{x + radius * math.cos(index / 3):.2f} {y + radius * math.sin(index / 3):.2f}"
            for index, radius in enumerate(radii)
        )
        paths.append(f'<path fill="{generator.choice(colors)}" d="M{start}C{" ".join(points)}z"/>')
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 36 36">{"".join(paths)}</svg>'
