import numpy as np
import pandas as pd
import pytest

import equifinal
from equifinal_surrogates import GaussianProcess, Polynomial

X = np.random.default_rng(0).uniform(-1, 1, (400, 2))


def test_a_polynomial_finds_its_degree_whatever_the_units():
    y = 1e-9 * (2 + X[:, 0] ** 3 - X[:, 0] * X[:, 1])
    scaled = X * [1e6, 1e-6] + [1e7, 0]
    fitted = Polynomial().fit(scaled[:60], y[:60])
    assert "degree 3" in fitted.describe()
    np.testing.assert_allclose(fitted.predict(scaled), y, rtol=1e-7)


def test_a_gaussian_process_finds_the_noise_and_its_intervals_cover():
    y = np.sin(3 * X[:, 0]) + np.random.default_rng(1).normal(0, 0.1, len(X))
    fitted = GaussianProcess().fit(X[:100], y[:100])
    assert np.std(fitted.predict(X) - np.sin(3 * X[:, 0])) < 0.04
    low, high = fitted.predict_interval(X[100:], 0.8).T
    assert np.mean((low < y[100:]) & (y[100:] < high)) == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize("learner", [GaussianProcess, Polynomial])
def test_several_targets_are_saved_and_loaded(learner, tmp_path):
    inputs, y = pd.DataFrame(X[:50], columns=["u", "v"]), np.c_[X[:, 0] ** 2, 1e3 * X[:, 1]]
    learner().fit(inputs, y[:50]).save(tmp_path / "learner.json")
    loaded = learner.load(tmp_path / "learner.json")
    unseen = pd.DataFrame(X[50:] / 2, columns=["u", "v"])
    np.testing.assert_allclose(loaded.predict(unseen) / [1, 1e3], y[50:] / [4, 2e3], atol=0.01)


@pytest.mark.parametrize(
    ("learner", "rows", "message"),
    [
        (Polynomial(0), 9, "whole number"),
        (Polynomial(200), 9, "the limit is 5,000"),
        (GaussianProcess(2), 9, "smoothness"),
        (GaussianProcess(), 10_001, "at most 10,000 rows"),
    ],
)
def test_limits_are_stated(learner, rows, message):
    with pytest.raises(equifinal.InputError, match=message):
        learner.fit(np.resize(X, (rows, 2)), np.arange(rows))
