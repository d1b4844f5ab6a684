"""Load collection items from image directories and tables, and merge them with existing items."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event

from harmonize.color.hex_colors import is_hex, split_colors
from harmonize.errors import HarmonizeError
from harmonize.media.formats import FORMATS_BY_SUFFIX
from harmonize.palettes.collection import Collection, CollectionItem, ItemPiece
from harmonize.palettes.palette import Palette
from harmonize.palettes.recommendation.color_words import get_representative_color
from harmonize.palettes.recommendation.extraction_options import ExtractionOptions, ImageSource
from harmonize.palettes.recommendation.garments import NON_GARMENT_LABELS, find_kind
from harmonize.palettes.recommendation.name_index import NameIndex, normalize_text

MAX_PIECES, MAX_COLORS = 40, 16  # per look and per garment
ExtractionResults = Iterable[Palette | HarmonizeError]


@dataclass(frozen=True)
class PieceSpec:
    """A piece before extraction. If `palette` is None, it is extracted from `image`."""

    kind: str
    image: ImageSource | None
    palette: Palette | None = None


@dataclass
class ItemSpec:
    name: str
    source: str
    pieces: list[PieceSpec] = field(default_factory=list)
    tags: set[str] = field(default_factory=set)


def list_item_specs(sources: Iterable[Path]) -> list[ItemSpec]:
    """List the items of directories, images and tables, each once. Subdirectories become tags."""
    specs: list[ItemSpec] = []
    for source in sources:
        if not source.exists():
            raise HarmonizeError(f"{source}: there is no such file or directory. Check the path.")
        if source.is_dir() or source.suffix.lower() in FORMATS_BY_SUFFIX:
            root = (source if source.is_dir() else source.parent).resolve()
            source_specs = [_make_image_spec(root, i.name) for i in ImageSource.from_path(source)]
        else:
            source_specs = _read_table_specs(source)
        listed = {spec.source for spec in specs}
        specs += (spec for spec in source_specs if spec.source not in listed)
    return specs


def list_image_files(specs: Iterable[ItemSpec]) -> list[Path]:
    return [piece.image.file for spec in specs for piece in spec.pieces if piece.image]


def remove_missing_items(
    existing: Iterable[CollectionItem], sources: Iterable[Path], specs: Iterable[ItemSpec]
) -> list[CollectionItem]:
    """Drop the images of `existing` that are under a directory in `sources` but not in `specs`."""
    directories = tuple(os.path.join(s.resolve(), "") for s in sources if s.is_dir())  # noqa: PTH118
    listed = {spec.source for spec in specs}

    def is_scanned(item: CollectionItem) -> bool:
        return item.source == item.pieces[0].file and item.source.startswith(directories)

    return [item for item in existing if item.source in listed or not is_scanned(item)]


def merge_items(old: Sequence[CollectionItem], new: Sequence[CollectionItem]) -> Collection:
    """`new` items replace `old` items with the same source; an image keeps its old tags.

    The items are sorted, so the result is independent of the order in which they were added.
    """
    old_tags = {item.source: item.tags for item in old if item.source == item.pieces[0].file}
    sources = {item.source for item in new}
    items = [item for item in old if item.source not in sources]
    for item in new:
        tags = old_tags.get(item.source)
        items.append(replace(item, tags=tuple(sorted({*item.tags, *tags}))) if tags else item)
    return Collection.from_items(sorted(items, key=lambda item: (item.source, item.name)))


def add_tags(specs: Sequence[ItemSpec], path: Path) -> None:
    """Update `specs` from a table with a `tags` column and a column of item names."""
    from harmonize.palettes.recommendation.table_columns import read_columns
    from harmonize.storage.tables import make_cell_error

    table = read_columns(path, ["tags"], ["file", "look", "name"])
    if len(table.columns) == 1:
        raise HarmonizeError(f"{path}: there is no column file, look or name. Add one of them.")
    names, column = NameIndex([spec.name for spec in specs]), table.columns[1]
    for row, name, tags in zip(table.index, table[column], table["tags"], strict=True):
        try:
            specs[names.find_unique(name)].tags.update(_parse_tags(tags))
        except HarmonizeError as error:
            raise make_cell_error(table, row, column, str(error)) from None


def load_items(
    specs: Sequence[ItemSpec],
    options: ExtractionOptions,
    existing: Iterable[CollectionItem] = (),
    stop: Event | None = None,
    progress: Callable[[ExtractionResults, int], ExtractionResults] = lambda results, _: results,
) -> tuple[list[CollectionItem], list[HarmonizeError]]:
    """Return the items whose images were all read before `stop` was set, and the errors.

    An image whose cache key matches a piece in `existing` is not read again.
    """
    cached = {(p.file, p.cache_key): p.palette for i in existing for p in i.pieces if p.cache_key}
    pieces = (piece for spec in specs for piece in spec.pieces)
    images = {str(p.image.file): p.image for p in pieces if p.image and not p.palette}
    cache_keys = {file: options.compute_cache_key(image.file) for file, image in images.items()}
    palettes = {key[0]: cached[key] for key in cache_keys.items() if key in cached}
    failures = []
    if uncached := [image for file, image in images.items() if file not in palettes]:
        from harmonize.palettes.recommendation.image_palettes import PaletteExtractor

        results = progress(PaletteExtractor(options).extract_all(uncached, stop), len(uncached))
        for result, image in zip(results, uncached, strict=False):
            if isinstance(result, Palette):
                palettes[str(image.file)] = result
            else:
                failures.append(result)

    def build_pieces(spec: ItemSpec) -> Iterator[ItemPiece]:
        for piece in spec.pieces:
            file = str(piece.image.file) if piece.image else ""
            if piece.palette:
                yield ItemPiece(piece.palette, piece.kind, file)
            elif file in palettes:
                yield ItemPiece(palettes[file], piece.kind, file, cache_keys[file])

    items = [
        CollectionItem(spec.name, loaded, tuple(sorted(spec.tags)), spec.source)
        for spec in specs
        if len(loaded := tuple(build_pieces(spec))) == len(spec.pieces)
    ]
    return items, failures


def parse_palette(text: str) -> Palette:
    """Parse hex colors or color words, such as "#0b5fff #fff" or "navy, dark red"."""
    words = split_colors(text)
    if not all(map(is_hex, words)):
        words = [phrase.strip() for phrase in re.split("[,;/]", text) if phrase.strip()]
    if not 0 < len(words) <= MAX_COLORS:
        raise HarmonizeError(f"{text[:40]!r}: {len(words)} colors; expected 1 to {MAX_COLORS}.")
    return Palette.from_uniform_colors(*map(get_representative_color, words))


def _make_image_spec(root: Path, name: str) -> ItemSpec:
    file, tags = root / name, {normalize_text(directory) for directory in name.split("/")[:-1]}
    return ItemSpec(name, str(file), [PieceSpec(find_kind(name), ImageSource(file, name))], tags)


def _read_table_specs(path: Path) -> list[ItemSpec]:
    from harmonize.palettes.recommendation.table_columns import read_columns
    from harmonize.storage.tables import make_cell_error, parse_path_column

    table = read_columns(path, [], ["file", "color", "kind", "look", "name", "tags"])
    if "file" not in table and "color" not in table:
        raise HarmonizeError(f"{path}: there is no column file or color. Add one of them.")
    files: dict[int, Path] = {}
    if "file" in table:
        image_rows = table[table["file"] != ""]
        paths = parse_path_column(image_rows, "file", path.parent.resolve())
        files = dict(zip(image_rows.index, paths, strict=True))

    specs: dict[str | int, ItemSpec] = {}
    source, palettes = str(path.resolve()), dict[str, Palette]()
    for row, cells in zip(table.index, table.to_dict("records"), strict=True):
        kind, colors = normalize_text(cells.get("kind", "")), cells.get("color", "")
        if kind in NON_GARMENT_LABELS:
            continue
        if "look" in table and not cells["look"]:
            raise make_cell_error(table, row, "look", "the cell is empty. Name every row's look.")
        if not colors and row not in files:
            raise HarmonizeError(f"{path}: row {row} has no file and no color. Fill in one.")
        # A vendor's color name, such as "Midnight", is less precise than the row's image.
        if row in files and not all(map(is_hex, split_colors(colors))):
            colors = ""
        try:
            if colors and colors not in palettes:
                palettes[colors] = parse_palette(colors)
        except HarmonizeError as error:
            raise make_cell_error(table, row, "color", str(error)) from None

        file = cells.get("file", "").replace("\\", "/")
        image = ImageSource(Path(os.path.normpath(files[row])), file) if file else None
        name = cells.get("look") or cells.get("name") or file or f"{colors} {kind}".strip()
        spec = specs.setdefault(cells.get("look", row), ItemSpec(name, source))
        kind = kind or find_kind(f"{file} {cells.get('name', '')}")
        spec.pieces.append(PieceSpec(kind, image, palettes.get(colors)))
        spec.tags.update(_parse_tags(cells.get("tags", "")))
        if len(spec.pieces) > MAX_PIECES:
            message = f"{name!r} has over {MAX_PIECES} garments. Give each look its own name."
            raise make_cell_error(table, row, "look", message)
    if not specs:
        raise HarmonizeError(f"{path}: no garment rows, only skin, hair or background. Add one.")
    return list(specs.values())


def _parse_tags(cell: str) -> set[str]:
    return set(map(normalize_text, re.split("[,;|\n]", cell))) - {""}
