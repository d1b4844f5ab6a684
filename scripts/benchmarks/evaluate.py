"""`harmonize evaluate` against scikit-image."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from scripts.benchmarks import harness
from scripts.benchmarks.harness import HARMONIZE, BenchmarkEnv, Row, time_command, time_script

SCIKIT_IMAGE_SCRIPT = """
import sys, numpy as np
from pathlib import Path
from PIL import Image
from skimage import color, metrics
for path in Path(sys.argv[1]).iterdir():
    pair = path, Path(sys.argv[2], path.name)
    a, b = (np.float32(Image.open(file).convert("RGB")) / 255 for file in pair)
    color.deltaE_ciede2000(color.rgb2lab(a), color.rgb2lab(b)).mean()
    metrics.structural_similarity(a, b, channel_axis=2, data_range=1)
    metrics.peak_signal_noise_ratio(a, b, data_range=1)
"""


def benchmark_evaluation(env: BenchmarkEnv) -> Iterator[Row]:
    """Time per pair; the time of a run on one small pair is subtracted as start-up."""
    startup_times = _time_evaluation(env, env.make_inputs(env.small_images, 1))
    for name, sources, count in (("small", env.small_images, 160), ("12 MP", env.large_images, 4)):
        times = (_time_evaluation(env, env.make_inputs(sources, count)) - startup_times) / count
        yield f"evaluate, {name} pairs", harness.format_speedup(times[0], times[1], "scikit-image")


def _time_evaluation(env: BenchmarkEnv, directory: Path) -> np.ndarray:
    time_command(*env.build_command(directory), repeats=1)
    paths = directory, env.output_directory
    duration = time_command(*HARMONIZE, "evaluate", *paths, repeats=1)
    return np.array([duration, time_script(SCIKIT_IMAGE_SCRIPT, *paths)])
