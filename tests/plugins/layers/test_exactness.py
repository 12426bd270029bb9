"""Laws over decades are found, and only a law is called exact."""

import numpy as np
import pytest
import sympy

from equifinal_layers import LayeredRegressor
from equifinal_layers.algebra.symbolic import symbolic
from equifinal_layers.fitting.budget import Budget
from equifinal_layers.fitting.data import Design
from equifinal_layers.search.exactness import match
from equifinal_layers.search.weighting import weighted
from equifinal_layers.trees import add, call, constant, multiply, number, power, variable

U, V = variable(0), variable(1)


def signed(decades, inputs=5, seed=0):
    random = np.random.default_rng(seed)
    sizes = 10 ** random.uniform(-decades, decades, (inputs, 400))
    return sizes * random.choice([-1, 1], sizes.shape)


def matched(formula, x, y):
    data = weighted(Design(x, tuple(range(len(x)))), y, np.ones(len(y)))
    with np.errstate(all="ignore"):
        return match(formula, data, Budget(np.inf))


@pytest.mark.parametrize("decades", [1, 4])
@pytest.mark.parametrize(
    "law",
    [
        lambda a, b, c, d, e: a * b / (c * d * e),
        lambda a, b, c, d, e: -6.6743e-11 * a**3 * b / d**2,
        lambda a, b, c, d, e: a * b / c + 0.37 * d**2 / e,
        lambda a, b, c, d, e: a / b - c / d,
        lambda a, b, c, d, e: a * b / c + 5,
        lambda a, b, c, d, e: a * b / (c + 2.37 * d),
        lambda a, b, c, d, e: a / e * np.sqrt(b**2 + c**2),
    ],
)
def test_signed_powers_over_decades_are_recovered(law, decades):
    x, wider = signed(decades), signed(decades + 1, seed=1)
    model = LayeredRegressor(max_evaluations=100_000).fit(x.T, law(*x))
    np.testing.assert_allclose(model.predict(wider.T), law(*wider), rtol=1e-8)
    assert model.verdict_ == "exact"
    assert model.outliers_.empty


@pytest.mark.parametrize(
    "units", [(1, 1, 1), pytest.param((1e-30, 7e12, 3e5), marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(
    "law",
    [
        lambda a, b, c: (a - 0.37 * b * c) / np.sqrt(1 + 2.1 * b**2),
        lambda a, b, c: a * np.exp(-0.01 * (b**2 + c**2)) / c**2,
        pytest.param(lambda a, b, c: a * c * np.tanh(0.3 * b / c), marks=pytest.mark.slow),
    ],
)
def test_roots_ratios_and_functions_of_groups_are_recovered_in_any_units(law, units):
    x, wider = signed(1, 3), signed(1.3, 3, seed=1)
    model = LayeredRegressor().fit(x.T * units, law(*x) / units[0])
    np.testing.assert_allclose(model.predict(wider.T * units), law(*wider) / units[0], rtol=1e-8)
    assert model.verdict_ == "exact"


@pytest.mark.parametrize("style", ["%.6g", "%.6f", "%.15g"])
def test_a_power_law_is_exact_to_the_digits_written(style):
    x, (a, b, c) = signed(1, 3), sympy.symbols("x0:3")
    written = np.vectorize(lambda value: float(style % value))
    model = LayeredRegressor().fit(written(x.T), written(x[0] * x[1] ** 2 / x[2]))
    assert (model.formula_, model.verdict_) == (a * b**2 / c, "exact")
    assert model.outliers_.empty


def test_a_signed_power_law_is_found_amid_noise():
    x = signed(1, 3)
    law = x[0] * x[1] / x[2]
    y = law * np.random.default_rng(0).normal(1, 0.02, len(law))
    model = LayeredRegressor(max_evaluations=100_000).fit(x.T, y)
    np.testing.assert_allclose(model.predict(x.T), law, rtol=0.01)


@pytest.mark.parametrize(("largest", "terms"), [(1e-8, 2), (1e-5, 3), (1e-3, 5)])
def test_a_series_that_reaches_rounding_is_no_law(largest, terms):
    u = np.geomspace(largest / 100, largest, 200)
    taylor = [1, 1 / 2, 3 / 8, 5 / 16, 35 / 128][:terms]
    series = add(*(multiply(constant(c), power(U, number(k))) for k, c in enumerate(taylor)))
    assert not matched(series, u[None], 1 / np.sqrt(1 - u)).is_law


def test_a_rational_approximation_that_reaches_rounding_is_no_law():
    u = np.geomspace(1e-7, 1e-5, 200)
    above, below = (add(number(1), multiply(constant(c), U)) for c in (-1 / 4, -3 / 4))
    assert not matched(
        multiply(above, power(below, number(-1))), u[None], 1 / np.sqrt(1 - u)
    ).is_law


@pytest.mark.parametrize(("fastest", "verdict"), [(1e8, "exact"), (1e4, "interpolating")])
def test_the_lorentz_factor_is_exact_where_the_rows_can_tell_it_from_its_series(fastest, verdict):
    random = np.random.default_rng(0)
    mass, speed = 10 ** random.uniform(-2, 0, (2, 300)) * [[1], [fastest]]
    y = mass / np.sqrt(1 - (speed / 2.998e8) ** 2)
    model = LayeredRegressor(max_evaluations=60_000).fit(np.c_[mass, speed], y)
    assert model.verdict_ == verdict
    assert ("truncated series" in model.describe()) == (verdict != "exact")


def test_one_small_row_that_is_off_rules_out_exactness():
    x = np.abs(signed(4, 2))
    y = x[0] * x[1]
    y[y.argmin()] *= 1.001
    assert matched(multiply(constant(1), U, V), x, y) is None


@pytest.mark.parametrize(
    "padded",
    [
        multiply(constant(1e-11), U, add(V, multiply(constant(1e11), call("sin", V)))),
        multiply(U, call("sin", V), call("exp", multiply(constant(1e-17), U))),
        multiply(constant(1 + 2e-16), U, call("sin", add(constant(1e-13), V))),
        multiply(power(U, constant(1 + 1e-13)), call("sin", V)),
    ],
)
def test_idle_terms_factors_and_constants_are_removed(padded):
    x, (a, b) = np.random.default_rng(0).uniform(1, 3, (2, 200)), sympy.symbols("a b")
    found = matched(padded, x, x[0] * np.sin(x[1]))
    assert symbolic(found.formula, "ab") == a * sympy.sin(b)
    assert found.is_law
