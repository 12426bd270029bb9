"""The `sir` demo."""

from pathlib import Path

import numpy as np

from equifinal import write_csv

from .generation import generate, write_study

_STUDY = '''\
# An epidemic in a town of 50,000, from the cases that were reported each week.
# The data in cases.csv is generated, not measured: R0 = 1.8, period = 5, seeds = 10,
# reporting = 0.3 and dispersion = 30.
seed = 1

[data]
file = "cases.csv"
time = "day"
observed = { cases = "cases" }

[model]
use = "ode"
start = 0                           # the first count, on day 7, covers the week from here
states = { S = "N - seeds", I = "seeds", reported = 0 }
changes = { cases = "reported" }    # a count is the rise in this state since the last count
equations = """
infections = R0 / period * S * I / N
dS/dt = -infections
dI/dt = infections - I / period
dreported/dt = reporting * infections
"""

[parameters]
N = 50000
R0 = "lognormal(0.7, 0.5)"          # those whom one case infects, at first
period = "lognormal(1.6, 0.2)"      # days for which a case is infectious
seeds = "lognormal(2, 1.5, high=1000)"   # cases on day 0
reporting = "uniform(0, 1)"         # share of the cases that is reported
dispersion = "lognormal(3, 1.5)"    # the larger, the nearer the counts are to Poisson's

[sampler]
use = "emcee"

[[measures]]
use = "negative-binomial"
dispersion = "dispersion"
'''


def write_sir(folder: Path) -> list[str]:
    """Bayesian inference for an epidemic, from generated weekly counts."""
    days, dispersion = 7 * np.arange(1, 21), 30
    truth = {"N": 50_000, "R0": 1.8, "period": 5, "seeds": 10, "reporting": 0.3}
    expected = generate(_STUDY, truth, days)
    cases = np.random.default_rng(1).negative_binomial(
        dispersion, dispersion / (dispersion + expected)
    )
    write_csv(folder / "cases.csv", {"day": days, "cases": cases})
    return write_study(folder, _STUDY)
