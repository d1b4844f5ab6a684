"""`harmonize ratings`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from harmonize.cli.console import print_message, track_progress
from harmonize.cli.options import Json, MaxMegapixels, Overwrite, get_pixel_limit
from harmonize.errors import HarmonizeError

ratings = Typer(
    help="Analyze people's ratings: factor analysis of scales, and models that predict ratings.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

TablePath = Annotated[Path, Argument(help="A CSV or xlsx file.")]
OutputDirectory = Annotated[
    Path | None, Option("--output", "-o", help="A directory for the tables, report and any model.")
]
_RECIPE_HELP = "A paper's method (harmony-features, fsim-grnn, factor-analysis-gep), or YAML."
_MODELS_HELP = (
    "linear, m5, svr, forest, boosting, mlp, grnn, gep, equation37; or the "
    "classifiers logistic, svm-classifier, forest-classifier, mlp-classifier."
)


@ratings.command("factors")
def analyze_factors(
    table: TablePath,
    output: OutputDirectory = None,
    columns: Annotated[
        str, Option(metavar="A,B", help="The scales.", show_default="all numeric columns but ids")
    ] = "",
    ignore: Annotated[str, Option(metavar="A,B", help="Columns that are not scales.")] = "",
    variance: Annotated[
        float, Option(min=0, max=1, help="Keep factors until they explain this fraction.")
    ] = 0.85,
    factor_count: Annotated[int | None, Option("--factors", min=1, help="A fixed count.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Reduce rating scales to a few factors, and those to one score.

    The table has a column for each scale. This reports Cronbach's alpha, KMO and Bartlett's test,
    then principal factors after varimax, with their entropy and variance weights.

    Example: harmonize ratings factors answers.xlsx -o factors/
    """
    from harmonize.media import check_outputs
    from harmonize.ratings import questionnaire as report

    if not 0 <= variance <= 1:  # The parser accepts "nan".
        raise HarmonizeError(f"--variance {variance} is out of range; expected 0 to 1.")
    if output:
        check_outputs([output / name for name in report.OUTPUT_FILES], [table], overwrite)
    answers = report.read_questionnaire(table, _split_names(columns), _split_names(ignore))
    factors = answers.fit_factors(variance, factor_count)
    for note in answers.notes:
        print_message(f"note: {note}")
    if output:
        report.write_results(output, answers, factors)
    if as_json:
        print(json.dumps(report.build_record(answers, factors)))
    else:
        print(*report.format_summary(answers, factors), sep="\n")
        print("", report.build_loadings_table(answers, factors).round(2).to_string(), sep="\n")
        print("", report.build_weights_table(factors).round(3).to_string(na_rep=""), sep="\n")
    hint = f"Open {output / report.REPORT_FILE}" if output else "Add -o DIRECTORY to save results."
    print_message(hint)


@ratings.command("fit")
def fit_ratings(
    table: TablePath,
    output: OutputDirectory = None,
    rating: Annotated[
        str, Option(metavar="A,B", help="The column to predict; several are averaged.")
    ] = "",
    image: Annotated[str | None, Option(metavar="COLUMN", help="The rated images.")] = None,
    reference: Annotated[str | None, Option(metavar="COLUMN", help="Their originals.")] = None,
    directory: Annotated[
        Path | None, Option("--folder", help="The image directory.", show_default="the table's")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Items with equal values stay in one fold.")
    ] = None,
    columns: Annotated[str, Option(metavar="A,B", help="Numeric columns to predict from.")] = "",
    recipe: Annotated[str | None, Option(metavar="NAME|FILE", help=_RECIPE_HELP)] = None,
    features: Annotated[
        str | None, Option(metavar="A,B", help="color, quality, both of them, theme or columns.")
    ] = None,
    models: Annotated[str | None, Option(metavar="A,B", help=_MODELS_HELP)] = None,
    folds: Annotated[int | None, Option(help="The number of folds.")] = None,
    pca: Annotated[int | None, Option(help="The number of principal components to use.")] = None,
    threshold: Annotated[
        float | None, Option(help="The rating that separates two classes.", show_default="median")
    ] = None,
    test: Annotated[Path | None, Option(help="A second table, used only for testing.")] = None,
    lower_is_better: Annotated[
        bool | None,
        Option(
            "--lower-is-better/--higher-is-better",
            help="How `score` ranks.",
            show_default="higher, except for dmos",
        ),
    ] = None,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Shuffle the ratings, as a control for chance.")
    ] = False,
    seed: Annotated[int, Option(min=0, max=2**31, help="Seeds the folds and the models.")] = 0,
    max_megapixels: MaxMegapixels = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Fit models to rated images, pairs or themes, and keep the best by cross-validation.

    Columns are found by their names and contents. Rows of one item are averaged, and rows marked
    `test` in a `split` column are used only for testing.

    Example: harmonize ratings fit ratings.csv -o model/
    """
    from harmonize.media import check_outputs
    from harmonize.ratings import report
    from harmonize.ratings.dataset import read_dataset
    from harmonize.ratings.fitting import fit_models
    from harmonize.ratings.recipe import Recipe
    from harmonize.ratings.schema import TableSchema

    settings = (Recipe.from_name(recipe) if recipe else Recipe()).override(
        features=features, models=models, folds=folds, pca=pca, threshold=threshold
    )
    if shuffle and output:
        raise HarmonizeError("--shuffle fits noise, so its model is not saved. Omit -o.")
    rating_columns, feature_columns = _split_names(rating), _split_names(columns)
    schema = TableSchema(rating_columns, image, reference, group, feature_columns, directory)
    dataset, test_dataset = read_dataset(table, schema, settings.features), None
    if test:
        schema = replace(schema, feature_columns=dataset.extractor.columns)
        test_schema = replace(schema, group_column=None, directory=None)
        test_dataset = read_dataset(test, test_schema, dataset.extractor.sets)
    if output:
        items = [*dataset.items, *(test_dataset.items if test_dataset else ())]
        inputs = [table, test, *(file for item in items for file in (item.image, item.reference))]
        if items[0].image:
            inputs += [directory or table.parent, test.parent if test else None]
        check_outputs([output / name for name in report.OUTPUT_FILES], inputs, overwrite)
    max_pixels = get_pixel_limit(max_megapixels)
    result = fit_models(dataset, settings, test_dataset, seed, shuffle, max_pixels, track_progress)
    for note in result.notes:
        print_message(f"note: {note}")
    if as_json:
        print(*map(json.dumps, report.build_records(result)), sep="\n")
    else:
        print(report.format_report(result), flush=True)
    if output:
        report.write_results(output, result, result.build_model(lower_is_better))
        page = output / report.REPORT_FILE
        print_message(f"Open {page}. Next: harmonize score --model {output} ...")
    elif not (as_json or shuffle):
        print_message("Add -o DIRECTORY to save the model and a report.")


def _split_names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))
