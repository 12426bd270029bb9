"""A row at an infinite time holds the steady state, or the run fails."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

ROWS = [0, 1, math.inf]


def test_a_steady_state_is_found_at_any_tempo_and_from_any_start(solve):
    equations = "dy/dt = r * (2 - y)\ndz/dt = r * (y - z * z)"
    tempo, first = np.meshgrid(np.logspace(-15, 15, 7), [0, 2 - 1e-4, 2, 1e9])
    given = {"r": tempo.ravel(), "first": first.ravel()}
    found = solve(equations, {"y": "first", "z": "sqrt(first)"}, [0, math.inf], given)
    assert_allclose(found[:, -1], np.tile([2, math.sqrt(2)], (28, 1)), 1e-6)


@pytest.mark.parametrize(
    ("equations", "rest"),
    [
        ("da/dt = k * (b - 3 * a)\ndb/dt = k * (3 * a - b)", [0.25, 0.75]),
        ("da/dt = -k * a\ndb/dt = k * a", [0, 1]),
        ("da/dt = -k * a^2\ndb/dt = k * a^2", [0, 1]),
        ("da/dt = k * (b - a)\ndb/dt = k * (a - b) + 1e-10 * k * (2 - b)", [2, 2]),
        ("da/dt = k * b\ndb/dt = -k * (a + b)", [0, 0]),
        ("da/dt = k * (1 + (t > 1e15) - a)\ndb/dt = k * exp(-k * t)", [2, 1]),
    ],
)
def test_a_steady_state_keeps_conserved_sums_and_awaits_slow_parts(solve, equations, rest):
    found = solve(equations, {"a": 1, "b": 0}, ROWS, {"k": [1e-3, 1, 1e3]})
    assert_allclose(found[:, -1], [rest] * 3, atol=3e-6)


@pytest.mark.parametrize(
    "equations", ["da/dt = -a\ndb/dt = 1e-20 * k + a", "da/dt = k * b\ndb/dt = -k * a"]
)
def test_a_drift_or_an_oscillation_has_no_steady_state(bind, equations):
    found = bind(equations, {"a": 1, "b": 0}, ROWS, ["k"], max_steps=5000)(k=[0, 1])
    assert list(found.failures) == [1]
    assert "no steady state" in found.failures[1]


def test_a_closed_cycle_settles_though_rounding_moves_its_sum(solve):
    equations = """
da/dt = back * b + d * k4 - k1 * a
db/dt = k1 * a - back * b - k2 * b
dc/dt = k2 * b - k3 * c
dd/dt = k3 * c - k4 * d"""
    back, k1, k2, k3, k4 = rates = 10 ** np.random.default_rng(0).uniform(-5, 5, (5, 400))
    given = dict(zip(["back", "k1", "k2", "k3", "k4"], rates, strict=True))
    found = solve(equations, {"a": 1, "b": 0, "c": 0, "d": 0}, ROWS, given, max_steps=2000)
    stays = np.array([(back + k2) / (k1 * k2), 1 / k2, 1 / k3, 1 / k4])
    assert_allclose(found[:, -1], (stays / stays.sum(axis=0)).T, 1e-5)
