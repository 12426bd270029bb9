"""netCDF files as tables: CF times, units and gaps, and one place of many."""

import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import equifinal
from equifinal import InputError, Study, TableLayout, read_table


@pytest.fixture
def saved(tmp_path):
    def save(times, units="days since 2000-01-01", calendar="standard", engine="h5netcdf", **more):
        about = {"units": units, "calendar": calendar}
        about |= {"bounds": "time_bnds"} if "time_bnds" in more else {}
        variables = {"pr": ("time", np.arange(len(times)) / 86400, {"units": "kg m-2 s-1"})}
        path = tmp_path / f"{calendar}.nc"
        xr.Dataset(variables | more, {"time": ("time", times, about)}).to_netcdf(
            path, engine=engine
        )
        return path

    return save


def read(path, **keys):
    return read_table(path, TableLayout(**keys))


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_times_gaps_and_packed_numbers_are_read_by_the_conventions(saved, engine):
    about = {"scale_factor": 0.1, "add_offset": 273.15, "_FillValue": np.int16(-5), "units": "K"}
    about["valid_range"] = np.array([-100, 300], np.int16)
    tas = "time", np.array([-100, -5, 300, 301], np.int16), about
    path = saved(np.arange(4) * 6.0, "hours since 1850-02-28", engine=engine, tas=tas)
    (packed := path.with_suffix(".nc.gz")).write_bytes(gzip.compress(path.read_bytes()))
    table = read(packed, units={"tas": "degC", "pr": "mm/day"})
    assert table.times("time")[-1] == np.datetime64("1850-02-28T18:00")
    np.testing.assert_allclose(table.numbers("tas"), [-10, np.nan, 30, np.nan])
    np.testing.assert_allclose(table.numbers("pr"), [0, 1, 2, 3])


def test_a_zone_in_the_units_is_kept(saved):
    times = read(saved([0.0, 1.0], "hours since 2000-01-01 06:00 +10:00")).times("time")
    assert times[0] == np.datetime64("1999-12-31T20:00")


@pytest.mark.parametrize(
    ("edges", "interval", "second"),
    [
        ([0, 1, 2], "day", "2000-01-02"),
        ([0, 31, 60], "month", "2000-02-01"),
        ([0, 366, 731], "year", "2001-01-01"),
        ([0.25, 1.25, 2.25], None, "2000-01-02T06:00"),
        ([0.5, 0.75, 1], None, "2000-01-01T18:00"),
    ],
)
def test_bounds_stand_for_the_times(saved, edges, interval, second):
    bounds = np.column_stack([edges[:-1], edges[1:]]).astype(float)
    times = read(saved(bounds.mean(1), time_bnds=(("time", "nv"), bounds))).written_times("time")
    assert (times.interval, len(times.values)) == (interval, 2)
    assert times.values[1] == np.datetime64(second)


def test_select_takes_one_place_and_never_its_neighbour(saved):
    cube = np.arange(12.0).reshape(2, 3, 2)
    path = saved(
        [0.0, 1.0, 2.0],
        pr=(("station", "time", "lat"), cube),
        lat=("lat", np.array([44.82, 45.1], np.float32)),
        gauge=("station", np.array([b"0102", b"Leaf"])),
        area=("station", [5.0, 7.0]),
    )
    table = read(path, select={"gauge": "Leaf", "lat": 44.82})
    assert table.numbers("pr").tolist() == cube[1, :, 0].tolist()
    assert table.numbers("area").tolist() == [7, 7, 7]
    with pytest.raises(InputError, match='a series for each "station"'):
        read(path, select={"lat": 45.1})
    long = read(path, select={"lat": 45.1}, variables=["pr"])
    assert long.numbers("pr").tolist() == cube[..., 1].ravel().tolist()
    assert long.numbers("station").tolist() == [0, 0, 0, 1, 1, 1]
    with pytest.raises(InputError, match=r"never 44\.8\. The nearest is 44\.82\."):
        read(path, select={"lat": 44.8})


def test_variables_of_different_shapes_are_not_repeated_to_fit(saved):
    path = saved([0.0, 1.0], soil=(("time", "depth"), np.ones((2, 3))))
    with pytest.raises(InputError, match="different dimensions"):
        read(path)
    assert len(read(path, variables=["pr"])) == len(read(path, select={"depth": 1})) == 2


def test_select_and_units_serve_a_text_file_too(tmp_path):
    (path := tmp_path / "long.csv").write_text("id,P (in)\n07,1\n8,2\n07,3\n")
    for wanted in "07", 7:
        table = read(path, select={"id": wanted}, units={"P": "mm"})
        np.testing.assert_allclose(table.numbers("P"), [25.4, 76.2])
        assert table.place(1) == "long.csv, line 4"


@pytest.mark.parametrize(
    ("old", "new", "two"),
    [
        ("kg/(m2 s)", "mm d-1", 172800),
        ("kg.m**-2.s^-1", "mm per hour", 7200),
        ("10-3 m", "0.1 mm", 20),
        ("ft³/s", "l s-1", 2000 * 0.3048**3),
        ("mm/day", "mm/month", 2 * 365.242198781 / 12),
        ("mm/(3 h)", "mm/day", 16),
        ("degrees K", "degree_Celsius", -271.15),
        ("0.1 degC", "°F", 32.36),
        ("degC/day", "K d-1", 2),
        ("%", "1", 0.02),
    ],
)
def test_units_are_read_as_the_conventions_write_them(saved, old, new, two):
    path = saved([0.0], x=("time", [2.0], {"units": old}))
    assert read(path, units={"x": new}).numbers("x")[0] == pytest.approx(two, rel=1e-12)


@pytest.mark.parametrize(
    "unit", ["mm", "s/m", "furlongs a day", "", "days since 2000-01-01", "9**99**99", "0 m/s", "m)"]
)
def test_a_unit_of_another_kind_is_refused(saved, unit):
    with pytest.raises(InputError, match=r'standard\.nc, column "pr"'):
        read(saved([0.0, 1.0]), units={"pr": unit})


def test_damage_and_other_calendars_are_refused(saved):
    with pytest.raises(InputError, match='calendar "julian"'):
        read(path := saved([0.0, 1.0], calendar="julian"))
    for path in saved([0.0, 1.0]), saved([0.0, 1.0], calendar="noleap", engine="scipy"):
        path.write_bytes(path.read_bytes()[:200])
        with pytest.raises(InputError, match="cannot be read"):
            read(path)


def clock(k, t, pr):
    return k * t


@pytest.mark.parametrize("step", [1, 0.25])
@pytest.mark.parametrize(
    ("calendar", "februaries"), [("noleap", [28, 28]), ("360_day", [30, 30]), ("366_day", [29, 29])]
)
def test_a_model_steps_evenly_through_its_calendar(saved, tmp_path, calendar, februaries, step):
    year = {"noleap": 365, "360_day": 360, "366_day": 366}[calendar]
    days = np.arange(0, 2 * year, step, dtype=float)
    months = {"date": ["2000-02", "2001-02", "2001-12"], "y": [1.0, 2.0, 3.0]}
    study = Study(
        data={"file": saved(days, calendar=calendar), "validation": "2001"},
        observations={"file": months, "observed": {"y": "y"}, "aggregate": "mean"},
        model=clock,
        statistics={"total": {"use": "sum", "of": "y", "per": "year"}},
        parameters={"k": "uniform(0, 2)"},
        sampler={"use": "sobol", "runs": 32},
        measures="rmse",
    )
    run = study.simulate({"k": 1.0})
    assert run.y.tolist() == days.tolist()
    assert study.dataset.held_out.sum() == year / step
    january = 30 if year == 360 else 31
    for number, length in enumerate(februaries):
        february = run.loc[f"200{number}-02"]
        assert len(february) == length / step
        middle = number * year + january + (length - step) / 2
        assert february.y_mean_by_month.iloc[0] == pytest.approx(middle)
    study.run(tmp_path / "out", report=False)
    stored = equifinal.open_result(tmp_path / "out")
    assert stored.data.elapsed.tolist() == days.tolist()
    totals = stored.table("statistics").q50.to_numpy()
    sums = days.reshape(2, -1).sum(axis=1)
    np.testing.assert_allclose(totals / totals[0], sums / sums[0])
    assert "calendar, by which the model counts time" in repr(stored)


def test_gr4j_predicts_on_a_360_day_projection_as_on_the_same_rows_in_real_days(saved):
    rain = np.random.default_rng(0).exponential(4, 720)
    table = {"date": pd.date_range("2000-01-01", periods=720), "pr": rain, "pet": np.ones(720)}
    result = Study(
        data={"file": table | {"flow": rain / 2}, "inputs": {"rain": "pr"}},
        model="gr4j",
        sampler={"use": "sobol", "runs": 64},
        measures="rmse",
    ).run()
    variables = {"pr": ("time", rain / 86400, {"units": "kg m-2 s-1"})}
    variables["pet"] = "time", np.ones(720), {"units": "mm d-1"}
    path = saved(np.arange(720) + 0.5, "days since 2050-01-01", "360_day", **variables)
    with pytest.raises(InputError, match=r'units = \{ pr = "mm/day" \}'):
        equifinal.predict(result, path)
    projected = equifinal.predict(result, {"file": path, "units": {"pr": "mm/day"}})
    np.testing.assert_allclose(projected.bounds.q50, result.bounds.q50, rtol=1e-9)


def test_tables_are_joined_only_within_one_calendar(saved, tmp_path):
    def joined(calendar):
        other = saved(np.arange(400.0), calendar=calendar).replace(tmp_path / "other.nc")
        return Study(
            data={"file": saved(np.arange(40.0, 70), calendar="360_day"), "observed": {"y": "pr"}},
            forcing={"file": other, "units": {"pr": "mm/day"}, "inputs": {"x": "pr"}}
            | {"variables": ["pr"]},
            model=lambda k, x: k * x,
            parameters={"k": "uniform(0, 2)"},
            sampler={"use": "sobol", "runs": 32},
            measures="rmse",
        )

    np.testing.assert_allclose(joined("360_day").dataset.inputs["x"], np.arange(40, 70))
    with pytest.raises(InputError, match="its calendar is noleap"):
        joined("noleap")


def test_select_never_merges_spellings(tmp_path):
    codes = ["1.1", "1.10", "7", "007", "NA"]
    (path := tmp_path / "long.csv").write_text("id,P\n1.1,0\n1.10,1\n7,2\n007,3\n")
    for number in 1.1, 7:
        with pytest.raises(InputError, match="Select one as text"):
            read(path, select={"id": number})
    path.write_text(path.read_text() + "NA,4\n")
    for row, code in enumerate(codes):
        assert read(path, select={"id": code}).numbers("P").tolist() == [row]
    assert read({"id": [1.1, 2], "P": [5, 6]}, select={"id": "1.10"}).numbers("P").tolist() == [5]


@pytest.mark.parametrize(
    ("unit", "value", "statistic", "advice", "mended"),
    [
        ("kg m-2 s-1", 1 / 3600, "sum", '"mm/hour"', {"units": {"rain": "mm/hour"}}),
        ("mm/day", 24, "sum", '"mm/hour"', {"aggregate": "mean"}),
        ("mm/h", 1, "mean", '"mm/day"', {"units": {"rain": "mm/day"}}),
        ("mm", 1, "mean", 'table aggregate = "sum"', {"aggregate": "sum"}),
    ],
)
def test_aggregated_rain_must_come_to_mm_a_row(saved, unit, value, statistic, advice, mended):
    rain = "time", np.full(240, value), {"units": unit}
    forcing = {"file": saved(np.arange(240.0), "hours since 2001-01-01", rain=rain)}
    days = {"date": pd.date_range("2001-01-01", periods=10), "pet": np.zeros(10)}
    keys = {"data": {"file": days | {"flow": np.arange(10.0)}}, "model": "hymod"}
    keys |= {"sampler": {"use": "sobol", "runs": 8}, "measures": "rmse"}
    with pytest.raises(InputError, match=f"the {statistic} of shorter rows in {unit}.*{advice}"):
        Study(forcing=forcing | {"aggregate": statistic}, **keys)
    study = Study(forcing=forcing | {"aggregate": statistic} | mended, **keys)
    np.testing.assert_allclose(study.dataset.inputs["rain"], 24)


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_the_default_fill_is_a_gap(saved, kind):
    path = saved(np.arange(5.0), x=("time", np.array([1, 1, 1, *[15 * 2.0**119] * 2], kind)))
    np.testing.assert_array_equal(read(path).numbers("x"), [1, 1, 1, np.nan, np.nan])


@pytest.mark.parametrize(("method", "last"), [("sum", "01T18"), ("point", "02T00")])
def test_only_values_at_a_point_keep_a_stamp_at_the_end_of_their_bounds(saved, method, last):
    pr = "time", [1.0, 2.0], {"cell_methods": f"area: mean time: {method}"}
    path = saved([0.75, 1.0], pr=pr, time_bnds=(("time", "nv"), [[0.5, 0.75], [0.75, 1.0]]))
    assert read(path).times("time")[-1] == np.datetime64(f"2000-01-{last}")
