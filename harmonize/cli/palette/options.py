"""Options, item loading and swatch output that the palette commands share."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from harmonize.cli import console
from harmonize.color.hex_colors import RGB, rgb_to_hex
from harmonize.palettes.settings import Region

if TYPE_CHECKING:
    from harmonize.palettes.collection import CollectionItem
    from harmonize.palettes.recommendation.extraction_options import ExtractionOptions
    from harmonize.palettes.recommendation.sources import ItemSpec

RegionOption = Annotated[Region, Option(help="The image region; clothes excludes skin.")]
MaskOption = Annotated[
    Path | None, Option(help="Use only white pixels of a mask, or of a directory of masks.")
]


def load_with_progress(
    specs: Sequence["ItemSpec"],
    options: "ExtractionOptions",
    existing: Iterable["CollectionItem"] = (),
) -> tuple[list["CollectionItem"], int]:
    """Return the items and the exit code, and print errors. SIGINT keeps the items read so far."""
    from harmonize.palettes.recommendation.sources import load_items

    progress = partial(console.track_progress, description="Reading")
    with console.catch_interrupt() as stop:
        items, failures = load_items(specs, options, existing, stop, progress)
    for failure in failures:
        console.print_message(console.sanitize_text(f"error: {failure}"))
    if stop.is_set():
        console.print_message(f"Stopped after {len(items)} of {len(specs)} items.")
        return items, console.EXIT_INTERRUPTED
    return items, console.EXIT_FAILURE if failures else 0


def print_swatches(*segments: Iterable[RGB] | str) -> None:
    """Print one line of text and color segments. Colors appear only on a color terminal."""
    from rich.console import Console
    from rich.text import Text

    terminal, line = Console(highlight=False, soft_wrap=True), Text()
    for segment in segments:
        if isinstance(segment, str):
            line.append(console.sanitize_text(segment))
        elif segment and terminal.color_system and not terminal.no_color:
            line += Text.assemble(*(("   ", f"on {rgb_to_hex(color)}") for color in segment), " ")
    terminal.print(line)
