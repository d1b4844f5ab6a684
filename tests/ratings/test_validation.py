import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from harmonize.ratings.agreement import compute_agreement, compute_spearman
from harmonize.ratings.folds import split_stratified_groups
from harmonize.ratings.training import LabeledData, Learner
from harmonize.ratings.validation import CrossValidation, select_best_model

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(90, 4))
DATA = LabeledData(FEATURES, 50 + 10 * FEATURES[:, 1] + RNG.normal(0, 3, 90), np.arange(90) // 3)


def cross_validate(learner, data, fold_count=3):
    folds = split_stratified_groups(data.groups, data.ratings, fold_count, 0)
    pipelines = [learner.train(data.drop_rows(fold)) for fold in folds]
    return CrossValidation(learner, data, folds, pipelines)


def test_metrics_match_scipy_and_sklearn():
    ratings = DATA.ratings.round()
    predictions = ratings + 5 * FEATURES[:, 0]
    expected = [
        *(
            metric(predictions, ratings)[0]
            for metric in (stats.pearsonr, stats.spearmanr, stats.kendalltau)
        ),
        metrics.root_mean_squared_error(ratings, predictions),
        metrics.mean_absolute_error(ratings, predictions),
        metrics.r2_score(ratings, predictions),
        metrics.accuracy_score(ratings > 50, predictions > 50),
    ]
    assert list(vars(compute_agreement(predictions, ratings, 50)).values()) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("fold_count", [2, 7, 30, 99])
def test_folds_partition_items_without_splitting_groups(fold_count):
    folds = split_stratified_groups(DATA.groups, DATA.ratings, fold_count, 0)
    assert len(folds) == min(fold_count, 30)
    assert sorted(np.concatenate(folds)) == list(range(90))
    assert sum(len(set(DATA.groups[fold])) for fold in folds) == 30


@pytest.mark.parametrize("name", ["linear", "svr", "grnn", "logistic"])
def test_pca_model_learns_and_predictions_are_batch_independent(name):
    learner = Learner(name, 50, pca=4)
    validation = cross_validate(learner, DATA)
    assert compute_spearman(validation.predictions, DATA.ratings) > 0.75
    first, *rest = validation.folds[0]
    assert validation.pipelines[0](FEATURES[[first]]) == pytest.approx(
        validation.predictions[first]
    )
    assert validation.pipelines[0](FEATURES[rest]) == pytest.approx(validation.predictions[rest])


def test_classifier_trained_on_one_class_predicts_it():
    assert (Learner("svm-classifier", -100).train(DATA)(FEATURES) == 1).all()


def test_importance_ranks_true_feature_and_curve_ends_at_validation_srocc():
    validation = cross_validate(Learner("linear", 50), DATA)
    importance = validation.compute_importance({"a": [0], "b": [1], "rest": [2, 3]})
    assert importance["b"] > 5 > 0.5 > max(importance["a"], importance["rest"])
    curve = validation.learning_curve
    assert [point.items for point in curve] == [6, 15, 30, 60]
    assert curve[-1].unseen == pytest.approx(compute_spearman(validation.predictions, DATA.ratings))


def test_selection_bias_is_subtracted():
    naive, corrected = [], []
    for seed in range(5):
        predictions = np.random.default_rng(seed).normal(50, 10, (30, 90))
        pipelines = [[lambda features, row=row: row] for row in predictions]
        runs = [CrossValidation(Learner("linear", 50), DATA, [range(90)], p) for p in pipelines]
        best, expected = select_best_model(runs)
        naive.append(compute_spearman(best.predictions, DATA.ratings))
        corrected.append(expected.srocc)
    assert np.mean(naive) > 0.15
    assert abs(np.mean(corrected)) < 0.08


def test_constant_model_is_not_significant_and_few_items_get_no_interval():
    uninformative = LabeledData(np.ones((12, 1)), DATA.ratings[:12], np.arange(12))
    validation = cross_validate(Learner("linear", 50), uninformative, 12)
    assert compute_spearman(validation.predictions, uninformative.ratings) == pytest.approx(-1)
    estimate = select_best_model([validation])[1]
    assert estimate == (pytest.approx(-1), None, None)
    assert not estimate.exceeds_chance(12)
