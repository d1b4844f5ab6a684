"""The results of an external method, read from a directory."""

from collections import defaultdict
from pathlib import Path

from harmonize import media
from harmonize.color.srgb import linear_to_srgb
from harmonize.errors import HarmonizeError
from harmonize.evaluation.cases import Case
from harmonize.evaluation.methods.method import Method, StrengthRenderer
from harmonize.evaluation.scene import ImageView, Scene


class PrecomputedResults(Method):
    """A result is named by its case's name or alias, and may be in any image format.

    Strength is emulated by blending with the input in linear light.
    """

    def __init__(self, folder: str, max_side: int) -> None:
        self.directory, self.max_side = Path(folder), max_side
        if not self.directory.is_dir():
            raise HarmonizeError(f"{folder}: no such directory of results. Check the path.")
        self.files: dict[Path, list[Path]] = defaultdict(list)
        for path in media.find_images(self.directory):
            self.files[path.relative_to(self.directory).with_suffix("")].append(path)
        if not self.files:
            raise HarmonizeError(f"{folder}: the directory contains no images.")

    def source(self, case: Case) -> Path | None:
        paths = self.files.get(Path(case.name)) or self.files.get(Path(case.alias or case.name), [])
        return paths[0] if len(paths) == 1 else None

    def __call__(self, scene: Scene) -> StrengthRenderer:
        path, before = self.source(scene.case), scene.before
        if path is None:
            raise HarmonizeError(
                f"{self.directory} must contain exactly one result, such as {scene.case.name}.png."
            )
        after = ImageView.read(path, self.max_side, before.pixels.device)
        if after.pixels.shape != before.pixels.shape:
            raise HarmonizeError(f"{path} differs in size from its input. Save it at that size.")
        old, new = before.colors.linear, after.colors.linear
        return lambda strength: linear_to_srgb(old.lerp(new, strength))
