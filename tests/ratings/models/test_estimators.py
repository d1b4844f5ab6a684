import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from harmonize.ratings.equation37 import build_equation37_steps
from harmonize.ratings.models.export import estimator_to_steps
from harmonize.ratings.models.gep import GEP
from harmonize.ratings.models.grnn import GRNN
from harmonize.ratings.models.m5 import M5Regression
from harmonize.ratings.models.registry import MODELS
from harmonize.ratings.steps import apply_steps
from harmonize.ratings.training import LabeledData, Learner

RNG = np.random.default_rng(0)
FEATURES, TEST_FEATURES = RNG.normal(size=(2, 80, 16))
RATINGS = 2 * FEATURES[:, 0] - FEATURES[:, 3] + RNG.normal(0, 0.2, 80)


@pytest.mark.parametrize("estimator", [GRNN(), M5Regression(), GEP(population=20, generations=4)])
def test_estimators_pass_sklearn_checks(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", MODELS)
def test_exported_steps_match_estimator(name):
    spec = MODELS[name]
    estimator = spec.build_estimator(*FEATURES.shape)
    fast_parameters = {"gamma": 0.05, "generations": 5, "n_estimators": 10, "random_state": 0}
    estimator.set_params(
        **{k: v for k, v in fast_parameters.items() if k in estimator.get_params()}
    )
    estimator.fit(FEATURES, RATINGS > 0 if spec.is_classifier else RATINGS)
    actual = apply_steps(estimator_to_steps(estimator), TEST_FEATURES)
    if name == "svm-classifier":
        np.testing.assert_allclose(
            np.log(actual / (1 - actual)), estimator.decision_function(TEST_FEATURES)
        )
    elif spec.is_classifier:
        np.testing.assert_allclose(actual, estimator.predict_proba(TEST_FEATURES)[:, 1], atol=1e-9)
    else:
        np.testing.assert_allclose(actual, estimator.predict(TEST_FEATURES), atol=1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [name for name in MODELS if name != "gep"])
def test_tuning_and_training_emit_no_warnings(name):
    pipeline = Learner(name, threshold=0).train(LabeledData(FEATURES, RATINGS, np.arange(80)))
    assert np.isfinite(pipeline(TEST_FEATURES)).all()


def test_grnn_matches_formula_and_extrapolates_nearest_rating():
    model = GRNN(bandwidth=2).fit([[0], [2]], [1, 5])
    weight = np.exp(-4 / 8)
    assert model.predict([[0], [1e4]]) == pytest.approx([(1 + 5 * weight) / (1 + weight), 5])


def test_grnn_learns_narrow_bandwidths_for_relevant_features():
    assert set(GRNN().fit(FEATURES, RATINGS).bandwidths_.argsort()[:2]) == {0, 3}


def test_grnn_tuning_excludes_same_group():
    points, ratings = np.tile(FEATURES[:, :1], (2, 1)), np.tile(TEST_FEATURES[:, 0], 2)
    grouped = GRNN().fit(points, ratings, groups=np.tile(np.arange(80), 2))
    assert grouped.bandwidths_ > 10 * GRNN().fit(points, ratings).bandwidths_


def test_m5_selects_relevant_features_and_matches_least_squares():
    model = M5Regression().fit(np.c_[FEATURES, np.ones(80)], RATINGS)
    assert model.support_[[0, 3]].all()
    assert model.support_.sum() < 8
    reference = LinearRegression().fit(FEATURES[:, model.support_[:16]], RATINGS)
    np.testing.assert_allclose(model.coef_[model.support_], reference.coef_, atol=1e-6)


def test_equation_37_matches_published_formula():
    f = np.r_[np.nan, np.linspace(0.1, 0.9, 16)]
    expected = 1.499 * f[1] + 0.408 * f[4] - 0.594 * f[5] - 0.52 * f[11] - 0.47 * f[13]
    expected += -1.386 * f[14] + 0.862 * f[15] + 0.249
    steps = build_equation37_steps(np.full(16, 10.0), np.full(16, 30.0))
    assert apply_steps(steps, np.array([10 + 20 * f[1:], np.zeros(16)])) == pytest.approx(
        [expected, 0.249]
    )
