import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter

from equifinal import InputError
from equifinal_ols import OLSRegressor
from equifinal_ols.autocorrelation import innovation_products
from equifinal_ols.times import TimeSteps


def ar1(rng, count, rho):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=count + 300))[300:]


def monthly(count=120):
    dates = pd.date_range("2000", periods=count, freq="MS")
    X = pd.DataFrame({"t": np.arange(count, dtype=float)}, index=dates)
    return X, 0.01 * X["t"] + ar1(np.random.default_rng(0), count, 0.6)


def test_gistemp_trend_is_at_least_twice_as_uncertain_as_it_looks(shared_data):
    table = pd.read_csv(shared_data / "regression" / "GLB.Ts+dSST.csv", skiprows=1, na_values="***")
    y = table[table["Year"] >= 1970].iloc[:, 1:13].to_numpy().ravel()
    years = np.arange(len(y))[:, None] / 12
    plain, serial = (OLSRegressor(time_series=timed).fit(years, y) for timed in (False, True))
    assert serial.coef_ == plain.coef_
    assert 2 < serial.coef_se_[0] / plain.coef_se_[0] < 3.5
    assert "If the rows are a time series" in plain.describe()


@pytest.mark.parametrize(("rho", "share"), [(0.9, 0.5), (0.6, 1), (-0.5, 1), (0, 1)])
def test_a_long_series_gives_the_long_run_variance(rho, share):
    rng, count = np.random.default_rng(0), 20_000
    y = share**0.5 * ar1(rng, count, rho) + (1 - share) ** 0.5 * rng.normal(size=count)
    x = np.linspace(-1, 1, count)[:, None]
    long_run = 1 + 2 * share * rho / (1 - rho)
    learner = OLSRegressor(time_series=True).fit(x, y)
    assert learner.intercept_se_ == pytest.approx(np.sqrt(long_run / count), rel=0.08)


def test_errors_smoother_than_ar1_do_not_pass_for_a_trend():
    rng, x = np.random.default_rng(0), np.arange(200.0)[:, None]
    series = lfilter([1], np.poly([0.95, 0.95]), rng.normal(size=(100, 800)))[:, -200:]
    false_trends = [OLSRegressor(time_series=True).fit(x, y).coef_p_[0] < 0.05 for y in series]
    assert np.mean(false_trends) < 0.12


def test_ar1_agrees_with_generalised_least_squares():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 2))
    y = X @ [1, 2] + ar1(rng, 800, 0.7)
    ours = OLSRegressor(errors="ar1").fit(X, y)
    lags = np.abs(np.subtract.outer(np.arange(800), np.arange(800)))
    theirs = sm.GLS(y, sm.add_constant(X), sigma=ours.rho_**lags).fit()
    assert ours.rho_ == pytest.approx(0.7, abs=0.06)
    np.testing.assert_allclose(ours.coef_, theirs.params[1:], rtol=1e-3)
    np.testing.assert_allclose(ours.coefficient_table()["se"], theirs.bse, rtol=0.02)


def test_ar1_forecasts_cover_and_narrow_towards_the_last_row():
    rng, x, ahead = np.random.default_rng(0), np.arange(70.0)[:, None], np.array([1, 3, 10])
    inside, widths = [], []
    for _ in range(300):
        y = ar1(rng, 70, 0.8)
        learner = OLSRegressor(errors="ar1").fit(x[:60], y[:60])
        lower, upper = learner.predict_interval(x[59 + ahead], steps=ahead).T
        inside.append((lower < y[59 + ahead]) & (y[59 + ahead] < upper))
        widths.append(upper - lower)
    np.testing.assert_allclose(np.mean(inside, axis=0), 0.95, atol=0.035)
    assert np.median(widths, axis=0)[0] == pytest.approx(2 * 2.0 * 0.6, rel=0.08)


def test_an_index_of_dates_says_how_far_ahead_to_forecast():
    X, y = monthly()
    learner = OLSRegressor(errors="ar1").fit(X[:100], y[:100])
    by_steps = learner.predict_interval(X[100:104].to_numpy(), steps=[1, 2, 3, 4])
    np.testing.assert_allclose(learner.predict_interval(X[100:104]), by_steps)
    np.testing.assert_allclose(learner.predict(X[:100]), learner.predict(X[:100].to_numpy()))


@pytest.mark.parametrize("errors", ["arma", "ar1", "newey-west"])
def test_dated_rows_may_come_in_any_order_and_gaps_count(errors):
    X, y = monthly()
    gaps = np.arange(120) % 7 == 3
    by_position = OLSRegressor(errors=errors).fit(X.to_numpy(), np.where(gaps, np.nan, y))
    order = np.random.default_rng(0).permutation(np.flatnonzero(~gaps))
    by_date = OLSRegressor(errors=errors).fit(X.iloc[order], y.iloc[order])
    closed_up = OLSRegressor(errors=errors).fit(X[~gaps].to_numpy(), y[~gaps].to_numpy())
    np.testing.assert_allclose(by_date.coef_se_, by_position.coef_se_)
    assert by_date.coef_se_ != pytest.approx(closed_up.coef_se_, rel=1e-3)


def test_repeated_times_and_short_series_are_refused():
    X, y = monthly(20)
    with pytest.raises(InputError, match="same time"):
        OLSRegressor(time_series=True).fit(X.set_axis(X.index[np.arange(20) // 2]), y)
    with pytest.raises(InputError, match="too few"):
        OLSRegressor(time_series=True).fit(X[:4], y[:4])


@pytest.mark.parametrize("rows", [13, 200])
def test_the_filter_agrees_with_the_inverse_of_the_correlations(rows):
    rng, rhos, share = np.random.default_rng(0), np.array([-0.8, 0.3, 0.999999]), 0.9
    times, columns = rng.choice([1.0, 1, 1, 1, 4], rows).cumsum(), rng.normal(size=(rows, 3))
    spacing = TimeSteps.between(times)
    lower, logs = innovation_products(columns, spacing.decays(rhos), spacing.which, share)
    for lane, rho in enumerate(rhos):
        lasting = rho ** np.abs(np.subtract.outer(times, times))
        correlations = share * lasting + (1 - share) * np.eye(rows)
        expected = columns.T @ np.linalg.solve(correlations, columns)
        np.testing.assert_allclose(lower[..., lane], np.tril(expected), rtol=1e-8)
        assert logs[lane] == pytest.approx(np.linalg.slogdet(correlations)[1])


def test_a_little_noise_does_not_hide_a_long_memory():
    rng, count, rho = np.random.default_rng(0), 200_000, 0.998
    y = lfilter([1], [1, -rho], rng.normal(size=count)) + 0.7 * rng.normal(size=count)
    learner = OLSRegressor(time_series=True).fit(rng.normal(size=(count, 1)), y)
    assert learner.intercept_se_ == pytest.approx(1 / (1 - rho) / np.sqrt(count), rel=0.15)


def test_dated_rows_get_intervals_that_allow_for_their_autocorrelation():
    rng, days = np.random.default_rng(0), pd.date_range("2020", periods=100)
    X, covered = pd.DataFrame({"x": np.arange(100.0)}, index=days), []
    for _ in range(40):
        y, order = (
            np.convolve(rng.normal(size=129), 0.7 ** np.arange(30), "valid"),
            rng.permutation(100),
        )
        covered.append(OLSRegressor().fit(X.iloc[order], y[order]).coef_p_[0] > 0.05)
    assert np.mean(covered) >= 0.85  # Classical errors cover about 0.6.
    assert "Errors: independent" in OLSRegressor(errors="classical").fit(X, y).describe()
    assert "Errors: independent" in OLSRegressor().fit(X, rng.normal(size=100)).describe()


def test_dated_rows_too_few_for_an_error_process_are_still_fitted():
    X = pd.DataFrame(
        np.arange(7.0)[:, None] ** [1, 2, 3, 4], index=pd.date_range("2020", periods=7)
    )
    learner = OLSRegressor().fit(X, [1, -1, 1, -1, 1, -1, 1])
    assert learner.diagnostics_.independence_p < 0.01 and learner.dof_ == 2
