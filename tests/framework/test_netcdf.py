"""`result.nc`, as other programs and later releases see it."""

import json
import shutil
import subprocess
from pathlib import Path

import attrs
import h5netcdf
import numpy as np
import pandas as pd
import pytest
import xarray

import equifinal
from equifinal._study.dataset import Aggregate

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def file(line_study, tmp_path):
    line_study().run(tmp_path)
    return tmp_path / "result.nc"


@pytest.mark.parametrize(
    ("step", "second"),
    [("D", "1890-01-05"), ("6h", "1890-01-02"), ("250ms", "1890-01-01 00:00:1")],
)
def test_xarray_and_ncdump_show_dates(line_study, line_data, tmp_path, step, second):
    dates = pd.date_range("1890-01-01", periods=40, freq=step)
    result = line_study({**line_data, "date": dates}, warmup=3).run(tmp_path)
    with xarray.open_datatree(tmp_path / "result.nc") as tree:
        median = tree["bounds"].quantiles.sel(output="y", probability=0.5, time=dates[3:])
        np.testing.assert_array_equal(median, result.bounds.q50)
        assert tree["data"].inputs.sel(input="x", time=dates[7]) == line_data["x"][7]
        np.testing.assert_array_equal(tree["data"].observed.cell_time, dates)
        np.testing.assert_array_equal(tree["equifinal_sets"].series.time, dates[3:])
    assert equifinal.open_result(tmp_path).bounds.equals(result.bounds)
    if shutil.which("ncdump"):
        dump = ["ncdump", "-t", "-v", "/bounds/time", tmp_path / "result.nc"]
        shown = subprocess.run(dump, capture_output=True, text=True, check=True)
        assert not shown.stderr
        assert f'"{second}' in shown.stdout.replace(":01", ":1")


def test_times_that_repeat_are_a_coordinate_but_no_dimension(line_study, line_data, tmp_path):
    times = np.tile(np.arange(20.0), 2)
    result = line_study().run()
    equifinal.save_result(
        attrs.evolve(result, data=attrs.evolve(result.data, times=times)), tmp_path
    )
    with xarray.open_datatree(tmp_path / "result.nc") as tree:
        for variable in tree["bounds"].quantiles, tree["data"].inputs:
            assert variable.time.dims == ("row",)
            np.testing.assert_array_equal(variable.time, times)


def test_zones_and_aggregates_are_stored(line_study, line_data, tmp_path):
    zoned = pd.date_range("2021-11-07", periods=40, freq="h", tz="America/St_Johns")
    clock, instants = zoned.tz_localize(None), zoned.tz_convert(None)
    result = line_study({**line_data, "date": instants}).run()
    data = attrs.evolve(
        result.data,
        times=clock.to_numpy(),
        utc_offsets=(clock - instants).total_seconds().to_numpy().astype(int),
        aggregates={"y": Aggregate("flow", "mean", "day", np.arange(40) // 24)},
    )
    equifinal.save_result(attrs.evolve(result, data=data), tmp_path)
    opened = equifinal.open_result(tmp_path)
    assert opened.data.aggregates == data.aggregates
    assert opened.data.aggregates["y"].groups.tolist() == [0] * 24 + [1] * 16
    written = pd.read_csv(tmp_path / "bounds.csv")
    assert list(written.time + written.utc_offset) == [time.isoformat() for time in zoned]
    assert list(opened.bounds.utc_offset) == list(written.utc_offset)
    np.testing.assert_array_equal(opened.bounds.time, clock)
    with xarray.open_dataset(tmp_path / "result.nc", group="bounds") as bounds:
        np.testing.assert_array_equal(bounds.time, instants)


def test_a_finding_comes_back_whatever_its_names(line_study, tmp_path):
    arrays = {
        "time": (("row",), np.arange(40.0)),
        "a/b": (("draw", "y_dim_0"), np.ones((2, 3), bool)),
        "peak": ((), np.array("2001-03", "datetime64[M]")),
    }
    result = attrs.evolve(line_study().run(), findings={"data": equifinal.Finding(arrays=arrays)})
    equifinal.save_result(result, tmp_path)
    for name, (dimensions, values) in (
        equifinal.open_result(tmp_path).findings["data"].arrays.items()
    ):
        assert dimensions == arrays[name][0]
        np.testing.assert_array_equal(values, arrays[name][1], strict=True)


def test_a_findings_rows_and_observations_each_have_their_own_times(
    line_study, line_data, tmp_path
):
    seen = np.arange(40) % 4 > 0
    result = line_study({**line_data, "y": np.where(seen, line_data["y"], np.nan)}).run()
    arrays = {"every": (("row",), np.ones(40)), "seen": (("y_dim_0",), np.ones(30))}
    found = {"mine": equifinal.Finding(arrays=arrays)}
    equifinal.save_result(attrs.evolve(result, findings=found), tmp_path)
    with xarray.open_dataset(tmp_path / "result.nc", group="mine") as mine:
        np.testing.assert_array_equal(mine.every.time, np.arange(40))
        np.testing.assert_array_equal(mine.seen.time_, np.flatnonzero(seen))


def test_any_changed_byte_is_refused(file):
    sound = file.read_bytes()
    for place in [*range(0, len(sound), 997), *range(len(sound) - 90, len(sound), 3)]:
        file.write_bytes(sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :])
        with pytest.raises(equifinal.InputError, match="damaged or edited"):
            equifinal.open_result(file)


def test_an_edited_result_is_neither_opened_nor_replaced_unasked(file, line_study):
    (file.parent / "journal.sqlite").unlink()
    with h5netcdf.File(file, "a") as edited:
        edited["draws/weight"][0] = 0.5
    with pytest.raises(equifinal.InputError, match="damaged or edited"):
        equifinal.open_result(file)
    with pytest.raises(equifinal.InputError, match=r"damaged, edited.*--overwrite"):
        line_study().run(file.parent)
    line_study().run(file.parent, overwrite=True)
    assert equifinal.open_result(file).runs.weight.max() < 0.5


def test_a_newer_cut_or_absent_result_is_refused(file):
    with h5netcdf.File(file, "a") as edited:
        edited.attrs["equifinal_format"] = 99
    with pytest.raises(equifinal.InputError, match=r"format 99.*Upgrade"):
        equifinal.open_result(file)
    file.write_bytes(file.read_bytes()[:3000])
    with pytest.raises(equifinal.InputError, match="damaged"):
        equifinal.open_result(file)
    file.unlink()
    with pytest.raises(equifinal.InputError, match="no such result"):
        equifinal.open_result(file.parent)


def test_opening_takes_no_lock(file):
    fcntl = pytest.importorskip("fcntl")
    with file.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert equifinal.open_result(file).status == "done"


@pytest.mark.parametrize("name", ["format-1", "format-1-chains", "format-2"])
def test_a_stored_result_opens_whole_and_can_be_revised(name, tmp_path):
    """Each folder is as a release wrote it, from generated data. Never write it again."""
    stored = STORED / name
    equifinal.save_result(equifinal.open_result(stored), tmp_path)
    result = equifinal.open_result(tmp_path)
    for table in "runs.csv", "bounds.csv":
        assert (tmp_path / table).read_bytes() == (stored / table).read_bytes()
    summary = json.loads((stored / "summary.json").read_text("utf-8"))
    for key in "status", "behavioural", "coverage", "analyses":
        assert result.summary[key] == summary[key]
    revised = equifinal.revise(stored, {"criteria.min": 0.9})
    assert revised.summary["behavioural"] == (result.runs.nse >= 0.9).sum() < summary["behavioural"]


def test_a_stored_result_keeps_the_constant_pi_beside_a_column_of_that_name():
    """Its equation is `y = a * sin(pi * t / 6) + PI`, which a new study would refuse."""
    stored = equifinal.open_result(STORED / "format-1-pi")
    table = {"t": stored.data.times, "PI": stored.data.inputs["PI"] + 1}
    before = pd.read_csv(STORED / "format-1-pi/bounds.csv").q50
    np.testing.assert_allclose(equifinal.predict(stored, table).bounds.q50, before + 1, rtol=1e-6)
    assert equifinal.revise(stored, {"measures.shape": 2}).runs.nse.equals(stored.runs.nse)


def test_the_priors_bounds_of_format_1_leave_the_group_of_draws():
    with xarray.open_dataset(STORED / "format-1/result.nc", group="prior_predictive") as old:
        findings = equifinal.open_result(STORED / "format-1").findings
        np.testing.assert_array_equal(
            findings["prior_bounds"].arrays["quantiles"][1], old.quantiles
        )
    assert not findings["prior_predictive"].arrays


@pytest.mark.parametrize("name", ["format-1-chains", "format-2"])
def test_stored_chains_gain_coordinates_and_give_their_report(name, tmp_path):
    report = pytest.importorskip("equifinal_report").report
    result = equifinal.save_result(equifinal.open_result(STORED / name), tmp_path)
    assert "Prior predictive bounds of y." in report(result).html
    with xarray.open_datatree(tmp_path / "result.nc") as tree:
        terms = tree["log_likelihood/y"]
        xarray.align(terms, tree["posterior/a"], tree["observed_data/y"], join="exact")
        assert set(terms.indexes) == {"chain", "draw", "time"}
        assert terms.time[0] == np.datetime64("2001-03-01")
