"""The surrogate sampler on small budgets: `python tests/benchmarks/surrogate.py [PROBLEM ...]`.

The references are a closed form, Stan's draws, and for HYMOD `adaptive` with 200,000 runs. With
`--hard`, the targets and the test of a wrong answer are those of `../shared/cases/posteriors.py`.
"""

import argparse
import math
import runpy
import time
import tomllib

import bayes
import numpy as np
from adaptive_posteriors import CASES, TARGETS
from figures import state
from real_data import DAYS, LEAF_RIVER, PRIORS, WARMUP

import equifinal

#: Each one's study, runs, and least effective size.
PROBLEMS = {
    "spring": ("spring", 1000, 400),
    "lynx_hare": ("lynx_hare", 1000, 400),
    "hymod": ("hymod", 1000, 400),
    "spring_300": ("spring", 300, 100),
    "glue": ("glue", 1000, 300),
}


def summary_of(keys, sampler, seed):
    study = equifinal.Study(**keys | {"sampler": sampler, "seed": seed})
    return study.run(workers=1, progress=False).summary


def known(name):
    """A study's keys, and each parameter's mean and standard deviation."""
    if name in bayes.STUDIES:
        keys, reference = tomllib.loads(bayes.study_text(name)), bayes.reference(name)
    else:
        data = {"file": LEAF_RIVER, "columns": ["rain", "pet", "flow"], "warmup": WARMUP}
        keys = {"data": data | {"rows": 1461}, "model": "hymod", "parameters": PRIORS}
        keys["measures"] = {"use": "gaussian", "sigma": 2}
        if name == "glue":
            keys |= {"data": data | {"rows": DAYS}, "measures": "nse"}
            keys["criteria"] = {"use": "threshold", "min": 0.78}
        reference = summary_of(keys, {"use": "adaptive", "runs": 200_000}, 0)["parameters"]
    return keys, {name: (x["mean"], x["sd"]) for name, x in reference.items()}


def trial(keys, truth, runs, seed):
    """Whether it is done, its effective size, its worst errors of a mean and an sd, and seconds."""
    start = time.process_time()
    summary = summary_of(keys, {"use": "surrogate", "runs": runs}, seed)
    pairs = [(summary["parameters"].get(name), *true) for name, true in truth.items()]
    errors = [math.nan] * 2
    if summary["effective_size"]:
        errors = np.abs([[(x["mean"] - m) / sd, x["sd"] / sd - 1] for x, m, sd in pairs]).max(0)
    return (
        summary["status"] == "done",
        summary["effective_size"],
        *errors,
        time.process_time() - start,
    )


def check(name, seeds):
    study, runs, least = PROBLEMS[name]
    keys, truth = known(study)
    done, sizes, means, sds, seconds = np.transpose([trial(keys, truth, runs, x) for x in seeds])
    print(
        f"{name}: {done.sum():.0f} of {len(seeds)} done; effective size {np.median(sizes):.0f} "
        f"({sizes.min():.0f} to {sizes.max():.0f}); worst mean {means.max():.2f} sd, worst sd "
        f"{sds.max():.0%}; {np.median(seconds):.0f} s",
        flush=True,
    )
    good = (done > 0) & (sizes >= least) & (means <= 0.15) & (sds <= 0.15)
    state(f"surrogate, {name}: share of seeds right, and worth {least}", good.mean(), at_least=0.9)
    state(f"surrogate, {name}: longest processor time, in s", seconds.max(), at_most=60)


def check_hard(names, seeds):
    cases, wrong = runpy.run_path(str(CASES)), 0
    for name in names:
        keys, truth, _ = cases[name]()
        trials = [trial(keys, truth, 1000, seed) for seed in seeds]
        bad = sum(cases["is_wrong"]("done", math.nan, x[2], x[3]) for x in trials if x[0])
        done, longest = sum(x[0] for x in trials), max(x[-1] for x in trials)
        print(f"{name}: {done} of {len(seeds)} done, {bad} wrong; {longest:.0f} s", flush=True)
        wrong += bad
    state("surrogate: hard posteriors that are done and wrong", wrong, at_most=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*")
    parser.add_argument("--hard", action="store_true")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    given = parser.parse_args()
    chosen = range(given.first_seed, given.first_seed + given.seeds)
    if given.hard:
        check_hard(given.problems or TARGETS, chosen)
    else:
        for problem in given.problems or PROBLEMS:
            check(problem, chosen)
