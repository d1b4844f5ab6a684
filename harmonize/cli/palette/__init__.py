"""`harmonize palette`."""

from typer import Typer

from harmonize.cli.palette.collect import index_catalog, mine_library, show_library
from harmonize.cli.palette.extract import extract_colors
from harmonize.cli.palette.rank import rank_items

palette = Typer(
    help="Extract palettes, mine a palette library, and rank a catalog by preference.\n\n"
    "Example: harmonize palette extract photo.jpg",
    no_args_is_help=True,
    rich_markup_mode=None,
)
palette.command("extract")(extract_colors)
palette.command("mine")(mine_library)
palette.command("show")(show_library)
palette.command("index")(index_catalog)
palette.command("rank")(rank_items)
