"""A whole process, report included: `python tests/benchmarks/whole_run.py [FILE]`.

`equifinal run` on the Leaf River study of `glue_study.py`, beside that file's SPOTPY and numba
script with one figure. Both are timed from outside, imports and compilation included. The peer's
figure is the observed hydrograph alone, which if anything flatters it.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from glue_study import LEAF_RIVER, RANGES, RUNS, THRESHOLD, WARMUP, record, spotpy_side

STUDY = """\
seed = 1
data = {{ file = "leaf.csv", observed = {{ flow = "flow" }}, warmup = {warmup} }}
model = {{ use = "hymod" }}
parameters = {{ {priors} }}
sampler = {{ use = "latin-hypercube", runs = {runs} }}
measures = [{{ use = "nse" }}]
criteria = [{{ use = "threshold", min = {threshold} }}]
"""


def peer(file, picture):
    import matplotlib.pyplot as plt

    _, kept, coverage = spotpy_side(file)
    plt.plot(record(file)[2][WARMUP:])
    plt.title(f"{kept} runs, whose bounds hold {coverage:.0%}")
    plt.savefig(picture)


def write_study(file, folder):
    import equifinal

    columns = dict(zip(["rain", "pet", "flow"], record(file), strict=True))
    equifinal.write_csv(folder / "leaf.csv", columns)
    priors = ", ".join(f'{name} = "uniform{limits}"' for name, limits in RANGES.items())
    text = STUDY.format(warmup=WARMUP, priors=priors, runs=RUNS, threshold=THRESHOLD)
    (folder / "study.toml").write_text(text)


def seconds(folder, *arguments):
    settings = {"MPLBACKEND": "Agg", "EQUIFINAL_CACHE": str(folder / "kernels")}
    command, started = [sys.executable, *map(str, arguments)], time.perf_counter()
    subprocess.run(command, cwd=folder, env=os.environ | settings, check=True, capture_output=True)
    return time.perf_counter() - started


def main(file=LEAF_RIVER):
    file = Path(file).resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_study(file, folder)
        theirs = seconds(folder, Path(__file__).resolve(), "--peer", file, "peer.png")
        run = ("-m", "equifinal", "run", "study.toml", "--out")
        first, *later = (seconds(folder, *run, f"result{trial}") for trial in range(4))
        size = (folder / "result0/report.html").stat().st_size
    print(f"{'SPOTPY and numba, one figure':<36}{theirs:6.2f} s")
    for label, ours in ("compiling the model", first), ("thereafter", statistics.median(later)):
        print(f"{'equifinal run, ' + label:<36}{ours:6.2f} s{theirs / ours:6.1f} times faster")
    print(f"The report is {size / 1e6:.2f} MB.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        peer(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
