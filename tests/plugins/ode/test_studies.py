"""The model in whole studies."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from equifinal_ode.demos import write_sir, write_spring


@pytest.fixture
def run(tmp_path, command, monkeypatch):
    """Writes files, and runs the study among them."""
    monkeypatch.chdir(tmp_path)

    def run(study, **tables):
        (tmp_path / "study.toml").write_text(study)
        for name, text in tables.items():
            (tmp_path / f"{name}.csv").write_text(text)
        return command("run", "study.toml", "--out", "result", "--no-report")

    return run


RULES = """
[sampler]
use = "monte-carlo"
runs = 200

[[measures]]
use = "gaussian"
sigma = 1000
"""


def test_a_prediction_keeps_the_start_the_doses_and_the_meaning_of_counts(run, command):
    study = """
    [data]
    file = "data.csv"
    observed = { n = "n" }

    [model]
    use = "ode"
    states = { y = 0, total = 0 }
    equations = "dy/dt = 0\\ndtotal/dt = k * y"
    doses = { y = "amt" }
    changes = { n = "total" }
    experiments = "id"
    own = ["k"]

    [parameters]
    k = "uniform(1, 1.000001)"
    k_b = 3
    """
    data = "id,t,amt,n\na,10,1,\na,12,1,2\na,13,,\na,16,,8\nb,10,5,\nb,11,,15\n"
    assert run(study + RULES, data=data)[0] == 0
    status, _ = command("predict", "result", "--times", "15,20", "--out", "later", "--no-report")
    assert status == 0
    bounds = pd.read_csv("later/bounds.csv")
    (noise_free,) = [name for name in bounds if "q50" in name and name != "q50"]
    assert_allclose(bounds[noise_free], [1 + 2 * 3, 2 * 4, 15, 15], 1e-5)


def test_a_prediction_at_other_times_keeps_steady_states_and_resets(run, command):
    study = """
    [data]
    file = "data.csv"

    [model]
    use = "ode"
    states = { y = 0 }
    equations = "dy/dt = -k * log(2) / 12 * y"
    doses.y = { amount = "AMT", steady = "SS", every = "II" }
    resets = { EVID = [3, 4] }

    [parameters]
    k = "uniform(1, 1.000001)"
    """
    data = "TIME,EVID,AMT,SS,II,y\n0,1,8,1,12,.\n5,0,.,.,.,12\n48,4,6,0,.,.\n50,0,.,.,.,5\n"
    assert run(study + RULES, data=data)[0] == 0
    assert command("predict", "result", "--times", "0,24,60", "--out", "new", "--no-report")[0] == 0
    assert_allclose(pd.read_csv("new/bounds.csv").noise_free_q50, [8, 4, 3], 1e-4)


def test_an_error_in_the_equations_names_the_file_the_section_and_the_line(run):
    study = """
    [data]
    file = "data.csv"

    [model]
    use = "ode"
    states = { y = 1 }
    equations = "rate = 2\\ndy/dt = -rte * y"
    """
    status, printed = run(study + RULES, data="t,y\n0,1\n1,0.5\n")
    assert status == 2
    assert 'study.toml, [model]: equations, line 2 (dy/dt = -rte * y): "rte"' in printed


def test_a_temperature_called_t_is_not_read_as_the_time(run):
    study = """
    [data]
    file = "data.csv"
    time = "hour"

    [model]
    use = "ode"
    states = { y = 1 }
    equations = "dy/dt = t - y"
    """
    status, printed = run(study + RULES, data="hour,t,y\n0,20,1\n1,22,0.5\n")
    assert status == 2
    assert 'temperature = "t"' in printed


@pytest.mark.parametrize(
    ("name", "truth"),
    [("spring", {"c": 1, "k": 1, "sigma": 0.05}), ("sir", {"R0": 1.8, "reporting": 0.3})],
)
def test_a_demo_recovers_what_its_data_was_generated_from(tmp_path, command, name, truth):
    write = {"spring": write_spring, "sir": write_sir}[name]
    assert command(*write(tmp_path), "--no-report")[0] == 0
    found = json.loads((tmp_path / "result/summary.json").read_text())["parameters"]
    for parameter, value in truth.items():
        assert abs(found[parameter]["mean"] - value) < 3 * found[parameter]["sd"] < value


def test_the_saturable_drug_model_agrees_with_its_reference_posterior(run, shared_data):
    study = """
    seed = 1

    [data]
    file = "data.csv"
    observed = { C = "concentration" }

    [model]
    use = "ode"
    start = 0
    states = { gut = 0, C = 0 }
    doses = { gut = { amount = 30, times = [0] } }
    equations = "dgut/dt = -k_a * gut\\ndC/dt = (k_a * gut - V_m * C / (K_m + C)) / 2"

    [parameters]
    k_a = "halfcauchy(1)"
    K_m = "halfcauchy(1)"
    V_m = "halfcauchy(1)"
    sigma = "halfcauchy(1)"

    [sampler]
    use = "emcee"

    [[measures]]
    use = "lognormal"
    sigma = "sigma"
    """
    assert run(study, data=(shared_data / "ode/one_compartment.csv").read_text())[0] == 0
    reference = json.loads((shared_data / "ode/one_compartment_reference.json").read_text())
    runs = pd.read_csv("result/runs.csv")
    for name, expected in reference["parameters"].items():
        below = [np.mean(runs[name] < expected[key]) for key in ("q05", "q50", "q95")]
        assert_allclose(below, [0.05, 0.5, 0.95], atol=0.04)
