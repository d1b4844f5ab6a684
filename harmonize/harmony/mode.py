"""Modes: named sets of sectors on the hue wheel, read from `configs/mode/` or a user's file."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from harmonize.bundled import CONFIG_DIRECTORY
from harmonize.errors import HarmonizeError
from harmonize.storage.yaml_files import is_yaml, read_yaml

MAX_SECTORS = 12
CLASSIC_MODES = (
    "monochromatic",
    "analogous",
    "complementary",
    "split-complementary",
    "triadic",
    "square",
)
"""The candidates of `mode="auto"`, narrowest first."""


class Sector(NamedTuple):
    """The center, relative to the anchor, and the full width, in degrees of HSV hue."""

    center: float
    width: float


@dataclass(frozen=True)
class Mode:
    name: str
    sectors: tuple[Sector, ...]

    @classmethod
    def from_sectors(cls, name: str, sectors: Iterable[Any]) -> "Mode":
        """Validate `sectors`: `(center, width)` pairs, or mappings with those two keys."""
        try:
            parsed = tuple(_parse_sector(spec) for spec in sectors)
        except (TypeError, ValueError, KeyError):
            raise HarmonizeError(
                f"{name}: `sectors` must be a list of items such as {{center: 0, width: 30}}."
            ) from None
        if not 1 <= len(parsed) <= MAX_SECTORS:
            raise HarmonizeError(f"{name}: {len(parsed)} sectors; expected 1 to {MAX_SECTORS}.")
        if not all(math.isfinite(center) and 1 <= width <= 360 for center, width in parsed):
            raise HarmonizeError(f"{name}: a sector needs a finite center and a width of 1 to 360.")
        return cls(name, parsed)

    def replace_widths(self, widths: tuple[float, ...]) -> "Mode":
        """`widths` holds one width for all sectors, one per sector, or none to keep them."""
        pairs = zip(self.sectors, cycle(widths))
        return Mode(self.name, tuple(Sector(s.center, w) for s, w in pairs)) if widths else self

    def pad_sectors(self, count: int) -> tuple[Sector, ...]:
        """Return `count` sectors by repeating the last, which leaves the template unchanged."""
        return self.sectors + self.sectors[-1:] * (count - len(self.sectors))


def load_mode(name: str | Path) -> Mode:
    """Load a mode by case-insensitive name, YAML path, or center:width list ("0:60,160:20")."""
    if is_yaml(name):
        return _read_mode(Path(name))
    if ":" in str(name):
        return Mode.from_sectors("custom", (spec.split(":") for spec in str(name).split(",")))
    modes = load_named_modes()
    try:
        return modes[str(name).strip().lower().replace("_", "-").replace(" ", "-")]
    except KeyError:
        raise HarmonizeError(
            f"unknown mode {name!r}; expected auto, a YAML file, sectors such as 0:60,160:20, "
            f"or one of: {', '.join(modes)}."
        ) from None


@cache
def load_named_modes() -> dict[str, Mode]:
    files = sorted((CONFIG_DIRECTORY / "mode").glob("*.yaml"))
    return {path.stem: _read_mode(path) for path in files if path.stem != "all"}


def _parse_sector(spec: Any) -> Sector:
    if hasattr(spec, "items"):
        fields = {str(name).lower().replace("centre", "center"): x for name, x in spec.items()}
        spec = fields["center"], fields["width"]
    center, width = [spec] if isinstance(spec, str) else spec
    return Sector(float(center), float(width))


def _read_mode(path: Path) -> Mode:
    return replace(Mode.from_sectors(str(path), read_yaml(path).get("sectors", ())), name=path.stem)
