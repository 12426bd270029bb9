"""Events against closed forms, and the order in which they run."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from equifinal import InputError


def bouncing(times, e):
    """The height after a drop from 1, at a gravity of 2."""
    impacts = 1 + 2 * np.r_[0, np.cumsum(e ** np.arange(1, 5000))]
    count = np.searchsorted(impacts, times)
    since = times - impacts[count - 1]
    return np.where(count, np.maximum(since * (2 * e**count - since), 0), 1 - times**2)


@pytest.fixture(scope="module", params=["y < floor_", "y == floor_"])
def ball(bind, request):
    equations = "dy/dt = v\ndv/dt = -2 + lift * (t > 500)\nheight = y - floor_"
    names, times = ["e", "floor_", "lift", "drop"], np.r_[np.arange(0, 12, 0.37), 400, 503]
    events = [{"when": request.param, "set": {"v": "-e * v"}}]
    options = {"events": events, "outputs": ("height", "v")}
    return times, bind(equations, {"y": "floor_ + drop", "v": 0}, times, names, **options)


@pytest.mark.parametrize("floor", [0, 1, -300])
def test_a_ball_bounces_comes_to_rest_and_is_lifted_again(ball, floor):
    (times, model), restitutions = ball, [0, 0.1, 0.8, 0.99]
    found = model(e=restitutions, floor_=floor, lift=4, drop=1)
    assert not found.failures
    for values, e in zip(found.values, restitutions, strict=True):
        assert_allclose(values[:-1, 0], bouncing(times[:-1], e), atol=1e-8)
        assert values[-2, 1] == 0
        assert_allclose(values[-1], [9, 6], 1e-8)
        assert_array_equal(values, model(e=e, floor_=floor, lift=4, drop=1).values[0])


@pytest.mark.parametrize("ball", ["y < floor_"], indirect=True)
def test_a_ball_that_starts_on_the_floor_stays_there(ball):
    assert_allclose(ball[1](e=0.8, floor_=[0, 1], lift=0, drop=0).values, 0, atol=1e-11)


@pytest.mark.parametrize("sign", ["<", "=="])
def test_bounces_that_accumulate_on_a_moving_floor_fail_the_run(bind, sign):
    events = [{"when": f"y {sign} 1 + t / 10", "set": {"v": "0.1 - 0.5 * (v - 0.1)"}}]
    found = bind("dy/dt = v\ndv/dt = -2", {"y": 2, "v": 0}, [0, 9], events=events)()
    assert "without end" in found.failures[0]


@pytest.mark.parametrize("when", ["x == 1", "exp(1) == exp(x)", "x - 1 == 0 and t > 0"])
@pytest.mark.parametrize("times", [[0, 4], [0, 0.5, 1, 2, 4]])
def test_an_equality_is_met_once_whether_its_state_turns_waits_or_goes_on(solve, when, times):
    equations = "dx/dt = v - (t > 3)\ndv/dt = 0\ndn/dt = 0\ndfast/dt = rate * (x - fast)"
    events = [{"when": when, "set": {"v": "v - 1 + after", "n": "n + 1"}}]
    after, rate = (x.ravel() for x in np.meshgrid([-1.3, -1e-3, 0, 0.1, 2], [1, 1e9]))
    states, given = {"x": 0, "v": 1, "n": 0, "fast": 0}, {"after": after, "rate": rate}
    found = solve(equations, states, times, given, events=events)
    assert_array_equal(found[:, -1, 2], np.where(after == 0.1, 2, 1))  # That one falls back past 1.
    assert_allclose(found[after != 0.1, -1, 0], 3 * after[after != 0.1], atol=1e-9)


def test_an_equality_that_is_passed_within_rounding_of_a_row_is_met(solve):
    equations = "dx/dt = k\ndn/dt = 0\ndfast/dt = 1e9 * (x - fast)"
    events, k = [{"when": "x == k", "set": {"n": "n + 1"}}], np.linspace(0.1, 3, 64)
    found = solve(equations, {"x": 0, "n": 0, "fast": 0}, [0, 1, 2], {"k": k}, events=events)
    assert_array_equal(found[:, -1, 1], 1)


def test_an_equality_on_a_moving_state_is_refused_in_a_protocol_of_several_steps(bind):
    options = {"experiments": "e", "columns": {"e": ["a", "a"]}}
    options["protocols"] = {"a": [{}, {"at": 1, "set": {"k": -1}}]}
    with pytest.raises(InputError, match=r'event 1: .* Write ">="'):
        events = [{"when": "y == 1", "set": {"y": 0}}]
        bind("dy/dt = k", {"y": 0}, [0, 2], ["k"], events=events, **options)


def test_a_stock_is_harvested_at_its_threshold_by_either_method(solve):
    equations = "dx/dt = x * (1 - x)\ndcatch/dt = 0\ndfast/dt = rate * (x - fast)"
    events = [{"when": "x >= 0.8", "set": {"x": "x / 4", "catch": "catch + 0.75 * x"}}]
    times, states = np.arange(20.0), {"x": 0.2, "catch": 0, "fast": 0}
    found = solve(equations, states, times, {"rate": [1, 1e9]}, events=events, peaks={"top": "x"})
    harvests, since = np.divmod(times, math.log(16))
    for run in found:
        assert_allclose(run[:, 0], 1 / (1 + 4 * np.exp(-since)), 2e-5)
        assert_allclose(run[:, 1], 0.6 * harvests, 1e-12)
        assert_allclose(run[-1, 3], 0.8, 1e-12)


def test_dry_friction_stops_a_spring_at_the_first_turn_that_it_can_hold(solve):
    equations = "dx/dt = v\ndv/dt = sliding * (-x - mu * sign(v))\ndsliding/dt = 0"
    events = [{"when": "v == 0 and abs(x) <= mu", "set": {"v": 0, "sliding": 0}}]
    states, mu = {"x": 1, "v": 0, "sliding": 1}, np.array([0.07, 0.15, 0.4])
    found = solve(equations, states, [0, math.pi, 50], {"mu": mu}, events=events)
    swings = np.ceil((1 - mu) / (2 * mu))
    assert_allclose(found[:, 1, 0], 2 * mu - 1, 1e-5)
    assert_allclose(found[:, 2, 0], (1 - 2 * mu * swings) * (-1) ** swings, atol=1e-5)
    assert_array_equal(found[:, 2, 1:], 0)


def test_a_row_shows_the_events_whose_conditions_hold_at_its_very_time(solve):
    counts = {
        "t >= 1": [0, 1, 1],
        "t > 1": [0, 0, 1],
        "t == 1": [0, 1, 1],
        "t == 1.5": [0, 0, 1],
        "t >= 2": [0, 0, 1],
        "t > 0": [0, 1, 1],
        "t >= 0": [0, 0, 0],
        "t % 0.3 > 0.25": [0, 3, 6],
        "t + (t > 0.5) == 1": [0, 0, 0],
        "x * x == 2": [0, 0, 1],
        "level > 3": [0, 1, 1],
        "t < 5": [1, 1, 1],
    }
    names = [f"n{at}" for at in range(len(counts))]
    events = [{"when": x, "set": {n: f"{n} + 1"}} for x, n in zip(counts, names, strict=True)]
    events[-1]["at_start"] = True
    equations = "\n".join(["dx/dt = 1", *(f"d{n}/dt = 0" for n in names)])
    options = {"events": events, "columns": {"level": [0, 4, 4]}}
    found = solve(equations, dict.fromkeys(["x", *names], 0), [0, 1, 2], **options)
    assert dict(zip(counts, found[:, 1:].T.tolist(), strict=True)) == counts


def test_events_of_one_instant_run_in_turn(solve):
    def digit(number, when="t > 1", **keys):
        return {"when": when, "set": {"log": f"10 * log + {number}"}, "values": "execution", **keys}

    events = [
        digit(1),
        digit(2, priority="log"),
        digit(3, priority=1),
        digit(4, "log == 32", priority=9),
        digit(5, "t > 1 and log < 1", persistent=False),
        digit(6, "t > 1 and log < 1"),
        {"when": "t > 1", "set": {"a": "b", "b": "a + log"}},
    ]
    equations = "dlog/dt = 0\nda/dt = 0\ndb/dt = 0"
    found = solve(equations, {"log": 0, "a": 1, "b": 2}, [0, 2], events=events)
    assert found[-1].tolist() == [32416, 2, 1]


def test_an_endless_cascade_or_an_undefined_value_fails_its_run_alone(bind):
    events = [
        {"when": "t > k and y < 1", "set": {"y": "2 + sqrt(k)"}},
        {"when": "y > 1", "set": {"y": 0}},
    ]
    events[0]["at_start"] = True
    found = bind("dy/dt = 0", {"y": 0}, [0, 2], ["k"], events=events)(k=[3, 1, -1])
    assert list(found.failures) == [1, 2]
    assert "without end" in found.failures[1]
    assert "NaN" in found.failures[2]


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"set": {"y": 0}}, '"when" is missing'),
        ({"when": "y > 1"}, '"set" is missing'),
        ({"when": "y > 1", "set": {"k": 0}}, '"k" is not a state'),
        ({"when": "y > 1", "set": {"y": 0}, "delay": 1}, 'no key "delay"'),
        ({"when": "y = 0.5", "set": {"y": 0}}, 'write "=="'),
        ({"when": "t > 1 and 2 * y = 1", "set": {"y": 0}}, 'write "=="'),
        ({"when": "y >", "set": {"y": 0}}, "cannot be read"),
        ({"when": "y > 1", "set": {"y": "z"}}, '"z"'),
    ],
)
def test_a_faulty_event_is_named(bind, event, message):
    with pytest.raises(InputError, match=message) as raised:
        bind("dy/dt = k", {"y": 0}, [0, 2], ["k"], events=[event])
    assert "event 1" in str(raised.value)
