"""Least squares, MCMC and weighted sampling are one answer where the theory says so."""

import numpy as np
import pytest

import equifinal
from equifinal_ols import OLSRegressor


@pytest.mark.parametrize(
    "sampler",
    [
        {"use": "emcee", "ess": 8000},
        {"use": "adaptive", "runs": 20_000},
        {"use": "sobol", "runs": 2**20},
    ],
    ids=lambda x: x["use"],
)
def test_with_flat_priors_the_bounds_are_those_of_least_squares(sampler):
    x = np.linspace(-2, 2, 12)
    y = 1 + 2 * x + np.random.default_rng(5).normal(0, 1, 12)
    result = equifinal.Study(
        data={"x": x, "y": y},
        model={"use": "equations", "equations": "y = a + b * x"},
        parameters={"a": "uniform(-4, 6)", "b": "uniform(-3, 7)", "sigma": "loguniform(0.1, 10)"},
        sampler=sampler,
        measures={"use": "gaussian", "sigma": "sigma"},
    ).run()
    fitted = OLSRegressor().fit(x[:, None], y)
    for kind, prefix in ("prediction", ""), ("estimate", "noise_free_"):
        expected = fitted.predict_interval(x[:, None], level=0.9, kind=kind)
        found = result.bounds[[f"{prefix}q05", f"{prefix}q95"]].to_numpy()
        # A 5% quantile's standard error is about 0.75 widths over the root of the sample's size.
        error = 0.75 * np.diff(expected) / result.summary["effective_size"] ** 0.5
        assert result.summary["effective_size"] > 1000
        assert (abs(found - expected) < 4 * error).all()


@pytest.mark.slow
def test_the_demo_shows_a_wrong_models_formal_bounds_failing_beyond_the_data(command, tmp_path):
    status, printed = command("demo", "three-ways", "--out", tmp_path)
    assert status == 0, printed
    right, wrong = (
        equifinal.open_result(tmp_path / f"bayes-{x}").summary for x in ("right", "wrong")
    )
    assert (
        min(right["coverage"]["y"], wrong["coverage"]["y"], right["validation"]["coverage"]["y"])
        > 0.8
    )
    assert wrong["validation"]["coverage"]["y"] < 0.2
    ols = equifinal.compare([tmp_path / "ols-right", tmp_path / "bayes-right"]).figures[
        "y: mean width"
    ]
    assert ols["ols-right"] == pytest.approx(ols["bayes-right"], rel=0.02)
