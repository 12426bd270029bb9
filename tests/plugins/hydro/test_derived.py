import numpy as np
import pandas as pd
import pytest

import equifinal
from equifinal_hydro import generate_catchment
from equifinal_hydro.derived import extraterrestrial_radiation


def derived(formula, dates, **columns):
    table = pd.DataFrame({"date": dates, **columns})
    study = equifinal.Study(
        data={"file": table, "derived": {"y": formula}},
        model={"use": "equations", "equations": "y = k + 0 * t"},
        parameters={"k": "uniform(0, 1)"},
        sampler={"use": "monte-carlo", "runs": 1},
        measures="rmse",
    )
    return study.run().bounds.observed.to_numpy()


def test_radiation_is_that_of_fao_56_example_8():
    assert extraterrestrial_radiation(-20.0, 246.0) == pytest.approx(32.2, abs=0.05)


def test_the_polar_night_has_no_radiation_and_the_polar_day_much():
    night, day = extraterrestrial_radiation(80.0, np.array([355.0, 172.0]))
    assert night == 0
    assert 43 < day < 46


def test_oudin_and_hargreaves_follow_their_formulas_on_that_day():
    water, day = 32.2 / 2.45, ["2015-09-03", "2015-09-04"]
    oudin = derived("oudin(T, latitude=-20)", day, T=[15.0, -6.0])
    assert oudin == pytest.approx([water * 0.2, 0], rel=2e-3)
    hargreaves = derived("hargreaves(low, high, -20)", day, low=[10.0, 5], high=[26.0, 5])
    assert hargreaves == pytest.approx([0.0023 * 35.8 * 4 * water, 0], rel=2e-3)


@pytest.mark.parametrize("rows", ["h", "MS", "ME"])
@pytest.mark.parametrize("formula", ["oudin(12, 50)", "cfs_to_mm(100, 427)"])
def test_each_months_total_is_the_same_whatever_the_time_step(formula, rows):
    def totals(step):
        dates = pd.date_range("2004-01-01", "2004-12-31 23:00", freq=step)
        return np.bincount(dates.month, derived(formula, dates))

    np.testing.assert_allclose(totals(rows), totals("D"), rtol=1e-9)


def test_a_cubic_metre_a_second_is_a_millimetre_a_day_on_86_km2():
    days = ["2001-01-01", "2001-01-02"]
    assert derived("m3s_to_mm(Q, km2=86.4)", days, Q=[1.0, 2.0]) == pytest.approx([1, 2])
    assert derived("cfs_to_mm(35.314667, 86.4)", days) == pytest.approx([1, 1])


def test_weekly_gaugings_become_depths_in_the_models_step():
    days = pd.date_range("2001-01-01", periods=30)
    gaugings = pd.DataFrame({"date": days[::7], "Q": np.arange(1.0, 6)})
    result = equifinal.Study(
        data=pd.DataFrame({"date": days, "rain": 3.0, "pet": 1.0}),
        observations={"file": gaugings, "derived": {"flow": "m3s_to_mm(Q, 86.4)"}},
        model="hymod",
        sampler={"use": "sobol", "runs": 8},
        measures="rmse",
    ).run()
    assert result.bounds.observed.dropna().tolist() == pytest.approx([1, 2, 3, 4, 5])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("oudin(285, 40)", "cannot be in °C"),
        ("oudin(10, 140)", "between -90 and 90"),
        ("hargreaves(20, 5, 40)", "the lowest temperature first"),
        ("cfs_to_mm(10, 427165365)", "divide by 1e6"),
    ],
)
def test_a_wrong_unit_is_refused(formula, message):
    with pytest.raises(equifinal.InputError, match=message):
        derived(formula, ["2001-01-01", "2001-01-02"])


def test_a_raw_camels_basin_is_calibrated_as_it_comes(shared_data):
    basin = shared_data / "catchments/camels_02064000"
    result = equifinal.Study(
        data={
            "file": basin / "02064000_lump_cida_forcing_leap.txt",
            "derived": {"rain": "prcp", "pet": "oudin((tmax + tmin) / 2, latitude=37.24)"},
            "warmup": 366,
        },
        observations={
            "file": basin / "02064000_streamflow_qc.txt",
            "columns": ["gauge", "year", "month", "day", "Q", "flag"],
            "derived": {"flow": "cfs_to_mm(Q, km2=427.165)"},
        },
        model="gr4j",
        sampler={"use": "sobol", "runs": 4096},
        measures="nse",
    ).run()
    assert 700 < result.data.inputs["pet"].mean() * 365 < 1000
    assert result.data.cells["flow"].values[0] == pytest.approx(79 * 2446.58 / 427165, rel=1e-4)
    assert result.runs.nse.max() > 0.6


def catchment_study(derived, model="hymod"):
    data = {
        "file": generate_catchment(1),
        "rows": 400,
        "derived": {"rain": "P", "pet": "E"} | derived,
    }
    return equifinal.Study(
        data=data, model=model, sampler={"use": "sobol", "runs": 64}, measures="nse"
    )


def test_a_model_with_an_area_gives_and_scores_a_discharge():
    depths = catchment_study({"flow": "Q"}).run()
    volumes = catchment_study({"discharge": "2 * Q"}, {"use": "hymod", "km2": 2 * 86.4}).run()
    np.testing.assert_allclose(volumes.runs.nse, depths.runs.nse, rtol=1e-9)
    discharge = volumes.bounds.query("output == 'discharge'")
    np.testing.assert_allclose(discharge.q50, 2 * depths.bounds.q50, rtol=1e-9)


@pytest.mark.parametrize(
    ("formulas", "doubted"),
    [({"flow": "Q"}, False), ({"flow": "35 * Q"}, True)],
)
def test_data_in_the_wrong_units_is_pointed_out(formulas, doubted):
    assert ("Check the units" in str(catchment_study(formulas).run())) == doubted
