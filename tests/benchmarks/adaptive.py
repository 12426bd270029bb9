"""Adaptive and screened sampling beside brute force: `python tests/benchmarks/adaptive.py`.

HYMOD on ten years of the Leaf River record (rain, evaporation and flow, with `%` comments).
Brute force is plain Monte Carlo, which gives both the answer and the effective size a run.
"""

import argparse
import statistics
from pathlib import Path

from figures import state
from real_data import DAYS, LEAF_RIVER, PRIORS, WARMUP

import equifinal

THRESHOLDS = {"adaptive": 0.78, "screened": 0.7}
LEAST_GAINS = {"adaptive": 800, "screened": 8}


def run(file, sampler, threshold, seed):
    return equifinal.Study(
        data={"file": file, "columns": ["rain", "pet", "flow"], "rows": DAYS, "warmup": WARMUP},
        model="hymod",
        parameters=PRIORS,
        sampler=sampler,
        measures="nse",
        criteria={"use": "threshold", "min": threshold},
        seed=seed,
    ).run(progress=False)


def compare(file, sampler, seeds, brute_runs):
    threshold = THRESHOLDS[sampler["use"]]
    brute = run(file, {"use": "monte-carlo", "runs": brute_runs}, threshold, 0).summary
    plain = brute["effective_size"] / brute_runs
    print(f"NSE > {threshold}: {brute['behavioural']:,} of {brute_runs:,} plain runs")
    print("seed  effective size  times plain  worst mean (sd)  seconds  status")
    gains, sizes = [], []
    for seed in range(1, seeds + 1):
        result = run(file, sampler, threshold, seed)
        summary = result.summary
        gains.append(summary["effective_size"] / summary["runs"] / plain)
        sizes.append(summary["effective_size"])
        worst = max(
            abs(summary["parameters"][name]["mean"] - exact["mean"]) / exact["sd"]
            for name, exact in brute["parameters"].items()
        )
        print(
            f"{seed:4}{summary['effective_size']:16,.0f}{gains[-1]:13,.1f}{worst:17.3f}"
            f"{result.seconds['sample']:9.2f}  {summary['status']}"
        )
    print(f"{summary['diagnostics']['text']}\nThe median gain is {statistics.median(gains):,.1f}.")
    what = f"{sampler['use']}: effective size a run, times plain sampling"
    state(what, statistics.median(gains), at_least=LEAST_GAINS[sampler["use"]])
    if sampler["use"] == "adaptive":
        state(f"adaptive: least effective size of {seeds} seeds", min(sizes), at_least=5300)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sampler", choices=THRESHOLDS, nargs="?", default="adaptive")
    parser.add_argument("--file", type=Path, default=LEAF_RIVER)
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--learner", default="c45")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--brute-runs", type=int, default=5_000_000)
    given = parser.parse_args()
    learner = {"learner": given.learner} if given.sampler == "screened" else {}
    sampler = {"use": given.sampler, "runs": given.runs, **learner}
    compare(given.file, sampler, given.seeds, given.brute_runs)
