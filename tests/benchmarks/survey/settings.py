"""The keys that put one listed component into a workload's study."""

import numpy as np

import equifinal

from .workloads import FORMAL

# Components that are not named here are timed with their defaults.
_OPTIONS = {
    "measure": {
        "limits": {"relative": 0.5, "absolute": 0.5, "tolerate": 0.1},
        "range": {"max": 100},
        "mean": {"max": 100},
        "total": {"max": 1e6},
        "rate": {"max": 100},
        "monotone": {"trend": "rising", "tolerance": 100},
    },
    "criterion": {
        "threshold": {"min": 0.5},
        "limits": {"measures": ["a", "b"]},
        "pareto": {"measures": ["a", "b"]},
    },
}
_NOISE = {
    "sigma": "halfnormal(1)",
    "rho": "uniform(0, 0.9)",
    "dispersion": "uniform(1, 10)",
    "skew": "lognormal(0, 0.3)",
}
_COUNTED = "poisson", "negative-binomial"


def spelled(kind, name):
    return {"use": name} | _OPTIONS.get(kind, {}).get(name, {})


def with_measure(name, workload, folder):
    spec, output = spelled("measure", name), workload.outputs[0]
    own = equifinal.component("measure", spec).parameters
    return {
        "data": {"observed": {output: "count" if name in _COUNTED else output}},
        "measures": [spec],
        "parameters": {x.name: _NOISE[x.name] for x in own if x.prior is None},
        "likelihood": None,
        "criteria": [{"use": "best-count", "count": 64}],
    }


def with_criterion(name, workload, folder):
    spec = spelled("criterion", name)
    return {
        "measures": [{"use": "nse", "name": "a"}, {"use": "kge", "name": "b"}],
        "likelihood": ["a"],
        "criteria": [spec if "measures" in spec else spec | {"measure": "a"}],
    }


def with_sampler(name, workload, folder):
    space, runs = workload.study().space, workload.runs
    if name == "emcee":
        return FORMAL | {"sampler": {"use": name, "runs": 10 * runs}}
    if name == "grid":
        options = {"levels": max(int(runs ** (1 / len(space.names))), 1)}
    elif name == "design":
        sets = space.draw(runs, np.random.default_rng(0))
        equifinal.write_csv(folder / "sets.csv", dict(zip(space.names, sets.T, strict=True)))
        options = {"file": str(folder / "sets.csv")}
    else:
        options = {"runs": runs}
    return {"sampler": {"use": name, **options}, "criteria": [{"use": "threshold", "min": 0.9}]}


def with_learner(name, workload, folder):
    return {"learners": [{"use": name}]}


CHANGES = {
    "sampler": with_sampler,
    "measure": with_measure,
    "criterion": with_criterion,
    "learner": with_learner,
}
