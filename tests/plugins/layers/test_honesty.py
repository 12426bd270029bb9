"""What is reported must not flatter the formula."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

from equifinal_layers import LayeredRegressor

X = pd.DataFrame(
    [(t, p) for t in np.linspace(0.5, 6, 15) for p in (1, 2, 3, 5, 7, 9)], columns=["t", "p"]
)
LAW = 3.3 * X.p * X.t / (1.7 + X.t) + 2 * np.sqrt(X.p)


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(0, size, len(X))


def reloaded(model, folder):
    model.save(folder / "fit.json")
    return LayeredRegressor.load(folder / "fit.json")


@pytest.mark.parametrize("heights", [[1.34, 1.95, 4.21, 3.33, 1.38, 2.73], [1.34, 4.21, 1.95]])
@pytest.mark.slow
def test_arbitrary_heights_are_only_interpolated(heights, tmp_path):
    height = X.p.map(dict(zip((1, 2, 3, 5, 7, 9), heights, strict=False))).dropna()
    rows = X.loc[height.index]
    model = reloaded(LayeredRegressor().fit(rows, height * np.exp(-rows.t / 2)), tmp_path)
    assert model.verdict_ == "interpolating"
    assert f"match arbitrary values at the {len(heights)} levels" in model.describe()
    on, between = np.diff(model.predict_interval(pd.DataFrame({"t": 1, "p": [2, 2.5]})))
    assert on < 1e-6 < 1 < between
    if len(heights) > 3:
        assert model.runners_up_.query("chosen").left_out_rmse.item() > 0.1


@pytest.mark.slow
def test_a_snapped_frequency_does_not_hide_an_interpolation():
    y = X.p.map({1: 1.34, 2: 1.95, 3: 4.21, 5: 3.33, 7: 1.38, 9: 2.73}) * np.exp(-X.t / 2)
    assert LayeredRegressor().fit(X, y + noise(0.02)).verdict_ in ("interpolating", "approximate")


@pytest.mark.parametrize("seed", [0, 2, 3])
@pytest.mark.slow
def test_random_heights_amid_noise_are_not_presented_as_a_law(seed):
    heights = np.random.default_rng(seed).uniform(1, 5, 10)
    model = LayeredRegressor(max_evaluations=400_000).fit(X, heights[X.p] + X.t + noise(0.15))
    assert model.verdict_ in ("interpolating", "approximate")
    assert model.runners_up_.query("chosen").left_out_rmse.item() > 0.2


@pytest.mark.slow
def test_a_zigzag_from_curve_to_curve_does_not_pass_for_noise(grid):
    rows = grid(t=range(10), p=range(6))
    y = rows.t + 0.3 * (-1) ** rows.p + noise(0.01)[: len(rows)]
    assert LayeredRegressor(max_nodes=3).fit(rows, y).verdict_ == "approximate"


@pytest.mark.parametrize(
    ("levels", "law"),
    [(3, X.t + 0.05 * X.p), (4, 2.2 * X.p**0.63 * X.t), (6, 4.1 * X.t * X.p / (2.3 + X.p))],
)
def test_a_law_on_few_levels_amid_noise_is_found(levels, law):
    rows = X.p.rank(method="dense") <= levels
    model = LayeredRegressor().fit(X[rows], (law + noise(0.05))[rows])
    assert model.verdict_ == "noise"
    assert "p" in str(model.formula_)


def test_a_law_on_three_levels_is_no_interpolation():
    rows = X[X.p < 4]
    assert LayeredRegressor().fit(rows, 1.37 * rows.p**2 * np.exp(-rows.t)).verdict_ == "exact"


@pytest.mark.parametrize(
    ("rows", "factor", "size"),
    [
        ([40], 1.2, 0.07),
        ([40], 10, 0.07),
        ([40], 2, 0),
        ([0, 33, 89], 3, 0.07),
        ([3, 17, 40, 62, 71], 1.5, 0.07),
    ],
)
@pytest.mark.slow
def test_typing_errors_are_left_out_when_asked(rows, factor, size):
    y = LAW + noise(size, seed=1)
    y[rows] *= factor
    model = LayeredRegressor(drop_outliers=True).fit(X, y)
    assert model.outliers_.index.tolist() == rows
    assert np.sqrt(np.mean((model.predict(X) - LAW) ** 2)) < 0.6 * size + 1e-8
    assert "LEFT OUT" in model.describe()
    assert "grows" not in model.describe()


@pytest.mark.parametrize("size", [0, 0.05])
def test_an_outlier_is_named_but_fitted_by_default(size, tmp_path):
    product = X.p * X.t
    y = product + noise(size)
    y[40] *= 3
    model = reloaded(LayeredRegressor().fit(X, y), tmp_path)
    least_squares = product * (product @ y) / (product @ product)
    np.testing.assert_allclose(model.predict(X), least_squares, rtol=1e-9)
    rmse = model.runners_up_.query("chosen").rmse.item()
    assert rmse == pytest.approx(np.sqrt(np.mean((y - least_squares) ** 2)))
    assert model.outliers_.index.tolist() == [40]
    assert model.verdict_ != "exact"
    assert "drop_outliers" in model.describe()
    assert model.plot(X, y).axes[0].get_ylim()[1] > y[40]


def test_a_known_form_is_fitted_to_its_outliers_too():
    y = X.p * np.exp(-X.t / 2) + noise(0.02)
    y[40] *= 3
    kept, dropped = (
        LayeredRegressor(forms={"t": "a * exp(-k * t)"}, drop_outliers=drop).fit(X, y)
        for drop in (False, True)
    )
    assert kept.score(X, y) > dropped.score(X, y)
    assert set(kept.layers_[0].parameters) == {"a", "k"}


def test_a_learner_of_version_1_predicts_as_it_did_and_keeps_its_outlier_out():
    model = LayeredRegressor.load(Path(__file__).with_name("version_1.json"))
    np.testing.assert_allclose(model.predict(X), X.p * X.t)
    assert model.outliers_.index.tolist() == [40]
    assert "LEFT OUT" in model.describe()


def test_an_outlier_keeps_its_position_and_is_marked_in_the_figure(tmp_path):
    y = X.p * X.t + noise(0.05)
    y[40] *= 100
    model = LayeredRegressor(drop_outliers=True).fit(X, y, np.arange(len(X)) > 2)
    model = reloaded(model, tmp_path)
    assert model.outliers_.index.tolist() == [40]
    assert "at t = 2.85714, p = 7" in model.describe()
    axes = model.plot(X, y).axes[0]
    assert axes.get_ylim()[1] < 60
    assert "left out" in axes.get_legend().texts[-1].get_text()


@pytest.mark.parametrize(
    "y",
    [
        LAW + noise(0.07),
        X.p * np.exp(-12 * (X.t - 2.86) ** 2),
        X.p / (X.t - 0.45) ** 2 + noise(0.03),
        X.p**2 * np.exp(-X.t) * (1 + noise(0.03)),
    ],
)
@pytest.mark.slow
def test_peaks_and_uneven_noise_lose_no_rows(y):
    assert LayeredRegressor(max_evaluations=300_000).fit(X, y).outliers_.empty


def test_the_printed_formula_fits_as_well_as_the_fitted_one():
    y = 1013253.7 + X.p**1.5 * np.exp(-0.37 * X.t) + noise(0.02)
    model = LayeredRegressor().fit(X, y)
    printed = model.describe().splitlines()[0].removeprefix("y = ")
    assert np.sqrt(np.mean((sympy.lambdify(["t", "p"], printed)(X.t, X.p) - y) ** 2)) < 0.021
    assert re.search(r"1013253\.(69|7)", model.latex_)


@pytest.mark.parametrize("law", [lambda X: X.p / (1.008 + X.t), lambda X: X.p**1.004 / (1 + X.t)])
@pytest.mark.slow
def test_intervals_hold_the_uncertainty_of_snapped_constants(law):
    far, covered = pd.DataFrame({"t": [0.5], "p": [30.0]}), []
    for seed in range(8):
        model = LayeredRegressor(max_evaluations=50_000).fit(X, law(X) + noise(0.05, seed))
        ((low, high),) = model.predict_interval(far, 0.9)
        new = law(far).item() + noise(0.05, 99)
        covered.append(np.mean((low < new) & (new < high)))
        assert high - low < 0.15 * law(far).item()
    assert np.mean(covered) > 0.85


def test_the_figure_sweeps_the_finer_input_and_counts_the_curves_it_omits():
    y = X.p * X.t / (1.7 + X.t)
    assert LayeredRegressor().fit(X, y).plot(X, y).axes[0].get_xlabel() == "t"
    legend = LayeredRegressor(order=["p"]).fit(X, y).plot(X, y).axes[0].get_legend()
    assert legend.get_title().get_text() == "8 of 15 curves"
