import json
from pathlib import Path

import pytest

import equifinal


@pytest.fixture
def demo(tmp_path, monkeypatch, command, no_reports):
    monkeypatch.chdir(tmp_path)
    status, printed = command("demo")
    assert status == 0, printed
    return tmp_path / "equifinal-demo", printed


def test_the_demo_runs_30000_sets_on_ten_generated_years(demo):
    folder, printed = demo
    summary = json.loads((folder / "result/summary.json").read_text())
    assert summary["runs"] == 30_000
    assert 1000 < summary["behavioural"] < 15_000
    assert len(equifinal.open_result(folder / "result").data) in (3652, 3653)
    assert "generated" in printed
    assert str(Path("equifinal-demo/result")) in printed


@pytest.mark.slow
def test_a_second_demo_leaves_the_first_alone(demo, command):
    folder, _ = demo
    (folder / "study.toml").write_text("edited")
    assert "equifinal-demo-2" in command("demo")[1]
    assert command("demo", "--out", folder)[0] == 2
    assert (folder / "study.toml").read_text() == "edited"


@pytest.mark.parametrize("model", ["hymod", "gr4j"])
@pytest.mark.slow
def test_neither_workers_nor_the_number_of_runs_changes_a_digit(demo, model):
    def run(runs, workers):
        changes = {
            "model.use": model,
            "parameters": {},
            "sampler": {"use": "monte-carlo", "runs": runs},
            "measures": ["nse", "log-nse", "kge", "kge-2012", "rmse", "mae", "bias"],
            "likelihood": "nse",
            "criteria.min": 0.3,
        }
        return equifinal.load_study(demo[0] / "study.toml", changes).run(workers=workers)

    one, three = run(1500, 1), run(1500, 3)
    assert one.summary["behavioural"] > 20
    assert one.runs.equals(three.runs)
    assert one.bounds.equals(three.bounds)
    for few in 1, 7, 65:
        assert run(few, 2).runs.drop(columns="weight").equals(one.runs[:few].drop(columns="weight"))
