"""`harmonize palette mine`, `show` and `index`."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from harmonize.cli.console import EXIT_FAILURE, EXIT_INTERRUPTED, exit_with_error, print_message
from harmonize.cli.option_groups import expand_option_groups
from harmonize.cli.options import Device, Json, MaxMegapixels, Overwrite, get_pixel_limit
from harmonize.cli.palette import options as shared
from harmonize.color.hex_colors import rgb_to_hex
from harmonize.errors import HarmonizeError
from harmonize.palettes.settings import MiningSettings, Region

if TYPE_CHECKING:
    from harmonize.palettes.collection import Collection
    from harmonize.palettes.library import Library

SourcesArgument = Annotated[
    list[Path], Argument(help="Tables, or image directories whose subdirectories are tags.")
]
_PAGE_HELP = "Also write this .html page."
_THRESHOLD_HELP = "The maximum mean difference in a group. Lower values give more groups."
_SUPPORT_HELP = "The minimum fraction of the collection in a palette's group."


@dataclass
class CollectionOptions:
    add: Annotated[bool, Option("--add", help="Add to the output if it exists.")] = False
    tags: Annotated[Path | None, Option(help="Extra tags: a table of file and tags.")] = None
    mask: shared.MaskOption = None
    overwrite: Overwrite = False
    max_megapixels: MaxMegapixels = None
    device: Device = "auto"


def _declare_fraction(setting: str, description: str) -> Any:
    default = getattr(MiningSettings, setting)
    return Option(min=0, max=1, help=description, show_default=str(default))


@expand_option_groups
def mine_library(
    sources: SourcesArgument,
    output: Annotated[Path, Option("--output", "-o", help="The library to write.")],
    options: CollectionOptions,
    page: Annotated[Path | None, Option(help=_PAGE_HELP)] = None,
    region: shared.RegionOption = Region.WHOLE,
    threshold: Annotated[float | None, _declare_fraction("threshold", _THRESHOLD_HELP)] = None,
    min_support: Annotated[float | None, _declare_fraction("min_support", _SUPPORT_HELP)] = None,
    seed: Annotated[
        int | None,
        Option(min=0, help="Seed of pair shuffling.", show_default=str(MiningSettings.seed)),
    ] = None,
    as_json: Json = False,
) -> None:
    """Group a collection's palettes into a library, and fit a model of color pairs.

    With --add, the library keeps its settings unless others are given.

    Example: harmonize palette mine looks/ -o looks.palettes --page looks.html
    """
    from harmonize.palettes.library import load_library, save_library
    from harmonize.palettes.recommendation.mining import mine_palettes

    old = load_library(output) if options.add and output.exists() else None
    overrides = {"threshold": threshold, "min_support": min_support, "seed": seed}
    changes = {name: value for name, value in overrides.items() if value is not None}
    settings = replace(old.settings if old else MiningSettings(), **changes)  # type: ignore[arg-type]

    stored = old.collection if old else None
    collection, exit_code = _collect_items(stored, sources, region, options, output, page)
    library = mine_palettes(collection, settings)
    save_library(library, output)
    _print_library(library, page, as_json)
    print_message(f"Wrote {output}: {len(library.groups)} palettes from {len(collection)} items.")
    if library.groups[0].support < settings.min_support:
        print_message("No group reaches --min-support, so the largest is kept. Raise --threshold.")
    raise Exit(exit_code)


def show_library(
    library: Annotated[Path, Argument(help="A library that `mine` wrote.")],
    output: Annotated[Path | None, Option("--output", "-o", help=_PAGE_HELP)] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """List a library's palettes, with their support, tags and examples.

    Example: harmonize palette show looks.palettes -o looks.html
    """
    from harmonize.palettes.library import load_library

    _check_page_output(output, [library], overwrite)
    _print_library(load_library(library), output, as_json)


@expand_option_groups
def index_catalog(
    sources: SourcesArgument,
    output: Annotated[Path, Option("--output", "-o", help="The index to write.")],
    options: CollectionOptions,
    region: shared.RegionOption = Region.SUBJECT,
    as_json: Json = False,
) -> None:
    """Extract and store a catalog's palettes, so that `rank` reads no images.

    Example: harmonize palette index shop/ -o shop.index
    """
    from harmonize.palettes.collection import load_index, save_index

    stored = load_index(output) if options.add and output.exists() else None
    catalog, exit_code = _collect_items(stored, sources, region, options, output)
    save_index(catalog, output)
    if as_json:
        print(json.dumps({"output": str(output), "items": len(catalog)}))
    print_message(f"Wrote {output}: {len(catalog)} items.")
    raise Exit(exit_code)


def _check_page_output(page: Path | None, inputs: list[Path | None], overwrite: bool) -> None:
    from harmonize.media import check_outputs

    if page and page.suffix.lower() != ".html":
        raise HarmonizeError(f"{page}: a page requires the suffix .html.")
    check_outputs([page] if page else [], inputs, overwrite)


def _collect_items(
    stored: "Collection | None",
    paths: list[Path],
    region: Region,
    options: CollectionOptions,
    output: Path,
    page: Path | None = None,
) -> tuple["Collection", int]:
    """Check `output` and `page`, then merge the items of `paths` into `stored`.

    An interrupted run is returned for --add to resume, unless it would replace a complete output.
    """
    from harmonize.media import check_outputs
    from harmonize.palettes.recommendation import sources
    from harmonize.palettes.recommendation.extraction_options import ExtractionOptions

    max_pixels = get_pixel_limit(options.max_megapixels)
    extraction = ExtractionOptions(region, options.mask, max_pixels, options.device)
    specs = sources.list_item_specs(paths)
    inputs = [*paths, options.tags, *sources.list_image_files(specs), *extraction.list_mask_paths()]
    check_outputs([output], inputs, overwrite=True)
    is_replacing = output.exists() and stored is None
    if is_replacing and not options.overwrite:
        raise HarmonizeError(f"{output} exists. Pass --add to extend it, or --overwrite.")
    _check_page_output(page, [*inputs, output], options.overwrite)
    if options.tags:
        sources.add_tags(specs, options.tags)
    existing = sources.remove_missing_items(stored or [], paths, specs)
    items, exit_code = shared.load_with_progress(specs, extraction, existing)
    is_interrupted = exit_code == EXIT_INTERRUPTED
    if not items or (is_interrupted and is_replacing):
        exit_with_error(f"{output} was not written.", exit_code or EXIT_FAILURE)
    if is_interrupted:
        print_message("To resume, run the same command with --add.")
    return sources.merge_items(existing, items), exit_code


def _print_library(library: "Library", page: Path | None, as_json: bool) -> None:
    from harmonize.palettes.recommendation.reports import library_to_records, write_library_page

    if page:
        write_library_page(library, page)
    for group, record in zip(library.groups, library_to_records(library), strict=True):
        if as_json:
            print(json.dumps(record))
            continue
        colors = " ".join(map(rgb_to_hex, group.palette.colors))
        line = f"{record['palette']:3} {group.support:6.1%}  {colors}  {', '.join(group.tags)}"
        shared.print_swatches(group.palette.colors, line.rstrip())
