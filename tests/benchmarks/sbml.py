"""The SBML Test Suite's time courses, each of which passes, is refused, or is wrong.

python tests/benchmarks/sbml.py [CASE ...]
"""

import collections
import re
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from figures import state
from real_data import SHARED

from equifinal import InputError
from equifinal_sbml import simulate


def judged(folder):
    """The verdict, and its reason. The rule and the tolerances are the suite's own."""
    lines = (folder / f"{folder.name}-settings.txt").read_text().splitlines()
    settings = {key: x.replace(",", " ").split() for key, _, x in (y.partition(":") for y in lines)}
    start, duration, steps, absolute, relative = (
        float(settings[key][0]) for key in ("start", "duration", "steps", "absolute", "relative")
    )
    times = start + duration * np.arange(steps + 1) / steps
    outputs = [f"[{x}]" if x in settings["concentration"] else x for x in settings["variables"]]
    try:
        got = simulate(folder / f"{folder.name}-sbml-l3v2.xml", times, outputs).to_numpy()
    except InputError as error:
        return "refused", error.problem
    right = pd.read_csv(folder / f"{folder.name}-results.csv").to_numpy(float)[:, 1:]
    wrong = np.argwhere(~np.isclose(got, right, relative, absolute, equal_nan=True))
    for row, column in wrong[:1]:
        found = f"{outputs[column]} at {times[row]:g} is {got[row, column]:.9g}"
        return "wrong", f"{found}, not {right[row, column]:.9g}; {len(wrong)} values in all"
    return "passed", ""


def main(chosen):
    cases = pd.read_csv(SHARED / "sbml/cases.csv", dtype=str, index_col="case")
    cases = cases.loc[chosen] if chosen else cases
    verdicts, refusals = {}, collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(SHARED / "sbml/cases.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        for case, core in cases["core"].items():
            verdicts[case], reason = judged(Path(folder, case))
            if verdicts[case] == "refused":
                refusals[re.sub(r'^.*?: |"[^"]*"', "", reason)] += 1
            if verdicts[case] == "wrong" or (reason and core == "yes"):
                print(f"{case}: {verdicts[case]}: {reason}", flush=True)
    cases["verdict"] = pd.Series(verdicts)
    print(pd.crosstab(cases["core"], cases["verdict"], margins=True))
    for reason, count in refusals.most_common():
        print(f"{count:5} refused: {reason}")
    passed = cases["verdict"] == "passed"
    core = 100 * passed[cases["core"] == "yes"].mean()
    state("SBML Test Suite: core cases that pass, %", core, at_least=99)
    state("SBML Test Suite: cases that pass", passed.sum())
    state("SBML Test Suite: cases with a wrong value", sum(cases["verdict"] == "wrong"), at_most=0)


if __name__ == "__main__":
    main(sys.argv[1:])
