"""Intervals miss as often as they say, by simulation."""

import numpy as np
import pytest

from equifinal import InputError
from equifinal_ols import OLSRegressor, simulate_coverage

X = np.linspace(20, 80, 11)
SERIES, ENDS = np.arange(100.0), [0, 99]


def misses(found, kind):
    return found.xs(kind, level="kind")["outside_interval"].to_numpy()


def test_the_founding_case():
    found = simulate_coverage(X, [50, 70, 90], noise_sd=2, simulations=100_000)
    np.testing.assert_allclose(found["outside_interval"], 0.05, atol=3 * 0.00069)
    np.testing.assert_allclose(found["outside_one_se"], 0.3434, atol=3 * 0.0015)
    np.testing.assert_allclose(found["expected_one_se"], 0.3434, atol=1e-4)


def test_the_simulation_counts_what_separate_fits_would():
    rng = np.random.default_rng(3)
    rng.uniform(size=11)
    noise, new = rng.standard_normal((11, 300)), rng.standard_normal(300)
    bounds = np.array(
        [OLSRegressor().fit(X[:, None], y).predict_interval(90, 0.7)[0] for y in noise.T]
    )
    found = simulate_coverage(X, 90, level=0.7, simulations=300, seed=3)
    assert misses(found, "prediction") == np.mean((new < bounds[:, 0]) | (new > bounds[:, 1]))


def test_weights_hold_for_new_points():
    sd, sd_at = X / 10, np.array([1.0, 12.0])
    found = simulate_coverage(
        X, [25, 90], noise_sd=sd, noise_sd_at=sd_at, sample_weight=sd**-2, weight_at=sd_at**-2
    )
    np.testing.assert_allclose(found["outside_interval"], 0.05, atol=0.008)


@pytest.mark.parametrize("errors", ["HC0", "HC1", "HC2", "HC3"])
def test_robust_errors_mend_unequal_variances(errors):
    x = np.linspace(0, 1, 200)
    settings = {"noise_sd": 0.1 + x**3, "simulations": 1500}
    assert misses(simulate_coverage(x, 1, **settings), "estimate") > 0.13
    assert (
        0.035
        < misses(simulate_coverage(x, 1, OLSRegressor(errors=errors), **settings), "estimate")
        < 0.08
    )


@pytest.mark.parametrize(
    ("options", "most"),
    [({"time_series": True}, 0.085), ({"errors": "ar1"}, 0.085), ({"errors": "newey-west"}, 0.24)],
)
@pytest.mark.slow
def test_serial_errors_mend_autocorrelation(options, most):
    assert (misses(simulate_coverage(SERIES, ENDS, rho=0.7), "estimate") > 0.35).all()
    found = simulate_coverage(SERIES, ENDS, OLSRegressor(**options), rho=0.7, simulations=400)
    assert (misses(found, "estimate") > 0.01).all() and (misses(found, "estimate") < most).all()


def test_simultaneous_bands_hold_everything_at_once():
    rng, at = np.random.default_rng(0), np.linspace(-200, 300, 12)
    missed = np.zeros(2)
    for _ in range(1500):
        learner = OLSRegressor().fit(X[:, None], rng.normal(size=11))
        for i, (kind, truth) in enumerate([("estimate", 0), ("prediction", rng.normal(size=12))]):
            lower, upper = learner.predict_interval(at, 0.9, kind, simultaneous=True).T
            missed[i] += ((truth < lower) | (truth > upper)).any() / 1500
    assert 0.05 < missed[0] < 0.12 and 0.02 < missed[1] < 0.12


@pytest.mark.parametrize(
    "settings",
    [{"rho": 1}, {"noise_sd": 0}, {"noise_sd": [1, 2]}, {"simulations": 0}, {"level": 95}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        simulate_coverage(X, 50, **settings)
