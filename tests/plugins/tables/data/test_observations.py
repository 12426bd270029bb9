import re

import numpy as np
import pandas as pd
import pytest

import equifinal

DAYS = pd.date_range("2001-01-01", periods=60)
RAIN = pd.DataFrame({"date": DAYS, "rain": np.arange(60.0) % 7})
READINGS = pd.DataFrame(
    {
        "date": DAYS[[40, 3, 3, 17, 9, 55]],
        "well": ["north", "north", "north", "south", "south", "north"],
        "head": [9.0, 5, 7, 4, 1, 11],
    }
)


def wells(rain, gain):
    return {"north": gain * rain, "south": gain + rain}


def study(observations, **keys):
    usual = {
        "data": RAIN,
        "observations": observations,
        "model": wells,
        "parameters": {"gain": "uniform(0, 4)"},
        "sampler": {"use": "sobol", "runs": 64},
        "measures": [{"use": "mae", "output": "north"}, {"use": "mae", "output": "south"}],
        "likelihood": ["mae_north"],
    }
    return equifinal.Study(**usual | keys)


LONG = {"file": READINGS, "names_from": "well", "values_from": "head"}
WIDE = [{"file": rows, "observed": {well: "head"}} for well, rows in READINGS.groupby("well")]


@pytest.mark.parametrize("observations", [LONG, WIDE])
def test_each_well_is_scored_on_its_own_days_with_repeats(observations, tmp_path):
    result = study(observations).run(tmp_path)
    gain = result.runs.gain.to_numpy()[:, None]
    np.testing.assert_allclose(
        result.runs.mae_north, abs(gain * [5, 3, 3, 6] - [9, 5, 7, 11]).mean(axis=1)
    )
    np.testing.assert_allclose(result.runs.mae_south, abs(gain + [3, 2] - [4, 1]).mean(axis=1))  # noqa: RUF005
    bounds = result.bounds
    assert len(bounds) == 2 * 60 + 1
    assert bounds.dropna().observed.tolist() == [5, 7, 1, 4, 9, 11]
    assert equifinal.open_result(tmp_path).bounds.equals(bounds)


def test_an_observation_at_no_row_of_the_model_is_refused():
    late = READINGS.assign(date=READINGS.date + pd.Timedelta(days=10))
    with pytest.raises(
        equifinal.InputError, match="row 6: the model has no row at the time 2001-03-07"
    ):
        study({**LONG, "file": late})


def test_a_model_of_any_time_gets_rows_for_the_observations():
    result = study(
        {"file": {"t": [0.25, 7.5], "y": [1.0, 30]}, "observed": {"y": "y"}},
        data={"t": [0.0, 1, 2]},
        model={"use": "equations", "equations": "y = gain * t"},
        measures="mae",
        likelihood=None,
    ).run()
    np.testing.assert_allclose(result.runs.mae, abs(result.runs.gain - 4) * 7.75 / 2)


@pytest.mark.parametrize(
    ("period", "rows"),
    [
        (["2001-01-10", "2001-01-20"], slice(9, 20)),
        ("2001-02", slice(31, 60)),
        (["2001", "2001-01"], slice(0, 31)),
    ],
)
@pytest.mark.parametrize("transform", [None, "sqrt", "log", "inverse"])
def test_a_measure_can_score_one_period_of_transformed_values(period, rows, transform):
    flow = np.arange(60.0) % 5
    measure = {"use": "mae", "name": "error", "period": period, "transform": transform}
    keys = {"data": {"file": RAIN.assign(north=flow), "observed": {"north": "north"}}}
    runs = study([], measures=measure, likelihood=None, **keys).run().runs
    offset = flow[rows].mean() / 100
    f = {
        None: abs,
        "sqrt": np.sqrt,
        "log": lambda x: np.log(x + offset),
        "inverse": lambda x: 1 / (x + offset),
    }[transform]
    expected = abs(f(np.outer(runs.gain, RAIN.rain[rows])) - f(flow[rows])).mean(axis=1)
    np.testing.assert_allclose(runs.error, expected)


def test_a_validation_period_is_unseen_and_judged_apart(line_study, line_data):
    data = {"file": line_data, "observed": {"y": "y"}, "validation": 30}
    result = line_study(data=data).run()
    assert result.runs.equals(
        line_study({name: x[:30] for name, x in line_data.items()}).run().runs
    )
    runs = result.runs.query("weight > 0")
    series = runs.slope.to_numpy()[:, None] * line_data["x"] + runs.intercept.to_numpy()[:, None]
    weights = runs.weight.to_numpy()
    spread = np.einsum("i,j,ijt->t", weights, weights, abs(series[:, None] - series))
    crps = weights @ abs(series - line_data["y"]) - spread / 2
    for figures, rows in (
        (result.summary, slice(0, 30)),
        (result.summary["validation"], slice(30, 40)),
    ):
        bounds = result.bounds[rows]
        assert figures["coverage"]["y"] == bounds.observed.between(bounds.q05, bounds.q95).mean()
        assert figures["width"]["y"] == pytest.approx((bounds.q95 - bounds.q05).mean())
        assert figures["crps"]["y"] == pytest.approx(crps[rows].mean(), rel=1e-8)
    assert result.bounds.held_out.tolist() == [0] * 30 + [1] * 10


@pytest.mark.parametrize(
    ("validation", "message"),
    [
        ("2005-01-01", "no row lies in the period"),
        ("01/02/2001", "write year-month-day"),
        ("2001", "no observations to score"),
    ],
)
def test_a_period_that_cannot_be_meant_is_refused(validation, message):
    with pytest.raises(equifinal.InputError, match=message):
        study(LONG, data={"file": RAIN, "validation": validation})


@pytest.mark.parametrize(
    ("columns", "keys"),
    [
        ({"DatesR": DAYS.strftime("%Y-%m-%d")}, {}),
        ({"Tag": DAYS.strftime("%d.%m.%Y")}, {}),
        ({"Year": DAYS.year, "Mnth": DAYS.month, "Day": DAYS.day}, {}),
        ({}, {"start": "2001-01-01"}),
    ],
)
def test_dates_are_found_under_any_name_or_counted_from_a_start(columns, keys):
    table = pd.DataFrame({**columns, "rain": RAIN.rain})
    result = study(LONG, data={"file": table, **keys}).run()
    assert result.bounds.equals(study(LONG).run().bounds)


def test_a_year_is_not_taken_for_the_number_of_a_row(line_study):
    data = {"file": {"x": np.arange(3000.0), "y": np.arange(3000.0)}, "observed": {"y": "y"}}
    with pytest.raises(equifinal.InputError, match="a period counts rows"):
        line_study(data={**data, "validation": 2005})
    assert (
        line_study(data={**data, "validation": 2005, "start": 0}).run().data.held_out.sum() == 995
    )


def test_a_validation_period_without_observations_is_refused():
    with pytest.raises(equifinal.InputError, match="holds no observations"):
        study(LONG, data={"file": RAIN, "validation": ["2001-01-20", "2001-01-30"]})


@pytest.mark.parametrize("code", [-1, -9.99])
def test_a_lone_negative_among_flows_is_a_code_but_not_among_whole_numbers(code):
    flows = np.random.default_rng(0).exponential(1, 200)
    flows[::50] = code
    table = equifinal.read_table({"flow": flows, "level": np.arange(200) % 30 - 1})
    with pytest.raises(equifinal.InputError, match="looks like a code"):
        table.numbers("flow")
    assert table.numbers("level").min() == -1


@pytest.mark.parametrize(
    ("ours", "theirs"), [("1", "1.0"), ("S2", "s2"), ("a-1", "A 1"), ("A+", "a+")]
)
def test_a_label_that_another_table_respells_is_no_new_experiment(ours, theirs):
    model = {"use": "ode", "states": {"y": 1}, "equations": "dy/dt = -gain", "experiments": "id"}
    keys = {"data": {"t": [0], "id": [ours]}, "model": model, "measures": "mae", "likelihood": []}

    def readings(label):
        return {"file": {"t": [1], "id": [label], "y": [0.5]}, "observed": {"y": "y"}}

    assert len(study(readings("A-"), **keys).simulate({"gain": 1})) == 2
    with pytest.raises(equifinal.InputError, match=re.escape(f'row 1: "{theirs}" is "{ours}"')):
        study(readings(theirs), **keys)


@pytest.mark.parametrize(
    "measure",
    [{"use": "kge"}, {"use": "bias"}, {"use": "limits", "relative": 0.2}, {"use": "peaks"}],
)
def test_a_ratio_of_logarithms_is_refused_since_it_follows_the_unit(line_study, measure):
    table = {"x": [1.0, 2, 3], "y": [3.0, 5, 8]}
    with pytest.raises(equifinal.InputError, match="logarithms would depend on the unit"):
        line_study(table, measures=measure | {"transform": "log"}, criteria=[]).run()


@pytest.mark.parametrize(
    "model",
    [
        {"use": "equations", "equations": "half = a / 2\ny = 2 * half * t"},
        {"use": "ode", "states": {"y": 0}, "equations": "dy/dt = a", "start": 0},
        lambda t, a: a * t,
    ],
)
def test_a_table_of_observations_needs_no_mapping_for_equal_names(model):
    result = equifinal.Study(
        data={"t": [1, 2, 3]},
        observations=[{"t": [1, 3], "y": [3, 9]}],
        model=model,
        parameters={"a": "uniform(0, 6)"},
        sampler={"use": "grid", "levels": 21},
        measures="rmse",
    ).run()
    assert result.best["a"] == pytest.approx(3)
