import numpy as np
import pytest

from harmonize.ratings.expressions import CONSTANT, FUNCTION_SYMBOLS, Expression
from harmonize.ratings.models.genetics import GeneticOperators
from harmonize.ratings.models.gep import GEP

ADD, SUBTRACT, MULTIPLY, DIVIDE, ROOT = FUNCTION_SYMBOLS[:5].tolist()
POINTS = np.random.default_rng(1).uniform(-4, 4, (300, 3))
X, Y, Z = POINTS.T


def evaluate_formula(formula):
    return eval(formula, {"sqrt": np.sqrt, "x": X, "y": Y, "z": Z})


def test_gene_is_decoded_breadth_first_as_in_ferreira_example():
    expression = Expression.from_gene(
        [ROOT, MULTIPLY, ADD, SUBTRACT, 0, 1, 2, CONSTANT, 0, 0], range(10)
    )
    assert expression.to_python("abc") == "sqrt(abs(((a + b) * (c - 7))))"
    assert expression.evaluate(np.array([[1.0], [3.0], [16.0]])) == [6]


def test_divisor_crossing_zero_gives_nan():
    assert np.isnan(Expression((DIVIDE, 0, 1), ()).evaluate(POINTS.T, allow_poles=False)).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_polynomial_is_recovered(seed):
    values = X * X + X * Y - Z
    model = GEP(random_state=seed).fit(POINTS[:100], values[:100])
    assert model.score(POINTS[100:], values[100:]) > 0.999999
    np.testing.assert_allclose(evaluate_formula(model.formula("xyz")), values, atol=1e-3)


@pytest.mark.parametrize("link", "+*")
def test_formula_matches_predictions(link):
    values = np.sin(X) * Y + 3
    model = GEP(genes=3, link=link, generations=15).fit(POINTS, values)
    assert model.score(POINTS, values) > 0.05
    np.testing.assert_allclose(
        evaluate_formula(model.formula("xyz")), model.predict(POINTS), atol=1e-3
    )


def test_constant_inside_nonlinear_function_is_evolved():
    values = np.sqrt(abs(X - 1.7))
    assert (
        GEP(genes=1, generations=100).fit(POINTS[:, :1], values).score(POINTS[:, :1], values) > 0.99
    )


@pytest.mark.parametrize(
    "operator",
    [name for name in vars(GeneticOperators) if name.startswith(("mut", "trans", "recomb"))],
)
def test_each_operator_changes_chromosomes_and_keeps_functions_out_of_tails(operator):
    genetics = GeneticOperators(5, np.full(3, 1 / 3), np.random.default_rng(0))
    population = genetics.sample_genes(40, 3)
    before = population.copy()
    for first, second in zip(population[::2], population[1::2], strict=True):
        arguments = {"mut": [first[None]], "tra": [first], "rec": [first, second]}[operator[:3]]
        getattr(genetics, operator)(*arguments)
    assert population.shape == (40, 3, 11)
    assert (population != before).any()
    assert (population["symbol"][..., 5:] >= CONSTANT).all()
    if operator.startswith("recombine") or operator == "transpose_gene":
        assert (np.sort(population, None) == np.sort(before, None)).all()
