"""`harmonize apply` on files, and `Harmonizer` on arrays."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
import torch

from harmonize import Harmonizer, media
from harmonize.pipeline.files import FileProcessor
from harmonize.settings import Settings
from scripts.benchmarks import harness
from scripts.benchmarks.harness import BenchmarkEnv, Row, time_call, time_command, time_script

CAMERA_JPEG = ".jpg[Q=92,subsample_mode=on]"
CPU_COUNT = os.cpu_count() or 1
# The lower bound for files: decode and encode with a thread pool.
COPY_SCRIPT = """
import sys, pyvips
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
source, target, threads, options = sys.argv[1:]
def copy_image(path):
    image = pyvips.Image.new_from_file(path, access="sequential")
    image.write_to_file(f"{target}/{path.name}{options}")
list(ThreadPoolExecutor(int(threads)).map(copy_image, Path(source).iterdir()))
"""
# The lower bound for the paper's method. A new process, since allocator state varies it threefold.
CONVOLUTION_SCRIPT = """
import statistics, timeit, torch
from torch.nn import Conv2d, ReLU, Sequential
a, b, c = (Conv2d(i, o, 3, padding=1) for i, o in ((3, 32), (32, 64), (64, 6)))
paper, image = Sequential(a, ReLU(True), b, ReLU(True), c), torch.rand(1, 3, 512, 512)
with torch.no_grad():
    print(statistics.median(timeit.repeat(lambda: paper(image), number=1, repeat=15)))
"""
MALLOC_NO_TRIM = {"MALLOC_TRIM_THRESHOLD_": str(2**32), "MALLOC_MMAP_THRESHOLD_": str(2**32)}
# A small parent process, because a child inherits its parent's peak RSS.
PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak if sys.platform == "darwin" else 1024 * peak)
"""


def benchmark_photos(env: BenchmarkEnv) -> Iterator[Row]:
    originals = Path(tempfile.mkdtemp(dir=env.directory))
    for index in range(24):
        shutil.copy(env.large_images[index % len(env.large_images)], originals / f"{index}.jpg")
    yield from _compare_with_copy(env, "12 MP JPEG as given", originals, "[Q=95]", 1)
    baseline = env.make_inputs(env.large_images, 48, CAMERA_JPEG)
    yield from _compare_with_copy(env, "12 MP baseline JPEG", baseline, "[Q=95]", 3)


def benchmark_files(env: BenchmarkEnv) -> Iterator[Row]:
    for name, directory, options in (
        ("12 MP PNG", env.make_inputs(env.large_images, 8, ".png[compression=1]"), ""),
        ("12 MP 16-bit TIFF", env.make_inputs(env.large_images, 12, ".tif", "rgb16"), ""),
        ("2,000 small JPEGs", env.make_inputs(env.small_images[::8], 2000, CAMERA_JPEG), "[Q=95]"),
    ):
        yield from _compare_with_copy(env, name, directory, options, 1)


def benchmark_memory(env: BenchmarkEnv) -> Iterator[Row]:
    directories = (env.make_inputs(env.small_images[::8], count) for count in (1000, 2000))
    base, peak = (_measure_peak_memory(env, directory) for directory in directories)
    yield "peak memory, 2,000 files", f"{peak - base:+.0f} MB on 1,000 files ({base:.0f} MB)"


def benchmark_sizes(env: BenchmarkEnv) -> Iterator[Row]:
    photo = pyvips.Image.new_from_file(env.large_images[0])
    pipeline = Harmonizer(device="cpu").pipeline
    processor = FileProcessor(pipeline, Settings.from_options(), existing="overwrite")
    for megapixels in (1, 10, 100):
        path = env.directory / f"{megapixels}.jpg"
        photo.resize((megapixels * 1e6 / photo.width / photo.height) ** 0.5).jpegsave(path, Q=92)
        duration = time_call(partial(_process_file, processor, path, env.output_directory))
        rate, peak = 1000 * duration / megapixels, _measure_peak_memory(env, path)
        yield f"one {megapixels} MP JPEG", f"{rate:.1f} ms a megapixel, peak {peak:.0f} MB"


def _process_file(processor: FileProcessor, path: Path, output_directory: Path) -> None:
    result = processor(media.plan_jobs([path], output_directory)[0])
    assert result.status == "done", result.messages


def benchmark_start(env: BenchmarkEnv) -> Iterator[Row]:
    import_time = time_script("import torch", repeats=5)
    help_command: list[str | Path] = [*harness.HARMONIZE, "--help"]
    for name, argv in (
        ("one small file, cold", env.build_command(env.small_images[0])),
        ("--help", help_command),
    ):
        duration = time_command(*argv, repeats=5)
        yield name, harness.format_ratio(duration, import_time, "import torch")


def benchmark_api(env: BenchmarkEnv) -> Iterator[Row]:
    paths = env.small_images[:: max(len(env.small_images) // 32, 1)][:32]
    squares = (pyvips.Image.thumbnail(path, 512, size="force") for path in paths)
    arrays = np.stack([square.colourspace("srgb").numpy()[..., :3] for square in squares])
    harmonizer, argv = Harmonizer(device="cpu"), [sys.executable, "-c", CONVOLUTION_SCRIPT]
    duration = time_call(partial(_apply_to_each, harmonizer, arrays), 5) / len(arrays)
    for name, variables in (("", {}), (" with glibc keeping its memory", MALLOC_NO_TRIM)):
        baseline = float(subprocess.check_output(argv, env=os.environ | variables))
        yield "512 x 512 array", harness.format_speedup(duration, baseline, f"3 convolutions{name}")
    batch_time = time_call(lambda: harmonizer(arrays), 5) / len(arrays)
    yield "in a batch", harness.format_speedup(batch_time, duration, "singly")
    mode_time, palette_time = (
        time_call(partial(_apply_to_each, harmonizer, arrays, **options), 5) / len(arrays)
        for options in ({"mode": "triadic"}, {"palette": "#635bff,#0a2540,#00d4ff"})
    )
    yield "with a palette", harness.format_ratio(palette_time, mode_time, "a mode")
    if torch.cuda.is_available():
        harmonizer = Harmonizer(device="cuda")
        batch = torch.tensor(arrays).cuda().movedim(3, 1) / 255
        duration = time_call(lambda: harmonizer(batch).image.sum().item(), 11)
        yield "CUDA batch", f"{len(batch) / duration:.0f} images a second"


def _apply_to_each(harmonizer: Harmonizer, arrays: np.ndarray, **options: Any) -> None:
    for array in arrays:
        harmonizer(array, **options)


def _measure_peak_memory(env: BenchmarkEnv, source: Path) -> float:
    argv = [sys.executable, "-c", PEAK_MEMORY_SCRIPT, *map(str, env.build_command(source))]
    return int(subprocess.check_output(argv)) / 1e6


def _compare_with_copy(
    env: BenchmarkEnv, name: str, directory: Path, options: str, repeats: int
) -> Iterator[Row]:
    """Time per file; the time of a run on one small file is subtracted as start-up."""
    single_file, count = env.make_inputs(env.small_images, 1), len(list(directory.iterdir())) - 1
    duration = time_command(*env.build_command(directory), repeats=repeats)
    duration -= time_command(*env.build_command(single_file))
    for threads, label in ((1, "pyvips"), (CPU_COUNT, f"pyvips on {CPU_COUNT} files at once")):
        argv = env.output_directory, threads, options
        baseline = time_script(COPY_SCRIPT, directory, *argv, repeats=repeats)
        baseline -= time_script(COPY_SCRIPT, single_file, *argv, repeats=repeats)
        yield name, harness.format_ratio(duration / count, baseline / count, label)
    shutil.rmtree(directory)
