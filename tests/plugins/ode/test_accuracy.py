"""The solver against closed forms, published values and scipy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, special
from scipy.integrate import solve_ivp

ROBERTSON = "da/dt = -k*a + 1e4*b*c\ndb/dt = k*a - 1e4*b*c - 3e7*b^2\ndc/dt = 3e7*b^2"
PREDATION = "dx/dt = (a - y) * x\ndy/dt = (x - 1) * y"


def from_scipy(slopes, start, times, method="DOP853", atol=1e-30):
    span = times[0], times[-1]
    return solve_ivp(slopes, span, start, method, times, rtol=1e-11, atol=atol).y.T


@pytest.mark.parametrize("rtol", [1e-3, 1e-6, 1e-11])
def test_a_pushed_spring_follows_its_closed_form_to_the_tolerance(solve, rtol):
    times, k = np.linspace(0, 9.5, 96), np.array([0.3, 1, 20])
    equations = "dy/dt = v\ndv/dt = -k*y - v + (1 if t < 2 else 0)"
    found = solve(equations, {"y": 0.1, "v": 0}, times, {"k": k}, rtol=rtol)
    for run, stiffness in enumerate(k):
        pushed = np.array([[0, 1, 0], [-stiffness, -1, 1], [0, 0, 0]])
        free = pushed * [1, 1, 0]
        exact = [
            linalg.expm(free * max(t - 2, 0)) @ linalg.expm(pushed * min(t, 2)) @ [0.1, 0, 1]
            for t in times
        ]
        assert_allclose(found[run], np.array(exact)[:, :2], rtol=0, atol=3 * rtol)


def test_robertsons_system_reaches_its_published_values(solve):
    # Mazzia and Magherini's test set for initial value problems, at t = 1e11.
    published = [0.2083340149701255e-7, 0.8333360770334713e-13, 0.9999999791665050]
    found = solve(ROBERTSON, {"a": 1, "b": 0, "c": 0}, [0, 1e11], {"k": 0.04})
    assert_allclose(found[-1], published, 1e-5)


def test_robertsons_system_agrees_with_scipy_at_a_tight_tolerance(solve):
    def slopes(t, y):
        decay, back, forth = 0.04 * y[0], 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
        return [back - decay, decay - back - forth, forth]

    times = np.r_[0, np.logspace(-5, 5, 11)]
    found = solve(ROBERTSON, {"a": 1, "b": 0, "c": 0}, times, {"k": 0.04}, rtol=1e-10)
    assert_allclose(found, from_scipy(slopes, [1, 0, 0], times, "LSODA", 1e-22), 1e-8)


def test_a_stiff_run_follows_its_forcing_between_long_steps(solve):
    times, rate = np.linspace(0, 20, 41), np.logspace(0, 10, 11)
    found = solve("dy/dt = -rate * (y - cos(t)) - sin(t)", {"y": 1}, times, {"rate": rate})
    assert_allclose(found, np.tile(np.cos(times), (11, 1)), atol=1e-5)


def test_a_stiff_run_controls_the_error_of_a_state_that_only_accumulates(solve):
    equations = "dfast/dt = 1e8 * (t - fast)\ndtotal/dt = cos(5 * fast)"
    found = solve(equations, {"fast": 0, "total": 0}, [0, 20], outputs=("total",))
    assert_allclose(found[-1], np.sin(100) / 5, 1e-4)


def test_van_der_pols_oscillator_is_followed_through_its_jumps(solve):
    # The same test set, with epsilon = 1e-6, at t = 2.
    found = solve("dy/dt = v\ndv/dt = ((1 - y^2) * v - y) * 1e6", {"y": 2, "v": 0}, [0, 2])
    assert_allclose(found[-1], [1.706167732170483, -0.8928097010247975], 2e-5)


def test_a_fast_equilibrium_drains_at_its_slow_rate(solve):
    times, fast = np.arange(6.0), np.array([1e6, 1e9, 1e11])
    equations = "da/dt = fast * (b - a)\ndb/dt = fast * (a - b) - b"
    found = solve(equations, {"a": 2, "b": 0}, times, {"fast": fast}, outputs=("b",))
    assert_allclose(found[:, 1:], np.tile(np.exp(-times[1:] / 2), (3, 1)), 1e-4)


@pytest.mark.parametrize("tempo", [1e-9, 1, 1e9])
def test_accuracy_does_not_depend_on_the_units(solve, tempo):
    times, scale = np.linspace(0, 10, 11), np.array([1e-18, 1e-9, 1, 1e9, 1e18])
    equations = "dx/dt = r * x * (1 - x / s)\ndy/dt = r * (x / s^2 - y)\nu = x / s\nw = y * s"
    states, parameters = {"x": "s / 100", "y": 0}, {"s": scale, "r": tempo}
    found = solve(equations, states, times / tempo, parameters, outputs=("u", "w"))
    exact = from_scipy(lambda t, y: [y[0] * (1 - y[0]), y[0] - y[1]], [0.01, 0], times)
    assert_allclose(found, np.tile(exact, (5, 1, 1)), 1e-5)


def test_a_decay_keeps_its_relative_accuracy_far_below_its_peak(solve):
    times = np.arange(41.0)
    assert_allclose(solve("dy/dt = -y", {"y": 1}, times), np.exp(-times), 1e-4)


def test_a_population_returns_on_time_from_the_brink(solve):
    times = np.linspace(0, 60, 31)
    logs = from_scipy(
        lambda t, y: [1 - np.exp(y[1]), np.exp(y[0]) - 1], [0, 3.6], times, atol=1e-12
    )
    assert logs.min() < -30
    found = solve(PREDATION, {"x": 1, "y": "exp(3.6)"}, times, {"a": 1})
    assert_allclose(np.log(found), logs, atol=5e-3)


@pytest.mark.parametrize(
    ("equations", "states", "rest"),
    [
        ("dy/dt = v\ndv/dt = 9.81 - k*y - 3*v", {"y": 0, "v": 0}, "9.81 / k"),
        ("dy/dt = v\ndv/dt = 9.81 - k*y - 0.1*v", {"y": "9.81 / k", "v": 0}, "9.81 / k"),
        ("dy/dt = k * (exp(-y) - 1)", {"y": 1}, "0"),
        ("dy/dt = 1 - k*y\ndv/dt = 1 - k*y - v", {"y": 0, "v": 0}, "1 / k"),
        ("dy/dt = 1 - k*y\ndv/dt = 1 - v - k*y\ndw/dt = v - w", {"y": 0, "v": 0, "w": 0}, "1 / k"),
        ("dy/dt = 1 / (1 + k*y) - 1", {"y": 1}, "0"),
        ("dy/dt = -k * y^1.3 - y", {"y": 1}, "0"),
    ],
)
def test_rounding_at_a_steady_state_does_not_stall_the_solver(solve, equations, states, rest):
    equations += f"\nmiss = y - {rest}"
    k = np.linspace(0.7, 3.3, 32)
    found = solve(equations, states, [0, 1e6], {"k": k}, outputs=("miss",), max_steps=5000)
    assert_allclose(found[:, -1], 0, atol=1e-8)


@pytest.mark.parametrize("start", [0, 1900])
def test_a_long_chain_fills_from_nothing(solve, start):
    lines = ["dx0/dt = -3 * x0", *(f"dx{i}/dt = 3 * (x{i - 1} - x{i})" for i in range(1, 30))]
    states, times = {f"x{i}": float(i == 0) for i in range(30)}, np.arange(0, 21.0, 2)
    found = solve("\n".join(lines), states, start + times, outputs=("x29",), max_steps=3000)
    assert_allclose(found, (3 * times) ** 29 * np.exp(-3 * times) / special.factorial(29), 1e-4)


@pytest.mark.parametrize("shape", [0.6, 1.5, 8])
def test_a_slope_may_be_singular_or_flat_at_the_start(solve, shape):
    times = np.arange(4.0)
    assert_allclose(
        solve("dy/dt = n * t^(n - 1)", {"y": 0}, times, {"n": shape}), times**shape, 1e-5
    )


def test_a_forcing_that_starts_as_rounding_error_feeds_a_chain(solve):
    lines = ["dx0/dt = 1 - cos(t)", *(f"dx{i}/dt = x{i - 1}" for i in range(1, 5))]
    states = {f"x{i}": 0 for i in range(5)}
    found = solve("\n".join(lines), states, [0, 3], outputs=("x4",), max_steps=5000)
    assert_allclose(found[-1], 3**5 / 120 - 3**3 / 6 + 3 - np.sin(3), 1e-5)


def test_a_stiff_rod_of_many_cells_cools_as_its_modes_say(solve):
    cells = 40
    names = ["0", *(f"u{i}" for i in range(cells)), "0"]
    lines = [
        f"d{b}/dt = D * ({a} - 2*{b} + {c})"
        for a, b, c in zip(names, names[1:], names[2:], strict=False)
    ]
    matrix = 1e4 * (np.eye(cells, k=1) + np.eye(cells, k=-1) - 2 * np.eye(cells))
    start, times = np.eye(cells)[7], [0, 0.01, 0.3]
    found = solve("\n".join(lines), dict(zip(names[1:-1], start, strict=True)), times, {"D": 1e4})
    assert_allclose(found, [linalg.expm(matrix * t) @ start for t in times], 1e-4)


def test_a_runs_values_do_not_depend_on_its_batch_whichever_method_it_needs(bind):
    equations = "dy/dt = -rate * (y - cos(t)) + (t % period < 0.1)"
    model = bind(equations, {"y": "sqrt(rate)"}, np.arange(9.0), ("rate", "period"))
    rng = np.random.default_rng(0)
    rate, period = 10 ** rng.uniform(-1, 7, 70) * np.r_[-1, np.ones(69)], rng.uniform(1, 4, 70)
    together = model(rate=rate, period=period).values
    alone = [model(rate=r, period=p).values[0] for r, p in zip(rate, period, strict=True)]
    np.testing.assert_array_equal(together, alone)


def test_rows_may_be_unsorted_repeated_or_added(solve):
    states, times = {"x": 2, "y": 1}, [0, 1.5, 4, 7]
    plain = solve(PREDATION, states, times, {"a": 1})
    mixed = solve(PREDATION, states, [7, 1.5, 0, 1.5, 4, *np.linspace(0, 7, 500)], {"a": 1})
    np.testing.assert_array_equal(mixed[:5], plain[[3, 1, 0, 1, 2]])


def test_a_single_row_is_the_initial_value(solve):
    assert solve("dy/dt = -y", {"y": 3}, [5]) == 3


@pytest.mark.parametrize(
    ("equations", "start", "reason"),
    [
        ("dy/dt = k * y^2", "1", "infinite"),
        ("dy/dt = 1000 * k * y", "1", "without limit"),
        ("dy/dt = -k * (1 + sqrt(y))", "1", "NaN"),
        ("dy/dt = -y", "log(1 - k)", "initial value"),
        ("dy/dt = cos(1e7 * k * t)", "1", "max_steps"),
        ("dy/dt = floor(1e9 * k * t)", "1", "max_steps"),
        ("dy/dt = -k if y > 0 else k", "1", "flips back and forth"),
    ],
)
def test_a_hopeless_run_fails_alone_with_its_reason(bind, equations, start, reason):
    simulation = bind(equations, {"y": start}, [0, 0.1, 3], ["k"], max_steps=20_000)(k=[0, 1, 0])
    assert list(simulation.failures) == [1]
    assert reason in simulation.failures[1]
    assert np.isnan(simulation.values[1]).all()
    assert np.isfinite(simulation.values[[0, 2]]).all()
