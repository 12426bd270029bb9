import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from equifinal import InputError
from equifinal_ols import CollinearityWarning, OLSRegressor

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=40), "b": RNG.normal(size=40)})
Y = X.a - 2 * X.b + RNG.normal(size=40)
SITES = X.assign(site=["north", "south"] * 20)


@pytest.mark.filterwarnings("ignore::equifinal_ols.CollinearityWarning")
@parametrize_with_checks([OLSRegressor()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_one_point_is_as_easy_as_many():
    both, single = OLSRegressor().fit(SITES, Y), OLSRegressor().fit(X.a, Y)
    row = SITES.iloc[0]
    for point in (row, dict(row), list(row), [list(row)], SITES[:1][["site", "b", "a"]]):
        np.testing.assert_allclose(both.predict_interval(point), both.predict_interval(SITES)[:1])
    for point in (row.a, [row.a], np.array(row.a), X.a[:1], {"a": row.a}):
        np.testing.assert_allclose(single.predict_interval(point), single.predict_interval(X)[:1])


def test_rows_with_gaps_or_no_weight_are_dropped_and_counted():
    inputs, y, weights = X.astype("Float64"), Y.copy(), np.ones(40)
    inputs.loc[0, "a"], y[1], weights[2], weights[3] = pd.NA, np.nan, 0, np.nan
    learner = OLSRegressor().fit(inputs, y, weights)
    assert (learner.n_rows_, learner.n_dropped_) == (36, 4)
    np.testing.assert_allclose(learner.coef_se_, OLSRegressor().fit(X[4:], Y[4:]).coef_se_)
    assert np.isnan(learner.predict_interval(inputs)).any(axis=1).tolist() == [True] + [False] * 39
    assert "4 dropped" in learner.describe()


def test_masked_values_are_missing():
    inputs, y = np.ma.array(X.to_numpy()), np.ma.array(Y.to_numpy())
    inputs[0, 1] = y[1] = np.ma.masked
    learner = OLSRegressor().fit(inputs, y)
    np.testing.assert_allclose(learner.coef_, OLSRegressor().fit(X[2:], Y[2:]).coef_)
    assert np.isnan(learner.predict(inputs)[0])


def test_the_scale_of_weights_does_not_matter():
    weights = RNG.uniform(1, 3, 40)
    one, other = (OLSRegressor().fit(X, Y, weights * unit) for unit in (1, 1e-9))
    np.testing.assert_allclose(one.predict_interval(X), other.predict_interval(X))


def test_collinear_columns_are_named_and_change_nothing():
    more = X.assign(total=X.a + X.b, same=7.0, none=0.0)
    with pytest.warns(CollinearityWarning):
        learner = OLSRegressor().fit(more, Y)
    assert learner.collinear_ == ["total", "same", "none"]
    for cause in ('collinear with "a", "b".', "it is constant", "it is 0 on every row"):
        assert cause in learner.describe()
    np.testing.assert_allclose(
        learner.predict_interval(more), OLSRegressor().fit(X, Y).predict_interval(X)
    )
    assert learner.predict_interval([0, 0, 1, 7, 0]).tolist() == [[-np.inf, np.inf]]


def test_hidden_extrapolation_is_marked():
    close = X.assign(b=X.a + X.b / 20)
    learner = OLSRegressor().fit(close, Y)
    assert not learner.extrapolated(close).any()
    assert learner.extrapolated([[0.5, 0.5], [0.5, -0.5], [9, 9]]).tolist() == [False, True, True]


def test_levels_that_were_not_fitted():
    sites = SITES.astype({"site": pd.CategoricalDtype(["south", "north", "west"])})
    learner = OLSRegressor().fit(sites, Y)
    assert learner.term_names_ == ["a", "b", "site[T.north]"]
    assert np.isnan(learner.predict([0, 0, "west"])) and learner.extrapolated([0, 0, "west"])
    with pytest.raises(InputError, match='Did you mean "north"'):
        learner.predict([0, 0, "nroth"])


def test_dates_count_days_in_any_resolution():
    dates = pd.Series(pd.date_range("2020", periods=40), name="day")
    learner = OLSRegressor().fit(dates.astype("datetime64[ns]"), 3.0 * np.arange(40))
    assert learner.coef_ == pytest.approx([3])
    for day in ("2020-01-11", dates[10], dates[10:11].astype("datetime64[s]"), dates[10].date()):
        assert learner.predict(day) == pytest.approx([30])


@pytest.mark.parametrize("errors", ["classical", "HC3", "newey-west", "arma", "ar1"])
@pytest.mark.parametrize("y", [Y, 2 * X.a, 0 * Y + 5], ids=["noisy", "exact", "constant"])
def test_a_saved_learner_says_the_same(errors, y, tmp_path):
    learner = OLSRegressor(errors=errors).fit(SITES, y, np.linspace(1, 2, 40))
    learner.save(tmp_path / "line.json")
    json.loads((tmp_path / "line.json").read_text(), parse_constant=pytest.fail)
    loaded = OLSRegressor.load(tmp_path / "line.json")
    assert loaded.describe() == learner.describe()
    np.testing.assert_array_equal(loaded.predict_interval(SITES), learner.predict_interval(SITES))
    assert np.isfinite(loaded.predict_interval(SITES)).all()


def test_restoring_checks_shapes():
    fitted = OLSRegressor().fit(X, Y).to_dict()
    fitted["line"]["coefficients"] = [1.0]
    with pytest.raises(ValueError, match="do not match"):
        OLSRegressor().restore(fitted)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: OLSRegressor(errors="hc3").fit(X, Y), 'Did you mean "HC3"'),
        (lambda: OLSRegressor(lags=3).fit(X, Y), "only to"),
        (lambda: OLSRegressor("no").fit(X, Y), "true or false"),
        (lambda: OLSRegressor().fit(X, Y[1:]), "40 rows, but y has 39"),
        (
            lambda: OLSRegressor().fit(X, Y, -np.ones(40)),
            "row 1: a weight must be from 0 .* not -1",
        ),
        (lambda: OLSRegressor().fit(X.assign(b=np.inf), Y), '"b" is infinite in row 1'),
        (lambda: OLSRegressor().fit(X.assign(b=np.nan), Y), '"b" has no values'),
        (lambda: OLSRegressor().fit(X[:0], Y[:0]), "no rows"),
        (lambda: OLSRegressor().fit(X.assign(b=[*range(39), "n.d."]), Y), 'the text "n.d."'),
        (lambda: OLSRegressor().fit(X.assign(b=["2021-01-05", "2021-02-05"] * 20), Y), "dates"),
        (lambda: OLSRegressor().fit(np.ones((2, 2001)), [1, 2]), "at most 2,000"),
        (lambda: OLSRegressor().fit(X, Y).predict({"a": 1}), '"b" is missing'),
        (lambda: OLSRegressor().fit(X, Y).predict([1, np.inf]), '"b" is infinite'),
        (lambda: OLSRegressor().fit(X, Y).predict_interval(X, 95), "between 0 and 1"),
        (lambda: OLSRegressor().fit(X, Y).predict_interval(X, kind="mean"), '"kind"'),
        (lambda: OLSRegressor().fit(X[:3], Y[:3]).predict_interval(X), "no more rows than"),
    ],
)
def test_bad_input_is_explained(act, message):
    with pytest.raises(InputError, match=message):
        act()


@pytest.mark.parametrize(("columns", "rows"), [(["a"], 40), (["a", "b", "site"], 40), (["a"], 2)])
def test_names_stay_text_in_the_figure(columns, rows):
    inputs, y = SITES[columns].rename(columns={"a": r"$\nosuch$"})[:rows], Y.rename("$^$")[:rows]
    figure = OLSRegressor().fit(inputs, y).plot(inputs, y)
    figure.savefig(io.BytesIO(), format="png", dpi=20)  # As mathematics, neither would parse.
    assert "$^$" in figure.axes[0].get_ylabel()


@pytest.mark.parametrize("simultaneous", [False, True])
def test_many_weighted_points_get_the_intervals_of_the_closed_form(simultaneous):
    x, at = np.arange(-5.0, 6), np.linspace(-9, 9, 60_000)
    learner, weights = OLSRegressor().fit(x[:, None], x**2), np.linspace(1, 2, len(at))
    level = 0.9 ** (1 / len(at)) if simultaneous else 0.9
    error = np.sqrt(np.sum((x**2 - 10) ** 2) / 9 * (1 / weights + 1 / 11 + at**2 / 110))
    found = learner.predict_interval(at, 0.9, sample_weight=weights, simultaneous=simultaneous)
    np.testing.assert_allclose(found.T, stats.t.interval(level, 9, 10, error), atol=1e-6)
