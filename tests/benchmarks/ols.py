"""Least squares beside statsmodels: speed, accuracy and coverage.

python tests/benchmarks/ols.py [speed] [accuracy] [coverage] [clusters] [inverse]
"""

import re
import sys
import warnings

import numpy as np
import statsmodels.api as sm
from figures import state
from real_data import SHARED
from timing import seconds

from equifinal_ols import OLSRegressor, simulate_coverage

NIST = SHARED / "regression/nist"
X, AT = np.linspace(20, 80, 11), np.array([50.0, 70.0, 90.0])


def report(name, ours, theirs, **target):
    print(f"{name:42} {ours:9.3g} s  statsmodels {theirs:9.3g} s  {theirs / ours:6.1f}x")
    state(f"{name}: times statsmodels", theirs / ours, **target)


def fit_and_intervals(rows, columns, repeats=3, **target):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, columns))
    y, terms = inputs.sum(axis=1) + rng.normal(size=rows), sm.add_constant(inputs)

    def ours():
        learner = OLSRegressor().fit(inputs, y)
        return learner.predict_interval(inputs), learner.predict_interval(inputs, kind="estimate")

    def theirs():
        prediction = sm.OLS(y, terms).fit().get_prediction(terms)
        return prediction.conf_int(obs=True), prediction.conf_int()

    np.testing.assert_allclose(ours(), theirs(), atol=1e-9)
    times = [seconds(job, repeats=repeats) for job in (ours, theirs)]
    report(f"fit and both intervals, {rows:,} x {columns}", *times, **target)


def statsmodels_coverage(simulations):
    rng, terms, at = np.random.default_rng(0), sm.add_constant(X), sm.add_constant(AT)
    missed = np.zeros((2, len(AT)))
    for _ in range(simulations):
        prediction = sm.OLS(rng.normal(0, 2, len(X)), terms).fit().get_prediction(at)
        for row, truth in enumerate([0, rng.normal(0, 2, len(AT))]):
            lower, upper = prediction.conf_int(obs=bool(row)).T
            missed[row] += (truth < lower) | (truth > upper)
    return missed / simulations


def speed():
    fit_and_intervals(11, 1, repeats=1500, at_least=1)
    fit_and_intervals(1_000_000, 20, at_least=8)
    fit_and_intervals(10_000, 300)
    report(
        "100,000 simulations of 11 points",
        seconds(lambda: simulate_coverage(X, AT, noise_sd=2, simulations=100_000), repeats=3),
        10 * seconds(statsmodels_coverage, 10_000),  # A plain loop, so a tenth of it will do.
        at_least=200,
    )


def accuracy():
    print("Correct digits in the worst coefficient: ours, statsmodels")
    digits = {}
    for path in sorted(NIST.glob("*.dat")):
        lines = path.read_text().splitlines()
        certified = np.array(re.findall(r"B\d+ +(\S+)", "\n".join(lines[30:60])), dtype=float)
        data, intercept = np.loadtxt(lines[60:]), not path.stem.startswith("NoInt")
        powers = np.arange(1, len(certified) + 1 - intercept)
        y, inputs = data[:, 0], data[:, 1:] if path.stem == "Longley" else data[:, 1:] ** powers
        ours = OLSRegressor(intercept).fit(inputs, y).coefficient_table()["coefficient"]
        with warnings.catch_warnings(action="ignore"):
            theirs = sm.OLS(y, sm.add_constant(inputs) if intercept else inputs).fit().params
        errors = [
            np.clip(np.abs(found / certified - 1).max(), 1e-15, 1) for found in (ours, theirs)
        ]
        print(f"{path.stem:10}", *(f"{abs(np.log10(error)):5.1f}" for error in errors))
        digits[path.stem] = -np.log10(errors[0])
    state("NIST's Filip: correct digits", digits.pop("Filip"), at_least=7)
    state("NIST's other sets: fewest correct digits", min(digits.values()), at_least=12)


def coverage(simulations=1000):
    print("Share within the 95% interval at the end of a trend: estimate, prediction")
    cases = [(errors, 50, 0, True) for errors in ("classical", "HC0", "HC1", "HC2", "HC3")]
    for rows, rho in [(100, 0), (30, 0.6), (100, 0.6), (100, 0.9)]:
        cases += [
            (errors, rows, rho, False) for errors in ("classical", "newey-west", "arma", "ar1")
        ]
    for errors, rows, rho, unequal in cases:
        x, learner = np.linspace(0, 1, rows), OLSRegressor(errors=errors)
        noise = 0.2 + unequal * x**2
        found = simulate_coverage(x, 1, learner, noise_sd=noise, rho=rho, simulations=simulations)
        estimate, prediction = 1 - found.loc[0, "outside_interval"][["estimate", "prediction"]]
        truth = "unequal variances" if unequal else f"rho {rho}"
        print(f"{errors:11}{rows:4} rows, {truth:18}{estimate:7.1%}{prediction:7.1%}")


def clusters(simulations=2000):
    """Groups of 10 rows. One input differs only between groups, and one within them."""
    print("Within the 95% interval: slope between groups, within, a new group's row; then by HC3")
    rng = np.random.default_rng(0)
    for count, shared in [(5, 0.5), (5, 0.9), (10, 0.5), (20, 0.5), (50, 0.5)]:
        groups, held = np.arange(count + 1).repeat(10), []
        for _ in range(simulations):
            between, effects = rng.normal(size=(2, count + 1))[:, groups]
            within, noise = rng.normal(size=(2, len(groups)))
            x, y = np.column_stack([between, within]), shared**0.5 * effects
            y += (1 - shared) ** 0.5 * noise
            for errors in "auto", "HC3":
                line = OLSRegressor(errors=errors).fit(x[:-10], y[:-10], groups=groups[:-10])
                lower, upper = line.predict_interval(x[-10:]).T
                held += [*(line.coef_p_ > 0.05), np.mean((lower < y[-10:]) & (y[-10:] < upper))]
        shares = np.reshape(held, (-1, 6)).mean(axis=0)
        print(f"{count:3} groups, correlation {shared}", *(f"{x:7.1%}" for x in shares))
    state("50 clusters: 95% intervals hold a new group's row", shares[2], at_least=0.94)


def inverse(simulations=1000):
    print("Share of 95% sets that hold the true x, and share that are bounded intervals")
    rng, x = np.random.default_rng(0), np.linspace(1, 10, 8)
    for name, formula, truth, sd, replicates in [
        ("steep line", None, lambda x: x, 0.3, 1),
        ("steep line, mean of 4", None, lambda x: x, 0.3, 4),
        ("weak line", None, lambda x: x, 4, 1),
        ("parabola", "x0 + I(x0**2)", lambda x: x - 0.03 * x**2, 0.1, 1),
    ]:
        held, fits = [], simulations // (2 if formula else 1)
        for _ in range(fits):
            line = OLSRegressor(formula=formula).fit(x[:, None], rng.normal(truth(x), sd))
            sought = rng.uniform(1, 10, 20)
            y = rng.normal(truth(sought), sd / replicates**0.5)
            found = line.predict_inverse(y, replicates=replicates)
            pairs = zip(sought, found["pieces"], strict=True)
            inside = [any(low <= each <= high for low, high in pieces) for each, pieces in pairs]
            held.append([np.mean(inside), np.mean(found["shape"] == "interval")])
        (share, bounded), error = np.mean(held, axis=0), np.std(held, axis=0)[0] / fits**0.5
        print(f"{name:22}{share:7.1%} ± {error:.1%}{bounded:7.1%}")
        state(f"inverse prediction, {name}: coverage", share, at_least=round(0.95 - 3 * error, 3))


if __name__ == "__main__":
    for part in (speed, accuracy, coverage, clusters, inverse):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
