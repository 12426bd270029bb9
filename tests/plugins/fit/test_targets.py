"""Several targets at once, and a learner's own number of folds."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVR

import equifinal
import equifinal_fit
from equifinal import InputError

RNG = np.random.default_rng(0)
X = RNG.normal(size=24)
TABLE = pd.DataFrame({"x": X, "a": 2 * X + RNG.normal(size=24), "b": 100 - X + RNG.normal(size=24)})


class Means(equifinal.Storable, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Predicts each target's mean, give or take a tenth of it."""

    default_folds = 0

    def fit(self, X, y):
        self.restore({"means": y.mean().to_numpy()})
        return self

    def predict(self, X):
        return np.tile(self.means_, (len(X), 1))

    def predict_interval(self, X, level=0.95):
        return np.sort(self.predict(X)[..., None] * [0.9, 1.1])

    def to_dict(self):
        return {"means": self.means_}

    def restore(self, fitted):
        self.means_, self.feature_names_in_ = np.array(fitted["means"]), np.array(["x"])


def test_each_target_fares_as_it_does_alone():
    together = equifinal_fit.fit(LinearRegression(), TABLE, ["b", "a"])
    for name in "ab":
        alone = equifinal_fit.fit(LinearRegression(), TABLE, name, columns="x")
        assert together.training[name].scores == pytest.approx(alone.training.scores)
        assert together.cross_validated[name].scores == pytest.approx(alone.cross_validated.scores)
        for column in ("observed", "fitted", "cross_validated"):
            np.testing.assert_allclose(together.fitted[f"{name}_{column}"], alone.fitted[column])
        expected = np.polyval(np.polyfit(X, TABLE[name], 1), 3)
        assert together.predict({"x": [3]})[f"{name}_prediction"][0] == pytest.approx(expected)


def test_each_target_has_its_own_classes():
    table = pd.DataFrame({"x": X, "a": np.where(X > 0, "up", "down"), "b": ["p", "q", "r"] * 8})
    result = equifinal_fit.fit(KNeighborsClassifier(1), table, ["a", "b"], cv=3)
    scores = result.training["b"].scores
    assert (scores["accuracy"], scores["baseline"]) == pytest.approx((1, 1 / 3))
    held = result.cross_validated
    assert held["a"].scores["accuracy"] > 0.8 > held["b"].scores["accuracy"]
    found = result.predict(table)
    np.testing.assert_array_equal(found["a_p(up)"], X > 0)
    np.testing.assert_array_equal(found["b_p(q)"], table.b == "q")
    assert result.predictor.judge(table, "b").scores["accuracy"] == 1


def test_a_saved_learner_knows_its_targets_by_name(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)
    equifinal_fit.fit(Means(), "t.csv", ["a", "b"]).write("o")
    assert json.loads(Path("o/fit.json").read_text())["training"]["b"]["coverage"] == 1
    status, shown = command("fit", "o/learner.json", "t.csv", "--target", "b", "--target", "a")
    assert status == 0 and "b_upper" in shown
    found = pd.read_csv("t-predictions/predictions.csv")
    for name in "ab":
        expected = TABLE[name].mean() * np.array([0.9, 1, 1.1])
        ours = found[[f"{name}_lower", f"{name}_prediction", f"{name}_upper"]].iloc[0]
        np.testing.assert_allclose(ours, expected)
    saved = equifinal_fit.load_learner("o/learner.json")
    assert saved.judge(TABLE, ["b", "a"])["b"].scores["rmse"] == pytest.approx(TABLE.b.std(ddof=0))
    with pytest.raises(InputError, match="this learner predicts"):
        saved.judge(TABLE, ["x", "a"])


def test_a_row_that_lacks_any_target_is_dropped():
    table = TABLE.assign(b=[np.nan, *TABLE.b[1:]])
    assert equifinal_fit.fit(Means(), table, ["a", "b"]).dropped == {"no target": 1}


def test_a_learner_of_one_target_refuses_two():
    with pytest.raises(InputError, match="SVR fits one target at a time"):
        equifinal_fit.fit(SVR(), TABLE, ["a", "b"])


def test_a_learner_sets_its_default_folds(monkeypatch):
    result = equifinal_fit.fit(Means(), TABLE, ["a", "b"])
    assert result.cross_validated is None and "not cross-validated" in str(result)
    asked = equifinal_fit.fit(Means(), TABLE, ["a", "b"], cv=4)
    assert "4 folds" in str(asked) and "not cross-validated" not in str(asked)
    monkeypatch.setattr(Means, "default_folds", 3)
    assert "3 folds" in str(equifinal_fit.fit(Means(), TABLE, ["a", "b"]))
