"""Options that all commands share."""

from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print one JSON object per line on stdout.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing outputs.")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda|mps", help="The compute device.")]
MaxMegapixels = Annotated[
    float | None, Option(min=0, max=1e6, help="Refuse larger images.", show_default="500")
]


def get_pixel_limit(megapixels: float | None) -> int:
    from harmonize.media import MAX_PIXELS

    return MAX_PIXELS if megapixels is None else int(megapixels * 1e6)
