"""Published files load unedited. Expected values are from their sources' descriptions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from equifinal import TableLayout, read_table


def test_leaf_river_takes_its_names_from_a_comment(shared_data):
    path = shared_data / "catchments/leaf_river.txt"
    expected = np.loadtxt(path, comments="%", encoding="utf-8")
    assert_array_equal(read_table(path).frame(["rainfall", "evaporation", "flow"]), expected)
    table = read_table(path, TableLayout(columns=("P", "E", "Q"), rows=3653))
    assert_array_equal(table.numbers("Q"), expected[:3653, 2])


def test_camels(shared_data):
    folder = shared_data / "catchments/camels_02064000"
    days = np.arange("2000-01-01", "2003-01-01", dtype="M8[D]")
    forcing = read_table(folder / "02064000_lump_cida_forcing_leap.txt")
    assert_array_equal(forcing.times(("Year", "Mnth", "Day")), days)
    assert forcing.numbers("tmin")[0] == -2.24
    layout = TableLayout(columns=("gauge", "y", "m", "d", "Q", "flag"))
    flow = read_table(folder / "02064000_streamflow_qc.txt", layout)
    assert_array_equal(flow.times(("y", "m", "d")), days)
    assert (flow.text("gauge")[0], flow.numbers("Q")[-1]) == ("02064000", 119)


def test_airgr_and_gistemp_have_their_gaps(shared_data):
    airgr = read_table(shared_data / "catchments/airgr_L0123001.csv")
    assert_array_equal(airgr.times("DatesR"), np.arange("1984-01-01", "2013-01-01", dtype="M8[D]"))
    assert np.isnan(airgr.numbers("Qmm")).sum() == 802
    gistemp = read_table(shared_data / "regression/GLB.Ts+dSST.csv")
    assert_array_equal(gistemp.times("Year"), np.arange(1880, 2024))
    assert_array_equal(gistemp.numbers("J-D")[[0, -1]], [-0.17, np.nan])


def test_nist(shared_data):
    paths = sorted(shared_data.glob("regression/nist/*.dat"))
    assert len(paths) == 11
    for path in paths:
        table = read_table(path)
        assert table.columns[0] == "y"
        assert_array_equal(table.frame(), np.loadtxt(path, skiprows=60))


@pytest.mark.parametrize("folder", ["trees", "ode", "formulas"])
def test_plain_files_agree_with_pandas(shared_data, folder):
    paths = sorted(shared_data.glob(f"{folder}/*.csv"))
    assert paths
    for path in paths:
        expected = pd.read_csv(path, na_values="?", dtype={"windy": str})
        frame = read_table(path).frame()
        pd.testing.assert_frame_equal(frame, expected, check_dtype=False, check_exact=True)
