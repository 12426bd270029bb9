"""No pulse is stepped over, however it is written."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

PULSES = {
    "1 if 1 <= t < 1.001 else 0": 0.001,
    "(t > on) and not (t > on + 0.001)": 0.001,
    "t % 24 < 0.5": 2.5,
    "(t - on) % (4 * on) < 0.001": 0.004,
    "(t + 1e6) % 25 >= 24.999": 0.004,
    "abs(t - 5) < 0.001": 0.002,
    "(t - on)^2 < 1e-6": 0.002,
    "floor(t)": 4950,
    "floor(1000 * t) == 5000": 0.001,
    "ceil(t - 3) - ceil(t - 3.001)": 0.1,
    "round(t / 0.001) == 777": 0.001,
    "t // 10 - (t - 0.001) // 10": 0.01,
    "t - 24 * floor(t / 24) > 23.999": 0.004,
    "sign(t - 7) - sign(t - 7.001)": 0.002,
    "max(0, 1 - abs(t - 50) / 0.001)": 0.001,
    "clip(1000 * (t - 9), 0, 1) - clip(1000 * (t - 9.001), 0, 1)": 0.001,
    "4 <= sqrt(t) < 4.0001": 4.0001**2 - 16,
    "abs(log(t) - 2) < 1e-4": 2 * math.exp(2) * math.sinh(1e-4),
    "sin(t) > 0.9999999": 16 * 2 * math.acos(0.9999999),
    "t * (60 - t) > 900 - 1e-2": 0.2,
    "exp(-((t - on) / 0.001)^2)": 0.001 * math.sqrt(math.pi),
    "tanh((t - 30) / 1e-4) - tanh((t - 30.001) / 1e-4)": 0.002,
    "exp(-1000 * (t % 25))": 0.004,
    "exp(1e6 * (cos(t - 1) - 1))": 16 * math.sqrt(2 * math.pi / 1e6),
    "10 // (1 + t)": sum(10 / n - 1 for n in range(1, 11)),
    "t == 5": 0,
}


@pytest.mark.parametrize(("pulse", "area"), PULSES.items())
@pytest.mark.slow
def test_a_pulse_in_equations_has_its_area(solve, pulse, area):
    found = solve(f"dy/dt = {pulse}\nalso = on", {"y": 0}, [0, 100], {"on": 7.3})
    assert_allclose(found[-1], area, 1e-5)


def hill_area(n):
    """Of the difference of two Hill functions, whose midpoints are 0.1 apart."""
    return 0.1 * (math.pi / n) / math.sin(math.pi / n)


SMOOTH_PULSES = {
    "t^n / (2.9^n + t^n) * 3^n / (3^n + t^n)": lambda n: hill_area(n) / (1 - (2.9 / 3) ** n),
    "1 / (1 + (max(t - 800, 0) / 3)^n) - 1 / (1 + (max(t - 800, 0) / 2.9)^n)": hill_area,
    "atan((t / 2.9)^n) - atan((t / 3)^n)": lambda n: 0.05 * math.pi / math.cos(math.pi / 2 / n),
    "(t / 3)^n * exp(-n * t / 3) * exp(n)": lambda n: 3 * math.gamma(n) * (math.e / n) ** n,
    "t^n / (x^n + t^n) - t^n / ((x + 0.1)^n + t^n)": hill_area,
}


@pytest.mark.parametrize(("pulse", "area"), SMOOTH_PULSES.items())
def test_a_smooth_pulse_of_any_make_has_its_area(solve, pulse, area):
    powers = [10, 20, 40, 60]
    equations, states = f"dy/dt = {pulse}\ndx/dt = 0", {"y": 1, "x": 3}
    for end in 20, 1000:
        found = solve(equations, states, [0, end], {"n": powers}, rtol=1e-8)[:, -1, 0]
        expected = [area(n) * (end > 800 or "800" not in pulse) for n in powers]
        assert_allclose(found - 1, expected, atol=1e-5)


@pytest.mark.parametrize(
    "pole", ["tan(t)", "tan(t * x)", "1 / cos(t * x)", "(t * x + -2)^-1", "gamma(0.5 - t * x)"]
)
@pytest.mark.slow
def test_a_run_fails_at_a_pole_and_not_before(bind, pole):
    equations = f"dy/dt = k * {pole}\ndx/dt = 0"
    model = bind(equations, {"y": 1, "x": 1}, [0, 3], ["k"])
    assert list(model(k=[0.01, 0.5, 10]).failures) == [0, 1, 2]
    assert not bind(equations, {"y": 1, "x": 1}, [0, 0.4], ["k"])(k=1).failures


PYTHON_PULSES = [
    (lambda t, on: 1 if 1 <= t < 1.001 else 0, 0.001),
    (lambda t, on: on < t <= on + 0.001, 0.001),
    (lambda t, on: t % 24 < 0.5, 2.5),
    (lambda t, on: (t - on) % (4 * on) < 0.001, 0.004),
    (lambda t, on: abs(t - 5) < 0.001, 0.002),
    (lambda t, on: np.abs(t - np.float64(5)) < 0.001, 0.002),
    (lambda t, on: math.floor(t), 4950),
    (lambda t, on: int(t) == 50, 1),
    (lambda t, on: np.floor(t) - np.floor(t - 0.001), 0.1),
    (lambda t, on: np.where((t > 3) & (t < 3.001), 1, 0), 0.001),
    (lambda t, on: np.heaviside(t - 3, 0) - np.heaviside(t - 3.001, 0), 0.001),
    (lambda t, on: max(0, 1 - abs(t - 50) / 0.001), 0.001),
    (lambda t, on: np.interp(t, [40, 40.001, 40.002], [0, 1, 0]), 0.001),
    (lambda t, on: np.sum((np.array([2, 60]) <= t) & (t < np.array([2.001, 60.001]))), 0.002),
    (lambda t, on: np.any(np.abs(t - np.array([2.0, 60.0])) < 0.001), 0.004),
    (lambda t, on: 1 < t + 1 < 1.001 or (t - 7) % 7 > 6.999, 0.015),
    (lambda t, on: np.exp(-np.abs(t - np.array([2.0, 60.0])) * 1000).sum(), 0.004),
    (lambda t, on: math.exp(-(((t - on) / 0.001) ** 2)), 0.001 * math.sqrt(math.pi)),
]


@pytest.mark.parametrize("translate", [True, False])
@pytest.mark.parametrize(("pulse", "area"), PYTHON_PULSES)
def test_a_pulse_in_python_has_its_area(solve, pulse, area, translate):
    def slopes(t, y, on):
        return [1.0 * pulse(t, on)]

    found = solve("", {"y": 0}, [0, 100], {"on": 7.3}, function=slopes, translate=translate)
    assert_allclose(found[-1], area, 1e-5)


@pytest.mark.parametrize(("start", "rate"), [(0, 0.1), (0, 1e7), (-20, 1e7), (1.7e9, 100)])
def test_each_run_meets_a_millisecond_pulse_at_its_own_time(solve, rate, start):
    on, times = start + np.linspace(0.5, 8.5, 17), start + np.array([0, 10.0])
    equations = "dy/dt = 1000 * (on <= t < on + 0.001) - rate * y\ndout/dt = rate * y"
    found = solve(equations, {"y": 0, "out": 0}, times, {"on": on, "rate": rate})
    width = (on + 0.001) - on
    left = 1000 / rate * -np.expm1(-rate * width) * np.exp(-rate * (times[1] - on - width))
    tolerance = 1e-5 if start < 1e9 else 1e-3
    assert_allclose(found[:, -1, 0], left, tolerance, atol=1e-15)
    assert_allclose(found[:, -1, 1], 1000 * width - left, tolerance)


def test_an_output_at_a_switch_takes_the_side_that_was_written(solve):
    equations = "a = t < 2\nb = t <= 2\ndy/dt = a + b"
    assert solve(equations, {"y": 0}, [0, 2, 3], outputs=("a", "b"))[1].tolist() == [0, 1]


def test_curves_that_nearly_coincide_do_not_hold_up_the_search(solve):
    equations = "dy/dt = exp(-t) > exp(-1.0001 * t)"
    assert_allclose(solve(equations, {"y": 0}, [0, 10])[-1], 10, 1e-8)


def test_a_store_that_runs_dry_stays_empty(solve):
    times = np.arange(8.0)
    found = solve(
        "dy/dt = -0.4 if y > 0 else 0\nroot = sqrt(y)", {"y": 1}, times, outputs=("root",)
    )
    assert_allclose(found**2, np.maximum(1 - 0.4 * times, 0), atol=1e-9)


def test_a_condition_on_a_state_can_start_another_from_zero(solve):
    found = solve("dx/dt = x\ndy/dt = x > 5", {"x": 1, "y": 0}, [0, 4], outputs=("y",))
    assert_allclose(found[-1], 4 - np.log(5), 1e-5)


@pytest.mark.parametrize(
    ("slope", "last"),
    [
        ("400 * u * exp(-20 * u) * (20 - y)", 20 - 19 * math.exp(-2)),
        ("40 * (exp(-20 * u) - exp(-40 * u))", 3),
    ],
)
def test_a_hump_that_starts_flat_is_not_stepped_over(solve, slope, last):
    assert_allclose(solve(f"u = t % 500\ndy/dt = {slope}", {"y": 1}, [0, 1000])[-1], last, 1e-5)


def test_a_function_that_is_called_back_meets_a_hump_that_starts_flat(solve):
    options = {"function": lambda t, y: t * math.exp(-t), "translate": False}
    assert_allclose(solve("", {"y": 1}, [0, 1e6], **options)[-1], 2, 1e-5)


def test_a_window_between_curves_that_nearly_coincide_is_found(solve):
    edges = [brentq(lambda t: math.exp(-t) - math.exp(-1.0001 * t) - 3e-5, 1, x) for x in (0, 9)]
    found = solve("dy/dt = exp(-t) - exp(-1.0001 * t) > 3e-5", {"y": 0}, [0, 24])
    assert_allclose(found[-1], edges[1] - edges[0], 1e-6)


def test_a_function_that_is_called_back_meets_each_crest_of_a_wave(solve):
    found = solve("", {"y": 0}, [0, 100], function=lambda t, y: math.sin(t) > 0.9, translate=False)
    assert_allclose(found[-1], 32 * math.acos(0.9), 1e-3)
