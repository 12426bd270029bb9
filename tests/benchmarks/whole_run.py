"""A whole process, report included: `python tests/benchmarks/whole_run.py`.

`equifinal run` on the Leaf River study of `glue_study.py`, beside that file's SPOTPY and numba
script with one figure. Both are timed from outside, imports and compilation included. The peer's
figure is the observed hydrograph alone, which if anything flatters it. Both have their Python
bytecode, as after `pip install`.
"""

import compileall
import statistics
import sys
import tempfile
from pathlib import Path

from figures import state
from glue_study import RUNS, THRESHOLD, record, spotpy_side
from real_data import PRIORS, WARMUP
from timing import EQUIFINAL, empty_caches, process_seconds

STUDY = """\
seed = 1
data = {{ file = "leaf.csv", observed = {{ flow = "flow" }}, warmup = {warmup} }}
model = {{ use = "hymod" }}
parameters = {{ {priors} }}
sampler = {{ use = "latin-hypercube", runs = {runs} }}
measures = [{{ use = "nse" }}]
criteria = [{{ use = "threshold", min = {threshold} }}]
"""


def peer(picture):
    import matplotlib.pyplot as plt

    _, kept, coverage = spotpy_side()
    plt.plot(record()[2][WARMUP:])
    plt.title(f"{kept} runs, whose bounds hold {coverage:.0%}")
    plt.savefig(picture)


def write_study(folder):
    import equifinal

    columns = dict(zip(["rain", "pet", "flow"], record(), strict=True))
    equifinal.write_csv(folder / "leaf.csv", columns)
    priors = ", ".join(f'{name} = "{prior}"' for name, prior in PRIORS.items())
    text = STUDY.format(warmup=WARMUP, priors=priors, runs=RUNS, threshold=THRESHOLD)
    (folder / "study.toml").write_text(text)


def main():
    repository = Path(__file__).resolve().parents[2]
    for source in repository / "framework/src", *repository.glob("plugins/*/src"):
        compileall.compile_dir(source, quiet=1)
    with tempfile.TemporaryDirectory() as name, empty_caches() as caches:
        folder = Path(name)
        write_study(folder)
        script = sys.executable, __file__, "--peer", folder / "peer.png"
        theirs = process_seconds(*script, MPLBACKEND="Agg")
        run = *EQUIFINAL, "run", folder / "study.toml", "--out"
        first, *later = (process_seconds(*run, folder / f"result{n}", **caches) for n in range(4))
        size = (folder / "result0/report.html").stat().st_size
    print(f"{'SPOTPY and numba, one figure':<36}{theirs:6.2f} s")
    for label, ours in ("compiling the model", first), ("thereafter", statistics.median(later)):
        print(f"{'equifinal run, ' + label:<36}{ours:6.2f} s{theirs / ours:6.1f} times faster")
        state(f"whole process with its report, {label}: times SPOTPY", theirs / ours, at_least=10)
    print(f"The report is {size / 1e6:.2f} MB.")
    for command in "--help", "plugins":
        took = statistics.median(process_seconds(*EQUIFINAL, command) for _ in range(5))
        print(f"equifinal {command} takes {took:.2f} s.")
        state(f"equifinal {command}: seconds", took, at_most=0.4)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        peer(*sys.argv[2:])
    else:
        main()
