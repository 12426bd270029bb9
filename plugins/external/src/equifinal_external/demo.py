"""The `external` demo."""

from pathlib import Path

import numpy as np

from equifinal import write_csv

_PROGRAM = '''\
"""Stands in for a compiled program: it reads tank.in and inputs.csv, and writes tank.out."""

with open("tank.in") as settings:
    runoff, release = (float(line.split()[0]) for line in settings)
with open("inputs.csv") as inputs, open("tank.out", "w") as output:
    next(inputs)
    print("date        flow", file=output)
    store = 0.0
    for line in inputs:
        date, rain = line.split(",")
        store += runoff * float(rain)
        print(f"{date}  {release * store:.6f}", file=output)
        store -= release * store
'''
_TEMPLATE = """\
{{runoff:10.6f}}   share of the rain that runs off
{{release:10.6f}}   share of the store that leaves each day
"""
_STUDY = """\
# GLUE with a separate program as the model. The data in tank.csv is generated, not measured.
[data]
file = "tank.csv"
observed = { flow = "flow" }

[model]
use = "external"
command = ["python", "-S", "tank.py"]        # a list, with no shell; or ["./tank"]
templates = { "tank.in" = "tank.template" }  # written anew for each run, in a fresh folder
inputs = ["rain"]                            # written there too, as inputs.csv
output = "tank.out"                          # matched to the observations by date
timeout = 30

[parameters]
runoff = "uniform(0.1, 0.9)"
release = "uniform(0.05, 0.6)"

[sampler]
use = "latin-hypercube"
runs = 200

[[measures]]
use = "nse"

[[criteria]]
use = "threshold"
min = 0.6
"""


def write_example(folder: Path) -> list[str]:
    """A leaking tank, run as a separate program, on 120 generated days. It needs no compiler."""
    rng, days = np.random.default_rng(7), np.arange(120)
    rain = (rng.gamma(0.8, 12, len(days)) * (rng.random(len(days)) < 0.3)).round(1)
    flow = np.convolve(0.45 * rain, 0.25 * 0.75**days)[: len(days)]
    flow *= rng.lognormal(0, 0.15, len(days))
    dates = np.datetime64("2020-03-01") + days
    write_csv(folder / "tank.csv", {"date": dates, "rain": rain, "flow": flow.round(3)})
    for name, text in ("tank.py", _PROGRAM), ("tank.template", _TEMPLATE), ("study.toml", _STUDY):
        (folder / name).write_text(text, encoding="utf-8")
    return ["run", str(folder / "study.toml"), "--out", str(folder / "result")]
