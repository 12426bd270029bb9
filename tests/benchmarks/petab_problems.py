"""PEtab: its test suite, the likelihoods of published problems, and the wait for the first.

Arguments are any of `suite`, `likelihoods` and `start`, and perhaps parts of problems' names.
"""

import contextlib
import io
import math
import sys
import tempfile
import tomllib
from pathlib import Path

import figures
import pandas as pd
import yaml
from real_data import SHARED
from timing import EQUIFINAL, empty_caches, process_seconds, processor_time

import equifinal
from equifinal_sbml.petab.command import import_problem

DATA = SHARED / "petab"
NOMINAL = {"sampler.use": "design", "sampler.file": "nominal.csv"}
SENSITIVE = "Chen_MSB2009", "Smith_BMCSystBiol2013"
FIRST_LIKELIHOOD = """
import math, os, equifinal
from equifinal_glue import Design

class Once(Design):
    def sample(self, space, rng, evaluate):
        os._exit(not math.isfinite(evaluate(self.draw(space)).log_likelihood[0]))

equifinal.load_study("study.toml", {"sampler": Once(file="nominal.csv")}).run(workers=1)
"""


@contextlib.contextmanager
def imported(problem):
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.redirect_stdout(io.StringIO()):
            import_problem(problem, Path(folder))
        yield Path(folder, "study.toml")


def log_likelihood(problem):
    with imported(problem) as file:
        result = equifinal.load_study(file, NOMINAL).run(progress=False, workers=1)
    return sum(float(scores[0]) for scores in result.ensemble.scores.values())


def problems(wanted):
    files = sorted(DATA.glob("problems/*/*.yaml"))
    return {
        x.parent.name: x for x in files if not wanted or any(y in x.parent.name for y in wanted)
    }


def suite(_):
    for version, least in ("v1.0.0", 20), ("v2.0.0", 28):
        passed = wrong = 0
        for case in sorted((DATA / "test_suite" / version).iterdir()):
            solution = yaml.safe_load((case / f"_{case.name}_solution.yaml").read_text())
            try:
                found = log_likelihood(case / f"_{case.name}.yaml")
            except equifinal.InputError as error:
                print(f"{version} {case.name} is refused: {error}")
                continue
            right = abs(found - solution["llh"]) <= solution["tol_llh"]
            passed, wrong = passed + right, wrong + (not right)
            if not right:
                print(f"{version} {case.name} is WRONG: {found}, for {solution['llh']}")
        print(f"{version}: {passed} pass, {wrong} wrong")
        figures.state(f"PEtab suite {version}: cases that pass", passed, at_least=least)
        figures.state(f"PEtab suite {version}: wrong values", wrong, at_most=0)


def likelihoods(wanted):
    references, misses = pd.read_csv(DATA / "reference.csv", index_col=0).nominal, 0
    for name, problem in problems(wanted).items():
        found, reference = log_likelihood(problem), references[name]
        allowed = 1e-4 * abs(reference) if name in SENSITIVE else 0.01
        if math.isnan(reference):
            verdict, remark = "" if math.isfinite(found) else "MISSED", "no reference"
        else:
            verdict = "" if abs(found - reference) <= allowed else "MISSED"
            remark = f"off by {found - reference:.1e}"
        misses += bool(verdict)
        print(f"{name:<28}{found:>14.4f}  {remark} {verdict}", flush=True)
    figures.state("PEtab problems: nominal log-likelihoods that miss", misses, at_most=0)


def processor_seconds(problem, *command):
    """Of the import and then this command, each in a new process, with nothing compiled before."""
    with empty_caches() as environment, tempfile.TemporaryDirectory() as folder:
        how = {"clock": processor_time, "folder": folder, "statuses": (0, 4), **environment}
        commands = (*EQUIFINAL, "import", problem, "--out", "."), command
        return sum(process_seconds(*each, **how) for each in commands)


def start(wanted):
    settings = [word for key, value in NOMINAL.items() for word in ("--set", f"{key}={value}")]
    run = *EQUIFINAL, "run", "study.toml", "--no-report", "--workers", "1", *settings
    print(f"{'processor seconds':<28}states  first likelihood  whole result")
    slowest = 0
    for name, problem in problems(wanted).items():
        with imported(problem) as file:
            states = len(tomllib.loads(file.read_text())["model"]["states"])
        if states <= 40:
            first = processor_seconds(problem, sys.executable, "-c", FIRST_LIKELIHOOD)
            whole, slowest = processor_seconds(problem, *run), max(slowest, first)
            print(f"{name:<28}{states:>6}{first:>18.2f}{whole:>14.2f}", flush=True)
    figures.state("PEtab problems: seconds to the first likelihood, at most", slowest, at_most=3)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (suite, likelihoods, start)}
    for part in [x for x in sys.argv[1:] if x in parts] or parts:
        parts[part]([x for x in sys.argv[1:] if x not in parts])
