"""The ensemble smoother on generated problems: `python tests/benchmarks/smoother.py MODE ...`.

linear       200 to 500 parameters, beside the closed form, by budget
groundwater  200 log conductivities from heads, beside long Markov chains
modes        how it ends on posteriors that are far from normal
size         an update's processor time for 1,000 parameters and 100,000 observations

Each seed draws a truth from the prior. "error" is the root mean square of the means' errors in
posterior sds, "sd" the mean ratio of the sds, and "holds" the share of the truth that lies in
the 5-95% bounds.
"""

import argparse
import tracemalloc

import numpy as np
from figures import state
from scipy.optimize import least_squares
from timing import processor_time, seconds

import equifinal
from equifinal_surrogates.kalman import cross_validated_update


def smoothed(simulate, size, observed, sigma, seed=0, **options):
    """`simulate` maps `(runs, size)` standard normals to `(runs, observations)`."""
    result = equifinal.Study(
        data={"file": {"y": observed}, "observed": {"y": "y"}},
        model=lambda z: simulate(z[None])[0],
        parameters={"z": {"prior": "normal(0, 1)", "size": size}, "sigma": sigma},
        sampler={"use": "ensemble-smoother", **options},
        measures="gaussian",
        seed=seed,
    ).run(workers=1)
    members = [result.ensemble.parameters[f"z[{i}]"] for i in range(size)]
    return result.summary, np.column_stack(members)


def field(size):
    """What turns standard normals into a field with an exponential covariance."""
    x = np.linspace(0, 1, size)
    return np.linalg.cholesky(np.exp(-abs(x[:, None] - x) / 0.3))


def judged(summary, members, mean, sd, truth):
    low, high = np.quantile(members, [0.05, 0.95], axis=0)
    error = np.mean(((members.mean(axis=0) - mean) / sd) ** 2) ** 0.5
    holds = np.mean((low < truth) & (truth < high))
    return summary["status"] == "done", error, np.mean(members.std(axis=0) / sd), holds


def show(name, rows):
    done, error, sd, holds = np.transpose(rows)
    print(
        f"{name:<44} done {done.sum():2.0f} of {len(done)}  error {error.mean():.2f}  "
        f"sd {sd.mean():.2f}  holds {holds.mean():.0%}",
        flush=True,
    )


def linear_problems():
    """Each one's slopes over the errors' sd, and what turns its parameters into those judged."""
    kernels = np.exp(-((np.linspace(0, 1, 60)[:, None] - np.linspace(0, 1, 500)) ** 2) / 0.005)
    kernels /= kernels.sum(axis=1, keepdims=True)
    yield "500 in a field, 60 averages", 10 * kernels @ field(500), field(500)
    sums = np.random.default_rng(0).normal(size=(20, 300)) / 300**0.5
    yield "300 independent, 20 sums", 10 * sums, np.eye(300)
    yield "200 independent, each observed", 2 * np.eye(200), np.eye(200)


def linear(seeds):
    every = []
    for name, slopes, root in linear_problems():
        size = slopes.shape[1]
        covariance = np.linalg.inv(np.eye(size) + slopes.T @ slopes)
        sd = np.diag(root @ covariance @ root.T) ** 0.5
        for runs, steps in (400, 7), (2000, 7), (8000, 7), (400, 1), (2000, 1):
            rows = []
            for seed in range(seeds):
                rng = np.random.default_rng([1, seed])
                truth = rng.normal(size=size)
                y = rng.normal(slopes @ truth)
                summary, z = smoothed(
                    lambda z, a=slopes: z @ a.T, size, y, 1, seed, runs=runs, steps=steps
                )
                mean = root @ covariance @ slopes.T @ y
                rows.append(judged(summary, z @ root.T, mean, sd, root @ truth))
            show(f"{name}, {runs}, {steps}", rows)
            every += rows
    done, _, sd, holds = np.transpose(every)
    state("smoother, linear: least sd ratio with status 0", sd[done > 0].min(), at_least=0.9)
    state("smoother, linear: largest sd ratio with status 0", sd[done > 0].max(), at_most=1.3)
    state("smoother, linear: truth in the 90% bounds", holds[done > 0].mean(), at_least=0.87)


def heads(log_conductivity):
    """Steady flow under even recharge between two rivers at level 0, at 19 wells."""
    resistance = np.exp(-log_conductivity)
    x = (np.arange(resistance.shape[1]) + 0.5) / resistance.shape[1]
    divide = (resistance @ x / resistance.sum(axis=1))[:, None]
    return 8 * np.cumsum((divide - x) * resistance, axis=1)[:, 9:-1:10] / len(x)


def chains(residuals, size, rng):
    """Crank-Nicolson moves about the Laplace approximation: 50 chains of 3,000 steps."""
    fit = least_squares(lambda z: np.r_[residuals(z[None])[0], z], np.zeros(size))
    root = np.linalg.cholesky(np.linalg.inv(fit.jac.T @ fit.jac))

    def weighed(w):
        z = fit.x + w @ root.T
        return z, ((w**2).sum(axis=1) - (z**2).sum(axis=1) - (residuals(z) ** 2).sum(axis=1)) / 2

    w, kept = np.zeros((50, size)), []
    z, logs = weighed(w)
    for step in range(3000):
        pace = rng.uniform(0.05, 0.6)
        trial = (1 - pace**2) ** 0.5 * w + pace * rng.normal(size=w.shape)
        there, new = weighed(trial)
        moves = np.log(rng.random(len(w))) < new - logs
        w[moves], z[moves], logs[moves] = trial[moves], there[moves], new[moves]
        if step >= 1000 and step % 20 == 0:
            kept.append(z.copy())
    return np.concatenate(kept)


def groundwater(seeds):
    for spread in 0.5, 1:
        root, sigma, rows = spread * field(200), 0.02, {400: [], 2000: [], 8000: []}

        def simulate(z, root=root):
            return heads(z @ root.T)

        for seed in range(seeds):
            rng = np.random.default_rng([2, seed])
            truth = rng.normal(size=200)
            y = rng.normal(simulate(truth[None])[0], sigma)
            exact = chains(lambda z, y=y, s=sigma: (simulate(z) - y) / s, 200, rng) @ root.T
            for runs, found in rows.items():
                summary, z = smoothed(simulate, 200, y, sigma, seed, runs=runs)
                found.append(judged(summary, z @ root.T, exact.mean(0), exact.std(0), root @ truth))
        for runs, found in rows.items():
            show(f"groundwater, sd of log K {spread}, {runs}", found)
        holds = np.mean([row[3] for row in rows[2000]])
        state(f"smoother, groundwater {spread}: truth in the 90% bounds", holds, at_least=0.85)


def modes(seeds):
    t = np.linspace(0, 6, 30)
    problems = {
        "two equal modes": (lambda z: z[:, :1] ** 2, [1.0]),
        "two unequal modes": (lambda z: (z[:, :1] + 0.5) ** 2, [1.0]),
        "a ring": (lambda z: np.hypot(z[:, :1], z[:, 1:2]), [1.5]),
        "an unknown spread": (lambda z: np.exp(z[:, :1] - 2) * z[:, 1:21], 0.1 * np.cos(range(20))),
        "a frequency": (lambda z: np.sin((4 + z[:, :1]) * t), np.sin(5.5 * t)),
    }
    for name, (simulate, y) in problems.items():
        ends = [smoothed(simulate, 200, y, 0.1, seed)[0] for seed in range(seeds)]
        done = sum(summary["status"] == "done" for summary in ends)
        print(f"{name}: done {done} of {seeds}.", *ends[0]["problems"], sep="\n  ")
        state(f"smoother, {name}: seeds with status 0", done, at_most=0)


def size(_):
    rng = np.random.default_rng(0)
    members, residuals = rng.normal(size=(250, 1000)), rng.normal(size=(250, 100_000))
    tracemalloc.start()
    taken = seconds(cross_validated_update, members, residuals, 0.5, rng, clock=processor_time)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"an update of 250 members, 1,000 by 100,000: {taken:.2f} s, {peak:.0f} MB")
    state("smoother: seconds to update 1,000 parameters by 100,000 data", taken, at_most=2)


if __name__ == "__main__":
    known = {mode.__name__: mode for mode in (linear, groundwater, modes, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="+", choices=known)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    for mode in arguments.modes:
        known[mode](arguments.seeds)
