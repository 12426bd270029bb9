"""The `catchment` and `rejected` demos."""

from pathlib import Path

from equifinal import write_csv

from .generated_catchment import generate_catchment

_STUDY = """\
# GLUE with the HYMOD rainfall-runoff model. The data in catchment.csv is generated, not measured.
# To use your own, change the file and the column names. All three series are in mm a day.
seed = 1

[data]
file = "catchment.csv"              # relative to this file
time = "date"
inputs = { rain = "P", pet = "E" }  # the model's name = the column
observed = { flow = "Q" }           # days without a flow are simulated, but not scored
warmup = 365                        # so is the first year, while the stores fill

[model]
use = "hymod"                       # `equifinal plugins` lists the others

[parameters]                        # a prior, or a number to fix it
cmax = "uniform(1, 500)"            # largest capacity of the soil, mm
bexp = "uniform(0.1, 2)"            # unevenness of that capacity
alpha = "uniform(0.1, 0.99)"        # share of runoff that is quick
ks = "uniform(0.001, 0.1)"          # release rate of the slow tank, a day
kq = "uniform(0.1, 0.99)"           # release rate of each quick tank, a day

[sampler]
use = "latin-hypercube"             # or "monte-carlo", "sobol"
runs = 30000

[[measures]]                        # how a run is scored, and then weighted
use = "nse"

[[criteria]]                        # which runs are behavioural
use = "threshold"
measure = "nse"
min = 0.75
"""

_REJECTED = """\
# A study in which every run is rejected. The data in catchment.csv is generated, not measured.
# This catchment stores its winter rain as snow, and HYMOD has no snow: see where the runs miss.
# Then try the other structure, by adding `snow = true` under [model] and `temperature = "T"` to
# the inputs.
seed = 1
likelihood = ["limits"]

[data]
file = "catchment.csv"
time = "date"
inputs = { rain = "P", pet = "E" }
observed = { flow = "Q" }
warmup = 365

[model]
use = "hymod"                       # with its default priors

[sampler]
use = "latin-hypercube"
runs = 10000

[[measures]]                        # set before any run, from what is known of the data's errors
use = "limits"
relative = 0.4                      # a flow may be out by 40% ...
absolute = 0.2                      # ... and 0.2 mm more
tolerate = 0.1                      # one in ten may be out by more than that

[[measures]]                        # reported, but it neither weighs nor rejects
use = "nse"

[[criteria]]
use = "limits"
"""


def write_catchment(folder: Path) -> list[str]:
    """GLUE with HYMOD: 30,000 runs on ten years of a generated catchment."""
    return _written(folder, _STUDY, snow=False)


def write_rejected(folder: Path) -> list[str]:
    """Every run is rejected, because the generated catchment has snow and the model has none."""
    return _written(folder, _REJECTED, snow=True)


def _written(folder: Path, text: str, snow: bool) -> list[str]:
    write_csv(folder / "catchment.csv", generate_catchment(snow=snow))
    study = folder / "study.toml"
    study.write_text(text, encoding="utf-8")
    return ["run", str(study), "--out", str(folder / "result")]
