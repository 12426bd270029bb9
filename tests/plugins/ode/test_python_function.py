"""Right-hand sides as scipy's users write them."""

import itertools
import math
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.interpolate import interp1d
from scipy.special import expit

from equifinal import InputError, ModelData

TIMES = np.arange(5.0)


@pytest.fixture(params=[True, False], ids=["translated", "called back"])
def either_way(request, solve):
    return partial(solve, translate=request.param)


def for_solve_ivp(t, y, k):
    position, velocity = y
    return [velocity, -k * position]


def for_odeint(state, t, k, mass=1.0):
    slopes = np.zeros(2)
    slopes[0], slopes[1] = state[1], -k * state[0] / mass
    state[:] = np.nan
    return slopes


@pytest.mark.parametrize("function", [for_solve_ivp, for_odeint])
def test_either_order_of_arguments_works(either_way, function):
    found = either_way(
        "", {"x": 1, "v": 0}, TIMES, {"k": [1, 4]}, function=function, outputs=("x",)
    )
    assert_allclose(found, np.cos([TIMES, 2 * TIMES]), atol=1e-5)


def test_it_may_be_stiff(either_way):
    def slopes(t, y):
        return -1e8 * (y - math.cos(t)) - math.sin(t)

    assert_allclose(either_way("", {"y": 1}, TIMES, function=slopes), np.cos(TIMES), 1e-5)


def test_it_takes_columns_doses_and_assigned_names(either_way):
    def slopes(t, y, k, inflow):
        return inflow - k * y[0]

    doses = {"y": {"amount": 3, "times": [2], "duration": 1}}
    found = either_way(
        "k = CL / V\nconcentration = y / V",
        {"y": 0},
        [0, 1, 4],
        {"CL": 2, "V": 2},
        function=slopes,
        columns={"inflow": [5, 0, 0]},
        doses=doses,
        outputs=("concentration",),
    )
    assert_allclose(found[-1], (1 - math.exp(-1)) * (5 * math.exp(-3) + 3 * math.exp(-1)) / 2, 1e-5)


def test_an_exception_fails_only_a_run_that_cannot_step_round_it(bind):
    def slopes(t, y, k):
        return -50 * math.sqrt(y[0]) ** 2 + math.log(k)

    simulation = bind("", {"y": 1}, [0, 10], ["k"], function=slopes, translate=False)(k=[2, -1, 3])
    assert list(simulation.failures) == [1]
    assert simulation.failures[1].startswith("ValueError")
    assert "test_python_function.py, line" in simulation.failures[1]
    assert_allclose(simulation.values[[0, 2], 1, 0], np.log([2, 3]) / 50, 1e-5)


def test_an_interrupt_gets_through_the_solver(bind):
    def slopes(t, y):
        if t > 1:
            raise KeyboardInterrupt
        return -y

    with pytest.raises(KeyboardInterrupt):
        bind("", {"y": 1}, TIMES, function=slopes)()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda t, y: [1], "one slope for each of the 2 states"),
        (lambda t, y: None, "one slope for each"),
        (lambda t, y: [y, 1], "one slope for each"),
        (lambda y: y, "the time and the states"),
        (lambda t, y, *rest: y, "name each argument"),
        (lambda t, y, p: y, 'argument "p": "p" is not a parameter'),
    ],
)
def test_a_function_of_the_wrong_shape_is_refused(bind, function, message):
    with pytest.raises(InputError, match=message):
        bind("", {"x": 1, "v": 0}, TIMES, ["k"], function=function)()


NARROW = interp1d([0.01, 2], [1, 2])
MIXING = np.array([[-1.0, 0.5], [1, -2]])


def branching(t, y, k):
    if t < 1:
        push = math.log(1 + t) if k > 1 else 0
    elif t < 3 and y[0] > 0.2:
        push = min(y[1], 0.3)
    else:
        push = -abs(y[0])
    return push - y[0], max(y[0], 0.1) ** k - y[1]


def with_arrays(t, y, k):
    slopes = MIXING @ np.tanh(y) + np.array([1, 2]) * np.sin(k * t)
    slopes *= 1 / (1 + np.sum(y**2))
    return np.where(t > 2, -y, slopes)


def with_a_table(t, y, k):
    return np.interp(t, [0, 2, 4], [0, k, 1]) - y


def with_a_base(t, y, k):
    return math.log(8 + t, 2) - y


def hiding_its_errors(t, y, k):
    try:
        rate = float(k)
    except BaseException:
        rate = 0
    return -rate * y


def in_place(t, y, k):
    rate = total = k
    total += np.arctan(y[0]) + np.square(y[1]) + np.fmin(t, 1)
    return rate - total * y


def with_a_guard(t, y, k):
    if k < 0:
        raise ValueError("a negative rate")
    return -k * y


def with_a_library(t, y, k):
    return np.linalg.solve(MIXING, k * y)


def with_a_narrow_table(t, y, k, curve=NARROW):
    """Symbols raise a ValueError here, and so does a k of 1, which no run has."""
    return -curve((k - 1) ** 2) * y


def with_a_special_function(t, y, k):
    return expit(t - k) - y


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (for_solve_ivp, None),
        (branching, None),
        (with_arrays, None),
        (in_place, None),
        (with_a_table, "plain"),
        (with_a_base, "converts to a plain float"),
        (hiding_its_errors, "converts to a plain float"),
        (with_a_guard, "one of its branches raises ValueError: a negative rate"),
        (with_a_library, "needs plain numbers"),
        (with_a_narrow_table, "needs plain numbers"),
        (with_a_special_function, 'calls "expit"'),
    ],
)
def test_it_is_compiled_or_a_note_says_why_and_it_agrees_with_scipy(bind, function, cause):
    bound = bind("", {"x": 1, "v": 0.5}, TIMES, ["k"], function=function)
    notes = bound.model.notes(ModelData(TIMES))
    assert bound.model.compiled == (cause is None) == (not notes)
    assert all(cause in note and "(test_python_function.py, line" in note for note in notes)
    for k, found in zip([0.5, 2], bound(k=[0.5, 2]).values, strict=True):
        options = {"t_eval": TIMES, "args": (k,), "rtol": 1e-10, "atol": 1e-12}
        assert_allclose(found.T, solve_ivp(function, (0, 4), [1, 0.5], **options).y, atol=2e-5)


def test_a_function_that_changes_from_call_to_call_is_not_frozen(bind):
    calls = itertools.count()
    model = bind("", {"y": 1}, TIMES, function=lambda t, y: next(calls)).model
    assert not model.compiled
    assert "changes from call to call" in model.notes(ModelData(TIMES))[0]


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda t, y, k: -kk * y, "NameError"),  # noqa: F821
        (lambda t, y, k: (1 if t < 2 else 0) - y[5], "IndexError"),
        (lambda t, y, k: -k[0] * y, "TypeError: 'float'"),
        (lambda t, y, k: np.expp(y), "AttributeError"),
    ],
)
def test_the_functions_own_error_is_reported_with_its_line(bind, function, error):
    place = rf"\(test_python_function.py, line {function.__code__.co_firstlineno}\)"
    with pytest.raises(InputError, match=f"(?s)the function raised {error}.*{place}"):
        bind("", {"y": 1}, TIMES, ["k"], function=function)
