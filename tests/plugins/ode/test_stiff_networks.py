"""The stiff method on reaction networks: sparse, rising from nothing, and fading away."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special
from scipy.integrate import solve_ivp

STIFF_AND_LARGE = "dbig/dt = 1e9 * (1e30 + t - big)"
"""Beside it, every other state is negligible and is solved by the stiff method."""


def pathway(length):
    lines = ["dx0/dt = -k * x0", *(f"dx{i}/dt = k * (x{i - 1} - x{i})" for i in range(1, length))]
    states = {f"x{i}": float(i == 0) for i in range(length)}
    return "\n".join([*lines, STIFF_AND_LARGE]), states | {"big": 0}


def test_a_long_pathway_is_right_from_its_first_row_in_few_steps(solve):
    times = np.array([0, 1e-3, 0.1, 10])
    found = solve(*pathway(30), times, {"k": 3}, outputs=("x29",), max_steps=2500)
    assert_allclose(found, (3 * times) ** 29 * np.exp(-3 * times) / special.factorial(29), 2e-5)


def test_the_time_at_which_a_negligible_state_passes_a_threshold_is_right(solve):
    equations, states = pathway(12)
    equations += "\ndclock/dt = x11 < 1e-60"
    found = solve(equations, states | {"clock": 0}, [0, 10], {"k": 1}, outputs=("clock",))
    assert_allclose(found[-1], (1e-60 * special.factorial(11)) ** (1 / 11), 2e-5)


@pytest.mark.parametrize(
    ("equations", "exact", "rtol"),
    [
        ("dy/dt = k * y + t^7\ndv/dt = 0", lambda k: 5040 * np.exp(k) / k**8, 1e-4),
        ("dy/dt = t^7 * exp(-(k * t)^2)\ndv/dt = 0", lambda k: 3 / k**8, 1e-4),
        ("dy/dt = 9 * k * v\ndv/dt = 9 * k * (1 - y)", lambda k: 1 - np.cos(9 * k), 1e-3),
    ],
    ids=["a seed that multiplies", "a supply that ends", "an oscillation"],
)
def test_a_rise_that_dilutes_no_errors_is_right_in_any_batch(bind, equations, exact, rtol):
    states, k = {"y": 0, "v": 0, "big": 1e30 + 1e20}, np.array([40.0, 100, 300])
    model = bind(f"{equations}\n{STIFF_AND_LARGE}", states, [0, 1], ["k"], outputs=("y",))
    found = model(k=k).values[:, -1, 0]
    assert_allclose(found, exact(k), rtol)
    assert_array_equal(found, [model(k=x).values[0, -1, 0] for x in k])


@pytest.mark.parametrize(("size", "links"), [(12, 2), (150, 2), (40, 30)])
@pytest.mark.slow
def test_a_linear_network_of_any_density_follows_its_exponential(solve, size, links):
    rng, matrix = np.random.default_rng(0), np.zeros((size, size))
    for source in range(size):
        matrix[rng.choice(size, links), source] = 10.0 ** rng.integers(-2, 7, links)
    matrix -= np.diag(matrix.sum(axis=0) + 0.1)
    terms = ([f"{row[j]} * x{j}" for j in np.flatnonzero(row)] for row in matrix)
    equations = "\n".join(f"dx{i}/dt = {' + '.join(x)}" for i, x in enumerate(terms))
    found = solve(equations, {f"x{i}": 1 for i in range(size)}, [0, 5])
    assert_allclose(found[-1], linalg.expm(5 * matrix).sum(axis=1), 1e-5, 1e-12)


def test_a_fast_state_follows_any_function_of_a_slow_one_in_long_steps(solve):
    names = "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh"
    lines = [f"dy{i}/dt = 1e9 * ({name}(x) - y{i})" for i, name in enumerate(names)]
    states = {"x": 0.2} | {f"y{i}": f"{name}(0.2)" for i, name in enumerate(names)}
    found = solve("\n".join(["dx/dt = x", *lines]), states, [0, 1], max_steps=300)
    assert_allclose(found[-1, 1:], [getattr(np, name)(0.2 * np.e) for name in names], 1e-5)


def test_a_decay_through_500_e_folds_takes_few_steps(solve):
    equations = "da/dt = -a * (1 + b)\ndb/dt = 1000 * (a - b)"
    found = solve(equations, {"a": 1, "b": 0}, [0, 500], outputs=("a",), max_steps=600)

    def of_logarithm(t, y):
        return [-1 - y[1], 1000 * (np.exp(y[0]) - y[1])]

    exact = solve_ivp(of_logarithm, (0, 500), [0, 0], "LSODA", rtol=1e-12, atol=1e-14).y[0, -1]
    assert_allclose(found[-1], np.exp(exact), 1e-5)
