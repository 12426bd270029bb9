"""Whether what the sampler claims holds over many runs, and against reference posteriors."""

import json
import os

import numpy as np
import pytest
from scipy import stats

import equifinal

QUICK = {"use": "emcee", "ess": 200, "searches": 4}
ROUNDS = int(os.environ.get("CALIBRATION_ROUNDS", 20))
TIMES = np.linspace(0, 3, 6)


def decay(t, size, rate):
    return size[:, None] * np.exp(-rate[:, None] * t)


@pytest.mark.slow
def test_simulation_based_calibration_gives_uniform_ranks():
    """Talts et al. (2018). Ranking the fit too exposes a posterior that ignores the data."""
    rng = np.random.default_rng(0)

    def posterior(y, seed):
        return equifinal.Study(
            data={"file": {"t": TIMES, "y": y}, "time": "t", "observed": {"y": "y"}},
            model={"use": decay, "batch": True},
            parameters={
                "size": "normal(2, 1)",
                "rate": "lognormal(0, 0.5)",
                "sigma": "halfnormal(1)",
            },
            sampler=QUICK,
            measures="gaussian",
            seed=seed,
        ).run(workers=1)

    ranks = []
    for seed in range(ROUNDS):
        size, rate, sigma = rng.normal(2, 1), rng.lognormal(0, 0.5), abs(rng.normal())
        y = rng.normal(size * np.exp(-rate * TIMES), sigma)
        runs = posterior(y, seed).runs
        fit = stats.norm.logpdf(y, size * np.exp(-rate * TIMES), sigma).sum()
        ranks.append(
            (runs[["size", "rate", "sigma", "gaussian"]] < [size, rate, sigma, fit]).mean()
        )
    chances = stats.kstest(ranks, "uniform").pvalue
    print(f"{ROUNDS} rounds: p-values {chances.round(3)}")
    assert chances.min() > 0.002


@pytest.mark.slow
def test_the_spread_of_repeated_runs_is_what_the_effective_size_claims(sampled):
    priors = dict.fromkeys("abcd", "gamma(3, rate=1)")
    errors = []
    for seed in range(16):
        result = sampled(lambda **x: -sum(x.values()), priors, seed, QUICK)
        errors += [
            (x["mean"] - 1.5) / x["mcse_mean"] for x in result.summary["parameters"].values()
        ]
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(1, abs=0.27)


def test_the_spring_gives_the_reference_posterior(shared_data):
    result = equifinal.Study(
        data={"file": shared_data / "ode/spring.csv", "time": "t", "observed": {"y": "y"}},
        model={
            "use": "ode",
            "states": {"y": "y_init", "v": "v_init"},
            "equations": "force = 1 if t < 2 else 0\ndy/dt = v\ndv/dt = -k*y - c*v + force",
        },
        parameters=dict.fromkeys(["y_init", "v_init"], "normal(0, 10)")
        | dict.fromkeys(["c", "k", "sigma"], "halfnormal(10)"),
        sampler="emcee",
        measures="gaussian",
    ).run()
    assert result.status == "done"
    reference = json.loads((shared_data / "ode/spring_reference.json").read_text())
    for name, known in reference["parameters"].items():
        found = result.summary["parameters"][name]
        assert found["mean"] == pytest.approx(known["mean"], abs=0.1 * known["sd"])
        assert found["sd"] == pytest.approx(known["sd"], rel=0.1)
