import numpy as np
import pytest
from scipy.stats import entropy

from harmonize.ratings.factors import (
    compute_cronbach_alpha,
    compute_entropy_weights,
    fit_factors,
    rotate_varimax,
)
from harmonize.ratings.questionnaire import read_questionnaire

RNG = np.random.default_rng(0)
LATENT_FACTORS = RNG.normal(size=(500, 2))
ANSWERS = LATENT_FACTORS[:, [0, 0, 0, 1, 1]] * [1, 1, -1, 1, 1] + RNG.normal(0, 0.3, (500, 5))


def test_bfi_statistics_match_published_values(shared):
    answers = read_questionnaire(shared / "data/ratings/bfi/bfi.csv")
    actual = answers.fit_factors(0.85, 5)
    assert len(answers.answers) == 2436
    assert actual.kmo == pytest.approx(0.8486, abs=5e-5)
    assert (actual.bartlett.chi_square, actual.bartlett.df) == (
        pytest.approx(18146.07, abs=0.01),
        300,
    )
    expected = [5.1343, 2.7519, 2.1427, 1.8523, 1.5482, 1.0736]
    assert actual.eigenvalues[:6] == pytest.approx(expected, abs=5e-5)
    traits = abs(actual.loadings).argmax(1).reshape(5, 5)
    assert (traits == traits[:, :1]).all()
    assert len(set(traits[:, 0])) == 5


def test_color_word_statistics_match_published_values(shared):
    actual = read_questionnaire(shared / "data/ratings/colour_words/ratings.csv").fit_factors(0.85)
    assert actual.bartlett.chi_square == pytest.approx(5789.02, abs=0.01)
    assert [actual.kmo, *actual.eigenvalues[:3]] == pytest.approx(
        [0.910, 5.741, 3.228, 1.052], abs=5e-4
    )


def test_latent_factors_are_recovered_and_scored():
    actual = fit_factors(ANSWERS, 0.85)
    assert list(abs(actual.loadings).argmax(1)) == [0, 0, 0, 1, 1]
    assert (abs(np.corrcoef(actual.scores.T, LATENT_FACTORS.T).diagonal(2)) > 0.95).all()
    np.testing.assert_allclose(np.cov(actual.scores.T), np.eye(2), atol=1e-9)
    assert min(actual.factor_alphas) > 0.9 > actual.alpha
    assert actual.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("scales", [2, 4, 9])
def test_varimax_maximizes_criterion_over_rotations(scales):
    loadings = np.random.default_rng(scales).normal(size=(scales, 2))

    def compute_criterion(rotated):
        squares = np.square(rotated)
        return (squares / squares.sum(1, keepdims=True)).var(0).sum()

    angles = np.linspace(0, np.pi / 2, 500)
    rotations = [[[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]] for a in angles]
    assert (
        compute_criterion(rotate_varimax(loadings))
        >= max(compute_criterion(loadings @ rotation) for rotation in rotations) - 1e-7
    )


def test_alpha_matches_shrout_and_fleiss_example():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert compute_cronbach_alpha(np.array(ratings, float)) == pytest.approx(0.91, abs=0.005)


def test_entropy_weights_favor_low_entropy_column():
    diversity = 1 - np.array([entropy([0, 1, 2, 3], base=4), entropy([0, 0, 0, 1], base=4)])
    actual = compute_entropy_weights(np.array([[-1.0, 5], [0, 5], [1, 5], [2, 7]]))
    assert actual == pytest.approx(diversity / diversity.sum())
