import numpy as np
import pandas as pd
import pytest

from equifinal_layers import LayeredRegressor


@pytest.fixture(scope="session")
def grid():
    def full_factorial(**axes):
        return pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)

    return full_factorial


@pytest.fixture(scope="session")
def decay(grid):
    """Six noisy curves of 3 z exp(-0.4 t), and their fit."""
    X = grid(t=np.linspace(0, 5, 25), z=np.arange(1.0, 7))
    y = 3 * X.z * np.exp(-0.4 * X.t) + np.random.default_rng(0).normal(0, 0.05, len(X))
    return X, y.rename("q"), LayeredRegressor().fit(X, y.rename("q"))
