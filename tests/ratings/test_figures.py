"""Reproduces the measurements in docs/ratings-results.md with the commands given there."""

import json

import numpy as np
import pandas as pd
import pytest

from harmonize.media import find_images
from harmonize.ratings.agreement import compute_pearson, compute_spearman
from harmonize.ratings.dataset import read_dataset
from harmonize.ratings.equation37 import PHOTO_STATISTICS, fit_bounds
from harmonize.ratings.features.sets import Item
from harmonize.ratings.features.theme import parse_theme
from harmonize.ratings.folds import split_stratified_groups
from harmonize.ratings.models.gep import GEP
from harmonize.ratings.models.registry import MODELS
from harmonize.ratings.recipe import Recipe
from harmonize.ratings.schema import TableSchema
from harmonize.ratings.scoring import EQUATION_37, MOON_SPENCER, score
from harmonize.ratings.training import LabeledData, Learner
from harmonize.ratings.validation import CrossValidation, select_best_model

pytestmark = pytest.mark.figures

REGRESSORS = "linear,m5,svr,forest,boosting,mlp,grnn,gep"


@pytest.fixture
def ratings_directory(shared):
    return shared / "data/ratings"


@pytest.fixture
def run_fit(run_cli, capfd):
    """Runs `ratings fit`; returns each model's metrics on the last split, and the summary."""

    def run_command(*arguments):
        lines = run_cli("ratings", "fit", *arguments, "--json").stdout.splitlines()
        *records, summary = map(json.loads, lines)
        table = pd.DataFrame(records).groupby("model", sort=False).last()
        with capfd.disabled():
            print("\n", *arguments, summary["chosen"], summary["expected"])
            print(table.drop(columns=["data", "tuned", "formula"]).round(3).to_string())
        return table, summary

    return run_command


def test_theme_model_reaches_minimum_plcc(run_fit, ratings_directory):
    table, summary = run_fit(
        ratings_directory / "themes/mturk.csv", "--models", REGRESSORS, "--folds", 2
    )
    assert table.plcc[summary["chosen"]] >= 0.81


@pytest.mark.parametrize("pca", [0, 8])
def test_live(run_fit, ratings_directory, pca):
    table, summary = run_fit(
        ratings_directory / "live/dmos.csv", "--models", REGRESSORS, "--pca", pca
    )
    assert summary["folds"] == 7
    assert table.srocc["grnn"] >= 0.93
    assert table.srocc[summary["chosen"]] >= 0.95


def test_oasis(run_fit, ratings_directory):
    _, summary = run_fit(ratings_directory / "oasis/ratings.csv", "--recipe", "harmony-features")
    assert summary["grouped_by"] == "theme"
    assert summary["expected"]["srocc"] >= 0.30


def test_color_words(run_cli, run_fit, ratings_directory):
    words = ratings_directory / "colour_words/ratings.csv"
    run_cli("ratings", "factors", words, "-o", "all")
    table, _ = run_fit("all/scores.csv", "--models", REGRESSORS, "--folds", 3)
    assert table.r2["gep"] >= 0.945
    run_cli("ratings", "factors", words, "--ignore", "like-dislike", "-o", "rest")
    table, _ = run_fit(
        "rest/scores.csv", "--rating", "like-dislike", "--models", REGRESSORS, "--folds", 3
    )
    assert table.r2["gep"] >= table.r2.max() - 0.1


def test_gep_recovers_the_polynomial():
    actual = []
    for seed in range(100, 110):
        points = np.random.default_rng(seed).uniform(-10, 10, (1100, 3))
        x, y, z = points.T
        values = x * x + x * y - z
        model = GEP(random_state=seed).fit(points[:100], values[:100])
        actual.append(model.score(points[100:], values[100:]))
        print(f"{actual[-1]:.6f}", model.formula("xyz"))
    assert sum(r2 >= 0.999 for r2 in actual) >= 9


@pytest.mark.parametrize(
    ("table", "fold_count"),
    [("live/dmos.csv", 7), ("oasis/ratings.csv", 3), ("themes/mturk.csv", 3)],
)
def test_shuffled_ratings_give_near_zero_correlation(ratings_directory, table, fold_count):
    dataset = read_dataset(ratings_directory / table, TableSchema())
    rows = np.flatnonzero(~dataset.test_mask)[:500]
    features = dataset.extractor.extract([dataset.items[index] for index in rows])
    groups = dataset.groups[rows]
    names = [name for name in MODELS if name != "equation37" or "oasis" in table]

    def compute_sroccs(name, pca, seed):
        ratings = np.random.default_rng(seed).permutation(dataset.ratings[rows])
        data = LabeledData(features, ratings, groups)
        folds = split_stratified_groups(groups, ratings, fold_count, seed)
        learner = Learner(name, np.median(ratings), pca, seed)
        pipelines = [learner.train(data.drop_rows(fold)) for fold in folds]
        validation = CrossValidation(learner, data, folds, pipelines)
        # Per-fold offsets bias the pooled correlation downward, which could hide a leak.
        centered = validation.predictions.copy()
        for fold, pipeline in zip(folds, pipelines, strict=True):
            fitted = pipeline(data.drop_rows(fold).features)
            centered[fold] -= fitted.mean() if np.ptp(fitted) else fitted[0]
        return compute_spearman(centered, ratings), validation.srocc_by_fold

    seeds = range(max(2, 500 // len(rows)))
    pooled, by_fold = np.mean(
        [[compute_sroccs(name, pca, seed) for name in names for pca in (0, 8)] for seed in seeds], 0
    ).T
    for name, means in (("pooled", pooled), ("by fold", by_fold)):
        print(f"\n{table}, shuffled, {name}: {means.min():.3f} to {means.max():.3f}")
    assert abs(pooled).max() < 0.15
    assert abs(by_fold).max() < 0.15


@pytest.mark.parametrize("item_count", [12, 20, 40])
def test_small_tables_of_noise_score_near_zero(item_count):
    def estimate_srocc(seed):
        rng, groups = np.random.default_rng(seed), np.arange(item_count)
        data = LabeledData(rng.normal(size=(item_count, 16)), rng.normal(size=item_count), groups)
        folds = split_stratified_groups(
            groups, data.ratings, Recipe().fill_defaults(item_count).folds, seed
        )
        learner = Learner("linear", 0, seed=seed)
        pipelines = [learner.train(data.drop_rows(fold)) for fold in folds]
        return select_best_model([CrossValidation(learner, data, folds, pipelines)])[1]

    actual = list(map(estimate_srocc, range(1000, 1050)))
    mean = np.mean([estimate.srocc for estimate in actual])
    false_positives = sum(estimate.exceeds_chance(item_count) for estimate in actual)
    print(f"\n{item_count} noise items: mean {mean:.3f}, {false_positives} of 50 exceed chance")
    assert abs(mean) < 0.15
    assert false_positives <= 5
    assert sum(low is not None and not low <= 0 <= high for _, low, high in actual) <= 5


def test_default_models_report_their_measured_srocc(ratings_directory):
    oasis = read_dataset(ratings_directory / "oasis/ratings.csv", TableSchema())
    actual = compute_spearman(
        EQUATION_37.predict(oasis.extractor.extract(oasis.items)), oasis.ratings
    )
    assert actual == pytest.approx(EQUATION_37.validation.srocc, abs=0.005)

    test = pd.read_csv(ratings_directory / "themes/mturk.csv").query("split == 'test'")
    themes = map(parse_theme, test.filter(regex=r"c\d").agg(",".join, axis=1))
    orders = np.array([score(Item("", colors=theme), MOON_SPENCER).score for theme in themes])
    ratings = test.rating.to_numpy()
    print(f"\nequation 37: {actual:.3f}. Moon-Spencer: {compute_spearman(orders, ratings):.3f}")
    print(f"Moon-Spencer, Pearson: {compute_pearson(orders, ratings):.3f}")
    assert compute_spearman(orders, ratings) == pytest.approx(
        MOON_SPENCER.validation.srocc, abs=0.005
    )


def test_equation_37_bounds_match_training_photos(shared):
    files = find_images(shared / "data/images/train/photo")
    rows = EQUATION_37.extractor.extract([Item(file.name, file) for file in files])
    low, high = fit_bounds(rows)
    actual = dict(zip(EQUATION_37.extractor.names, np.c_[low, rows.mean(0), high], strict=True))
    for name, expected in PHOTO_STATISTICS.items():
        assert actual[name] == pytest.approx(expected, rel=0.01), name
