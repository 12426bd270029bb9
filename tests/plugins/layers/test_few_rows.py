import numpy as np
import pandas as pd
import pytest

from equifinal import InputError
from equifinal_layers import LayeredRegressor

X = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (2, 40)).T[:3])


def test_a_constant_is_the_mean_and_no_round_number():
    fitted = LayeredRegressor(max_evaluations=4000).fit(X, [1.3, 7.7, 2.9])
    assert fitted.verdict_ == "constant"
    assert fitted.predict(X) == pytest.approx(11.9 / 3)


def test_one_row_is_refused():
    with pytest.raises(InputError, match="more rows"):
        LayeredRegressor().fit(X[:1], [3.7])


def test_swapped_columns_are_not_taken_for_unknown_levels():
    table = pd.DataFrame({"t": [1.0, 2, 3, 4] * 2, "metal": ["tin"] * 4 + ["zinc"] * 4})
    fitted = LayeredRegressor(max_evaluations=4000).fit(table, 2 * table.t)
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(table[["metal", "t"]])
