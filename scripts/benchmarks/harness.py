"""Input generation, timing and result formatting for the benchmarks."""

import gc
import shutil
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyvips

Row = tuple[str, str]
HARMONIZE = [sys.executable, "-m", "harmonize"]


def time_call(function: Callable[[], object], repeats: int = 3) -> float:
    return statistics.median(timeit.repeat(function, setup=gc.enable, number=1, repeat=repeats))


def time_command(*argv: object, repeats: int = 3) -> float:
    command = list(map(str, argv))
    return time_call(lambda: subprocess.run(command, check=True, capture_output=True), repeats)


def time_script(script: str, *argv: object, repeats: int = 1) -> float:
    return time_command(sys.executable, "-c", script, *argv, repeats=repeats)


def format_ratio(duration: float, baseline: float, name: str) -> str:
    return f"{1e3 * duration:.0f} ms, {duration / baseline:.2f} x {name} ({1e3 * baseline:.0f} ms)"


def format_speedup(duration: float, baseline: float, name: str) -> str:
    speedup = f"{baseline / duration:.1f} x as fast as {name}"
    return f"{1000 * duration:.1f} ms, {speedup} ({1000 * baseline:.0f} ms)"


@dataclass(frozen=True)
class BenchmarkEnv:
    large_images: Sequence[Path]
    small_images: Sequence[Path]
    directory: Path
    output_directory: Path

    def make_inputs(
        self, sources: Sequence[Path], count: int, format: str = ".jpg", space: str = "srgb"
    ) -> Path:
        """Write `count` files in a pyvips `format` such as ".jpg[Q=92]", cycling `sources`."""
        directory, suffix = Path(tempfile.mkdtemp(dir=self.directory)), format.split("[")[0]
        paths = [directory / f"{index}{suffix}" for index in range(count)]
        for source, path in zip(sources, paths, strict=False):
            image = pyvips.Image.new_from_file(source).colourspace(space)
            image.write_to_file(f"{path.with_suffix('')}{format}")
        for source, path in zip(paths, paths[len(sources) :], strict=False):
            shutil.copy(source, path)
        return directory

    def build_command(self, source: Path) -> list[object]:
        return [*HARMONIZE, "apply", source, "-o", self.output_directory, "--overwrite"]
