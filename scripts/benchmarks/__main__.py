"""Time each interface against its baseline. Only the ratios are comparable across machines.

    python -m scripts.benchmarks LARGE SMALL [--only NAME]...

LARGE is a directory of camera JPEGs of about 12 MP. SMALL is a directory of images under 1 MP.
"""

import argparse
import importlib
import inspect
import pkgutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from harmonize.media import find_images
from scripts import benchmarks
from scripts.benchmarks.harness import BenchmarkEnv, Row


def find_benchmarks() -> dict[str, Callable[[BenchmarkEnv], Iterator[Row]]]:
    """Return the public generator functions of this package, by their `--only` name."""
    module_infos = pkgutil.iter_modules(benchmarks.__path__, f"{benchmarks.__name__}.")
    return {
        name.removeprefix("benchmark_"): member
        for module_info in module_infos
        for name, member in vars(importlib.import_module(module_info.name)).items()
        if inspect.isgeneratorfunction(member) and not name.startswith("_")
    }


def main() -> None:
    functions = find_benchmarks()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("large", type=Path)
    parser.add_argument("small", type=Path)
    parser.add_argument("--only", action="append", choices=list(functions))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        images = find_images(arguments.large), find_images(arguments.small)
        env = BenchmarkEnv(*images, Path(directory), Path(directory, "out"))
        for name in arguments.only or functions:
            for label, result in functions[name](env):
                print(f"{label:<52} {result}", flush=True)


if __name__ == "__main__":
    main()
