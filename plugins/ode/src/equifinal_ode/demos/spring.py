"""The `spring` demo."""

from pathlib import Path

import numpy as np

from equifinal import write_csv

from .generation import generate, write_study

_STUDY = '''\
# A mass on a spring with a damper, pushed for two seconds. What do 20 noisy positions say about it?
# The data in spring.csv is generated, not measured: c = k = 1, a start at rest, and sigma = 0.05.
# Afterwards, for a band on a finer grid:  equifinal predict result --times 0..15 --out forecast
seed = 1

[data]
file = "spring.csv"                 # relative to this file
time = "t"
observed = { y = "y" }              # the model's name = the column

[model]
use = "ode"
states = { y = "y_init", v = "v_init" }   # initial values, at the first time
equations = """
force = 1 if t < 2 else 0           # the solver stops at the switch
dy/dt = v
dv/dt = (-k*y - c*v + force) / m
"""

[parameters]                        # a prior, or a number to fix it
m = 1.0
y_init = "normal(0, 10)"
v_init = "normal(0, 10)"
c = "halfnormal(10)"
k = "halfnormal(10)"
sigma = "halfnormal(10)"

[sampler]
use = "emcee"                       # runs until it has converged

[[measures]]
use = "gaussian"
sigma = "sigma"                     # a parameter, or a number
'''


def write_spring(folder: Path) -> list[str]:
    """Bayesian inference for a pushed spring, from 20 generated observations."""
    times = np.arange(20) / 2
    truth = {"m": 1, "y_init": 0, "v_init": 0, "c": 1, "k": 1}
    positions = generate(_STUDY, truth, times) + np.random.default_rng(0).normal(0, 0.05, 20)
    write_csv(folder / "spring.csv", {"t": times, "y": positions.round(4)})
    return write_study(folder, _STUDY)
