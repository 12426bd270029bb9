import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from equifinal import InputError
from equifinal_layers import LayeredRegressor

RATES = {"clay": 0.3, "loam": 0.77, "sand": 1.4}


@pytest.fixture(scope="module")
def soils(grid):
    X = grid(t=np.linspace(0, 5, 15), soil=list(RATES))
    y = 2.7 * np.exp(-X.soil.map(RATES) * X.t) + np.random.default_rng(0).normal(0, 0.02, len(X))
    return X, y, LayeredRegressor(max_evaluations=60_000).fit(X, y)


def test_only_the_constant_that_differs_is_given_to_each_level(soils):
    X, y, model = soils
    codes = X.soil.map(list(RATES).index)
    fitted, _ = curve_fit(lambda t, a, *k: a * np.exp(np.take(k, codes) * t), X.t, y, [1, 0, 0, 0])
    assert model.constants_.index.tolist() == ["k1(clay)", "k1(loam)", "k1(sand)"]
    np.testing.assert_allclose(model.constants_.value, fitted[1:], rtol=1e-3)


def test_scattered_rows_share_a_form():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.uniform(1, 5, 120), "b": random.uniform(1, 5, 120)})
    X["soil"] = random.choice(list(RATES), 120)
    model = LayeredRegressor().fit(X, X.b**2 * X.a / (X.soil.map(RATES) + X.a))
    assert model.verdict_ == "exact"
    far = pd.DataFrame({"a": [9.0], "b": [8.0], "soil": ["sand"]})
    assert model.predict(far) == pytest.approx(64 * 9 / 10.4)


def test_a_category_without_effect_gets_no_constants(soils):
    X, y = soils[0], np.random.default_rng(1).normal(0, 0.1, 45)
    assert LayeredRegressor(max_evaluations=60_000).fit(X, X.t + y).constants_.empty


def test_levels_are_saved_and_named_in_the_results(soils, tmp_path):
    X, y, model = soils
    model.save(tmp_path / "fit.json")
    loaded = LayeredRegressor.load(tmp_path / "fit.json")
    np.testing.assert_array_equal(loaded.predict_interval(X[2:3]), model.predict_interval(X)[2:3])
    assert loaded.layers_[0].table.soil.tolist() == list(RATES)
    assert "soil = sand" in str(loaded.plot(X, y).axes[0].get_legend().texts)


@pytest.mark.parametrize(
    ("level", "message"), [("silt", 'level "silt" was not fitted'), (None, "is missing")]
)
def test_an_unseen_level_is_refused(soils, level, message):
    with pytest.raises(InputError, match=message):
        soils[2].predict(pd.DataFrame({"t": [1.0], "soil": [level]}))


def test_a_level_of_no_weight_is_unseen(soils):
    X, y, _ = soils
    model = LayeredRegressor(max_evaluations=5_000).fit(X, y, X.soil != "clay")
    with pytest.raises(InputError, match='"clay" was not fitted'):
        model.predict(X)


def test_a_second_category_and_a_form_in_one_are_refused(soils):
    X, y, _ = soils
    with pytest.raises(InputError, match=r'"site".*one category'):
        LayeredRegressor().fit(X.assign(site=X.soil), y)
    with pytest.raises(InputError, match="is a category"):
        LayeredRegressor(forms={"soil": "a * x"}).fit(X, y)


def test_the_command_fits_saves_and_predicts_by_level(soils, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, table, new = soils[0], tmp_path / "table.csv", tmp_path / "new.csv"
    X.assign(y=X.soil.map(RATES) * X.t).to_csv(table, index=False)
    assert (
        "k1(loam) = 0.77"
        in command("fit", "layers", table, "--target", "y", "--out", tmp_path / "f")[1]
    )
    new.write_text("t,soil\n10,loam\n")
    assert "7.7" in command("fit", tmp_path / "f" / "learner.json", new)[1]
