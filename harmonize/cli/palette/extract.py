"""`harmonize palette extract`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harmonize.cli import console
from harmonize.cli.options import Device, Json, MaxMegapixels, Overwrite, get_pixel_limit
from harmonize.cli.palette.options import MaskOption, RegionOption, print_swatches
from harmonize.errors import HarmonizeError
from harmonize.palettes.settings import DEFAULT_COLOR_COUNT, Region


def extract_colors(
    inputs: Annotated[list[Path], Argument(help="Image files or directories.")],
    output: Annotated[
        list[Path] | None,
        Option("--output", "-o", help="Write one image's palette: .json, .png, .gpl or .ase."),
    ] = None,
    colors: Annotated[
        int, Option("--colors", "-n", min=1, max=32, help="The maximum number of colors.")
    ] = DEFAULT_COLOR_COUNT,
    region: RegionOption = Region.WHOLE,
    mask: MaskOption = None,
    overwrite: Overwrite = False,
    max_megapixels: MaxMegapixels = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Show an image's dominant colors, with their shares and names.

    Example: harmonize palette extract photo.jpg --region subject -o photo.gpl -o photo.ase
    """
    from harmonize.media import check_outputs
    from harmonize.palettes.files import check_suffix, palette_to_records, write_palette
    from harmonize.palettes.recommendation.extraction_options import ExtractionOptions, ImageSource

    outputs = output or []
    images = [image for path in inputs for image in ImageSource.from_path(path)]
    if outputs and len(images) > 1:
        raise HarmonizeError("--output requires one input image. For several, use --json.")
    for path in outputs:
        check_suffix(path)
    options = ExtractionOptions(region, mask, get_pixel_limit(max_megapixels), device, colors)
    files = [image.file for image in images]
    check_outputs(outputs, [*inputs, *files, *options.list_mask_paths()], overwrite)

    from harmonize.palettes.recommendation.image_palettes import PaletteExtractor

    extractor, exit_code = PaletteExtractor(options), 0
    with console.catch_interrupt() as stop:
        for result, image in zip(extractor.extract_all(images, stop), images, strict=False):
            record: dict[str, object] = {"input": str(image.file)}
            if isinstance(result, HarmonizeError):
                console.print_message(console.sanitize_text(f"error: {result}"))
                record["error"], exit_code = str(result), console.EXIT_FAILURE
            else:
                record["colors"] = rows = palette_to_records(result)
                for path in outputs:
                    write_palette(result, path)
                if not as_json:
                    print(console.sanitize_text(str(image.file)))
                    for color, row in zip(result.colors, rows, strict=True):
                        print_swatches([color], "{hex} {share:6.1%}  {name}".format(**row))
            if as_json:
                print(json.dumps(record))
    raise Exit(console.EXIT_INTERRUPTED if stop.is_set() else exit_code)
