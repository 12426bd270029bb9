"""`equifinal_fit.fit`, with learners that know nothing of the host."""

import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import equifinal
import equifinal_fit
from equifinal import InputError, PluginError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RNG.normal(size=30), "site": ["a", "b", "c"] * 10})
TABLE["y"] = 2 * TABLE.x + (TABLE.site == "b") + RNG.normal(size=30)


class LatestTime(RegressorMixin, BaseEstimator):
    """Predicts the latest time that it was fitted to."""

    def fit(self, X, y):
        self.latest_ = X["t"].max()
        return self

    def predict(self, X):
        return np.full(len(X), self.latest_)

    def assess(self, y_true, y_predicted):
        return f"{len(y_true)} assessed"


def test_leave_one_out_matches_the_press_statistic():
    terms = np.column_stack([TABLE.x, pd.get_dummies(TABLE.site)]).astype(float)
    hat = terms @ np.linalg.pinv(terms)
    residuals = TABLE.y - hat @ TABLE.y
    result = equifinal_fit.fit(LinearRegression(), TABLE, "y", cv="loo")
    left_out = residuals / (1 - hat.diagonal())
    assert result.training.scores["rmse"] == pytest.approx(np.mean(residuals**2) ** 0.5)
    assert result.cross_validated.scores["rmse"] == pytest.approx(np.mean(left_out**2) ** 0.5)
    np.testing.assert_allclose(result.fitted["cross_validated"], TABLE.y - left_out)


def test_a_seed_fixes_the_folds_and_the_learner():
    def scores(seed):
        result = equifinal_fit.fit("sklearn.tree:ExtraTreeRegressor", TABLE, "y", cv=3, seed=seed)
        return result.cross_validated.scores

    assert scores(1) == scores(1) != scores(2)


def test_folds_are_stratified_even_with_a_class_of_one():
    table = {"x": np.arange(26.0), "y": ["a"] * 15 + ["b"] * 10 + ["c"]}
    seen = []

    class Spy(DummyClassifier):
        def fit(self, X, y):
            seen.append((sum(y == "a"), sum(y == "b")))
            return super().fit(X, y)

    result = equifinal_fit.fit(Spy(), table, "y", cv=5)
    assert seen[1:] == [(12, 8)] * 5
    scores = result.cross_validated.scores
    assert scores["accuracy"] == scores["baseline"] == pytest.approx(15 / 26)


@pytest.mark.parametrize("cv", [4, "loo"])
def test_a_time_series_is_predicted_only_from_its_past(cv):
    times = RNG.permutation(np.repeat(np.arange(15.0), 2))
    result = equifinal_fit.fit(LatestTime(), {"t": times, "y": times}, "y", time="t", cv=cv)
    judged = result.fitted.dropna()
    assert len(judged) == 20 and (judged["cross_validated"] < judged["t"]).all()
    assert "Training: 30 assessed" in str(result) and "Cross-validated: 20 assessed" in str(result)


def test_a_random_walk_is_not_flattered():
    walk = {"t": np.arange(300.0), "y": np.random.default_rng(0).normal(size=300).cumsum()}
    shuffled, timed = (
        equifinal_fit.fit(KNeighborsRegressor(2), walk, "y", time=t) for t in (None, "t")
    )
    assert timed.cross_validated.scores["rmse"] > 2 * shuffled.cross_validated.scores["rmse"]


def test_dropped_rows_are_counted_by_cause():
    table = TABLE.assign(w=1.0, name=[f"row {i}" for i in range(30)])
    table.loc[0, "y"], table.loc[1:2, "w"], table.loc[3, "site"] = np.nan, 0, None
    result = equifinal_fit.fit(LinearRegression(), table, "y", weights="w")
    assert result.dropped == {"no target": 1, "no weight": 2, "a missing input": 1}
    assert "26 used, 4 dropped" in str(result) and '"name"' in result.notes[0]
    assert result.predict(table)["prediction"].isna().tolist() == [i == 3 for i in range(30)]


def test_weights_reach_the_learner():
    weights = np.arange(1.0, 31)
    result = equifinal_fit.fit(
        LinearRegression(), TABLE.assign(w=weights), "y", columns="x", weights="w"
    )
    assert result.learner.coef_[0] == pytest.approx(
        np.polyfit(TABLE.x, TABLE.y, 1, w=weights**0.5)[0]
    )


def test_a_new_table_is_coded_as_the_fitted_one_was():
    table = TABLE.assign(day=pd.date_range("2020-01-01", periods=30))
    result = equifinal_fit.fit(LinearRegression(), table, "y", cv=0)
    last = result.predict(table.iloc[-1:, ::-1].drop(columns="y"))
    assert last["prediction"][0] == pytest.approx(result.fitted["fitted"].iloc[-1])
    with pytest.raises(InputError, match=r'row 1, column "site".*no such level'):
        result.predict(table.assign(site="d"))


@pytest.mark.parametrize("slip", ["A", "a.", "\uff41"])
def test_a_misspelt_level_is_refused_unless_it_is_declared(slip):
    table = TABLE.assign(site=[*TABLE.site[:-1], slip])
    with pytest.raises(InputError, match=r'row 30, column "site".*nearly "a"'):
        equifinal_fit.fit(LinearRegression(), table, "y")
    layout = equifinal.TableLayout(categorical=("site",))
    assert (
        equifinal_fit.fit(LinearRegression(), table, "y", layout=layout).learner.n_features_in_ == 5
    )


def test_an_accent_is_one_level_however_it_is_encoded():
    table = TABLE.assign(site=["caf\u00e9", "cafe\u0301", "bar"] * 10)
    assert equifinal_fit.fit(LinearRegression(), table, "y").learner.n_features_in_ == 3


def test_classes_get_probabilities():
    table = TABLE.assign(y=(TABLE.y > 0) * 3.0)
    found = equifinal_fit.fit("sklearn.linear_model:LogisticRegression", table, "y").predict(table)
    np.testing.assert_allclose(found["p(0)"] + found["p(3)"], 1)
    assert ((found["p(3)"] > 0.5) == (found["prediction"] == 3)).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "site"}, 'row 1, column "site"'),
        ({"columns": ["x", "y"]}, "is the target"),
        ({"columns": ["sight"]}, 'Did you mean "site"'),
        ({"weights": "x"}, "cannot be negative"),
        ({"cv": 1}, '"cv" must be'),
        ({"cv": 31}, "30 rows are too few"),
        ({"level": 95}, "between 0 and 1"),
        ({"learner": "sklearn.preprocessing:StandardScaler"}, "no `predict`"),
        ({"learner": "sklearn.cluster:KMeans"}, "neither"),
        ({"learner": "math:sqrt"}, "no `fit`"),
        ({"options": {"positive": "maybe"}}, "positive"),
    ],
)
def test_bad_input_is_explained(settings, message):
    with pytest.raises(InputError, match=message):
        equifinal_fit.fit(
            **{"learner": LinearRegression(), "table": TABLE, "target": "y"} | settings
        )


def test_a_learners_fault_is_blamed_on_it():
    with pytest.raises(PluginError, match="LatestTime raised KeyError"):
        equifinal_fit.fit(LatestTime(), TABLE, "y")


def test_folds_on_threads_give_the_same_predictions():
    class Threaded(LinearRegression):
        releases_gil = True

        def fit(self, X, y):
            threads.add(threading.current_thread())
            return super().fit(X, y)

    threads = set()
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9000, 7))).add_prefix("x")
    apart, in_turn = (
        equifinal_fit.fit(x(), table, "x0", cv=4) for x in (Threaded, LinearRegression)
    )
    assert len(threads) > 1
    pd.testing.assert_frame_equal(apart.fitted, in_turn.fitted)


def test_an_empty_input_that_leaves_no_row_is_named():
    table = {"x": [1.0, 2, 3], "z": [np.nan] * 3, "y": [2.0, 4, 5]}
    with pytest.raises(InputError, match='no value at all in "z"'):
        equifinal_fit.fit(LinearRegression(), table, "y", columns=["x", "z"])


@pytest.mark.parametrize(
    ("member", "body", "said"),
    [
        ("predict_interval", lambda self, X, alpha=0.05: np.zeros((len(X), 2)), "level"),
        ("predict_interval", lambda self, X, level: np.tile([1, 0], (len(X), 1)), "upper end"),
        ("plot", lambda self, X, y: "figure.png", "must return a figure"),
    ],
)
def test_a_learner_that_breaks_its_contract_is_blamed(member, body, said):
    learner = type("Slip", (LinearRegression,), {member: body})()
    with pytest.raises(equifinal.PluginError, match=said):
        equifinal_fit.fit(learner, {"x": [1.0, 2, 3], "y": [2.0, 4, 5]}, "y", cv=0).plot()
