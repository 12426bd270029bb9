"""Studies with vectors and hyperparameters, against the normal-normal model's closed form."""

import contextlib
import json
import re
import unittest

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import equifinal
from equifinal import InputError, Parameter, Study
from equifinal.testing import checks

pytestmark = pytest.mark.usefixtures("no_reports")

Y = np.array([0.5, 2.0, 3.5])
NAMES = ["effect[0]", "effect[1]", "effect[2]", "mu"]
PRIORS = {"effect": {"prior": "normal(mu, tau)", "size": 3}, "mu": "normal(0, 2)", "tau": 1}


def effects(effect):
    return effect


def study(**keys):
    usual = {
        "data": {"y": Y},
        "model": {"use": "python", "function": effects, "batch": True, "outputs": ["y"]},
        "parameters": PRIORS,
        "sampler": {"use": "monte-carlo", "runs": 200},
        "measures": {"use": "gaussian", "sigma": 1},
    }
    return Study(**usual | keys)


@attrs.frozen
class Levels(equifinal.Model):
    parameters = (Parameter("gain", 1), Parameter("level", "uniform(0, 5)", low=0, high=5, size=3))
    outputs = ("y",)

    def bind(self, data):
        return lambda sets: (sets[:, :1] * sets[:, 1 + np.arange(data.rows) % 3])[:, :, None]


@attrs.frozen
class Offsets(equifinal.Measure):
    parameters = (Parameter("offset", "normal(0, 1)", size=2), Parameter("factor", 10))
    direction = "lower"

    def bind(self, observed):
        return lambda simulated, offset, factor: offset[:, 0] + factor * offset[:, 1]

    def log_likelihood(self, scores):
        return np.zeros_like(scores)


@pytest.mark.parametrize(
    "sampler",
    [
        {"use": "monte-carlo", "runs": 60_000},
        {"use": "latin-hypercube", "runs": 60_000},
        {"use": "adaptive", "runs": 6000},
        {"use": "emcee", "ess": 1500},
    ],
    ids=lambda x: x["use"],
)
def test_a_normal_hierarchy_has_its_closed_form(sampler):
    result = study(sampler=sampler).run()
    before = 4 + np.diag([1.0, 1, 1, 0])
    gain = before[:, :3] @ np.linalg.inv(before[:3, :3] + np.eye(3))
    sd = np.sqrt(np.diag(before - gain @ before[:3]))
    found, size = result.summary["parameters"], result.summary["effective_size"]
    assert list(found) == NAMES and size > 1000
    assert np.all(abs([found[x]["mean"] for x in NAMES] - gain @ Y) < 4 * sd / size**0.5)
    assert_allclose([found[x]["sd"] for x in NAMES], sd, rtol=3 / size**0.5)


@pytest.mark.parametrize(
    "sampler", [{"use": "adaptive", "runs": 8000}, {"use": "emcee", "ess": 1500}], ids=str
)
@pytest.mark.slow
def test_a_sampled_spread_that_may_be_negative_counts_as_half_normal(sampler):
    result = study(sampler=sampler, parameters=PRIORS | {"tau": "normal(0, 2)"}).run()
    tau = np.linspace(0.005, 9.995, 1000)
    fit = [stats.multivariate_normal.pdf(Y, cov=4 + (1 + x**2) * np.eye(3)) for x in tau]
    mean = np.average(tau, weights=fit * stats.halfnorm.pdf(tau, scale=2))
    found, size = result.summary["parameters"]["tau"], result.summary["effective_size"]
    assert abs(found["mean"] - mean) < 4 * found["sd"] / size**0.5 < 0.15


def test_chains_follow_the_data_far_from_a_population():
    keys = {"sampler": {"use": "emcee", "ess": 400}, "data": {"y": Y + 60}}
    result = study(**keys, parameters=PRIORS | {"mu": 0}).run()
    assert result.summary["parameters"]["effect[1]"]["mean"] == pytest.approx(31, abs=0.15)


def test_a_grid_has_levels_given_the_parents():
    priors = {"effect": {"prior": "uniform(0, top)", "size": 3}, "top": "choice(4, 8)"}
    runs = study(sampler={"use": "grid", "levels": 2}, parameters=priors).run().runs
    assert len(runs) == 16
    assert set(zip(runs["top"], runs["effect[1]"], strict=True)) == {(4, 1), (4, 3), (8, 2), (8, 6)}


def test_the_record_rebuilds_the_study_and_its_runs_are_a_design(tmp_path):
    first = study(constraints=["effect[0] < effect[1]"]).run()
    assert np.all(first.runs["effect[0]"] < first.runs["effect[1]"])
    design = study(sampler={"use": "design", "file": first.runs[NAMES]}).run()
    for result in first, design:
        recorded = json.loads(json.dumps(result.record["study"]))
        keys = {"data": {"y": Y}} | ({"sampler": {"use": "design", "file": first.runs}})
        again = Study(**recorded | (keys if result is design else {"data": {"y": Y}})).run()
        assert_array_equal(again.runs[[*NAMES, "gaussian"]], first.runs[[*NAMES, "gaussian"]])


def test_a_plain_function_gets_an_array_of_whole_numbers():
    def picks(t, **named):
        assert set(named) == {"pick", "gain"} and isinstance(named["gain"], float)
        return named["gain"] * np.array([10, 20, 30])[named["pick"]]

    priors = {"pick": {"prior": "integer(0, 2)", "size": 3}, "gain": 0.5}
    model = {"use": "python", "function": picks, "outputs": ["y"]}
    runs = study(model=model, parameters=priors, measures="mae").run().runs
    expected = abs(5 + 5 * runs[["pick[0]", "pick[1]", "pick[2]"]] - Y).mean(axis=1)
    assert_allclose(runs["mae"], expected)


def test_a_model_and_a_measure_declare_vectors_and_an_element_may_be_set_alone():
    keys = {"measures": ["mae", Offsets()], "likelihood": []}
    made = study(model=Levels(), parameters={"level[1]": 2}, **keys)
    runs = made.run().runs
    assert made.space.names == ("level[0]", "level[2]", "offset[0]", "offset[1]")
    assert_allclose(runs["mae"], (abs(runs["level[0]"] - 0.5) + abs(runs["level[2]"] - 3.5)) / 3)
    assert_allclose(runs["Offsets"], runs["offset[0]"] + 10 * runs["offset[1]"])


def test_a_wrapper_hands_a_vector_on():
    term = {"use": "inadequacy", "model": Levels(), "span": 2}
    plain, wrapped = (study(model=x, parameters={}, measures="mae") for x in (Levels(), term))
    still = dict.fromkeys(wrapped.space.names[3:], 0)
    wrapped = study(model=term, parameters=still, measures="mae")
    assert_allclose(wrapped.run().runs["mae"], plain.run().runs["mae"])


def test_the_kit_checks_a_model_with_a_vector():
    example = equifinal.Example(Levels(), parameters={"level": "uniform(0, top)", "top": 2})
    for check in checks(example):
        with contextlib.suppress(unittest.SkipTest):
            check()


def test_a_declared_range_binds_a_prior_whose_end_moves():
    priors = {"level": "uniform(0, top)", "top": "uniform(1, 9)"}
    space = study(model=Levels(), parameters=priors).space
    assert space.constraints == ("level <= 5",)


def test_a_parameter_that_only_a_constraint_names_is_used():
    space = study(parameters=PRIORS | {"most": 1}, constraints=["effect < most"]).space
    assert space.draw(100, np.random.default_rng(0))[:, :3].max() < 1


def test_equations_take_elements_by_name():
    model = {"use": "equations", "equations": "y = effect[0] + effect[1] * effect[2]"}
    runs = study(model=model, measures={"use": "mae"}).run().runs
    simulated = (runs["effect[0]"] + runs["effect[1]"] * runs["effect[2]"]).to_numpy()
    assert_allclose(runs["mae"], abs(simulated[:, None] - Y).mean(axis=1))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"parameters": {"effect": {"prior": "normal(0, 1)"}}}, "write a vector as"),
        ({"parameters": {"effect": {"prior": 1, "size": 2.5}}}, "whole number"),
        ({"parameters": PRIORS | {"effect[3]": 0}}, 'nothing uses a parameter "effect[3]"'),
        ({"parameters": PRIORS | {"a": "normal(b, 1)", "b": 1}}, 'nothing uses a parameter "b"'),
        ({"parameters": PRIORS | {"mu": "normal(effect[0], 1)"}}, "circle"),
        ({"parameters": PRIORS | {"tau": -1}}, "sd must be above 0"),
        (
            {"model": {"use": "equations", "equations": "y = effect"}},
            "is a vector, and has no axis",
        ),
        ({"model": Levels(), "parameters": {"level": {"prior": 1, "size": 2}}}, "takes 3 elements"),
        ({"model": Levels(), "parameters": {"level": "normal(gain, 1)"}}, "between 0 and 5"),
    ],
)
def test_a_mistake_is_explained(keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        study(**keys)
