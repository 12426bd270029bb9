import tomllib

import numpy as np
import pandas as pd

from equifinal import ModelData, prior
from equifinal_hydro import Hymod
from equifinal_hydro.example import write_catchment


def test_the_demo_is_a_plausible_catchment_that_rejects_most_runs(tmp_path):
    arguments = write_catchment(tmp_path)
    assert arguments == ["run", str(tmp_path / "study.toml"), "--out", str(tmp_path / "result")]
    study = tomllib.loads((tmp_path / "study.toml").read_text())
    table = pd.read_csv(tmp_path / "catchment.csv", parse_dates=["date"])
    assert len(table) == 3653
    assert 0 < table["Q"].isna().sum() < 100
    assert 0.2 < table["Q"].mean() / table["P"].mean() < 0.6
    assert study["parameters"] == {each.name: each.prior for each in Hymod().parameters}

    random, warmup = np.random.default_rng(0), study["data"]["warmup"]
    sets = [prior(each).quantile(random.random(1000)) for each in study["parameters"].values()]
    data = ModelData(np.arange(3653.0), {"rain": table["P"].values, "pet": table["E"].values})
    flows = Hymod().bind(data)(np.transpose(sets))[:, warmup:, 0]
    observed = table["Q"].values[warmup:]
    nse = 1 - np.nanmean((flows - observed) ** 2, axis=1) / np.nanvar(observed)
    assert 0.1 < np.mean(nse > study["criteria"][0]["min"]) < 0.2


def test_the_demo_is_the_same_every_time(tmp_path):
    written = []
    for _ in range(2):
        write_catchment(tmp_path)
        written.append((tmp_path / "catchment.csv").read_bytes())
    assert written[0] == written[1]
