import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def ponds():
    """Twenty ponds whose tree is plain: clay holds water, sand does not, loam does if deep."""
    soil = ["clay"] * 6 + ["sand"] * 6 + ["loam"] * 8
    depth = [1, 2, 3, 7, 8, 9, 1, 2, 3, 7, 8, 9, 1, 2, 2, 3, 7, 8, 8, 9]
    state = ["wet"] * 6 + ["dry"] * 10 + ["wet"] * 4
    return pd.DataFrame({"soil": soil, "depth": depth}), pd.Series(state, name="state")


@pytest.fixture
def mixed_table():
    """Makes noisy rows with numeric, tied and nominal columns, and a share of gaps."""

    def make(seed, rows=300, gaps=0.0, classes=3):
        random = np.random.default_rng(seed)
        X = pd.DataFrame({"u": random.normal(size=rows), "v": random.integers(0, 9, rows) / 10})
        X["w"] = random.normal(size=rows).round(1)
        signal = X.u + 3 * X.v + X.u * X.w + random.normal(size=rows)
        for name, levels in ("p", 2), ("q", 4), ("r", 7):
            codes = random.integers(0, levels, rows)
            X[name] = pd.Categorical.from_codes(codes, [f"{name}{i}" for i in range(levels + 1)])
            signal += random.normal(size=levels)[codes]
        y = pd.qcut(signal, classes, labels=False).to_numpy()
        return X.mask(random.random(X.shape) < gaps), y

    return make
