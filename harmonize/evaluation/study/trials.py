"""Selection, validation and ordering of the results to rate."""

import hashlib
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harmonize import media
from harmonize.errors import HarmonizeError
from harmonize.evaluation.pairs import find_pairs
from harmonize.media.digest import compute_file_digest
from harmonize.pipeline.parallel import parallel_map
from harmonize.pipeline.preview import encode_png, make_preview

MAX_DISPLAY_SIZE = 1600
BLOCK_SIZE = 6
"""The number of inputs whose results are shuffled together. A rater who stops early has then rated
nearly all of their inputs under every method, as the paired tests require."""

type ResultPaths = Mapping[Path, Mapping[str, Path]]
"""By input path, then by method."""


@dataclass(frozen=True)
class RatingTrial:
    method: str
    reference: Path
    image: Path
    digests: tuple[str, str]
    """The SHA-256 of `reference` and `image`. Never sent to a rater."""

    def compute_token(self, rater_name: str) -> str:
        """Compute the ID in URLs: stable across restarts, unique per rater, and not derivable from
        the method's name."""
        key = ascii((self.digests, self.method, self.reference, rater_name))
        return hashlib.sha256(key.encode()).hexdigest()[:24]


def find_results(input_directory: Path, methods: Mapping[str, Path]) -> tuple[ResultPaths, int]:
    """Return the inputs that have a result from every method, and the count of the others."""
    for directory in (input_directory, *methods.values()):
        if not directory.is_dir():
            raise HarmonizeError(f"{directory}: there is no such directory. Check the path.")
    results: dict[Path, dict[str, Path]] = {}
    for method, directory in methods.items():
        pairs = find_pairs(input_directory, directory)
        if not any(pair.after for pair in pairs):
            raise HarmonizeError(
                f"{directory}: no file name matches an image in {input_directory}. "
                "Pass one directory of results per method."
            )
        for before, after in pairs:
            results.setdefault(before, {}).update({method: after} if after else {})
    complete = {path: images for path, images in results.items() if len(images) == len(methods)}
    if not complete:
        raise HarmonizeError(
            f"{input_directory}: no input has a result from every method. Check the file names."
        )
    return complete, len(results) - len(complete)


def sample_inputs(results: ResultPaths, count: int, seed: int) -> ResultPaths:
    """The sample for a larger `count` contains the sample for a smaller one."""
    inputs = random.Random(seed).sample(list(results), len(results))
    return {path: results[path] for path in sorted(inputs[:count])}


def create_trials(results: ResultPaths) -> Iterator[list[RatingTrial]]:
    """Yield each input's trials. Decode every file, so that none fails during the study."""

    def create_input_trials(reference: Path) -> list[RatingTrial]:
        expected_size, digest, trials = _read_size(reference), compute_file_digest(reference), []
        for method, image in results[reference].items():
            if (size := _read_size(image)) != expected_size:
                raise HarmonizeError(
                    f"{image}: the size is {size}, but its input is {expected_size}, which would "
                    "reveal the method. Resize the result to match."
                )
            digests = digest, compute_file_digest(image)
            trials.append(RatingTrial(method, reference.resolve(), image.resolve(), digests))
        return trials

    return parallel_map(create_input_trials, list(results))


def shuffle_trials(
    rater_name: str, trials_by_input: Sequence[Sequence[RatingTrial]], seed: int
) -> list[RatingTrial]:
    """Return all trials in a block-randomized order that depends on `rater_name` and `seed`."""
    rng = random.Random(f"{seed} {rater_name}")
    groups, order = rng.sample(trials_by_input, len(trials_by_input)), []
    for start in range(0, len(groups), BLOCK_SIZE):
        block = [trial for group in groups[start : start + BLOCK_SIZE] for trial in group]
        order += rng.sample(block, len(block))
    return order


def encode_anonymous_png(path: Path, expected_digest: str) -> bytes:
    """Encode without metadata or compression, so that all results of an input have one length."""
    frame = media.read(path).frames[0]
    if compute_file_digest(path) != expected_digest:
        raise HarmonizeError(f"{path}: the file changed after the study started. Restore it.")
    return encode_png(make_preview(frame, MAX_DISPLAY_SIZE))


def _read_size(path: Path) -> str:
    height, width = media.read(path).frames[0].color.shape[:2]
    return f"{width} x {height}"
