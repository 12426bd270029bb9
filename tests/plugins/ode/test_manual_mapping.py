"""A study that reads a table in NONMEM's layout otherwise than NONMEM is refused."""

import numpy as np
import pandas as pd
import pytest
from numpy import exp, nan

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
    [("EVID", 3, "not read EVID"), ("EVID", 4, "not read EVID"), ("SS", 1, "does not read SS")],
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
    commented = study({}, {}, file=path, comment="#", inputs={"x": "AMT"})
    assert commented.run().bounds.observed.tolist() == [1, 3, 2]


def dosed(table, doses, derived=None, data=None, **model):
    """What is left in each row of doses into `y`, which decays at the rate 0.1 an hour."""
    model |= {"use": "ode", "states": {"y": 0, "z": 0}, "doses": doses}
    model.setdefault("equations", "dy/dt = -k * y\ndz/dt = 0")
    made = equifinal.Study(
        data={"file": table, "derived": derived, "observed": {"y": "DV"}, **(data or {})},
        model=model,
        parameters={"k": "uniform(0, 1)"},
        sampler={"use": "monte-carlo", "runs": 64},
        measures="rmse",
    )
    return made.simulate({"k": 0.1}).y.to_numpy()


TWICE = {"TIME": [0, 1, 12, 13], "AMT": [2, 0, 2, 0], "DV": [nan, 90, nan, 120]}


@pytest.mark.parametrize("amount", ["AMT", "dose_per_kg"])
def test_a_gap_in_a_weight_does_not_lose_a_dose(amount):
    table = {amount if name == "AMT" else name: cells for name, cells in TWICE.items()}
    doses, derived = {"y": "mg"}, {"mg": f"{amount} * WT"}
    with pytest.raises(equifinal.InputError, match=r"row 3.*WT is empty"):
        dosed(table | {"WT": [50, nan, nan, nan]}, doses, derived)
    found = dosed(table | {"WT": [50, nan, 50, nan]}, doses, derived)
    assert found[-1] == pytest.approx(100 * (exp(-1.3) + exp(-0.1)), 1e-5)


def test_a_weight_is_needed_only_where_a_dose_rests_on_it():
    table = TWICE | {"CMT": [1, 1, 2, 1], "WT": [50, nan, nan, nan]}
    derived = {"a": "AMT * WT if CMT == 1 else nan", "b": "AMT if CMT == 2 else nan"}
    assert dosed(table, {"y": "a", "z": "b"}, derived)[-1] == pytest.approx(100 * exp(-1.3), 1e-5)
    repeated = table | {"AMT": [2] * 4, "CMT": [1, 2, 2, 2], "WT": [50, 50, nan, nan]}
    found = dosed(repeated, {"y": {"amount": "mg", "times": [0]}}, {"mg": "AMT * WT"})
    assert found[-1] == pytest.approx(100 * exp(-1.3), 1e-5)


def test_a_dosing_record_needs_an_amount_though_it_may_be_0():
    table = TWICE | {"EVID": [1, 0, 1, 0]}
    with pytest.raises(equifinal.InputError, match=r"row 3.*Give its amount"):
        dosed(table | {"AMT": [2, nan, nan, nan]}, {"y": "AMT"})
    found = dosed(table | {"AMT": [2, nan, 0, nan]}, {"y": "AMT"})
    assert found[-1] == pytest.approx(2 * exp(-1.3), 1e-5)


def test_doses_into_several_compartments_must_be_told_apart():
    table = TWICE | {"CMT": [1, 3, 2, 3], "ROUTE": [0, 0, 1, 1], "WT": [50, 50, 60, 60]}
    with pytest.raises(equifinal.InputError, match=r"row 3.*another CMT than the first"):
        dosed(table, {"y": {"amount": "AMT", "fraction": "WT / 50"}})
    by_route = {x: {"amount": "AMT", "only": {"ROUTE": code}} for code, x in enumerate("yz")}
    assert dosed(table, by_route)[-1] == pytest.approx(2 * exp(-1.3), 1e-5)
    both = dosed(table, {"y": {"amount": "AMT", "only": {"CMT": [1, 2]}}})
    np.testing.assert_array_equal(both, dosed(table | {"CMT": [1, 3, 1, 3]}, {"y": "AMT"}))


def test_monolixs_items_are_not_passed_over():
    for item, cells in ("TINF", [2, 0, 2, 0]), ("ADM", [1, 0, 2, 0]), ("YTYPE", [0, 1, 0, 2]):
        with pytest.raises(equifinal.InputError, match=item):
            dosed(TWICE | {item: cells}, {"y": "AMT"})
    found = dosed(TWICE | {"TINF": [2, 0, 2, 0]}, {"y": {"amount": "AMT", "duration": "TINF"}})
    assert found[1] == pytest.approx(10 * (1 - exp(-0.1)), 1e-5)


def test_an_interval_and_a_rate_beside_clock_times_are_not_taken_to_be_by_the_day():
    table = {"DATE": ["2024-03-15", "2024-03-16"], "TIME": ["08:00", "06:00"], "DV": [nan, 1]}
    table |= {"AMT": [100, 0], "ADDL": [1, 0], "II": [12, 0], "RATE": [50, 0]}
    course, derived = {"amount": "AMT", "additional": "ADDL", "every": "II", "rate": "RATE"}, {}
    equations = "dy/dt = -24 * k * y\ndz/dt = 0"
    for key, formula in ("every", "II / 24"), ("rate", "RATE * 24"):
        with pytest.raises(equifinal.InputError, match=f"row 1.*follow this {formula.split()[0]}"):
            dosed(table, {"y": course}, derived, equations=equations)
        course[key] += "_days"
        derived[course[key]] = formula
    found = dosed(table, {"y": course}, derived, equations=equations)
    assert found[-1] == pytest.approx(500 * (1 - exp(-0.2)) * (exp(-2) + exp(-0.8)), 1e-5)


def test_the_doses_of_several_subjects_are_not_pooled():
    table = TWICE | {"ID": [1, 1, 2, 2], "ARM": [1] * 4}
    for model in {}, {"experiments": "ARM"}:
        with pytest.raises(equifinal.InputError, match=r"row 3.*begins another subject"):
            dosed(table, {"y": "AMT"}, **model)
    assert dosed(table, {"y": "AMT"}, experiments="ID")[-1] == pytest.approx(2 * exp(-0.1), 1e-5)
    with pytest.raises(equifinal.InputError, match=r"row 3.*begins another subject"):
        dosed(TWICE | {"ID": [1, 2, 1, 1]}, {"y": "AMT"}, experiments="ID")


def test_subjects_may_be_interleaved_in_a_table_that_is_not_nonmems():
    table = {"ID": [1, 2, 1, 2], "TIME": [0, 0, 1, 1], "AMT": [2, 3, 0, 0], "y": [nan, nan, 2, 3]}
    found = dosed(table, {"y": "AMT"}, data={"observed": {"y": "y"}}, experiments="ID")
    np.testing.assert_allclose(found[2:], np.array([2, 3]) * exp(-0.1), 1e-5)


def test_the_doses_of_a_crossover_that_is_sorted_by_time_are_not_pooled():
    table = {"TIME": [0, 0, 1, 1], "PER": [1, 2, 1, 2], "AMT": [2, 3, 0, 0], "DV": [nan, nan, 2, 3]}
    with pytest.raises(equifinal.InputError, match=r"row 2.*another PER"):
        dosed(table, {"y": "AMT"})
    mended = {x: np.array(cells)[[0, 2, 1, 3]] for x, cells in table.items()}
    found = dosed(mended | {"EVID": [1, 0, 4, 0]}, {"y": "AMT"}, resets={"EVID": [3, 4]})
    np.testing.assert_allclose(found[1::2], np.array([2, 3]) * exp(-0.1), 1e-5)
    apart = dosed(table, {"y": "AMT"}, experiments="PER")
    np.testing.assert_array_equal(apart[2:], found[1::2])


@pytest.mark.parametrize("dates", [["2024-03-15", "2024-03-15", "2024-03-16"], [1, 1, 2]])
def test_hours_of_the_day_are_not_parted_from_their_date(dates):
    table = {"DATE": dates, "TIME": [8, 9, 10], "AMT": [2, 0, 0], "DV": [nan, 2, 1]}
    for time in "TIME", "DATE":
        with pytest.raises(equifinal.InputError, match=f"only {time} is read"):
            dosed(table, {"y": "AMT"}, data={"time": time})
    for time, elapsed in [
        ("TIME", [0, 1, 26]),
        ("TIME", [8, 9, 34]),
        ("TAFD", [0, 1, 26]),
    ]:
        found = dosed(table | {time: elapsed}, {"y": "AMT"}, data={"time": time})
        assert found[-1] == pytest.approx(2 * exp(-0.1 * np.ptp(elapsed)), 1e-5)


def test_a_regression_on_the_dose_may_have_many_subjects():
    table = {"ID": [1, 1, 2, 2], "DOSE": [0, 5, 0, 9], "y": [0.1, 2, 0.2, 4]}
    result = study({}, table, inputs={"x": "DOSE"}).run()
    assert len(equifinal.predict(result, pd.DataFrame(table).drop(columns="y")).bounds) == 4


def test_a_function_may_tell_the_subjects_apart_itself():
    table = {"ID": [1, 1, 2, 2], "AMT": [5, 0, 9, 0], "y": [nan, 2, nan, 4]}
    found = equifinal.Study(
        data={"file": table, "observed": {"y": "y"}},
        model=lambda ID, AMT, k: k * np.bincount(ID.astype(int), AMT)[ID.astype(int)],
        parameters={"k": "uniform(0, 1)"},
        sampler="monte-carlo",
        measures="rmse",
    )
    assert found.simulate({"k": 1}).y.tolist() == [5, 5, 9, 9]


def test_evid_counts_beside_an_empty_mdv_and_through_a_derived_dose():
    table = {"t": [0, 1, 2], "x": [1.0] * 3, "y": [0.0, 5, 3], "MDV": [nan] * 3, "EVID": [1, 0, 0]}
    with pytest.raises(equifinal.InputError, match=r"row 1.*EVID says that this row is no obs"):
        study({}, table)
    table = {"t": [0, 1, 2], "AMT": [9.0, 9, 0], "y": [nan, 5, 3], "EVID": [1, 0, 0]}
    with pytest.raises(equifinal.InputError, match=r"row 2.*no dose"):
        study({"x": "70 * AMT"}, table)
    assert study({"x": "AMT * EVID"}, table).simulate({"k": 1}).y.tolist() == [9, 0, 0]


REGIMEN = {"TIME": [0, 2, 6, 8], "EVID": [1, 0, 1, 0], "AMT": [8, 0, 8, 0], "DV": [nan, 5, nan, 9]}
COURSE = {"amount": "AMT", "additional": "ADDL", "every": "II"}
REPEATED = {"ADDL": [0, 0, 1, 0], "II": [0, 0, 1, 0]}
BY_WEIGHT = {"equations": "dy/dt = -k * WT * y\ndz/dt = 0"}
LATER = {"ID": [1, 1, 2, 2]}


@pytest.mark.parametrize(
    ("columns", "course", "model", "message"),
    [
        ({"EVID": None, "DV": [0, 5, 0, 9]}, {}, {}, "row 1.*is a dose"),
        ({"DUR": [0, 0, 1, 0]}, {}, {}, "row 3.*follow this DUR"),
        ({"DUR": [1, 0, 2, 0]}, {"duration": 1}, {}, "row 3.*follow this DUR"),
        ({"RATE": [4, 0, 4, 0]}, {"rate": "RATE", "fraction": 0.5}, {}, "row 1.*keeps this rate"),
        ({"RATE": [-2, 0, 0, 0]}, {}, {}, "row 1.*follow this RATE"),
        (REPEATED, COURSE | {"every": 2}, {}, "row 3.*follow this II"),
        (REPEATED, COURSE | {"additional": 1}, {}, "row 1.*follow this ADDL"),
        (REPEATED | {"II": [0, 0, 2, 0]}, COURSE, {}, "row 4.*after the dose"),
        ({"TIME": [0, 2, 6, 6]}, {}, {}, "row 4.*after the dose"),
        ({}, {"lag": 2}, {}, "row 2.*after the dose"),
        ({}, {"amount": 8, "times": [0]}, {}, "row 3.*at a time that"),
        ({"CMT": [1, 1, 1, 2]}, {}, {}, "row 4.*several CMT"),
        ({"CMT": [1, -1, 1, 1]}, {}, {}, "row 2.*empties"),
        ({"DVID": [0, 1, 0, 2]}, {}, {}, "row 4.*several DVID"),
        ({"CENS": [0, 0, 0, 1]}, {}, {}, "row 4.*take it as measured"),
        ({"EVID": [1, 0, 4, 0]}, {}, {"resets": {"EVID": 3}}, "row 3.*is a reset"),
        ({"SS": [0, 0, 2, 0]}, {"steady": "SS", "every": 6}, {}, "row 3.*steady state"),
        ({"WT": [1, 1, 1, 2]}, {}, BY_WEIGHT, "row 4.*carries this WT back"),
        ({"WT": [1, nan, 1, 1]}, {}, BY_WEIGHT, "row 2.*empty WT as 0"),
        ({"WT": [1, 1, 2, 2]}, {"lag": "WT / 9"}, {}, "row 3.*one lag"),
        (LATER, {}, {"experiments": "ID", "equations": "dy/dt = 1 - k * y\ndz/dt = 0"}, "starts"),
    ],
)
def test_a_mapping_that_differs_from_nonmem_is_refused(columns, course, model, message):
    table = {name: cells for name, cells in (REGIMEN | columns).items() if cells}
    with pytest.raises(equifinal.InputError, match=message):
        dosed(table, {"y": {"amount": "AMT"} | course}, **model)


@pytest.mark.parametrize(
    ("columns", "doses", "model"),
    [
        ({"DUR": [0, 0, 1, 0]}, {"y": {"amount": "AMT", "duration": "DUR"}}, {}),
        ({"RATE": [4, 0, 4, 0]}, {"y": {"amount": "AMT", "duration": 2}}, {}),
        (REPEATED, {"y": COURSE | {"every": 1}}, {}),
        ({}, {"y": {"amount": 8, "times": [0, 6]}}, {}),
        ({"TIME": [0, 6, 6, 8]}, {"y": "AMT"}, {}),
        ({"WT": [2, 2, 2, 2]}, {"y": "AMT"}, BY_WEIGHT),
        (LATER, {"y": "AMT"}, {"experiments": "ID"}),
        (
            {"TIME": [0, 0, 6, 8], "CMT": [2, 1, 2, 1]},
            {"z": "AMT"},
            {"equations": "dy/dt = z - k * y\ndz/dt = -z"},
        ),
    ],
)
def test_a_mapping_that_agrees_with_nonmem_gives_the_same(columns, doses, model):
    table = REGIMEN | columns
    by_records = dosed(table, {}, records="nonmem", **model)
    np.testing.assert_allclose(dosed(table, doses, **model)[1::2], by_records[1::2], 1e-5, 1e-9)
