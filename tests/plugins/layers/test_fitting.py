import numpy as np
import pytest
import sympy
from scipy.optimize import curve_fit

from equifinal_layers import trees
from equifinal_layers.algebra.parsing import parse_form
from equifinal_layers.algebra.rewriting import rewrites
from equifinal_layers.algebra.snapping import simple_value
from equifinal_layers.algebra.symbolic import symbolic
from equifinal_layers.fitting.budget import Budget
from equifinal_layers.fitting.curves import curves_along
from equifinal_layers.fitting.data import Data, Design
from equifinal_layers.fitting.families import fit_family, tied
from equifinal_layers.fitting.formulas import covariance_root, fit_formula
from equifinal_layers.fitting.programs import linearised, values_of
from equifinal_layers.search.archive import Archive
from equifinal_layers.search.genetic_programming import GeneticOperators, evolve
from equifinal_layers.search.poles import Region
from equifinal_layers.search.rules import Rules
from equifinal_layers.search.selection import finalists
from equifinal_layers.trees import add, call, constant, multiply, number, power, variable

X, Z = variable(0), variable(1)
POINTS = np.random.default_rng(0).uniform(0.3, 0.9, (2, 300))


def rows(x, y):
    x = np.atleast_2d(x)
    return Data(Design(x, tuple(range(len(x)))), y, np.ones(len(y)), 1e-10)


def random_formulas(count):
    random = np.random.default_rng(1)
    operators = GeneticOperators([0, 1], Rules(), random)
    while count:
        shape = operators.child(operators.random_formula(), operators.random_formula())
        values = {each: constant(random.uniform(0.2, 0.9)) for each in shape.constants()}
        formula = shape.replace(values)
        if formula.inputs and np.abs(values_of(formula, POINTS)).max() < 1e3:
            count -= 1
            yield formula


def test_values_agree_with_sympy():
    for formula in random_formulas(40):
        expected = sympy.lambdify(sympy.symbols("x z"), symbolic(formula, ["x", "z"]))(*POINTS)
        np.testing.assert_allclose(values_of(formula, POINTS), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("function", trees.FUNCTIONS)
def test_derivatives_agree_with_differences(function):
    a, b, c = constant(0.7), constant(0.6), constant(0.1)
    inner = add(c, multiply(a, power(X, b), power(Z, multiply(a, X))))
    formula = multiply(call(function, inner), add(b, Z))
    for each, slope in zip((a, b, c), linearised(formula, POINTS, [a, b, c])[1], strict=True):
        up, down = (
            values_of(formula.replace({each: constant(each.value + step)}), POINTS)
            for step in (1e-6, -1e-6)
        )
        np.testing.assert_allclose(slope, (up - down) / 2e-6, rtol=1e-5, atol=1e-8)


def test_every_rewrite_keeps_the_values():
    square = add(power(X, number(2)), multiply(constant(-2), X, Z), power(Z, number(2)))
    logs = add(multiply(constant(2), call("log", X)), multiply(constant(-3), call("log", Z)))
    phased = [call(f, add(constant(1.6 * k), X)) for f in trees.SINUSOIDS for k in range(-2, 4)]
    checked = 0
    for formula in [
        square,
        logs,
        call("exp", multiply(X, call("log", Z))),
        *phased,
        *random_formulas(60),
    ]:
        for other in rewrites(formula, 1e-12):
            checked += 1
            expected = values_of(formula, POINTS)
            np.testing.assert_allclose(values_of(other, POINTS), expected, rtol=1e-8, atol=1e-9)
    assert checked > 100


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_constants_and_their_errors_are_scipys_in_any_unit(unit):
    t = np.linspace(0, 5, 60)
    y = 3 * np.exp(-0.4 * t) * np.cos(2 * t) + np.random.default_rng(0).normal(0, 0.01, 60)
    expected, covariance = curve_fit(
        lambda t, a, w, g: a * np.cos(w * t) * np.exp(g * t),
        t,
        y,
        [3, 2, -0.4],
        absolute_sigma=True,
    )
    shape = multiply(constant(), *(call(f, multiply(constant(), X)) for f in ("cos", "exp")))
    data, budget, units = rows(t * unit, y), Budget(np.inf), [1, unit, unit]
    fit = fit_formula(shape, data, budget, reach=30.0)
    found = [each.value for each in fit.formula.constants()]
    errors = np.linalg.norm(covariance_root(fit.formula, data, budget)[0], axis=1)
    np.testing.assert_allclose(np.multiply(found, units), expected, rtol=1e-3)
    np.testing.assert_allclose(errors * units, np.sqrt(np.diag(covariance)), rtol=1e-2)


def test_the_jacobians_rank_shows_redundant_constants():
    formula = multiply(
        constant(2), add(constant(3), multiply(constant(4), X)), power(Z, constant(2))
    )
    redundancy = covariance_root(formula, rows(POINTS, POINTS[0]), Budget(np.inf))[1]
    assert (redundancy > 1e-3).tolist() == [True, True, True, False]


def test_a_constant_that_does_not_vary_is_tied():
    x = np.array(np.meshgrid(np.linspace(1, 4, 12), np.arange(1.0, 9))).reshape(2, -1)
    y = x[1] * x[0] ** 1.3 + np.random.default_rng(0).normal(0, 0.01, x.shape[1])
    scale, exponent, budget = constant(1), constant(1), Budget(np.inf)
    formula, curves = multiply(scale, power(X, exponent)), curves_along(rows(x, y), 0)
    family = tied(fit_family(formula, [scale, exponent], {}, curves, 0.01, budget), 0.01, budget)
    assert family.constants[: family.local] == [scale]
    np.testing.assert_allclose(family.values()[exponent], 1.3, atol=2e-3)


@pytest.mark.parametrize(
    ("value", "margin", "expected"),
    [
        (0.502, 0.01, 0.5),
        (0.001, 0.01, 0),
        (-1 / (4 * np.pi) + 1e-11, 1e-10, -1 / (4 * np.pi)),
        (1.852 + 1e-11, 1e-10, 1.852),
        (0.7113, 0.002, None),
    ],
)
def test_only_values_that_chance_would_not_give_are_simple(value, margin, expected):
    assert simple_value(value, margin) == (expected and pytest.approx(expected, rel=1e-14))


@pytest.mark.parametrize(
    ("form", "safe"),
    [
        ("a/(x - 2.5)", False),
        ("a/(1 + cos(x))", False),
        ("a*sqrt((x - 2.5)^2 - 0.1)", False),
        ("a/(x - 7)", True),
        ("a/(1.1 + cos(x))", True),
    ],
)
def test_a_pole_between_rows_is_seen_however_narrow(form, safe):
    shape, x = parse_form(form, "x", ["x"]), np.arange(1.0, 7)
    formula = shape.replace({shape.constants()[0]: constant(1e-15)})
    assert Region(rows(x, x)).is_safe(formula, precise=False) == safe


def test_brevity_does_not_excuse_twice_the_error_on_left_out_levels():
    x, budget = np.linspace(1, 3, 200), Budget(np.inf)
    data = rows(x, 20 * x + np.exp(-x) + 1 / x + 0.16 * np.sin(9 * x))
    archive = Archive(data, Rules(), budget)
    line = multiply(constant(), X)
    longer = add(line, *(multiply(constant(), call(name, X)) for name in ("log", "sin", "cos")))
    for formula in (line, longer):
        archive.keep(fit_formula(formula, data, budget))
    first, second, _ = finalists(archive, None)
    assert first.fit.formula.key == longer.key
    assert second.score < first.score


def test_evolution_alone_finds_a_nested_formula():
    x = np.random.default_rng(0).uniform(0.5, 3, (2, 60))
    data, budget = rows(x, 2 * np.sin(x[0] * x[1]) + x[0] / x[1]), Budget(600_000)
    operators = GeneticOperators([0, 1], Rules(max_nodes=25), np.random.default_rng(0))
    with np.errstate(all="ignore"):
        best = evolve([], data, operators, budget)
    assert best[0].rss < 1e-17
