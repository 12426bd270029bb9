import io

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.utils.estimator_checks import check_estimator

from equifinal import InputError
from equifinal_layers import LayeredRegressor

LEVELS = np.linspace(1, 3, 9)


def test_it_is_a_scikit_learn_estimator():
    check_estimator(LayeredRegressor.examples()[0], on_skip=None)


def test_the_formula_and_its_layers_are_what_predicts(decay):
    X, _, model = decay
    first = model.layers_[0]
    joined = first.function.subs({sympy.Symbol(k): v for k, v in first.parameters.items()})
    for formula in (model.formula_, joined):
        np.testing.assert_allclose(
            sympy.lambdify(sympy.symbols("t z"), formula)(X.t, X.z), model.predict(X)
        )


def test_the_parameter_table_has_each_curves_own_estimate(decay):
    X, y, _ = decay
    table = LayeredRegressor(order=["t"]).fit(X, y).layers_[0].table
    assert table.z.tolist() == [1, 2, 3, 4, 5, 6]
    shape = np.exp(-0.4 * np.linspace(0, 5, 25))
    np.testing.assert_allclose(table["a1 se"], 0.05 / np.linalg.norm(shape), rtol=0.15)
    assert 0 < np.abs(table["a1 fitted"] - 3 * table.z).max() < 4 * table["a1 se"].max()


def test_runners_up_trade_size_for_error(decay):
    X, y, model = decay
    table = model.runners_up_
    assert table.nodes.iloc[0] == 1
    assert table.rmse.iloc[0] == pytest.approx(y.std(ddof=0), rel=0.02)
    (chosen,) = table[table.chosen].itertuples()
    assert chosen.rmse == pytest.approx(np.sqrt(np.mean((model.predict(X) - y) ** 2)))


@pytest.mark.parametrize("growing", [False, True])
def test_intervals_cover_new_measurements_large_and_small(grid, growing):
    X, random = grid(a=np.linspace(1, 5, 30), b=np.linspace(1, 5, 20)), np.random.default_rng(0)
    truth = (X.a * X.b**2).to_numpy()
    y, *new = truth + (0.03 * truth if growing else 0.3) * random.normal(size=(21, len(X)))
    low, high = LayeredRegressor(max_evaluations=150_000).fit(X, y).predict_interval(X, 0.9).T
    covered = (low < new) & (new < high)
    for part in (truth < 10, truth > 50):
        assert covered[:, part].mean() == pytest.approx(0.9, abs=0.04)


def test_a_saved_fit_comes_back_whole(decay, tmp_path):
    X, y, plain = decay
    given = LayeredRegressor(forms={"t": "a * exp(-k*t)"}, max_evaluations=30_000).fit(X, y)
    bare = LayeredRegressor().fit(X.to_numpy(), np.zeros((len(X), 2)))
    for model, table in ((plain, X), (given, X), (bare, X.to_numpy())):
        model.save(tmp_path / "fit.json")
        loaded = LayeredRegressor.load(tmp_path / "fit.json")
        assert loaded.describe() == model.describe()
        np.testing.assert_array_equal(loaded.predict_interval(table), model.predict_interval(table))


@pytest.mark.parametrize(
    "entries",
    [
        [["input", 7, []]],
        [["input", 0, []], ["gamma", None, [0]]],
        [["input", 0, []], ["power", None, [0]]],
        [["exp", None, [0]]],
        [["input", 0, []], *(["add", None, [k, k]] for k in range(60))],
    ],
)
def test_a_stored_formula_is_checked(decay, entries):
    stored = decay[2].to_dict()
    stored["findings"][0]["chosen"][0] = entries
    with pytest.raises(ValueError, match="formula"):
        LayeredRegressor().restore(stored)


def test_names_stay_text(grid):
    names = [r"cost $\oops{ 50%$", "E"]
    X = grid(**dict.fromkeys(names, LEVELS))
    y = (X[names[0]] * X.E**2).rename(r"$\bad$")
    model = LayeredRegressor().fit(X, y)
    assert model.formula_ == sympy.Symbol(names[0]) * sympy.Symbol("E") ** 2
    assert r"\text{cost \$\textbackslash{}oops\{ 50\%\$}" in model.latex_
    figure = model.plot(X, y)
    figure.savefig(io.BytesIO(), dpi=30)
    assert figure.axes[0].get_ylabel() == r"$\bad$"


def test_the_figure_has_a_line_for_each_curve(decay):
    X, y, _ = decay
    assert len(LayeredRegressor(order=["t"]).fit(X, y).plot(X, y).axes[0].lines) == 6


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (np.nan, 'row 2, column "b": the value is missing'),
        (np.inf, 'row 2, column "b": the value is inf'),
        ("high", 'column "b": a formula needs numbers, not "high"'),
    ],
)
def test_a_bad_cell_is_named(cell, message):
    with pytest.raises(InputError, match=message):
        LayeredRegressor().fit(pd.DataFrame({"a": [1, 2, 3], "b": [1, cell, 3]}), [1, 2, 3])


def test_too_many_inputs_are_refused():
    with pytest.raises(InputError, match="at most 50 inputs"):
        LayeredRegressor().fit(np.eye(51), np.arange(51))


def test_the_demo_finds_the_storms_formula(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, printed = command("demo", "curves")
    assert status == 0
    assert "period**(1/4)/(duration + 10)**(3/4)" in printed
