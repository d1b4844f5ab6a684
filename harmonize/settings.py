"""The user's options, validated once. The defaults of every interface are defined here."""

import contextlib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from harmonize.color.hex_colors import RGB, hex_to_rgb, is_hex, rgb_to_hue, split_colors
from harmonize.errors import HarmonizeError
from harmonize.harmony.mode import CLASSIC_MODES, Mode, load_mode
from harmonize.harmony.palette_mode import get_chromatic_hues, palette_to_mode
from harmonize.palettes.sources import (
    ColorMapLike,
    ColorsLike,
    parse_color_map,
    parse_colors,
    read_palette,
)

if TYPE_CHECKING:
    from harmonize.lut.lut3d import LUT3D
    from harmonize.palettes.library import Library

MODE = "auto"
ANCHOR = "auto"
STRENGTH = 0.9
PROTECT = ("skin", "subject")
NEUTRAL = 0.0
WHEELS = ("hsv", "ryb", "cam")
MATCHES = ("color", "hue")
CONTENTS = ("auto", "photo", "graphic")
"""In `WHEELS`, `MATCHES` and `CONTENTS`, the first choice is the default."""
MAX_SATURATION = 2.0
MAX_PIN_COUNT = 16

ModeLike = str | Path | Mode | Iterable[tuple[float, float]]
Anchor = float | Literal["auto", "dominant"]
PerSector = float | str | Iterable[float]


class Controls(TypedDict, total=False):
    """The keywords of `Settings.from_options`, for the interfaces that pass them on."""

    width: PerSector | None
    neutral: float
    saturation: PerSector | None
    wheel: str
    palette: ColorsLike | Path | None
    match: str
    keep: ColorsLike
    map: ColorMapLike
    content: str
    look: str | Path | None


@dataclass(frozen=True)
class Settings:
    modes: tuple[Mode, ...]
    """The candidates: one, unless the mode is `auto`."""
    anchor: Anchor
    strength: float
    protect: frozenset[str]
    widths: tuple[float, ...] = ()
    neutral: float = NEUTRAL
    saturation: tuple[float, ...] = ()
    wheel: str = WHEELS[0]
    palette: tuple[RGB, ...] = ()
    library: "Library | None" = None
    """If set, each image gets its nearest palette from it."""
    match: str = MATCHES[0]
    keep: tuple[RGB, ...] = ()
    color_map: tuple[tuple[RGB, RGB], ...] = ()
    content: str = CONTENTS[0]
    look: "LUT3D | None" = None
    """Already scaled by `strength`."""

    @classmethod
    def from_options(
        cls,
        mode: ModeLike = MODE,
        anchor: float | str = ANCHOR,
        strength: float | None = None,
        protect: str | Iterable[str] = "auto",
        *,
        width: PerSector | None = None,
        neutral: float = NEUTRAL,
        saturation: PerSector | None = None,
        wheel: str = WHEELS[0],
        palette: ColorsLike | Path | None = None,
        match: str = MATCHES[0],
        keep: ColorsLike = (),
        map: ColorMapLike = (),
        content: str = CONTENTS[0],
        look: str | Path | None = None,
    ) -> "Settings":
        """A palette, a map and a look default to strength 1, and a look to no protection."""
        if strength is None:
            strength = STRENGTH if palette is None and look is None and not map else 1
        if isinstance(protect, str) and protect == "auto":
            protect = PROTECT if look is None else ()
        settings = cls(
            _parse_modes(mode),
            _parse_anchor(anchor),
            _parse_number("strength", strength, 0, 1),
            _parse_regions(protect),
            _parse_per_sector("width", width, 1, 360),
            _parse_number("neutral", neutral, 0, 1),
            _parse_per_sector("saturation", saturation, 0, MAX_SATURATION),
            _parse_choice("wheel", wheel, WHEELS),
            match=_parse_choice("match", match, MATCHES),
            keep=parse_colors(keep),
            color_map=parse_color_map(map),
            content=_parse_choice("content", content, CONTENTS),
        )
        if max(len(settings.keep), len(settings.color_map)) > MAX_PIN_COUNT:
            raise HarmonizeError(f"keep and map each take up to {MAX_PIN_COUNT} colors.")
        if len(dict(settings.pins)) < len(set(settings.pins)):
            raise HarmonizeError("keep and map give one color two results; expected one.")
        if look is not None:
            return settings._load_look(Path(look), palette)
        if palette is not None:
            return settings._load_palette(palette)
        return settings._with_modes(settings.modes)

    @property
    def automatic(self) -> bool:
        return len(self.modes) > 1

    @property
    def pins(self) -> tuple[tuple[RGB, RGB], ...]:
        """The colors of `map` and `keep`, each with its result."""
        return (*self.color_map, *((color, color) for color in self.keep))

    @property
    def only_map(self) -> bool:
        """Whether `map` is the only change that was asked for, so that other colors stay."""
        has_harmony = not self.automatic or self.anchor != ANCHOR or self.library
        return bool(self.color_map) and not (has_harmony or self.widths or self.saturation)

    @property
    def batchable(self) -> bool:
        """Whether one call of `fit_transform` can fit a separate transform to each image."""
        return not (self.library or self.pins)

    def require_no_color_controls(self) -> None:
        if self.neutral or self.saturation or self.pins:
            raise HarmonizeError(
                "weights from experiment=paper do not support neutral, saturation, map or keep."
            )

    def with_palette(self, palette: tuple[RGB, ...]) -> "Settings":
        mode, anchor = palette_to_mode(palette)
        return replace(self, anchor=anchor, palette=palette)._with_modes((mode,))

    def _load_palette(self, palette: ColorsLike | Path) -> "Settings":
        if not self.automatic or self.anchor != ANCHOR or self.wheel != WHEELS[0]:
            raise HarmonizeError("palette sets the hues; omit mode, anchor and wheel.")
        loaded = read_palette(palette)
        choices = (
            [loaded] if isinstance(loaded, tuple) else [g.palette.colors for g in loaded.groups]
        )
        if not any(map(get_chromatic_hues, choices)):
            raise HarmonizeError(f"{palette}: the palette has only grays; expected a color.")
        if isinstance(loaded, tuple):
            return self.with_palette(loaded)
        return replace(self._with_modes(self.modes), library=loaded)

    def _load_look(self, path: Path, palette: object) -> "Settings":
        has_sector_options = self.widths or self.saturation or self.wheel != WHEELS[0]
        if not self.automatic or self.anchor != ANCHOR or has_sector_options or palette is not None:
            raise HarmonizeError(
                "look replaces mode, anchor, width, saturation, wheel and palette; omit them."
            )
        from harmonize.lut.files import read_lut

        look = read_lut(path).scale_strength(self.strength)
        return replace(self, modes=(Mode.from_sectors("look", [(0, 360)]),), anchor=0.0, look=look)

    def _with_modes(self, modes: tuple[Mode, ...]) -> "Settings":
        for name, values in (("width", self.widths), ("saturation", self.saturation)):
            if len(values) > 1 and len(modes) > 1:
                raise HarmonizeError(f"one {name} per sector requires a mode other than auto.")
            if len(values) not in (0, 1, count := len(modes[0].sectors)):
                raise HarmonizeError(
                    f"{name} has {len(values)} values, and {modes[0].name} has {count} "
                    "sectors; expected one value, or one per sector."
                )
        return replace(self, modes=tuple(mode.replace_widths(self.widths) for mode in modes))


def _parse_modes(mode: ModeLike) -> tuple[Mode, ...]:
    if isinstance(mode, str | Path):
        names = CLASSIC_MODES if str(mode).strip().lower() == "auto" else (mode,)
        return tuple(map(load_mode, names))
    return (mode if isinstance(mode, Mode) else Mode.from_sectors("custom", mode),)


def _parse_anchor(anchor: float | str) -> Anchor:
    text = str(anchor).strip().lower()
    if text in ("auto", "dominant"):
        return "auto" if text == "auto" else "dominant"
    if text.startswith("#") and is_hex(text):
        if (hue := rgb_to_hue(hex_to_rgb(text))) is None:
            raise HarmonizeError(f"anchor={anchor} is a gray, which has no hue; expected a color.")
        return hue
    with contextlib.suppress(TypeError, ValueError):
        # Six digits are a color whose # the shell took for a comment, or that was left off.
        if math.isfinite(degrees := float(anchor)) and not re.fullmatch("[0-9e]{6}", text):
            return degrees % 360
    raise HarmonizeError(
        f"anchor={anchor!r} is invalid; expected HSV degrees, '#rrggbb', dominant or auto."
    )


def _parse_regions(protect: str | Iterable[str]) -> frozenset[str]:
    names = protect.split(",") if isinstance(protect, str) else protect or ()
    regions = frozenset(name.strip().lower() for name in names)
    if regions == {"none"}:
        return frozenset()
    if not regions <= set(PROTECT):
        raise HarmonizeError(
            f"protect={protect!r} is invalid; expected skin, subject, both, or none."
        )
    return regions


def _parse_number(name: str, value: float | str, minimum: float, maximum: float) -> float:
    with contextlib.suppress(TypeError, ValueError):
        if minimum <= float(value) <= maximum:
            return float(value)
    raise HarmonizeError(f"{name}={value} is out of range; expected {minimum:g} to {maximum:g}.")


def _parse_per_sector(
    name: str, option: PerSector | None, minimum: float, maximum: float
) -> tuple[float, ...]:
    if option is None:
        return ()
    values = split_colors(option) if isinstance(option, str) else option
    listed = values if isinstance(values, Iterable) else [values]
    return tuple(_parse_number(name, value, minimum, maximum) for value in listed)


def _parse_choice(name: str, value: str, choices: tuple[str, ...]) -> str:
    choice = str(value).strip().lower().replace("colour", "color")
    if choice not in choices:
        raise HarmonizeError(f"{name}={value!r} is invalid; expected one of {', '.join(choices)}.")
    return choice
