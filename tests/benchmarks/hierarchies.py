"""Hierarchies at default settings: `python tests/benchmarks/hierarchies.py MODE [NAME ...]`.

phenobarbital  59 newborns and 124 parameters, beside NONMEM's estimates
scaling        the time of 500 generated subjects over that of 50, and their intervals
known          means, sds and the evidence, beside closed forms and quadrature
experiments    64 runs of 3,000 experiments, as a whole process

Times are processor times, on one core.
"""

import argparse
import resource
import tempfile
from pathlib import Path

import numpy as np
from figures import state
from real_data import SHARED
from scipy import stats
from scipy.special import logsumexp, ndtr
from timing import processor_time, timed

import equifinal

# The estimates and their standard errors (FOCE with interaction). The last three are variances.
NONMEM = {
    "a": (0.004696, 0.00021),
    "b": (0.9843, 0.027),
    "c": (0.159, 0.084),
    "var_CL": (0.0294, 0.013),
    "var_V": (0.0279, 0.0075),
    "var_error": (0.01324, 0.0023),
}
GENERATING = {"a": 0.005, "b": 1, "c": 0.15, "sd_CL": 0.2, "sd_V": 0.17, "sd_error": 0.11}
TYPICAL = {"a": "lognormal(log(0.005), 1)", "b": "lognormal(0, 1)", "c": "normal(0, 0.5, low=-1)"}
SPREADS = dict.fromkeys(["sd_CL", "sd_V", "sd_error"], "halfnormal(0.5)")
FEW_RUNS = {"use": "monte-carlo", "runs": 64}
FORMS = {
    "non-centred": (
        "CL = a * WGT * exp(sd_CL * eta1)\nV = b * WGT * (1 + c * (APGR < 5)) * exp(sd_V * eta2)",
        {"eta1": "normal(0, 1)", "eta2": "normal(0, 1)"},
    ),
    "centred": (
        "CL = cl * WGT\nV = v * WGT * (1 + c * (APGR < 5))",
        {"cl": "lognormal(log(a), sd_CL)", "v": "lognormal(log(b), sd_V)"},
    ),
}


def population(table, form, seed, sampler="emcee"):
    equations, own = FORMS[form]
    return equifinal.Study(
        data={"file": table, "observed": {"conc": "DV"}},
        model={
            "use": "ode",
            "records": "nonmem",
            "states": {"A": 0},
            "own": list(own),
            "equations": f"{equations}\nconc = A / V\ndA/dt = -CL * conc",
        },
        parameters=TYPICAL | SPREADS | own,
        measures={"use": "gaussian", "relative": "sd_error"},
        sampler=sampler,
        seed=seed,
    )


def run(study, **options):
    """Its processor time, and its result."""
    job = lambda: study.run(workers=1, progress=False, report=False, **options)  # noqa: E731
    return timed(job, clock=processor_time)


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def phenobarbital(form, seeds):
    runs, errors, done = [], [], 0
    estimates, their_errors = np.transpose(list(NONMEM.values()))
    for seed in seeds:
        seconds, result = run(population(SHARED / "dosing/pheno.dta", form, seed))
        draws, summary = result.ensemble.parameters, result.summary
        means = [*(draws[x].mean() for x in TYPICAL), *((draws[x] ** 2).mean() for x in SPREADS)]
        errors.append((means - estimates) / their_errors)
        runs.append(summary["runs"])
        done += result.status == "done"
        print(
            f"{form}, seed {seed}: {result.status} in {runs[-1]:,} runs and {seconds:.0f} s; log "
            f"evidence {summary['log_evidence']:.2f} +- {summary['log_evidence_error']:.2f}; from "
            f"NONMEM in its errors {np.round(errors[-1], 2)}",
            flush=True,
        )
    state(f"phenobarbital, {form}: seeds that converge", done, at_least=len(seeds))
    state(f"phenobarbital, {form}: most runs", max(runs), at_most=400_000)
    state(f"phenobarbital, {form}: worst mean, in NONMEM's errors", np.abs(errors).max(), at_most=1)


def subjects(count, rng):
    """A loading dose and a further one, with three samples, from the model's closed form."""
    a, b, c, *spreads = GENERATING.values()
    weight, apgar = rng.uniform(0.6, 3.6, (count, 1)), rng.integers(1, 11, (count, 1))
    clearance = a * weight * rng.lognormal(0, spreads[0], (count, 1))
    volume = b * weight * (1 + c * (apgar < 5)) * rng.lognormal(0, spreads[1], (count, 1))
    times, amounts = np.array([0, 2, 48, 60, 150]), weight * [20, 0, 5, 0, 0]
    since = times[:, None] - times
    left = np.exp(-(clearance / volume)[..., None] * since.clip(0)) * (since > 0)
    seen = np.einsum("sij,sj->si", left, amounts) / volume * rng.normal(1, spreads[2], (count, 5))
    columns = {"ID": np.arange(count)[:, None] + 1, "TIME": times, "AMT": amounts}
    columns |= {"WGT": weight, "APGR": apgar, "DV": seen * (amounts == 0)}
    return {name: np.broadcast_to(x, (count, 5)).ravel() for name, x in columns.items()}


def scaling(form, seeds):
    run(population(subjects(2, np.random.default_rng(0)), form, 0, FEW_RUNS))
    seconds, distances, done = {50: 0, 500: 0}, [], 0
    for seed, count in ((seed, count) for seed in seeds for count in seconds):
        study = population(subjects(count, np.random.default_rng(seed)), form, seed)
        with tempfile.TemporaryDirectory() as folder:
            spent, result = run(study, out=folder)
            stored = sum(x.stat().st_size for x in Path(folder).iterdir())
        draws, seconds[count] = result.ensemble.parameters, seconds[count] + spent
        below = np.array([(draws[name] < x).mean() for name, x in GENERATING.items()])
        distances += list(np.abs(below - 0.5))
        done += result.status == "done"
        print(
            f"{form}, {count} subjects, seed {seed}: {result.status} in {result.summary['runs']:,} "
            f"runs and {spent:.0f} s, with {stored / 2**20:.0f} MB stored; shares of the draws "
            f"below the generating values {below.round(3)}",
            flush=True,
        )
    covered = np.mean(np.array(distances) < 0.475)
    state(f"subjects, {form}: studies that converge", done, at_least=2 * len(seeds))
    state(f"subjects, {form}: time of 500 over that of 50", seconds[500] / seconds[50], at_most=15)
    state(f"subjects, {form}: share of 95% intervals that cover", covered, at_least=0.8)
    state(f"subjects, {form}: peak memory, GB", peak_gigabytes())


def experiments(form, _):
    run(population(subjects(2, np.random.default_rng(0)), form, 0, FEW_RUNS))
    for count in 300, 3000:
        table, began = subjects(count, np.random.default_rng(0)), processor_time()
        run(population(table, form, 0, FEW_RUNS))
        seconds = processor_time() - began
        print(f"{form}, {count:,} experiments: {seconds:.2f} s, {peak_gigabytes():.2f} GB")
        state(f"64 runs of {count:,} experiments, {form}: seconds", seconds)
    state(f"64 runs of 3,000 experiments, {form}: peak memory, GB", peak_gigabytes())


def grouped(y, error, log_likelihood, measure, link=lambda x: x, tau="halfnormal(5)", centred=True):
    """A study with one observation a group; and by quadrature, its moments and log evidence."""

    def with_prior(group, effect):
        return link(effect[:, group.astype(int)])

    def with_scores(group, effect, mu, tau):
        return link(mu[:, None] + tau[:, None] * effect[:, group.astype(int)])

    keys = {
        "data": {"file": {"group": range(len(y)), "y": y, "error": error + 0 * y}},
        "model": {
            "use": with_prior if centred else with_scores,
            "batch": True,
            "own": ["effect"],
            "groups": "group",
        },
        "parameters": {
            "effect": {"prior": "normal(mu, tau)" if centred else "normal(0, 1)", "size": len(y)},
            "mu": "normal(0, 5)",
            "tau": tau,
        },
        "measures": measure,
    }
    keys["data"]["observed"] = {"y": "y"}
    mus, taus = np.meshgrid(np.linspace(-25, 25, 501), np.geomspace(1e-5, 1e3, 369))
    log_weights = stats.norm.logpdf(mus, 0, 5) + equifinal.prior(tau).log_density(taus)
    log_weights += np.log(taus * 0.1 * np.log(1e8) / 368)
    log_weights += log_likelihood(mus, taus)
    weights = np.exp(log_weights - logsumexp(log_weights))
    means = {name: ((weights * x).sum(), x) for name, x in (("mu", mus), ("tau", taus))}
    truth = {k: (mean, (weights * (x - mean) ** 2).sum() ** 0.5) for k, (mean, x) in means.items()}
    return keys, truth, logsumexp(log_weights)


def normal(y, error, **how):
    def log_likelihood(mus, taus):
        return stats.norm.logpdf(y, mus[..., None], np.hypot(error, taus[..., None])).sum(axis=-1)

    return grouped(y, error, log_likelihood, {"use": "gaussian", "sigma_column": "error"}, **how)


def by_quadrature(y, error, density, measure, link, **how):
    """Each effect is integrated over cells, with the prior's exact mass in each."""
    edges = np.r_[-1e4, np.linspace(-8, 8, 801), 1e4]
    middles = (edges[1:] + edges[:-1]).clip(-30, 30)[:, None] / 2
    fits = density(y, link(middles))

    def log_likelihood(mus, taus):
        masses = (np.diff(ndtr((edges - mus[0, :, None]) / x)) for x in taus[:, 0])
        return np.log(np.array([x @ fits for x in masses]) + 1e-300).sum(axis=-1)

    return grouped(y, error, log_likelihood, measure, link, **how)


def poisson(y, **how):
    return by_quadrature(np.array(y), 1, stats.poisson.pmf, "poisson", np.exp, **how)


def saturating(y, error):
    """A group near either end bounds its effect on one side only."""
    density = lambda y, x: stats.norm.pdf(y, x, error)  # noqa: E731
    measure = {"use": "gaussian", "sigma": error}
    return by_quadrature(np.array(y), error, density, measure, np.tanh, tau="halfnormal(1)")


SCHOOLS = np.array([28, 8, -3, 7, -1, 1, 18, 12.0]), np.array([15, 10, 16, 11, 9, 11, 10, 18.0])
SCORES = np.random.default_rng(0).standard_normal(30)
KNOWN = {
    "schools": lambda: normal(*SCHOOLS, tau="halfcauchy(5)"),
    "schools-non-centred": lambda: normal(*SCHOOLS, tau="halfcauchy(5)", centred=False),
    "small-spread": lambda: normal(2 + SCORES, 1),
    "large-spread": lambda: normal(2 + 8 * SCORES, 0.1, centred=False),
    "three-groups": lambda: normal(2 + 8 * SCORES[:3], 0.5, tau="halfcauchy(5)"),
    "poisson": lambda: poisson([0, 0, 0, 1, 1, 2, 3, 5, 9, 14, 0, 31], tau="halfnormal(2)"),
    "saturating": lambda: saturating([0.99, 1.02, 0.7, -0.2, 0.93, 0.4, -0.95, 1.05], 0.1),
}


def known(name, seeds):
    (keys, truth, log_evidence), errors, sds, evidences, runs = KNOWN[name](), [], [], [], []
    for seed in seeds:
        seconds, result = run(equifinal.Study(**keys, sampler="emcee", seed=seed))
        summary = result.summary
        if result.status != "done":
            print(f"{name}, seed {seed}:", *result.sampling.problems)
            continue
        for found, (mean, sd) in ((summary["parameters"][x], truth[x]) for x in truth):
            errors.append((found["mean"] - mean) / found["mcse_mean"])
            sds.append(found["sd"] / sd - 1)
        evidences.append([summary["log_evidence"] - log_evidence, summary["log_evidence_error"]])
        runs.append(summary["runs"])
    (off, stated), spread = np.abs(evidences).T, np.mean(np.square(errors)) ** 0.5
    print(
        f"{name}: {len(runs)} of {len(seeds)} converge, in at most {max(runs):,} runs (the last in "
        f"{seconds:.0f} s). Means are off by {spread:.2f} of their errors (root mean square), and "
        f"{np.abs(errors).max():.1f} at worst; sds by {np.abs(sds).max():.1%} at worst; the log "
        f"evidence by {off.max():.3f}, and {max(off / stated):.1f} of its errors.",
        flush=True,
    )
    state(f"{name}: share of seeds that converge", len(runs) / len(seeds), at_least=0.9)
    state(f"{name}: means' errors in MCSE, root mean square", spread, at_most=1.3)
    state(f"{name}: worst error of the log evidence", off.max(), at_most=0.1)
    state(f"{name}: the same, in its stated errors", max(off / stated), at_most=4)


MODES = {
    "phenobarbital": (phenobarbital, FORMS),
    "scaling": (scaling, FORMS),
    "known": (known, KNOWN),
    "experiments": (experiments, FORMS),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=1)
    given = parser.parse_args()
    mode, names = MODES[given.mode]
    for name in given.names or names:
        mode(name, range(given.seeds))
