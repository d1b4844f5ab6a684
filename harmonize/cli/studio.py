"""`harmonize studio`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from harmonize.cli.browser import OpenBrowser, Port, announce_url
from harmonize.cli.option_groups import ModelOptions, expand_option_groups
from harmonize.cli.options import MaxMegapixels, get_pixel_limit


@expand_option_groups
def studio(
    *,
    path: Annotated[Path | None, Argument(help="An image, or a directory of images.")] = None,
    output: Annotated[
        Path, Option("--output", "-o", help="The output directory of exported commands.")
    ] = Path("harmonized"),
    port: Port = 0,
    open_browser: OpenBrowser = True,
    max_megapixels: MaxMegapixels = None,
    model: ModelOptions,
) -> None:
    """Harmonize images interactively, on a page that only this machine can open.

    Example: harmonize studio photos/
    """
    from harmonize.reporting.server import serve_routes
    from harmonize.studio.file_registry import FileRegistry

    arguments = ["--max-megapixels", str(max_megapixels)] if max_megapixels else []
    for name, value in vars(model).items():
        if value and value != getattr(ModelOptions, name):
            arguments += [f"--{name}", str(value)]
    arguments += [] if model.correct else ["--no-correct"]
    with TemporaryDirectory(prefix="harmonize-studio-") as upload_directory:
        registry = FileRegistry(path, output, Path(upload_directory))

        from harmonize.studio.site import StudioSite

        site = StudioSite(
            registry, model.load_pipeline(), get_pixel_limit(max_megapixels), arguments
        )
        if path and path.is_file():
            site.open_canvas(*registry.images.values())
        with serve_routes(site.build_routes(), "harmonize.studio", port=port) as url:
            announce_url(url, open_browser)
