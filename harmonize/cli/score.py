"""`harmonize score`."""

import json
import os
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from harmonize.cli import console
from harmonize.cli.console import print_message, sanitize_text, track_progress
from harmonize.cli.options import Json, MaxMegapixels, get_pixel_limit
from harmonize.color.hex_colors import is_hex, split_colors
from harmonize.errors import HarmonizeError, format_error

if TYPE_CHECKING:
    from harmonize.ratings.features.sets import Item
    from harmonize.ratings.model import Model
    from harmonize.ratings.scoring import MoonSpencer, ScoredItem


def score(
    inputs: Annotated[
        list[str],
        Argument(help='Images, directories, "#hex,#hex" themes, or tables for a model of columns.'),
    ],
    model: Annotated[
        Path | None,
        Option(help="The output of `ratings fit`.", show_default="equation 37, or Moon-Spencer"),
    ] = None,
    reference: Annotated[
        Path | None, Option(help="For a model of pairs: the original image or directory.")
    ] = None,
    drivers: Annotated[int, Option(min=0, help="The number of drivers shown per score.")] = 3,
    max_megapixels: MaxMegapixels = None,
    as_json: Json = False,
) -> None:
    """Rank images or color themes by their predicted rating.

    Without --model, images get equation 37 of Wang et al., and themes the Moon-Spencer score.
    Both are very weak predictors of what people like. `ratings fit` makes a better one.

    Example: harmonize score designs/ "#264653,#2a9d8f,#e9c46a"
    """
    from harmonize.media import find_images
    from harmonize.pipeline.parallel import parallel_map
    from harmonize.ratings import scoring
    from harmonize.ratings.model import Model

    fitted = Model.load(model) if model else None
    if (reference is not None) != (fitted is not None and fitted.extractor.kind == "pairs"):
        raise HarmonizeError("--reference is required for a model of pairs, and only for one.")
    originals = find_images(reference) if reference and reference.is_dir() else []
    parsed = (item for text in inputs for item in _parse_input(text, fitted, reference, originals))
    items = list(dict.fromkeys(parsed))
    defaults = (scoring.MOON_SPENCER if item.colors else scoring.EQUATION_37 for item in items)
    jobs = [(item, fitted or default) for item, default in zip(items, defaults, strict=True)]

    def run_job(job: "tuple[Item, Model | MoonSpencer]") -> "ScoredItem | str":
        try:
            return scoring.score(*job, get_pixel_limit(max_megapixels))
        except Exception as error:
            return format_error(error, job[0].name)

    with console.catch_interrupt() as stop:
        results = list(track_progress(parallel_map(run_job, jobs, stop), len(jobs), "Scoring"))
    if len(results) < len(jobs):
        print_message(f"Stopped after {len(results)} of {len(jobs)}.")
        raise Exit(console.EXIT_INTERRUPTED)

    rankings: dict[str, tuple[Model | MoonSpencer, list[ScoredItem]]] = {}
    for (item, scorer), result in zip(jobs, results, strict=True):
        if isinstance(result, str):
            print_message(sanitize_text(f"error: {result}"))
            if as_json:
                print(json.dumps({"input": item.name, "error": result}))
        else:
            rankings.setdefault(scorer.name, (scorer, []))[1].append(result)
    for scorer, scored in rankings.values():
        _print_ranking(scorer, scored, drivers, as_json)
    if rankings and not fitted:
        print_message("For scores that match people's ratings, see: harmonize ratings fit --help")
    raise Exit(console.EXIT_FAILURE if any(isinstance(result, str) for result in results) else 0)


def _parse_input(
    text: str, model: "Model | None", reference: Path | None, originals: list[Path]
) -> "list[Item]":
    from harmonize.evaluation.pairs import find_pairs
    from harmonize.media import find_images
    from harmonize.ratings.features.sets import Item
    from harmonize.ratings.features.theme import parse_theme

    path, kind = Path(text), model.extractor.kind if model else None
    if model and kind == "rows":
        from harmonize.ratings.dataset import read_items
        from harmonize.ratings.schema import TableSchema

        schema = TableSchema(feature_columns=model.extractor.columns)
        return read_items(schema.read_table(path), model.extractor, schema)
    is_theme = _is_theme(text)
    if kind and is_theme != (kind == "themes"):
        raise HarmonizeError(f"{text}: the model scores {kind}, and this input is of another kind.")
    if is_theme:
        return [Item(text, colors=parse_theme(text))]
    if reference and not reference.exists():
        raise HarmonizeError(f"{reference}: there is no such file or directory. Check the path.")
    if not (files := find_images(path, reference) if os.path.isdir(text) else [path]):  # noqa: PTH112
        raise HarmonizeError(f"{path}: the directory contains no images.")
    if not (reference and reference.is_dir()):
        return [Item(str(file), file, reference) for file in files]
    if not os.path.isdir(text):  # noqa: PTH112
        return [Item(text, path, _find_original(path, originals))]
    references = {after: before for before, after in find_pairs(reference, path)}
    return [Item(str(file), file, references.get(file)) for file in files]


def _find_original(file: Path, originals: list[Path]) -> Path | None:
    """Return the original with `file`'s stem; of several, the one with the closest path."""

    def rank_path(original: Path) -> tuple[int, bool]:
        ancestors = (reversed(path.absolute().parent.parts) for path in (file, original))
        return len(list(takewhile(bool, map(eq, *ancestors)))), original.name == file.name

    matches = [path for path in originals if path.stem.casefold() == file.stem.casefold()]
    best = [path for path in matches if rank_path(path) == max(map(rank_path, matches))]
    return best[0] if len(best) == 1 else None


def _is_theme(text: str) -> bool:
    """An existing path takes precedence. Later colors are checked by `parse_theme`."""
    colors = split_colors(text)
    is_color_list = text.lstrip().startswith("#") or (len(colors) > 1 and is_hex(colors[0]))
    return is_color_list and not os.path.exists(text)  # noqa: PTH110 - Path.exists may raise


def _print_ranking(
    model: "Model | MoonSpencer", scored: "list[ScoredItem]", driver_count: int, as_json: bool
) -> None:
    ranked = sorted(scored, key=lambda item: item.score, reverse=not model.lower_is_better)
    label = f"{model.name} is {model.validation}."
    if not as_json:
        print(sanitize_text(f"Predicted {model.target_description}, best first. {label}"))
    width = min(max(len(item.name) for item in ranked), 48)
    for rank, item in enumerate(ranked, 1):
        drivers = dict(list(item.drivers.items())[:driver_count])
        if as_json:
            record = {"input": item.name, "rank": rank, "score": item.score, "drivers": drivers}
            metadata = {"model": model.name, "agreement": model.validation.srocc, "note": label}
            print(json.dumps(record | metadata))
        else:
            explanation = ", ".join(f"{name} {delta:+.2f}" for name, delta in drivers.items())
            line = f"{rank:>4}  {item.score:7.3f}  {item.name:<{width}}  {explanation}"
            print(sanitize_text(line.rstrip()))
