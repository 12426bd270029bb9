"""The main job beside the strongest SPOTPY set-up: `python tests/benchmarks/glue_study.py`.

30,000 Latin hypercube runs of HYMOD on 3,653 days, scored by NSE, with bounds from the runs above
0.5, on Leaf River. Each side runs in a fresh process of its own; imports and compilation are left
out of both.
"""

import argparse
import contextlib
import io
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
from figures import state
from real_data import DAYS, LEAF_RIVER, PRIORS, RANGES, WARMUP

RUNS, THRESHOLD = 30_000, 0.5


def record():
    return np.loadtxt(LEAF_RIVER, comments="%", encoding="latin-1")[:DAYS].T.copy()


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


def spotpy_side():
    import numba
    import spotpy

    rain, pet, observed = record()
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


def our_side(model, workers, runs, whole=False):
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
            "file": dict(zip(["rain", "pet", "flow"], record(), strict=True)),
            "observed": {"flow": "flow"},
            "warmup": WARMUP,
        },
        model=model,
        parameters=PRIORS,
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


def peak_megabytes():
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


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


def main(turns):
    """The cases take turns, since a shared machine's speed drifts."""
    cases = {
        "Equifinal, one core": ("hymod", 1, 1),
        "  two cores": ("hymod", 2, 1),
        "  one core, beside a second such study": ("hymod", 1, 2),
        "  typed as equations, one core": ("typed", 1, 1),
    }
    peer = shown("SPOTPY, numba HYMOD, RAM database", measured("spotpy"))
    rounds = [
        [measured("ours", model, workers, RUNS, copies=n) for model, workers, n in cases.values()]
        for _ in range(turns)
    ]
    one, two, twin, typed = (
        shown(x, *y) for x, y in zip(cases, zip(*rounds, strict=True), strict=True)
    )
    shown("  the peer's numba function, one core", measured("ours", "numba", 1, RUNS))
    for label, runs, most in ("with files and report", RUNS, 500), ("the same", 10**6, 1000):
        trial = measured("ours", "hymod", 2, runs, "whole")
        shown(f"  {label}, {runs:,} runs", trial)
        state(f"{runs:,} runs with files and report: peak MB", trial[-1], at_most=most)
    print(f"\n{peer / one:.1f} times SPOTPY on one core; typed, {typed / one:.2f} as long.")
    print(
        f"Two cores give {one / two:.2f} times one; two separate processes, {2 * one / twin:.2f}."
    )
    state("HYMOD on Leaf River, one core: times SPOTPY", peer / one, at_least=10)
    state("the same typed as equations: times SPOTPY", peer / typed, at_least=10)
    state("two cores: times one", one / two, at_least=1.7)
    state("two separate processes, the machine's limit: times one", 2 * one / twin)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        figures = {"spotpy": spotpy_side, "ours": our_side}[sys.argv[2]](*sys.argv[3:])
        print(json.dumps([*figures, peak_megabytes()]))
    else:
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("--turns", type=int, default=7, help="of which the median counts")
        main(parser.parse_args().turns)
