"""The checks that learners share."""

import numpy as np
import pandas as pd
import pytest

from equifinal import InputError
from equifinal_fit import are_dates, as_numbers, as_weights


@pytest.mark.parametrize(
    "cells",
    [pd.Series([1, None], dtype="Int64"), pd.Series(["1", None]), np.array([True, None])],
)
def test_a_missing_value_of_any_type_is_nan(cells):
    np.testing.assert_array_equal(as_numbers(cells), [1.0, np.nan])


@pytest.mark.parametrize("cell", ["deep", pd.Timestamp("2020-01-01"), pd.Timedelta(days=1)])
def test_text_and_times_are_no_numbers(cell):
    with pytest.raises(InputError, match="in row 2 is not a number"):
        as_numbers(pd.Series([None, cell]))


def test_a_weight_may_be_missing_only_on_request():
    masked = np.ma.masked_equal([2, -9], -9)
    np.testing.assert_array_equal(as_weights(masked, 2, missing=True), [2.0, np.nan])
    with pytest.raises(InputError, match="sample_weight, row 2"):
        as_weights(masked, 2)


def test_the_first_cell_with_a_digit_says_whether_text_holds_dates():
    assert are_dates(["unknown", "lost", "none", "Jan-21"])
    assert not are_dates(["plot 7", "2021-01-05", "2021-01-06"])
