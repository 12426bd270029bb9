import time

import numpy as np
import pandas as pd
import pytest
import sympy

from equifinal_layers import LayeredRegressor

LEVELS = np.linspace(1, 3, 9)


def beyond(model, law, names=("a", "b")):
    """RMSE / sd on fresh points, from ranges wider than 1 to 3."""
    points = np.random.default_rng(9).uniform(0.8, 3.2, (500, len(names)))
    fresh = pd.DataFrame(points, columns=list(names))
    return np.sqrt(np.mean((model.predict(fresh) - law(fresh)) ** 2)) / law(fresh).std()


def saturating(X):
    return 4 * X.a / (X.b**2 + X.a)


@pytest.mark.parametrize(
    "law",
    [
        lambda X: X.a * X.b**1.7 / X.c,
        lambda X: 1 / (X.a + X.b / X.c**2),
        lambda X: -np.sqrt(X.a**2 + X.b * X.c),
        lambda X: X.c * np.sin(X.a * X.b),
        lambda X: (X.c - 2.1) * np.exp(-X.b / X.a),
    ],
)
def test_a_law_on_a_grid_is_recovered_exactly(grid, law):
    X = grid(a=LEVELS, b=LEVELS, c=LEVELS)
    model = LayeredRegressor().fit(X, law(X))
    assert beyond(model, law, "abc") < 1e-9
    assert model.verdict_ == "exact"


def test_constants_are_snapped_and_an_idle_input_is_dropped(grid):
    X = grid(a=LEVELS, b=LEVELS, idle=[1, 2, 3], fixed=[7])
    a, b = sympy.symbols("a b")
    assert LayeredRegressor().fit(X, X.a / (4 * np.pi * X.b**2)).formula_ == a / (
        4 * sympy.pi * b**2
    )


def tables(grid):
    random, full = np.random.default_rng(0), grid(a=np.linspace(1, 3, 14), b=LEVELS)
    a = random.uniform(1, 3, 200)
    return {
        "incomplete": full.sample(frac=0.6, random_state=0),
        "replicated": pd.concat([full] * 3),
        "own x values": full.assign(a=random.uniform(1, 3, len(full))),
        "few levels": grid(a=np.linspace(1, 3, 14), b=[1, 2, 3]),
        "correlated": pd.DataFrame({"a": a, "b": a + random.uniform(-0.3, 0.3, 200)}),
        "scattered": pd.DataFrame({"a": a, "b": random.uniform(1, 3, 200)}),
        "long": grid(a=np.linspace(1, 3, 400), b=np.linspace(1, 3, 60)),
    }


@pytest.mark.parametrize(
    "kind",
    ["incomplete", "replicated", "own x values", "few levels", "correlated", "scattered", "long"],
)
def test_tables_need_not_be_full_grids(grid, kind):
    X = tables(grid)[kind]
    assert beyond(LayeredRegressor().fit(X, saturating(X)), saturating) < 1e-8


@pytest.mark.parametrize(("inputs", "output"), [(1e-9, 1e20), (1e8, 1e-25)])
def test_units_do_not_matter(grid, inputs, output):
    X = grid(a=LEVELS, b=LEVELS)
    y = output * X.b * np.exp(-0.7 * X.a)
    model = LayeredRegressor().fit(X * inputs, y)
    assert model.predict(pd.DataFrame({"a": [5 * inputs], "b": [4 * inputs]})) == pytest.approx(
        output * 4 * np.exp(-3.5), rel=1e-8, abs=0
    )


def test_noise_is_averaged_away(grid):
    X = grid(a=np.linspace(1, 3, 25), b=np.linspace(1, 3, 20))
    y = saturating(X) + np.random.default_rng(0).normal(0, 0.01 * saturating(X).std(), len(X))
    model = LayeredRegressor(max_evaluations=200_000).fit(X, y)
    assert beyond(model, saturating) < 0.003
    assert model.verdict_ == "noise"


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(k, marks=pytest.mark.slow) for k in range(2, 6))]
)
def test_pure_noise_gives_a_constant(grid, seed):
    random = np.random.default_rng(seed)
    X = grid(a=LEVELS, b=LEVELS, c=[1, 2, 3]) if seed % 2 else random.random((30 + 50 * seed, 3))
    y = random.normal(5, 1, len(X))
    model = LayeredRegressor().fit(X, y)
    assert float(model.formula_) == pytest.approx(y.mean(), abs=3 / np.sqrt(len(y)))
    assert model.verdict_ == "constant"


def test_a_bad_fit_is_called_bad(grid):
    X = grid(a=np.linspace(0, 1, 40), b=np.linspace(0, 1, 10))
    model = LayeredRegressor(operators=["+", "*"], max_evaluations=8_000).fit(X, np.sin(30 * X.a))
    assert model.verdict_ == "poor"
    assert "FITS BADLY" in model.describe()


def test_a_pole_in_noisy_data_is_kept_out_of_the_formula():
    x = np.linspace(0, 4, 40)[:, None]
    y = 1 / (x[:, 0] - 2) + np.random.default_rng(0).normal(0, 0.01, 40)
    model = LayeredRegressor(max_evaluations=60_000).fit(x, y)
    assert np.abs(model.predict(np.linspace(0, 4, 400_001)[:, None])).max() < 200


def test_a_seed_fixes_an_unfinished_search():
    X = np.random.default_rng(0).random((60, 2))
    y = np.abs(X[:, 0] - 0.4) * np.floor(3 * X[:, 1])
    first, second = (
        LayeredRegressor(max_evaluations=90_000, random_state=3).fit(X, y) for _ in "12"
    )
    assert first.formula_ == second.formula_
    assert first.n_evaluations_ == second.n_evaluations_ < 200_000


def test_a_time_limit_ends_the_search(grid):
    X, start = grid(a=LEVELS, b=LEVELS), time.process_time()
    LayeredRegressor(max_evaluations=10**9, max_seconds=0.3).fit(X, np.floor(X.a * X.b))
    assert time.process_time() - start < 10


def test_nelsons_insulation_is_fitted_as_well_as_by_nists_form(shared_data):
    table = pd.read_csv(shared_data / "formulas" / "nelson.csv")
    X, y = table[["weeks", "temperature_C"]], np.log(table.strength_kV)
    model = LayeredRegressor(max_evaluations=150_000).fit(X, y)
    assert np.sum((model.predict(X) - y) ** 2) < 1.1 * 3.7976833176


@pytest.mark.parametrize("style", ["single", "%.6g", "%.9g", "%.6f"])
def test_rounding_in_the_table_earns_no_extra_terms(grid, style):
    table = grid(a=np.linspace(1, 3, 10), b=np.linspace(1, 3, 8), c=[1, 2, 3, 4])
    table["y"], (a, b, c) = table.a / (table.b + table.c), sympy.symbols("a b c")
    saved = table.astype("f4") if style == "single" else table.map(lambda v: float(style % v))
    model = LayeredRegressor().fit(saved[["a", "b", "c"]], saved.y)
    assert model.formula_ == a / (b + c)
    assert model.verdict_ == "exact"


def test_a_term_in_the_last_digit_is_not_taken_for_rounding(grid):
    X, (a, b) = grid(a=range(1, 9), b=range(1, 7)), sympy.symbols("a b")
    formula = LayeredRegressor().fit(X, 100_000 * X.a + X.b).formula_
    assert sympy.nsimplify(formula.expand()) == 100_000 * a + b
