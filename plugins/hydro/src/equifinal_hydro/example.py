"""The `catchment` demo."""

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


def write_catchment(folder: Path) -> list[str]:
    """GLUE with HYMOD: 30,000 runs on ten years of a generated catchment."""
    write_csv(folder / "catchment.csv", generate_catchment())
    study = folder / "study.toml"
    study.write_text(_STUDY, encoding="utf-8")
    return ["run", str(study), "--out", str(folder / "result")]
