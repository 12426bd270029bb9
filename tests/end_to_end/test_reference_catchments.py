"""Whole studies against results from other tools."""

import json

import numpy as np
import pandas as pd
import pytest

import equifinal

STUDY = """
[data]
file = "{folder}/leaf_river.txt"
columns = ["rain", "pet", "flow"]
rows = 3653
warmup = 366

[model]
use = "hymod"

[sampler]
use = "design"
file = "{folder}/reference/glue_leaf_runs.csv"

[[measures]]
use = "nse"

[[criteria]]
use = "threshold"
measure = "nse"
min = 0.5
"""
SCORES = {
    "nse": "nse",
    "log-nse": "log_nse",
    "kge": "kge",
    "kge-2012": "kge_prime",
    "rmse": "rmse",
    "bias": "pbias",
}


def test_the_500_run_leaf_river_study_gives_the_reference(shared_data, tmp_path, command):
    folder = shared_data / "catchments"
    (tmp_path / "leaf.toml").write_text(STUDY.format(folder=folder.as_posix()))
    assert command("run", tmp_path / "leaf.toml", "--out", tmp_path)[0] == 0
    for name, columns in ("runs", ["nse", "weight"]), ("bounds", ["q05", "q50", "q95"]):
        expected = pd.read_csv(folder / f"reference/glue_leaf_{name}.csv")
        found = pd.read_csv(tmp_path / f"{name}.csv")
        np.testing.assert_allclose(found[columns], expected[columns], rtol=1e-9)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["behavioural"], summary["coverage"]["flow"]) == (80, 1526 / 3287)


@pytest.mark.parametrize(
    ("case", "model", "keys", "tolerance"),
    [
        ("hymod_leaf", "hymod", {"columns": ["rain", "pet", "flow"], "rows": 3653}, 1e-9),
        (
            "gr4j_L0123001",
            "gr4j",
            {"time": "DatesR", "inputs": {"rain": "P", "pet": "E"}, "observed": {"flow": "Qmm"}},
            1e-6,
        ),
    ],
)
def test_flows_and_scores_match_the_reference(shared_data, case, model, keys, tolerance):
    folder = shared_data / "catchments"
    reference = json.loads((folder / "reference/scores.json").read_text())[case]
    flows = pd.read_csv(folder / f"reference/{case}.csv")
    study = equifinal.Study(
        data={"file": folder / reference["catchment"], "warmup": 366, **keys},
        model=model,
        sampler={
            "use": "design",
            "file": pd.DataFrame(x["parameters"] for x in reference["sets"].values()),
        },
        measures=list(SCORES),
        likelihood=[],
    )
    runs = study.run().runs
    for row, (label, expected) in enumerate(reference["sets"].items()):
        simulated = study.simulate(expected["parameters"]).flow
        np.testing.assert_allclose(simulated, flows[label], rtol=tolerance, atol=1e-12)
        for ours, theirs in SCORES.items():
            assert runs[ours][row] == pytest.approx(expected["scores"][theirs], rel=tolerance)
