"""Slips that would give a plausible but wrong answer."""

import numpy as np
import pandas as pd
import pytest

import equifinal
import equifinal_fit
from equifinal_c45 import C45Classifier
from equifinal_layers import LayeredRegressor
from equifinal_ols import OLSRegressor


def test_a_level_in_another_letter_case_is_the_same_level():
    X = pd.DataFrame({"sky": ["sunny", "rainy"] * 6, "windy": ["TRUE"] * 6 + ["FALSE"] * 6})
    y = np.where(X.sky == "sunny", X.windy, "stay")
    respelt = X.assign(sky=X.sky.str.title(), windy=X.windy == "TRUE")
    assert C45Classifier().fit(X, y).predict(respelt).tolist() == y.tolist()


def test_a_saved_fit_remembers_its_column_of_weights(tmp_path):
    x = np.arange(12.0)
    table = {"x": x, "y": x + np.sin(x), "w": 1 / (1 + x)}
    fitted = equifinal_fit.fit("ols", table, "y", weights="w", cv=0)
    fitted.learner.save(tmp_path / "fit.json")
    new = {"x": [20.0], "w": [0.01]}
    assert (
        equifinal_fit.load_learner(tmp_path / "fit.json").predict(new).equals(fitted.predict(new))
    )


def test_a_target_in_another_order_than_the_inputs_is_refused():
    table = pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [9.0, 2, 5, 1]})
    with pytest.raises(equifinal.InputError, match="another order"):
        OLSRegressor().fit(table[["x"]], table.y.sort_values())


def decay(times, **options):
    return equifinal.Study(
        data={"file": {"time": times, "y": [0.4, 0.1]}},
        model={"use": "ode", "states": {"y": 1}, "equations": "dy/dt = -k * y", **options},
        parameters={"k": 1.0},
        sampler={"use": "monte-carlo", "runs": 1},
        measures="rmse",
    ).run()


def test_an_ode_starts_at_a_date_and_otherwise_says_where_it_started():
    dated = decay(pd.to_datetime(["2024-01-02", "2024-01-03"]), start="2024-01-01")
    np.testing.assert_allclose(dated.bounds.q50, np.exp([-1, -2]), rtol=1e-5)
    assert "initial values hold" not in str(dated)
    assert "initial values hold at the first time, 0.5" in str(decay([0.5, 1.5]))


def test_e_to_a_power_in_a_form_is_the_exponential():
    t = np.linspace(0, 4, 12)
    learner = LayeredRegressor(forms={"t": "a * e^(-b * t)"}, max_evaluations=20_000)
    formula = learner.fit(pd.DataFrame({"t": t}), 3 * np.exp(-t / 2)).formula_
    assert str(formula) == "3*exp(-t/2)"


def test_a_second_target_is_not_passed_over(command):
    status, printed = command("fit", "ols", "table.csv", "--target", "a", "--target", "b")
    assert (status, "one target at a time" in printed) == (2, True)
