"""Whether `emcee`, at default settings, is right whenever it says that it has converged.

The hard targets, and the test of a wrong answer, are those of `../shared/cases/posteriors.py`.
The further ones are generated here. Each gives a study's keys, some parameters' true means and
standard deviations, and the log evidence if that is known.
"""

import argparse
import runpy
import time
import tomllib

import numpy as np
from figures import state
from real_data import SHARED
from scipy import special, stats

import equifinal

CASES = runpy.run_path(str(SHARED.parent / "cases/posteriors.py"))
HARD = ["two_modes", "rosenbrock", "schools", "soil", "arma", "funnel", "banana", "egg_box"]
density, normal, moments = CASES["density"], CASES["normal"], CASES["moments"]


def correlated(d=30):
    """A normal whose axes span three decades, and lie askew."""
    axes, sds = stats.ortho_group.rvs(d, random_state=0), np.geomspace(0.001, 1, d)
    keys = density(lambda x: normal(x @ axes, 0, sds), [(-10, 10)] * d)
    truth = {f"x{i}": (0, np.linalg.norm(axes[i] * sds)) for i in (0, d - 1)}
    return keys, truth, -d * np.log(20)


def skewed(d=10):
    """The logs of exponential variables."""
    keys = density(lambda x: (x - np.exp(x)).sum(axis=1), [(-30, 10)] * d)
    return keys, dict.fromkeys(["x0", "x1"], (-np.euler_gamma, np.pi / 6**0.5)), -d * np.log(40)


def student(d=8, df=5):
    exact = stats.multivariate_t(np.zeros(d), df=df)
    keys = density(lambda x: np.atleast_1d(exact.logpdf(x)), [(-1000, 1000)] * d)
    return keys, {"x0": (0, (df / (df - 2)) ** 0.5)}, -d * np.log(2000)


def shell(d=3, radius=3, width=0.1):
    keys = density(
        lambda x: normal(np.linalg.norm(x, axis=1, keepdims=True), radius, width), [(-6, 6)] * d
    )
    r = np.linspace(0, 6, 6001)[1:]
    masses = stats.norm.pdf(r, radius, width) * r ** (d - 1) * 2 * np.pi ** (d / 2) / 1000
    evidence = np.log(masses.sum() / special.gamma(d / 2)) - d * np.log(12)
    return keys, {"x0": (0, (moments(r**2, masses)[0] / d) ** 0.5)}, evidence


def four_modes(d=5):
    centres = np.random.default_rng(1).uniform(-7, 7, (4, d))
    shares, sds = np.array([0.4, 0.3, 0.2, 0.1]), np.array([0.3, 0.8, 0.5, 0.4])

    def log_density(x):
        each = [normal(x, *mode) for mode in zip(centres, sds, strict=True)]
        return special.logsumexp(each, axis=0, b=shares[:, None])

    mean, between = moments(centres[:, 0], shares)
    truth = {"x0": (mean, np.sqrt(between**2 + shares @ sds**2))}
    return density(log_density, [(-10, 10)] * d), truth, -d * np.log(20)


def product():
    """Only the product of two parameters is measured."""
    keys = density(lambda x: normal(x[:, :1] * x[:, 1:], 2, 0.02), [(0, 20)] * 2)
    a = np.linspace(0, 20, 200_001)[1:]
    masses = (stats.norm.cdf(20 * a, 2, 0.02) - stats.norm.cdf(0, 2, 0.02)) / a / 10_000
    return keys, {"x0": moments(a, masses)}, np.log(masses.sum() / 400)


def ball(d=6):
    """Flat within a wall."""
    keys = density(lambda x: np.where((x**2).sum(axis=1) < 1, 0, -1e300), [(-2, 2)] * d)
    volume = np.pi ** (d / 2) / special.gamma(d / 2 + 1)
    return keys, {"x0": (0, (d + 2) ** -0.5)}, np.log(volume) - d * np.log(4)


FURTHER = {x.__name__: x for x in (correlated, skewed, student, shell, four_modes, product, ball)}


def trial(target, seed, options):
    """Whether it is done, whether it is wrong, the means' errors in MCSE, the log evidence's error
    alone and in its stated ones, and the runs."""
    keys, truth, log_evidence = target
    try:
        study = equifinal.Study(**keys, sampler={"use": "emcee", **options}, seed=seed)
        result = study.run(workers=1, progress=False)
    except equifinal.EquifinalError:
        return False, True, [], 0, 0, 0
    summary = result.summary
    if result.status != "done":
        print(f"  seed {seed}:", *summary["problems"])
        return False, False, [], 0, 0, summary["runs"]
    pairs = [(summary["parameters"][name], *true) for name, true in truth.items()]
    errors = [(got["mean"] - mean) / got["mcse_mean"] for got, mean, _ in pairs]
    in_sd = max(abs(got["mean"] - mean) / sd for got, mean, sd in pairs)
    of_sd = max(abs(got["sd"] / sd - 1) for got, _, sd in pairs)
    if wrong := CASES["is_wrong"]("done", max(map(abs, errors)), in_sd, of_sd):
        print(f"  seed {seed} is wrong: {np.round(errors, 1)} MCSE, and {of_sd:.0%} in an sd")
    miss = 0 if log_evidence is None else abs(summary["log_evidence"] - log_evidence)
    return True, wrong, errors, miss, miss / summary["log_evidence_error"], summary["runs"]


def check(label, names, seeds, options):
    rows, every = [], []
    for name in names:
        use, *sizes = name.split(":")
        target, start = (CASES | FURTHER)[use](*map(int, sizes)), time.process_time()
        done, wrong, errors, miss, stated, runs = zip(
            *(trial(target, seed, options) for seed in seeds), strict=True
        )
        every += (errors := [x for each in errors for x in each])
        rows.append([len(seeds) - sum(done), sum(wrong), max(miss), max(stated)])
        print(
            f"{name}: {sum(done)} of {len(seeds)} done, {sum(wrong)} wrong; errors in MCSE average "
            f"{np.mean(errors):.2f}, RMS {np.sqrt(np.mean(np.square(errors))):.2f}; evidence "
            f"within {max(miss):.3f}, or {max(stated):.1f} errors; {np.median(runs):,.0f} runs, "
            f"{(time.process_time() - start) / len(seeds):.1f} s",
            flush=True,
        )
    undone, _, miss, stated = np.max(rows, axis=0)
    state(f"{label}: done and wrong, or crashed", sum(row[1] for row in rows), at_most=0)
    state(f"{label}: least share of seeds that are done", 1 - undone / len(seeds), at_least=0.9)
    state(f"{label}: RMS error of means, in MCSE", np.mean(np.square(every)) ** 0.5, at_most=1.3)
    state(f"{label}: worst error of the log evidence", miss, at_most=0.1)
    state(f"{label}: the same, in its stated errors", stated, at_most=4)
    print(f"All: RMS {np.mean(np.square(every)) ** 0.5:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="as `funnel`, or `funnel:20` in 20 dimensions")
    parser.add_argument("--further", action="store_true")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--options", type=tomllib.loads, default={}, help="as `ess = 500`")
    given = parser.parse_args()
    label, names = ("further posteriors", FURTHER) if given.further else ("hard posteriors", HARD)
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    check(label, given.targets or names, seeds, given.options)
