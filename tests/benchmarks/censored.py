"""What the intervals of a straight line cover, when responses lie below a detection limit.

python tests/benchmarks/censored.py optimise|emcee ROWS SHARE TRIALS

Each trial generates a table, writes its non-detects as a laboratory does, and fits it as a study.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from figures import state
from scipy import optimize, stats

import equifinal

TRUTH = {"a": 1.0, "b": 0.5, "sigma": 1.0}
PRIORS = {"a": "uniform(-20, 20)", "b": "uniform(-5, 5)", "sigma": "loguniform(0.01, 100)"}


def intervals(table, limit, sampler, seed):
    """By method, each parameter's ends."""
    result = equifinal.Study(
        data={"file": table, "observed": {"y": "y"}, "detection_limit": limit},
        model={"use": "equations", "equations": "y = a + b * x"},
        parameters=PRIORS,
        measures=["gaussian"],
        sampler=sampler,
        analyses=["profiles"] * (sampler == "optimise"),
        seed=seed,
    ).run(workers=1)
    found = result.summary["parameters"]
    if sampler == "emcee":
        return {"posterior": [(found[x]["q05"], found[x]["q95"]) for x in TRUTH]}
    profiles, reach = result.summary["analyses"]["profiles"], stats.norm.ppf([0.025, 0.975])
    return {
        "se": [result.best[x] + reach * found[x]["se"] for x in TRUTH],
        "profile": [(profiles[x]["low"], profiles[x]["high"]) for x in TRUTH],
    }


def main(sampler, rows, share, trials):
    x, (a, b, sigma) = np.linspace(0, 10, rows), TRUTH.values()
    below = lambda limit: stats.norm.cdf(limit, a + b * x, sigma).mean() - share  # noqa: E731
    limit, held = round(optimize.brentq(below, -10, 20), 2), {}
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "line.csv"
        for seed in range(trials):
            y = np.random.default_rng([seed, rows]).normal(a + b * x, sigma)
            cells = [f"<{limit}" if each < limit else each for each in y]
            table.write_text("x,y\n" + "".join(f"{i},{j}\n" for i, j in zip(x, cells, strict=True)))
            for method, ends in intervals(table, limit, sampler, seed).items():
                inside = [lo <= t <= hi for (lo, hi), t in zip(ends, TRUTH.values(), strict=True)]
                held.setdefault(method, []).append(inside)
    level = 0.9 if sampler == "emcee" else 0.95
    error = (level * (1 - level) / trials) ** 0.5
    for method, inside in held.items():
        shares = dict(zip(TRUTH, np.mean(inside, axis=0), strict=True))
        name = f"{rows} rows, {share:.0%} censored, {level:.0%} by {method}"
        print(name, *(f"{k} {v:.1%}" for k, v in shares.items()), f"(± {error:.1%})", sep="  ")
        state(f"{name}: holds the slope", shares["b"], at_least=round(level - 3 * error, 3))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4]))
