"""`harmonize palette rank`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from harmonize.cli.console import EXIT_INTERRUPTED, print_message, sanitize_text
from harmonize.cli.options import Device, Json, MaxMegapixels, Overwrite, get_pixel_limit
from harmonize.cli.palette.options import RegionOption, load_with_progress, print_swatches
from harmonize.errors import HarmonizeError
from harmonize.palettes.settings import Region, Scorer

if TYPE_CHECKING:
    from harmonize.palettes.recommendation.ranking import Ranking

_METRICS_FORMAT = (
    "precision {precision:.3f} and recall {recall:.3f} in the top {top}; "
    "average precision {average_precision:.3f}"
)


def rank_items(
    catalog: Annotated[Path, Argument(help="An image directory, a table, or an index.")],
    library: Annotated[Path, Option("--library", "-l", help="A library that `mine` wrote.")],
    profile: Annotated[
        Path | None, Option(help="Your ratings of single colors: YAML, or a table.")
    ] = None,
    worn: Annotated[
        list[str] | None,
        Option(
            "--with",
            metavar="[KIND=]WHAT",
            help="A garment to combine each item with: an image, a catalog item, '#hex' or "
            "color words. Repeat it for a whole look.",
        ),
    ] = None,
    style: Annotated[list[str] | None, Option(help="A tag of the library or catalog.")] = None,
    color: Annotated[list[str] | None, Option(help="Filter by a color, such as 'navy'.")] = None,
    kind: Annotated[list[str] | None, Option(help="Filter by a kind, such as 'shoes'.")] = None,
    scorer: Annotated[
        Scorer, Option(help="Harmony from learned pairs, or from the nearest palette.")
    ] = Scorer.LEARNED,
    top: Annotated[int, Option(min=1, help="The number of items to list.")] = 20,
    output: Annotated[
        list[Path] | None, Option("--output", "-o", help="Write them as .html, .csv or .xlsx.")
    ] = None,
    relevance: Annotated[
        Path | None, Option(help="Report precision and recall against this relevance table.")
    ] = None,
    region: RegionOption = Region.SUBJECT,
    overwrite: Overwrite = False,
    max_megapixels: MaxMegapixels = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Rank a catalog by harmony with a look, and by your liking for its colors.

    Example: harmonize palette rank shop/ -l looks.palettes --with dress=red.jpg -o best.html
    """
    from harmonize.media import check_outputs
    from harmonize.palettes.collection import INDEX_KIND, load_index
    from harmonize.palettes.library import is_library, load_library
    from harmonize.palettes.recommendation import sources
    from harmonize.palettes.recommendation.extraction_options import ExtractionOptions
    from harmonize.palettes.recommendation.profile import read_profile
    from harmonize.palettes.recommendation.query_parser import parse_worn_pieces
    from harmonize.palettes.recommendation.ranking import Query, rank_catalog
    from harmonize.palettes.recommendation.reports import RANKING_SUFFIXES
    from harmonize.storage.weights import is_kind

    outputs = output or []
    for path in outputs:
        if path.suffix.lower() not in RANKING_SUFFIXES:
            raise HarmonizeError(f"{path}: unsupported suffix. Use {', '.join(RANKING_SUFFIXES)}.")
    check_outputs(outputs, [catalog, library, profile, relevance], overwrite)
    loaded_library = load_library(library)
    user_profile = read_profile(profile) if profile else None
    if scorer is Scorer.LEARNED and loaded_library.pair_model is None:
        print_message(f"{library} has too few items for a pair model; using --scorer paper.")

    options = ExtractionOptions(region, None, get_pixel_limit(max_megapixels), device)
    exit_code = 0
    if is_kind(catalog, INDEX_KIND):
        items = load_index(catalog)
    elif is_library(catalog):
        items = load_library(catalog).collection
    else:
        specs = sources.list_item_specs([catalog])
        check_outputs(outputs, sources.list_image_files(specs), overwrite)
        loaded_items, exit_code = load_with_progress(specs, options)
        items = sources.merge_items([], loaded_items)
        if exit_code == EXIT_INTERRUPTED or not items:
            raise Exit(exit_code)

    def rank_with_garments(texts: Sequence[str], directory: Path = Path()) -> "Ranking":
        pieces = parse_worn_pieces(worn or [], items, options)
        pieces += parse_worn_pieces(texts, items, options, directory)
        query = Query(pieces, style or (), color or (), kind or ())
        return rank_catalog(items, loaded_library, query, user_profile, scorer)

    queries = {}
    if relevance:
        from harmonize.palettes.recommendation.relevance import read_relevance

        queries = read_relevance(relevance, items.names)
    if not any(queries):
        _print_ranking(rank_with_garments([]), top, outputs, as_json)
    elif outputs:
        raise HarmonizeError(f"{relevance} has a query column, which --output does not support.")
    if relevance:
        rank_query = partial(rank_with_garments, directory=relevance.parent)
        _print_retrieval_metrics(queries, rank_query, top, as_json)
    raise Exit(exit_code)


def _print_ranking(ranking: "Ranking", top: int, outputs: Sequence[Path], as_json: bool) -> None:
    from harmonize.palettes.recommendation.reasons import list_top_items
    from harmonize.palettes.recommendation.reports import ranked_item_to_record, write_ranking

    top_items = list(list_top_items(ranking, top))
    for path in outputs:
        write_ranking(ranking, top_items, path)
    width = max((len(ranked.item.name) for ranked in top_items), default=0)
    for ranked in top_items:
        if as_json:
            print(json.dumps(ranked_item_to_record(ranked)))
        else:
            line = f"{ranked.rank:3} {ranked.score:.3f}  {ranked.item.name:{width}}  "
            if ranked.liking is not None:
                line += f"Liking {ranked.liking:.2f}, harmony {ranked.harmony:.2f}. "
            colors = [piece.palette.colors[0] for piece in ranked.item.pieces]
            print_swatches(colors, line, ranked.reasons[0].colors, ranked.reasons[0].text)
    if len(ranking.order) < len(ranking.catalog):
        print_message(f"{len(ranking.order)} of {len(ranking.catalog)} items match the query.")


def _print_retrieval_metrics(
    queries: dict[str, set[int]], rank: Callable[[list[str]], "Ranking"], top: int, as_json: bool
) -> None:
    from harmonize.palettes.recommendation.relevance import RetrievalMetrics

    def print_metrics(label: str, metrics: RetrievalMetrics, **fields: object) -> None:
        record = {**fields, "top": top, **asdict(metrics)}
        line = f"{sanitize_text(label)}: {_METRICS_FORMAT.format(**record)}"
        print(json.dumps(record) if as_json else line)

    results = []
    for query, relevant in queries.items():
        order = rank([text for text in query.split(" + ") if text]).order
        results.append(RetrievalMetrics.from_ranking(order.tolist(), relevant, top))
        if query:
            print_metrics(query, results[-1], query=query)
    label = "Mean" if any(queries) else "Ranking"
    print_metrics(label, RetrievalMetrics.from_mean(results), queries=len(results))
