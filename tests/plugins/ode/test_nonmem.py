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


def test_an_empty_flag_does_not_lose_its_observation():
    table = {"t": [0, 1, 2], "x": [1.0, 1, 1], "DV": [np.nan, 5, 3], "MDV": [np.nan, 0, 0]}
    kept = study({"y": "DV if MDV == 0 else nan"}, table).run().bounds.observed
    np.testing.assert_array_equal(kept, table["DV"])
    with pytest.raises(equifinal.InputError, match=r"row 3.*MDV is empty"):
        study({"y": "DV if MDV == 0 else nan"}, table | {"MDV": [1, 0, np.nan]})


def test_an_amount_that_is_flagged_as_no_dose_is_refused():
    table = {"t": [0, 1, 2], "AMT": [9.0, 9, 0], "y": [np.nan, 5, 3], "EVID": [1, 0, 0]}
    with pytest.raises(equifinal.InputError, match=r"row 2.*no dose"):
        study({}, table, inputs={"x": "AMT"})


def test_a_row_that_is_marked_as_a_comment_is_not_read_as_data(tmp_path):
    text = "C,TIME,AMT,y\n.,0,9,1\nC,1,0,99\n.,2,0,3\n.,3,0,2\n"
    (path := tmp_path / "pk.csv").write_text(text)
    with pytest.raises(equifinal.InputError, match=r"line 3.*marked as a comment"):
        study({}, {}, file=path, inputs={"x": "AMT"})
    path.write_text(text.replace("\nC", "\n#"))
    assert study({}, {}, file=path, inputs={"x": "AMT"}).run().bounds.observed.tolist() == [1, 3, 2]
