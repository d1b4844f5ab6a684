"""The outputs of `ratings fit`: text, JSON records, tables, the model file and an HTML report."""

import textwrap
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from harmonize.ratings.fitting import FitResult
from harmonize.ratings.model import MODEL_FILE, Model
from harmonize.ratings.validation import compute_chance_limit
from harmonize.reporting.pages import write_page
from harmonize.reporting.plots import render_plot
from harmonize.storage.tables import write_table

REPORT_FILE = "report.html"
_TABLE_FILES = "predictions.csv", "features.csv", "feature_values.csv", "learning_curve.csv"
OUTPUT_FILES = MODEL_FILE, REPORT_FILE, *_TABLE_FILES

_MAX_BARS, _MAX_POINTS, _PLOT_WIDTH = 16, 2500, 5.6
_MAX_FEATURE_VALUES = 1_000_000
_BLUE, _ORANGE = "#2f5d8a", "#c4562d"


def build_metric_tables(result: FitResult) -> dict[str, pd.DataFrame]:
    """Return a table for each split, with one row per model."""
    tables = {}
    for index, split in enumerate(result.splits):
        table = pd.DataFrame({x.name: asdict(x.metrics[index]) for x in result.evaluations}).T
        table.columns = [name if name == "accuracy" else name.upper() for name in table]
        tables[f"{split.name} ({len(split.items):,} items)"] = table
    if None not in (by_fold := [model.validation.srocc_by_fold for model in result.evaluations]):
        next(iter(tables.values()))["SROCC by fold"] = by_fold
    return tables


def describe_method(result: FitResult) -> str:
    dataset, validation = result.dataset, result.best.validation
    extractor, learner = dataset.extractor, validation.learner
    has_classifier = any(model.validation.learner.is_classifier for model in result.evaluations)
    return (
        f"Predicting {dataset.rating_name} from {len(extractor.names)} features "
        f"({', '.join(extractor.columns[:20] or extractor.sets)})"
        f"{f', as {learner.pca} principal components' if learner.pca else ''}. "
        f"{len(validation.folds)} folds, grouped by {dataset.grouped_by}. "
        f"Accuracy tests whether a rating is above {learner.threshold:.10g}."
    ) + " A classifier's errors are relative to the class, 0 or 1." * has_classifier


def describe_selection(result: FitResult) -> str:
    (srocc, low, high), item_count = result.estimate, len(result.splits[0].items)
    correction = ", corrected for selection bias," * (len(result.evaluations) > 1)
    chance = f"chance alone can reach ±{compute_chance_limit(item_count):.2f}"
    uncertainty = chance if low is None else f"95% interval {low:.3f} to {high:.3f}"
    return (
        f"Chosen: {result.best.name}. It is {result.build_model().validation}. "
        f"Its cross-validated SROCC{correction} is {srocc:.3f} ({uncertainty})."
    )


def format_report(result: FitResult) -> str:
    by_split, format_value = build_metric_tables(result), "{:.3f}".format
    tables = [f"{name}\n{x.to_string(float_format=format_value)}" for name, x in by_split.items()]
    formulas = [f"{model.name}: {model.formula}" for model in result.evaluations if model.formula]
    return "\n\n".join([describe_method(result), *tables, *formulas, describe_selection(result)])


def build_records(result: FitResult) -> list[dict[str, Any]]:
    """Return one JSON record per model and split, then a summary of the selected model."""
    records = [
        {"model": model.name, "data": split.name, "items": len(split.items), **asdict(metrics)}
        | ({"srocc_by_fold": model.validation.srocc_by_fold} if split is result.splits[0] else {})
        | {"tuned": model.pipeline.hyperparameters, "formula": model.formula}
        for model in result.evaluations
        for split, metrics in zip(result.splits, model.metrics, strict=True)
    ]
    summary = {
        "chosen": result.best.name,
        "rating": result.dataset.rating_name,
        "grouped_by": result.dataset.grouped_by,
        "folds": len(result.best.validation.folds),
        "threshold": result.best.validation.learner.threshold,
        "expected": result.estimate._asdict(),
        "correlations": result.correlations,
        "importance": result.importance,
        "learning_curve": [point._asdict() for point in result.best.validation.learning_curve],
    }
    return [*records, summary]


def write_results(directory: Path, result: FitResult, model: Model) -> None:
    model.save(directory / MODEL_FILE)
    features = pd.DataFrame(result.correlations.items(), columns=["feature", "correlation"])
    features["family"] = features["feature"].map(model.extractor.get_family)
    features["importance"] = features["family"].map(result.importance)
    values = pd.DataFrame(result.splits[0].data.features, columns=model.extractor.names)
    strongest = features["feature"][: max(_MAX_BARS, _MAX_FEATURE_VALUES // len(values))]
    curve = pd.DataFrame(result.best.validation.learning_curve)
    tables = _build_prediction_table(result), features, values[strongest], curve
    for name, table in zip(_TABLE_FILES, tables, strict=True):
        write_table(directory / name, table)
    plots = [partial(_draw_scatter, result, index) for index in range(len(result.splits))]
    write_page(
        directory / REPORT_FILE,
        "ratings/report.html",
        result=result,
        selection=describe_selection(result),
        method=describe_method(result),
        metric_tables=build_metric_tables(result),
        scatter_plots=[render_plot(draw_plot, _PLOT_WIDTH) for draw_plot in plots],
        learning_curve=render_plot(partial(_draw_learning_curve, result), _PLOT_WIDTH),
        correlations=_render_bar_chart(result.correlations, "Pearson's r with the rating"),
        importance=_render_bar_chart(result.importance, "rise in RMSE when shuffled"),
    )


def _build_prediction_table(result: FitResult) -> pd.DataFrame:
    folds = result.best.validation.folds
    fold_numbers = {row: number for number, fold in enumerate(folds, 1) for row in fold}
    table = pd.concat(
        pd.DataFrame({"item": [item.name for item in split.items], "data": split.name})
        .assign(group=split.data.groups, rating=split.data.ratings)
        .assign(**{model.name: model.predictions[index] for model in result.evaluations})
        for index, split in enumerate(result.splits)
    ).reset_index(drop=True)
    return table.assign(fold=[fold_numbers.get(row, "") for row in table.index])


def _draw_scatter(result: FitResult, split_index: int, axes: Axes) -> None:
    split, best = result.splits[split_index], result.best
    stride = 1 + len(split.items) // _MAX_POINTS
    ratings, predictions = split.data.ratings[::stride], best.predictions[split_index][::stride]
    size, alpha = (5, 0.3) if len(ratings) > 500 else (16, 0.7)
    axes.scatter(ratings, predictions, size, _BLUE, alpha=alpha, lw=0)
    if not best.validation.learner.is_classifier:
        axes.plot(*[[ratings.min(), ratings.max()]] * 2, color="#888", lw=1)
    axes.set(title=split.name[-50:], xlabel=result.dataset.rating_name[:60], ylabel=best.name)


def _draw_learning_curve(result: FitResult, axes: Axes) -> None:
    item_counts, training, unseen = zip(*result.best.validation.learning_curve, strict=True)
    axes.plot(item_counts, training, "o-", color="#888", label="on the training items")
    axes.plot(item_counts, unseen, "o-", color=_BLUE, label="on unseen items")
    axes.set(title="Learning curve", xlabel="training items", ylabel="SROCC")
    axes.legend(frameon=False)


def _render_bar_chart(values: dict[str, float], axis_label: str) -> str:
    names, lengths = zip(*list(values.items())[:_MAX_BARS], strict=True)
    labels = [textwrap.fill(name, 36) for name in names]
    line_count = max(label.count("\n") + 1 for label in labels)

    def draw_bars(axes: Axes) -> None:
        colors = [_BLUE if length >= 0 else _ORANGE for length in lengths]
        axes.barh(range(len(names)), lengths, color=colors, tick_label=labels)
        axes.invert_yaxis()
        axes.set_xlabel(axis_label)

    return render_plot(draw_bars, _PLOT_WIDTH, 1 + 0.24 * len(names) * line_count)
