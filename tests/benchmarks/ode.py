"""Times the `ode` model beside scipy's solvers, and says how accurate each was.

    python tests/benchmarks/ode.py

All run on one core with a relative tolerance of 1e-6. scipy gets an absolute tolerance that suits
each problem; the `ode` model gets its defaults. The error is the largest in any state, as a share
of that state's peak, against LSODA at 1e-12.
"""

import os
from collections.abc import Callable

import attrs
import numpy as np
from figures import state
from scipy.integrate import odeint, solve_ivp
from timing import empty_caches, timed

from equifinal import ModelData, StudyNames
from equifinal_ode import ODE

RUNS = 512


@attrs.frozen
class Problem:
    """One uncertain parameter, `k`, which varies by a tenth around 1."""

    name: str
    equations: str
    slopes: Callable
    start: dict[str, float]
    times: np.ndarray
    atol: float
    method: str


def spring(t, y, k):
    return [y[1], -k * y[0] - y[1] + (1 if t < 2 else 0)]


def lynx_hare(t, y, k):
    hare, lynx = y
    return [(0.55 * k - 0.028 * lynx) * hare, (0.024 * hare - 0.8) * lynx]


def robertson(t, y, k):
    decay, back, forth = 0.04 * k * y[0], 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
    return [back - decay, decay - back - forth, forth]


def age_groups(groups=10):
    """An SEIR epidemic with seasonal contacts between all groups: 40 states."""
    contacts = np.random.default_rng(0).uniform(0.2, 1, (groups, groups)).round(2) / groups
    lines = ["season = k * (1 + 0.2 * cos(t / 58))"]
    for g, row in enumerate(contacts):
        met = " + ".join(f"{rate} * I{other}" for other, rate in enumerate(row))
        lines += [f"new{g} = season * S{g} * ({met}) / 1e5", f"dS{g}/dt = -new{g}"]
        lines += [f"dE{g}/dt = new{g} - E{g} / 3", f"dI{g}/dt = E{g} / 3 - I{g} / 5"]
        lines += [f"dR{g}/dt = I{g} / 5"]

    def slopes(t, y, k):
        susceptible, exposed, infectious, _ = y.reshape(4, groups)
        new = k * (1 + 0.2 * np.cos(t / 58)) * susceptible * (contacts @ infectious) / 1e5
        onset, recovery = exposed / 3, infectious / 5
        return np.concatenate([-new, new - onset, onset - recovery, recovery])

    start = {f"{x}{g}": 1e5 * (x == "S") for x in "SEIR" for g in range(groups)} | {"I0": 5.0}
    return Problem(
        "SEIR, 40 states", "\n".join(lines), slopes, start, np.arange(200.0), 1e-6, "RK45"
    )


def brusselator(cells=32):
    """Reaction and diffusion along a line: 64 states, and stiff."""
    spread = 0.2 * (cells + 1) ** 2
    u, v = (
        ["1", *(f"u{i}" for i in range(cells)), "1"],
        ["3", *(f"v{i}" for i in range(cells)), "3"],
    )
    lines = []
    for i in range(1, cells + 1):
        made = f"k * {u[i]}^2 * {v[i]}"
        flux = [f"{spread} * ({x[i - 1]} - 2 * {x[i]} + {x[i + 1]})" for x in (u, v)]
        lines += [f"d{u[i]}/dt = 1 + {made} - 4 * {u[i]} + {flux[0]}"]
        lines += [f"d{v[i]}/dt = 3 * {u[i]} - {made} + {flux[1]}"]

    def slopes(t, y, k):
        padded = np.empty((cells + 2, 2))
        padded[[0, -1]], padded[1:-1] = (1, 3), y.reshape(cells, 2)
        change = spread * np.diff(padded, 2, axis=0)
        made = k * y[::2] ** 2 * y[1::2]
        change[:, 0] += 1 + made - 4 * y[::2]
        change[:, 1] += 3 * y[::2] - made
        return change.ravel()

    start = {}
    for i in range(cells):
        start |= {f"u{i}": 1 + np.sin(2 * np.pi * (i + 1) / (cells + 1)), f"v{i}": 3.0}
    times = np.arange(21.0)
    return Problem("Brusselator, 64 states", "\n".join(lines), slopes, start, times, 1e-8, "LSODA")


PROBLEMS = [
    Problem(
        "spring",
        "dy/dt = v\ndv/dt = -k*y - v + (1 if t < 2 else 0)",
        spring,
        {"y": 0.04, "v": 0.1},
        np.arange(20) / 2,
        1e-8,
        "RK45",
    ),
    Problem(
        "lynx-hare",
        "dhare/dt = (0.55*k - 0.028*lynx) * hare\ndlynx/dt = (0.024*hare - 0.8) * lynx",
        lynx_hare,
        {"hare": 34, "lynx": 6},
        np.arange(21.0),
        1e-6,
        "RK45",
    ),
    Problem(
        "Robertson",
        "da/dt = -0.04*k*a + 1e4*b*c\ndb/dt = 0.04*k*a - 1e4*b*c - 3e7*b^2\ndc/dt = 3e7*b^2",
        robertson,
        {"a": 1, "b": 0, "c": 0},
        np.r_[0, np.logspace(-5, 11, 17)],
        1e-16,
        "LSODA",
    ),
    age_groups(),
    brusselator(),
]


def ours(problem, **how):
    model = ODE(states=problem.start, outputs=tuple(problem.start), **how)
    return model.resolve(StudyNames(parameters=("k",))).bind(ModelData(problem.times))


def compare(problem):
    start, times = list(problem.start.values()), problem.times
    sets = np.r_[1, np.random.default_rng(0).uniform(0.9, 1.1, RUNS - 1)][:, None]

    def with_odeint(rtol=1e-6, atol=problem.atol):
        options = {"rtol": rtol, "atol": atol, "tfirst": True, "mxstep": 10**6}
        return odeint(problem.slopes, start, times, (1.0,), **options)

    def with_solve_ivp():
        options = {"args": (1.0,), "rtol": 1e-6, "atol": problem.atol}
        return solve_ivp(
            problem.slopes, times[[0, -1]], start, problem.method, times, **options
        ).y.T

    first, _ = timed(lambda: ours(problem, equations=problem.equations)(sets[:1]))
    typed = ours(problem, equations=problem.equations)
    python = ours(problem, function=problem.slopes)
    called = ours(problem, function=problem.slopes, translate=False)
    some = 1 if python.model.called_back else RUNS
    contestants = {
        f"equations, {RUNS} sets": (lambda: typed(sets).values[0], RUNS),
        "equations, 1 set": (lambda: typed(sets[:1]).values[0], 1),
        f"Python, {some} set(s)": (lambda: python(sets[:some]).values[0], some),
        "Python, called back": (lambda: called(sets[:1]).values[0], 1),
        "odeint": (with_odeint, 1),
        f"solve_ivp, {problem.method}": (with_solve_ivp, 1),
    }
    exact = with_odeint(1e-12, problem.atol * 1e-6)
    print(f"\n{problem.name} (compiled in {first:.2f} s)")
    fastest = None
    for name, (solve, runs) in contestants.items():
        seconds, found = timed(solve, repeats=3)
        fastest = fastest or seconds / runs
        error = (np.abs(found - exact) / np.abs(exact).max(axis=0)).max()
        micros, ratio = seconds / runs * 1e6, seconds / runs / fastest
        print(f"  {name:22}{micros:12,.2f} us a solve {ratio:9,.1f}x   error {error:.0e}")
        if name == "odeint":
            state(f"{problem.name}, {RUNS} sets at once: times odeint", ratio)


if __name__ == "__main__":
    with empty_caches() as caches, np.errstate(all="ignore"):
        os.environ |= caches
        for problem in PROBLEMS:
            compare(problem)
