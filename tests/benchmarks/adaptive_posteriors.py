"""Whether `adaptive` is right or not converged on hard posteriors with known answers.

The targets, and the test of a wrong answer, are those of `../shared/cases/posteriors.py`. A result
that is done must also have its log evidence within four of its stated errors.
"""

import argparse
import math
import runpy

from figures import state
from real_data import SHARED

import equifinal

CASES = SHARED.parent / "cases/posteriors.py"
TARGETS = ["two_modes", "rosenbrock", "schools", "soil", "arma", "funnel", "banana", "egg_box"]
WITHIN_REACH = {"two_modes", "arma"}
"""Those that must be done, so that reporting everything as not converged cannot pass."""


def trial(target, runs, seed, is_wrong):
    """Whether it is done, and whether it is wrong."""
    keys, truth, log_evidence = target
    study = equifinal.Study(**keys, sampler={"use": "adaptive", "runs": runs}, seed=seed)
    try:
        result = study.run(workers=1, progress=False)
    except equifinal.EquifinalError:
        return False, True
    if result.status != "done":
        return False, False
    pairs = [(result.summary["parameters"][name], *true) for name, true in truth.items()]
    mean_error = max(abs(got["mean"] - mean) / sd for got, mean, sd in pairs)
    sd_error = max(abs(got["sd"] / sd - 1) for got, _, sd in pairs)
    told = result.summary["diagnostics"]
    miss = 0 if log_evidence is None else abs(told["log_evidence"] - log_evidence)
    wrong = is_wrong(result.status, math.nan, mean_error, sd_error)
    return True, wrong or miss > 4 * told["log_evidence_error"]


def check(names, budgets, seeds):
    cases, wrong, within_reach = runpy.run_path(str(CASES)), 0, []
    for name in names:
        target = cases[name]()
        for runs in budgets:
            trials = [trial(target, runs, seed, cases["is_wrong"]) for seed in range(seeds)]
            done, bad = map(sum, zip(*trials, strict=True))
            print(f"{name}, {runs:,} runs: {done} of {seeds} done, {bad} wrong", flush=True)
            wrong += bad
            within_reach += [done / seeds] * (name in WITHIN_REACH)
    state("adaptive: hard posteriors that are done and wrong, or crash", wrong, at_most=0)
    if within_reach:
        state("adaptive: least share done of two_modes and arma", min(within_reach), at_least=0.9)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS)
    parser.add_argument("--runs", type=int, nargs="+", default=[10_000, 50_000])
    parser.add_argument("--seeds", type=int, default=20)
    given = parser.parse_args()
    check(given.targets, given.runs, given.seeds)
