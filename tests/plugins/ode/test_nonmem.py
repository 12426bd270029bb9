"""A table in NONMEM's layout is checked whatever the model."""

import numpy as np
import pandas as pd
import pytest

import equifinal


def study(derived, table, **keys):
    return equifinal.Study(
        data={"file": pd.DataFrame(table), "derived": derived, **keys},
        model={"use": lambda x, k: k * x, "outputs": "y"},
        parameters={"k": "uniform(0, 1)"},
        sampler={"use": "monte-carlo", "runs": 64},
        measures="rmse",
        likelihood=[],
    )


@pytest.mark.parametrize("flag", ["MDV", "EVID"])
def test_a_dosing_records_void_values_are_never_scored(flag):
    table = {"t": [0, 1, 2], "x": [1.0, 1, 1], "DV": [0.0, 5, 3], flag: [1, 0, 0]}
    with pytest.raises(equifinal.InputError, match=f"row 1.*DV if {flag} == 0 else nan"):
        study({}, table, observed={"y": "DV"})
    mended = study({"DV": f"DV if {flag} == 0 else nan"}, table, observed={"y": "DV"})
    np.testing.assert_array_equal(mended.run().bounds.observed, [np.nan, 5, 3])


def test_a_derived_column_does_not_bring_back_a_void_value():
    table = {"t": [0, 1, 2], "x": [1.0, 1, 1], "DV": [99.0, 5, 3], "MDV": [1, 0, 0]}
    with pytest.raises(equifinal.InputError, match='y = "DV / 2 if MDV == 0 else nan"'):
        study({"y": "DV / 2"}, table)


@pytest.mark.parametrize("column", ["ADDL", "RATE", "SS"])
def test_a_part_of_a_dose_that_the_model_would_overlook_is_refused(column):
    table = {"t": [0, 1, 2], "AMT": [9.0, 0, 0], "y": [0.0, 5, 3], column: [0, 0, 0]}
    result = study({}, table, inputs={"x": "AMT"}).run()
    with pytest.raises(equifinal.InputError, match=f"row 1.*does not read {column}"):
        equifinal.predict(result, pd.DataFrame(table | {column: [1, 0, 0]}))


@pytest.mark.parametrize("amount", ["AMT", "Dose"])
@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [("EVID", 3, "is a reset"), ("EVID", 4, "is a reset"), ("SS", 1, "does not read SS")],
)
def test_amounts_in_other_units_are_held_to_the_rest_of_their_row(amount, column, cell, message):
    table = {"t": [0, 1, 2], amount: [9.0, 0, 9], "y": [3, 5, np.nan], column: [0, 0, cell]}
    with pytest.raises(equifinal.InputError, match=f"row 3.*{message}"):
        study({"grams": f"{amount} / 1000", "x": "grams * 1e6"}, table)
