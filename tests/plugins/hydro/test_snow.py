import json

import numpy as np
import pytest

from equifinal import ModelData
from equifinal_hydro import GR4J, Hymod

WEATHER = {
    "rain": np.array([10.0, 5, 0, 2, 0, 4]),
    "pet": np.full(6, 0.5),
    "temperature": np.array([-3.0, 0, 3, 4, 9, 9]),
}


@pytest.mark.parametrize(
    ("kind", "values"), [(Hymod, [20, 1, 0.5, 0.1, 0.5]), (GR4J, [90, 1, 40, 2])]
)
def test_the_model_gets_the_rain_and_melt_that_the_snow_lets_through(kind, values):
    snowy = kind(outputs=("flow", "snowpack"), snow=True).bind(ModelData(np.arange(6.0), WEATHER))
    flow, pack = snowy(np.array([[*values, 1, 2.0]]))[0].T
    assert pack.tolist() == [10, 15, 11, 5, 0, 0]
    water = WEATHER | {"rain": np.array([0.0, 0, 4, 8, 5, 4])}
    plain = kind().bind(ModelData(np.arange(6.0), water))(np.array([values], float))
    assert flow == pytest.approx(plain.ravel())


@pytest.mark.slow
def test_the_rejected_demo_points_to_snow_and_snow_mends_it(command, tmp_path):
    status, printed = command("demo", "rejected", "--out", tmp_path)
    assert status == 3 and "No run meets" in printed
    summary = json.loads((tmp_path / "result" / "summary.json").read_text())
    months = summary["analyses"]["rejection"]["misses"]["outputs"]["flow"]["months"]
    assert np.argmax(months["high"]) in (11, 0, 1) and np.argmax(months["low"]) in (3, 4)
    snow = "--set", "model.snow=true", "--set", "data.inputs.temperature=T", "--no-report"
    assert command("run", tmp_path / "study.toml", "--out", tmp_path / "snow", *snow)[0] == 0
