"""The cases of a comparison: images, each with a target harmony."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harmonize import media
from harmonize.errors import HarmonizeError
from harmonize.media.formats import FORMATS_BY_SUFFIX
from harmonize.settings import ANCHOR, Settings
from harmonize.storage import tables

_COLUMNS = ("case", "mode", "anchor", "kind", "mask")
_DEFAULT_KIND = "all"
_MAX_NAME_BYTES = 200


@dataclass(frozen=True)
class Case:
    name: str
    """The stem of its output files. It may contain slashes."""
    image: Path
    kind: str
    settings: Settings
    mask: Path | None = None
    """White where colors must be preserved."""
    alias: str | None = None
    """`name` with the image's stem as its last component, unless that is ambiguous."""


def read_cases(data: Path, modes: Sequence[str], exclude: Path | None = None) -> list[Case]:
    """The rows of the table `data`, or the images in the directory `data` outside `exclude`.

    An image without a mode gives one case for each of `modes`.
    """
    if not data.exists():
        raise HarmonizeError(f"{data}: no such directory or table. Check the path.")
    if data.is_file() and data.suffix.lower() in FORMATS_BY_SUFFIX:
        raise HarmonizeError(f"{data}: this is one image. Give a directory or a table of cases.")
    if not modes or isinstance(modes, str):
        raise HarmonizeError(f"modes={modes}: expected a list, such as modes=[triadic].")
    cases = _list_cases(data, modes, exclude) if data.is_dir() else _parse_cases(data, modes)
    names = Counter(unicodedata.normalize("NFC", case.name).casefold() for case in cases)
    if duplicates := [name for name, count in names.items() if count > 1]:
        raise HarmonizeError(f"{data}: two cases would be named {duplicates[0]}. Rename one.")
    return _assign_aliases(cases)


def _assign_aliases(cases: list[Case]) -> list[Case]:
    aliases = [Path(case.name).with_name(case.image.stem).as_posix() for case in cases]
    images_by_name = defaultdict(set)
    for case, alias in zip(cases, aliases, strict=True):
        for name in (case.name, alias):
            images_by_name[name].add(case.image.resolve())
    return [
        replace(case, alias=alias) if len(images_by_name[alias]) == 1 else case
        for case, alias in zip(cases, aliases, strict=True)
    ]


def _list_cases(directory: Path, modes: Sequence[str], exclude: Path | None) -> list[Case]:
    names = [path.relative_to(directory) for path in media.find_images(directory, exclude)]
    if not names:
        raise HarmonizeError(f"{directory}: the directory contains no images.")
    stems = Counter(name.with_suffix("") for name in names)
    targets = [Settings.from_options(mode) for mode in modes]
    cases = []
    for name in names:
        stem = name.with_suffix("")
        label = stem.as_posix() + (f"-{name.suffix[1:]}" if stems[stem] > 1 else "")
        kind = name.parts[0] if len(name.parts) > 1 else _DEFAULT_KIND
        cases += [Case(f"{label}-{_get_mode_name(x)}", directory / name, kind, x) for x in targets]
    return cases


def _parse_cases(path: Path, modes: Sequence[str]) -> list[Case]:
    table = tables.read_table(path, ["image"], _COLUMNS)
    table = table.assign(**{column: "" for column in _COLUMNS if column not in table})
    masked = table[table["mask"] != ""]
    masks = dict(zip(masked.index, tables.parse_path_column(masked, "mask"), strict=True))
    decimal_commas = table[table["anchor"].str.fullmatch(r"[+-]?\d*,\d+")]
    degrees = tables.parse_number_column(decimal_commas, "anchor")
    anchors = dict(zip(decimal_commas.index, degrees, strict=True))
    cases, images = [], tables.parse_path_column(table, "image")
    for row, image in zip(table.itertuples(), images, strict=True):
        if not _is_valid_case_name(row.case):
            problem = f"{row.case!r} is not a valid file name. Use letters, digits, - and _."
            raise tables.make_cell_error(table, row.Index, "case", problem)
        for mode in [row.mode] if row.mode else modes:
            try:
                settings = Settings.from_options(mode, anchors.get(row.Index, row.anchor or ANCHOR))
            except HarmonizeError as error:
                raise HarmonizeError(f"{path}: row {row.Index}: {error}") from None
            name = row.case or image.stem
            name += "" if row.case and row.mode else f"-{_get_mode_name(settings)}"
            kind = row.kind or image.resolve().parent.name
            cases.append(Case(name, image, kind, settings, masks.get(row.Index)))
    return cases


def _get_mode_name(settings: Settings) -> str:
    return "auto" if settings.automatic else settings.modes[0].name


def _is_valid_case_name(name: str) -> bool:
    """Whether `name` is empty, or a relative path to a non-hidden file inside its directory."""
    is_printable = name.isprintable() and not {"\\", ":"} & set(name)
    parts = name.split("/") if name else []
    is_short = len(name.encode()) <= _MAX_NAME_BYTES
    return is_printable and is_short and all(part and not part.startswith(".") for part in parts)
