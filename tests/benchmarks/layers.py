"""The layer-function search on known formulas and on measured curves, beside Operon, on one core.

    python tests/benchmarks/layers.py SUITE [--only 0:5] [--operon [PYTHON]] [--data FOLDER]

Suites: grid, noisy and scattered take the 20 formulas of formulas.csv, or with --further those of
further_formulas.csv, which were written after the search was tuned; nikuradse and nelson leave out
one curve at a time. Times are CPU seconds, after a first fit that loads the kernels. Recovered
means RMSE / sd under 1e-6 (0.005 with noise of 1% of sd) on fresh points from ranges widened by 10%
at each end. The suite srsd fits 1,000 random rows of each formula of srsd.csv, and recovers it
if 99% of fresh points from wider ranges are right to 1e-8.
PYTHON is an interpreter that has pyoperon, which gets 4 s by the clock for each fit.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from figures import state
from real_data import SHARED
from timing import timed

DATA = SHARED / "formulas"
LEVELS = {2: 48, 3: 16, 4: 8, 5: 6}
FUNCTIONS = {
    name: getattr(np, name) for name in ["pi", "exp", "log", "log10", "sqrt", "sin", "cos", "tanh"]
}
LEAST_RECOVERED = {"grid": 18, "noisy": 13, "scattered": 12}
MOST_RMSE = {"nikuradse": (np.median, 0.012), "nelson": (np.mean, 0.45)}
OPERON_ROWS, OPERON_SECONDS = 500, 4
FURTHER = Path(__file__).with_name("further_formulas.csv")


def problem(formula, ranges, suite):
    """Training rows and fresh ones."""
    axes, random = [each.split(":") for each in ranges.split()], np.random.default_rng(1)

    def table(shares):
        columns = {}
        for (name, low, high, *log), share in zip(axes, shares, strict=True):
            low, high = float(low), float(high)
            columns[name] = low * (high / low) ** share if log else low + (high - low) * share
        return np.column_stack(list(columns.values())), eval(formula, FUNCTIONS | columns)

    steps = [np.linspace(0, 1, LEVELS[len(axes)])] * len(axes)
    grid = np.reshape(np.meshgrid(*steps), (len(axes), -1))
    X, y = table(random.random((len(axes), 2000)) if suite == "scattered" else grid)
    y = y + (suite == "noisy") * random.normal(0, 0.01 * y.std(), len(y))
    return X, y, *table(random.uniform(-0.1, 1.1, (len(axes), 2000)))


def ours(X, y, fresh):
    from equifinal_layers import LayeredRegressor

    seconds, model = timed(LayeredRegressor().fit, X, y, clock=time.process_time)
    return seconds, model.n_nodes_, model.predict(fresh)


def operon(X, y, fresh):
    """On a sample of the rows, which buys it more generations and loses nothing without noise."""
    from pyoperon.sklearn import SymbolicRegressor

    rows = np.random.default_rng(0).permutation(len(y))[:OPERON_ROWS]
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,pow,square,sqrt,exp,log,sin,cos,constant,variable",
        optimizer_iterations=10,
        max_length=40,
        max_time=OPERON_SECONDS,
        max_evaluations=10**9,
        generations=10**6,
        epsilon=1e-14,
        objectives=["nmse"],
        random_state=0,
    )
    seconds, _ = timed(model.fit, np.asfortranarray(X[rows]), y[rows], clock=time.process_time)
    return seconds, model.model_.Length, model.predict(np.asfortranarray(fresh))


def operon_under(python):
    def run(X, y, fresh):
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder, "in.npz"), X, y, fresh)
            subprocess.run([python, __file__, "serve", "--data", folder], check=True)
            return tuple(np.load(Path(folder, "out.npz")).values())

    return run


def recover(name, method, formulas, suite):
    threshold, recovered, times = 0.005 if suite == "noisy" else 1e-6, 0, []
    for label, formula, ranges in formulas:
        X, y, fresh, truth = problem(formula, ranges, suite)
        seconds, nodes, predicted = method(X, y, fresh)
        error = np.sqrt(np.mean((predicted - truth) ** 2)) / truth.std()
        recovered, times = recovered + (error < threshold), [*times, float(seconds)]
        mark = "yes" if error < threshold else "NO"
        print(
            f"{name} {label:30} {mark:3} {error:8.1e} {nodes:3} nodes {seconds:5.1f} s", flush=True
        )
    print(f"{name}: {recovered} of {len(times)}; median {np.median(times):.2f} s", end="")
    print(f", longest {max(times):.1f} s")
    return recovered, times


def drawn(formula, ranges, rows, widened, random):
    """Rows of an SRSD formula. Those at which it has no value are drawn again."""
    columns = {}
    for name, low, high, spacing, sign in (each.split(":") for each in ranges.split()):
        low, high = float(low), float(high)
        if spacing == "log":
            values = np.exp(
                random.uniform(*np.log([low / 3**widened, high * 3**widened]), 4 * rows)
            )
        else:
            margin = widened * (high - low) / 4
            values = random.uniform(low - margin, high + margin, 4 * rows)
        signs = random.choice([1] * ("+" in sign) + [-1] * ("-" in sign), 4 * rows)
        columns[name] = signs * (values.round() if spacing == "int" else values)
    with np.errstate(all="ignore"):
        y = eval(formula, FUNCTIONS | columns)
    kept = np.flatnonzero(np.isfinite(y))[:rows]
    return np.column_stack(list(columns.values()))[kept], y[kept]


def srsd(folder, only):
    from equifinal_layers import LayeredRegressor

    formulas = list(csv.reader((folder / "srsd.csv").read_text().splitlines()))[1:]
    recovered, overclaimed, times = 0, 0, []
    for seed, (label, _, formula, ranges) in list(enumerate(formulas))[only]:
        random = np.random.default_rng(seed)
        X, y = drawn(formula, ranges, 1000, False, random)
        fresh, truth = drawn(formula, ranges, 2000, True, random)
        seconds, model = timed(LayeredRegressor().fit, X, y, clock=time.process_time)
        right = np.mean(np.abs(model.predict(fresh) - truth) <= 1e-8 * np.abs(truth)) >= 0.99
        recovered, times = recovered + right, [*times, seconds]
        overclaimed += not right and model.verdict_ == "exact"
        print(f"{label:10} {'yes' if right else 'NO':3} {model.verdict_:13} {seconds:5.1f} s")
    print(f"{recovered} of {len(times)}; {overclaimed} wrong ones called exact", end="")
    print(f"; median {np.median(times):.2f} s, longest {max(times):.1f} s")
    state(f"SRSD: formulas recovered, of {len(times)}", recovered, at_least=52)
    state("SRSD: wrong formulas called exact", overclaimed, at_most=0)
    state("SRSD: median seconds", np.median(times))


def leave_curves_out(name, method, suite, folder, only):
    table = np.loadtxt(folder / f"{suite}.csv", delimiter=",", skiprows=1)
    X, y = table[:, :2], np.log(table[:, 2]) if suite == "nelson" else table[:, 2]
    curve, errors = X[:, int(suite == "nelson")], []
    for level in np.unique(curve)[only]:
        out = curve == level
        seconds, nodes, predicted = method(X[~out], y[~out], X[out])
        errors.append(np.sqrt(np.mean((predicted - y[out]) ** 2)))
        print(
            f"{name} without {level:5g}: RMSE {errors[-1]:.4f} {nodes:3} nodes {seconds:5.1f} s",
            flush=True,
        )
    print(f"{name}: median RMSE {np.median(errors):.4f}, mean {np.mean(errors):.4f}")
    average, most = MOST_RMSE[suite]
    what = f"{suite}, leaving out a curve: {average.__name__} RMSE of {name}"
    state(what, average(errors), at_most=most if method is ours else None)


def judge(title, suite, found, times):
    state(f"{title}: formulas recovered, of {len(times)}", found, at_least=LEAST_RECOVERED[suite])
    if suite == "grid":
        state(f"{title}: median seconds", np.median(times), at_most=2)
        state(f"{title}: longest seconds", max(times), at_most=30)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "suite", choices=["grid", "noisy", "scattered", "srsd", "nikuradse", "nelson", "serve"]
    )
    parser.add_argument("--further", action="store_true")
    parser.add_argument("--only", default=":", help="a slice of the formulas or curves")
    parser.add_argument("--operon", nargs="?", const=sys.executable, metavar="PYTHON")
    parser.add_argument("--data", type=Path, default=DATA)
    given = parser.parse_args()
    if given.suite == "serve":  # the peer's half of a comparison
        np.savez(given.data / "out.npz", *operon(*np.load(given.data / "in.npz").values()))
        return
    only = slice(*(int(end) if end else None for end in given.only.split(":")))
    methods = {"layers": ours} | ({"Operon": operon_under(given.operon)} if given.operon else {})
    ours(*problem("a*b", "a:1:2 b:1:2", "grid")[:3])
    if given.suite == "srsd":
        srsd(given.data, only)
        return
    if given.suite in ("nikuradse", "nelson"):
        for name, method in methods.items():
            leave_curves_out(name, method, given.suite, given.data, only)
        return
    listing = FURTHER if given.further else given.data / "formulas.csv"
    formulas = list(csv.reader(listing.read_text().splitlines()))[1:]
    results = [recover(name, run, formulas[only], given.suite) for name, run in methods.items()]
    title = given.suite + ", further formulas" * given.further
    if not given.operon:
        judge(title, given.suite, *results[0])
        return
    (found, times), (rival, their_times) = results
    ratio = np.median(their_times) / np.median(times)
    print(f"{found / max(rival, 1):.1f} times as many; {ratio:.1f} as fast")
    state(f"{title}: formulas that Operon recovers", rival)
    state(f"{title}: times as fast as Operon", ratio)


if __name__ == "__main__":
    main()
