"""Conditions and protocols against closed forms."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import equifinal
from equifinal import InputError

POOL = "loss = k * y\nscale = 1\nshown = scale * y\ndy/dt = supply - loss"
CONDITIONS = {"rest": {"supply": "basal"}, "fed": {"supply": "basal + 3"}}
REST = {"set": "rest", "steady": True}


def relaxed(start, level, rate, time):
    return level + (start - level) * np.exp(-rate * np.asarray(time))


#: Each with its times, and `shown` then for k = 2, basal = 1 and other = 5.
EXPERIMENTS = {
    "plain": ("fed", [0, 1], relaxed(7, 2, 2, [0, 1])),
    "own_rate": ({"set": ["fed", {"k": "other"}]}, [0, 1], relaxed(7, 0.8, 5, [0, 1])),
    "twice": ({"set": ["fed", {"k": "2 * k", "y": 1}]}, [1], relaxed(1, 1, 4, [1])),
    "knocked_out": ({"set": ["fed", {"loss": 0, "scale": "other"}]}, [2], [5 * 15]),
    "late": ({"at": 3, "set": "fed"}, [3, 4], relaxed(7, 2, 2, [0, 1])),
    "rested": ([REST, "fed"], [1, 0], relaxed(0.5, 2, 2, [1, 0])),
    "set_anew": ([REST, {"set": {"y": "y + loss"}}], [0, 1], relaxed(1.5, 0.5, 2, [0, 1])),
    "waiting": ([REST, {"at": 5, "set": "fed"}], [2, 6], [0.5, relaxed(0.5, 2, 2, 1)]),
    "earlier": ([REST | {"at": 0}, {"at": -2, "set": "fed"}], [-1], relaxed(0.5, 2, 2, [1])),
    "settled": ([REST, {"set": "fed", "steady": True}], [0, 9], [2, 2]),
    "swapped": (
        [{"set": ["fed", {"y": 2}]}, {"at": 1, "set": {"y": "supply + t", "supply": "y"}}],
        [0.5, 1, 2],
        [2, *relaxed(5, 1, 2, [0, 1])],
    ),
}


def pool(bind, protocols, labels, times, **options):
    options = {"conditions": CONDITIONS, "start": 0, "outputs": ("shown",), **options}
    names, columns = options.pop("names", ["k", "basal"]), options.pop("columns", {})
    options |= {"protocols": protocols, "experiments": "dish"}
    return bind(POOL, {"y": 7}, times, names, {"dish": labels, **columns}, **options)


@pytest.fixture(scope="module")
def dishes(bind):
    labels = [name for name, (_, times, _) in EXPERIMENTS.items() for _ in times]
    times = [time for _, its, _ in EXPERIMENTS.values() for time in its]
    protocols = {name: steps for name, (steps, _, _) in EXPERIMENTS.items()}
    return np.array(labels), pool(bind, protocols, labels, times, names=["k", "basal", "other"])


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_experiment_follows_its_protocol(dishes, name):
    labels, model = dishes
    found = model(k=2, basal=1, other=5).values[0, labels == name, 0]
    assert_allclose(found, EXPERIMENTS[name][2], 2e-5)


@pytest.mark.parametrize("runs", [3, 300])
def test_a_run_with_no_steady_state_fails_alone_and_changes_no_other(dishes, runs):
    model, rates = dishes[1], np.linspace(2, 3, runs)
    rates[1] = 0
    found = model(k=rates, basal=1, other=5)
    assert list(found.failures) == [1]
    assert "steady state" in found.failures[1]
    assert np.isnan(found.values[1]).all()
    assert_array_equal(found.values[0], model(k=2, basal=1, other=5).values[0])


def test_doses_columns_and_own_parameters_follow_a_pre_equilibration(bind):
    columns = {"amt": [4, 0, 0, 0], "basal": [2, np.nan, 6, 0]}
    model = bind(
        "dy/dt = basal - k * y",
        {"y": 0},
        [0, 1, 0, 1],
        ["k", "rate"],
        {"dish": ["a", "a", "b", "b"], **columns},
        experiments="dish",
        doses={"y": "amt"},
        own=("rate",),
        protocols={x: [{"steady": True}, {"set": {"k": "rate"}}] for x in "ab"},
    )
    found = model(k=2, rate_a=1, rate_b=3).values.ravel()
    assert_allclose(found, [1, relaxed(5, 2, 1, 1), 3, relaxed(3, 2, 3, 1)], 2e-5)


def test_a_step_precedes_the_events_at_its_time_and_repeats_none(bind):
    events = [
        {"when": "t >= 1", "set": {"y": "2 * y"}, "at_start": True},
        {"when": "y > 5", "set": {"n": "n + 1"}},
    ]
    steps = [{}, {"at": 1, "set": {"y": "y + 2"}}, {"at": 2, "set": {"y": 0}}]
    steps.append({"at": 3, "set": {"y": 9}})
    options = {"events": events, "experiments": "dish", "protocols": {"a": steps}}
    model = bind(
        "dy/dt = 0\ndn/dt = 0", {"y": 1, "n": 0}, range(4), (), {"dish": ["a"] * 4}, **options
    )
    assert model().values[0].tolist() == [[1, 0], [6, 1], [0, 1], [9, 2]]


def test_a_measure_reads_a_parameter_as_each_experiment_sets_it():
    data = {"t": [1.0, 1.0], "dish": ["a", "b"], "y": [1.5, 3.0]}
    model = {"use": "ode", "equations": "dy/dt = 1", "states": {"y": 0}, "start": 0}
    result = equifinal.Study(
        data={"file": data},
        model=model | {"experiments": "dish", "conditions": {"a": {}, "b": {"sd": "3 * sd"}}},
        parameters={"sd": "uniform(0.1, 2)"},
        sampler={"use": "design", "file": {"sd": [0.5]}},
        measures={"use": "gaussian", "sigma": "sd"},
    ).run(progress=False)
    expected = norm.logpdf([1.5, 3], 1, [0.5, 1.5]).sum()
    assert_allclose(result.ensemble.scores["gaussian"], expected)


@pytest.mark.parametrize(
    ("steps", "options", "message"),
    [
        ("feed", {}, 'step 1 of "a": there is no condition "feed". Did you mean "fed"'),
        ({"set": {"suply": 1}}, {}, 'no parameter, state or assigned name "suply"'),
        ({"set": {"supply": "2 * bsal"}}, {}, '"bsal" needs a prior'),
        ({"set": {"supply": "y"}}, {}, "A first step reads only parameters"),
        ({"set": {"supply": "1 +"}}, {}, 'the value of "supply" in step 1 of "a": cannot read'),
        ({"set": {"supply": [1]}}, {}, "a number or an expression"),
        ({"supply": 1}, {}, 'there is no key "supply"'),
        ({"set": ["rest", "fed"]}, {}, 'it sets "supply" twice'),
        (["rest", "fed"], {}, 'give its time as "at"'),
        (["rest", {"at": 0}], {}, "later than the step before"),
        ({"at": -np.inf}, {}, "steady = true"),
        ({"at": 2, "set": "fed"}, {}, "comes before the start"),
        ([], {}, '"supply" has no value at the start of "a"'),
        (["rest", {"at": 1}], {"peaks": {"top": "y"}}, "can only pre-equilibrate"),
        ([REST, "fed"], {"resets": {"r": [1]}, "columns": {"r": [1]}}, "would undo it"),
        ("fed", {"conditions": {"a": {}, **CONDITIONS}}, "protocol of this name does not set it"),
    ],
)
def test_a_protocol_that_has_no_one_meaning_is_refused(bind, steps, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        pool(bind, {"a": steps}, ["a"], [1], **options)


def test_an_experiment_with_no_protocol_is_refused(bind):
    with pytest.raises(InputError, match=r'"Fed" needs an entry .* Did you mean "fed"'):
        pool(bind, {}, ["Fed"], [1])
