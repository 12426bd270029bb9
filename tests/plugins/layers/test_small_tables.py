"""Few rows must earn the terms that they show, and no others."""

import numpy as np
import pytest

from equifinal_layers import LayeredRegressor


def test_nine_rows_of_a_sigmoid_are_not_left_to_a_line():
    x = np.array([9.0, 14, 21, 28, 42, 57, 63, 70, 79])
    law = 72 / (1 + np.exp(2.6 - 0.067 * x))
    y = law + np.random.default_rng(0).normal(0, 1, 9)
    model = LayeredRegressor(max_evaluations=100_000).fit(x[:, None], y)
    assert np.sqrt(np.mean((model.predict(x[:, None]) - law) ** 2)) < 1.2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_weak_input_that_a_t_test_confirms_is_kept(seed):
    random = np.random.default_rng(seed)
    X = random.uniform([8, 63], [20, 87], (31, 2))
    y = 0.0013 * X[:, 0] ** 2 * X[:, 1] ** 1.1 * random.lognormal(0, 0.08, 31)
    assert len(LayeredRegressor(max_evaluations=100_000).fit(X, y).formula_.free_symbols) == 2


@pytest.mark.slow
@pytest.mark.parametrize("rows", [8, 12, 20])
def test_a_few_rows_of_noise_give_a_constant(rows):
    random = np.random.default_rng(rows)
    X, y = random.uniform(1, 10, (rows, 2)), random.normal(5, 1, rows)
    assert LayeredRegressor(max_evaluations=100_000).fit(X, y).verdict_ == "constant"
