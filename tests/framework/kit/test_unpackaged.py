"""Components from a script or a file: they work anywhere, and their faults are laid on them."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

import equifinal

# None inherits its contract. The model is slow until a worker is in use, so that one is started.
PARTS = """
import os
import time
from pathlib import Path

import numpy as np

import equifinal


class MyModel:
    parameters = (equifinal.Parameter("slope"), equifinal.Parameter("intercept"))
    inputs, outputs, batched = ("x",), ("y",), False

    def bind(self, data):
        def simulate(sets):
            time.sleep(0.02 * (os.getpid() == PARENT and Path("slow").exists()))
            return (sets[:, :1] * data.inputs["x"] + sets[:, 1:])[..., None]

        return simulate


class MyMeasure:
    direction = "lower"

    def __init__(self, power: float = 1.0):
        self.power = power

    def bind(self, observed):
        Path(f"bound-in-{os.getpid()}").touch()
        return lambda simulated: np.abs(simulated - observed.values).mean(axis=1) ** self.power

    def log_likelihood(self, scores):
        return -scores / 100


class MyCriterion:
    def margin(self, scores, directions):
        return 16 - scores[:, 0]


class MySampler:
    def sample(self, space, rng, evaluate):
        return equifinal.Draws(evaluate(space.draw(100, rng)).ids)
""".replace("PARENT", str(os.getpid()))

STUDY = """
data = { file = "line.csv", observed = { y = "y" } }
parameters = { slope = "uniform(1, 3)", intercept = "uniform(-3, 5)" }
model.use = "parts.py:MyModel"
sampler.use = "parts.py:MySampler"
measures = [{ use = "parts.py:MyMeasure", power = 2 }]
criteria = [{ use = "parts.py:MyCriterion" }]
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    """The classes as a script would define them."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    exec(PARTS, names)
    return names


def objects(script):
    return {
        "model": script["MyModel"](),
        "sampler": script["MySampler"](),
        "measures": script["MyMeasure"](2),
        "criteria": script["MyCriterion"](),
    }


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("source", ["file", "objects"])
def test_they_run_here_and_on_workers(source, workers, script, line_study, line_data):
    if source == "file":
        Path("study").mkdir()
        Path("study/parts.py").write_text(PARTS)
        Path("study/study.toml").write_text(STUDY)
        equifinal.write_csv(Path("study/line.csv"), line_data)
        study = equifinal.load_study("study/study.toml")
    else:
        study = line_study(**objects(script))
    if workers > 1:
        Path("slow").touch()
    runs = study.run(workers=workers).runs

    lines = np.outer(runs["slope"], line_data["x"]) + runs["intercept"].to_numpy()[:, None]
    expected = np.abs(lines - line_data["y"]).mean(axis=1) ** 2
    np.testing.assert_allclose(runs["MyMeasure"], expected)
    np.testing.assert_array_equal(runs["weight"] > 0, expected <= 16)
    assert (len(list(Path().glob("bound-in-*"))) > 1) == (workers > 1)


def fail(*arguments):
    raise KeyError("oops")


FAULTS = {
    "model bind raises": ("model", "bind", fail, "KeyError"),
    "model raises": ("model", "bind", lambda data: fail, "KeyError"),
    "model shape": ("model", "bind", lambda data: lambda sets: sets, "(runs, rows, outputs)"),
    "measure bind raises": ("measures", "bind", fail, "KeyError"),
    "measure raises": ("measures", "bind", lambda observed: fail, "KeyError"),
    "measure shape": ("measures", "bind", lambda observed: lambda runs: runs, "(runs,)"),
    "likelihood raises": ("measures", "log_likelihood", fail, "KeyError"),
    "likelihood shape": ("measures", "log_likelihood", lambda scores: 0.0, "(runs,)"),
    "criterion raises": ("criteria", "margin", fail, "KeyError"),
    "criterion shape": ("criteria", "margin", lambda scores, directions: scores, "(runs,)"),
    "sampler raises": ("sampler", "sample", fail, "KeyError"),
    "sampler shape": ("sampler", "sample", lambda space, rng, run: run(np.ones(2)), "(runs, 2)"),
    "sampler result": ("sampler", "sample", lambda *arguments: None, "equifinal.Draws"),
}


@pytest.mark.parametrize(("key", "method", "fault", "said"), FAULTS.values(), ids=FAULTS)
def test_a_faulty_component_is_named(script, line_study, key, method, fault, said):
    parts = objects(script)
    setattr(parts[key], method, fault)
    name = type(parts[key]).__name__
    named = f'the {name.removeprefix("My").lower()} "{name}".*{re.escape(said)}'
    with pytest.raises(equifinal.PluginError, match=named):
        line_study(**parts).run(workers=1)


def test_a_fault_in_a_worker_is_named_too(script, line_study):
    parts, parent = objects(script), os.getpid()
    parts["measures"].bind = lambda observed: lambda y: y[:, 0] if os.getpid() == parent else fail()
    Path("slow").touch()
    with pytest.raises(equifinal.PluginError, match='the measure "MyMeasure" raised KeyError'):
        line_study(**parts).run(workers=2)


LEARNER = """
import numpy as np
from sklearn.linear_model import LinearRegression

class Raises(LinearRegression):
    def fit(self, X, y):
        raise KeyError("oops")

class Misshapen(LinearRegression):
    def predict(self, X):
        return np.zeros((len(X) + 1, 3))
"""


@pytest.mark.parametrize("name", ["Raises", "Misshapen"])
def test_a_faulty_learner_is_named(line_folder, command, name):
    Path("mine.py").write_text(LEARNER)
    status, printed = command("fit", f"mine.py:{name}", "line.csv", "--target", "y")
    assert status == 1
    assert re.search(f"Error: .*{name}", printed)
