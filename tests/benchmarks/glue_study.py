"""The main job beside the strongest SPOTPY set-up: `python tests/benchmarks/glue_study.py [FILE]`.

30,000 Latin hypercube runs of HYMOD on 3,653 days, scored by NSE, with bounds from the runs above
0.5. FILE is the Leaf River record (rain, evaporation and flow, with `%` comments). Each side runs
in a fresh process of its own; imports and compilation are left out of both.
"""

import contextlib
import io
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

LEAF_RIVER = Path(__file__).parents[3] / "shared/data/catchments/leaf_river.txt"
DAYS, WARMUP, RUNS, THRESHOLD = 3653, 366, 30_000, 0.5
ROUNDS = 7
RANGES = {
    "cmax": (1, 500),
    "bexp": (0.1, 2),
    "alpha": (0.1, 0.99),
    "ks": (0.001, 0.1),
    "kq": (0.1, 0.99),
}


def record(file):
    return np.loadtxt(file, comments="%", encoding="latin-1")[:DAYS].T.copy()


def hymod(rain, pet, cmax, bexp, alpha, ks, kq):
    flow = np.empty(len(rain))
    smax = cmax / (bexp + 1)
    soil = slow = first = second = third = 0.0
    for day in range(len(rain)):
        filled = cmax * (1 - abs(1 - soil / smax) ** (1 / (bexp + 1)))
        wet = smax * (1 - (1 - min((filled + rain[day]) / cmax, 1.0)) ** (bexp + 1))
        excess = max(rain[day] - (wet - soil), 0.0)
        soil = max(wet - pet[day] * wet / smax, 0.0)
        slow += (1 - alpha) * excess
        first += alpha * excess
        second += kq * first
        third += kq * second
        flow[day] = ks * slow + kq * third
        slow *= 1 - ks
        first *= 1 - kq
        second *= 1 - kq
        third *= 1 - kq
    return flow


def spotpy_side(file):
    import numba
    import spotpy

    rain, pet, observed = record(file)
    scored, model = observed[WARMUP:], numba.njit(hymod)
    spread = np.sum((scored - scored.mean()) ** 2)
    model(rain, pet, 100.0, 1.0, 0.5, 0.01, 0.5)

    class Setup:
        def simulation(self, x):
            return model(rain, pet, x[0], x[1], x[2], x[3], x[4])[WARMUP:]

        def evaluation(self):
            return scored

        def objectivefunction(self, simulation, evaluation):
            return 1 - np.sum((simulation - evaluation) ** 2) / spread

    for name, (low, high) in RANGES.items():
        setattr(Setup, name, spotpy.parameter.Uniform(low=low, high=high))
    started = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        sampler = spotpy.algorithms.lhs(Setup(), dbformat="ram", save_sim=False, random_state=1)
        sampler.sample(RUNS)
    runs = sampler.getdata()
    kept = runs[runs["like1"] > THRESHOLD]
    sets = np.column_stack([kept[f"par{name}"] for name in RANGES]).astype(float)
    series = np.array([model(rain, pet, *each)[WARMUP:] for each in sets])
    low, _, high = np.quantile(
        series, [0.05, 0.5, 0.95], axis=0, weights=kept["like1"], method="inverted_cdf"
    )
    seconds = time.perf_counter() - started
    return seconds, len(kept), np.mean((low <= scored) & (scored <= high))


def our_side(file, model, workers, runs, whole=False):
    import equifinal
    import equifinal_hydro

    if model == "typed":
        built_in = equifinal_hydro.Hymod
        model = {"use": "equations", "equations": built_in.equations, "states": built_in.states}
    elif model == "numba":
        import numba

        model = numba.njit(hymod)
    study = equifinal.Study(
        data={
            "file": dict(zip(["rain", "pet", "flow"], record(file), strict=True)),
            "observed": {"flow": "flow"},
            "warmup": WARMUP,
        },
        model=model,
        parameters={name: f"uniform{limits}" for name, limits in RANGES.items()},
        sampler={"use": "latin-hypercube", "runs": int(runs)},
        measures="nse",
        criteria={"use": "threshold", "min": THRESHOLD},
        seed=1,
    )
    study.simulate({name: high for name, (_, high) in RANGES.items()})
    with tempfile.TemporaryDirectory() as out:
        result = study.run(out if whole else None, workers=int(workers))
    seconds = result.seconds["sample"] + result.seconds["bounds"]
    return seconds, result.summary["behavioural"], result.summary["coverage"]["flow"]


def started(*arguments):
    command = [sys.executable, __file__, "--side", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def measured(*arguments, copies=1):
    """The figures of the slowest of so many processes that run at once."""
    processes = [started(*arguments) for _ in range(copies)]
    return max(json.loads(process.communicate()[0]) for process in processes)


def shown(label, *trials):
    seconds = statistics.median(trial[0] for trial in trials)
    _, kept, coverage, megabytes = trials[-1]
    print(f"{label:<40}{seconds:7.2f} s{megabytes:6.0f} MB{kept:9,} kept{coverage:7.1%} covered")
    return seconds


def main(file=LEAF_RIVER):
    """The cases take turns, since a shared machine's speed drifts."""
    cases = {
        "Equifinal, one core": ("hymod", 1, 1),
        "  two cores": ("hymod", 2, 1),
        "  one core, beside a second such study": ("hymod", 1, 2),
        "  typed as equations, one core": ("typed", 1, 1),
    }
    peer = shown("SPOTPY, numba HYMOD, RAM database", measured("spotpy", file))
    rounds = [
        [
            measured("ours", file, model, workers, RUNS, copies=n)
            for model, workers, n in cases.values()
        ]
        for _ in range(ROUNDS)
    ]
    one, two, twin, typed = (
        shown(x, *y) for x, y in zip(cases, zip(*rounds, strict=True), strict=True)
    )
    shown("  the peer's numba function, one core", measured("ours", file, "numba", 1, RUNS))
    shown("  two cores, with files and report", measured("ours", file, "hymod", 2, RUNS, "whole"))
    shown("  the same with 1,000,000 runs", measured("ours", file, "hymod", 2, 10**6, "whole"))
    print(f"\n{peer / one:.1f} times SPOTPY on one core; typed, {typed / one:.2f} as long.")
    print(
        f"Two cores give {one / two:.2f} times one; two separate processes, {2 * one / twin:.2f}."
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        figures = {"spotpy": spotpy_side, "ours": our_side}[sys.argv[2]](*sys.argv[3:])
        kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(json.dumps([*figures, kilobytes / (2**20 if sys.platform == "darwin" else 2**10)]))
    else:
        main(*sys.argv[1:])
