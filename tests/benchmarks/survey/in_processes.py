"""Costs of whole commands, with empty caches and again. Jobs are as in `in_python.py`."""

import functools
import sys
import tempfile
from pathlib import Path

import typer.main
from timing import EQUIFINAL, empty_caches, output_of, process_seconds, processor_time

import equifinal
from equifinal._cli.app import app

from .costs import Cost
from .settings import CHANGES
from .workloads import WORKLOADS

# A study may also be rejected, or not converge.
_FINISHED = 0, 3, 4
_ONE_CORE = "--workers", 1


@functools.cache
def _bare_start():
    command = sys.executable, "-c", "import numpy"
    return min(process_seconds(*command, clock=processor_time) for _ in range(3))


def _cold_and_warm(folder, *arguments, model=0.0):
    """`OUT` among the arguments stands for a new folder."""
    times = []
    with empty_caches() as caches:
        for _ in range(2):
            with tempfile.TemporaryDirectory() as out:
                command = [*EQUIFINAL, *(out if each == "OUT" else each for each in arguments)]
                how = {"statuses": _FINISHED, "folder": folder, "clock": processor_time}
                times.append(process_seconds(*command, **how, **caches))
    cold, warm = times
    yield Cost("warm", warm, _bare_start() + model, "NumPy" + " and model" * bool(model))
    yield Cost("cold", cold, warm, "warm")


def _study_file(folder, workload, *options, **changes):
    arguments = "run", workload.write(folder, **changes), "--out", "OUT", *_ONE_CORE, *options
    model = len(workload.models) * workload.runs * workload.seconds_a_run
    return _cold_and_warm(folder, *arguments, model=model)


def _on_all_cores(folder, workload):
    """On the wall clock. More cores should at least cost nothing."""
    run = *EQUIFINAL, "run", workload.write(folder), "--no-report", "--overwrite"
    one, every = (
        process_seconds(*run, *options, statuses=_FINISHED) for options in (_ONE_CORE, ())
    )
    yield Cost("warm", every, one, "one core")


def files(folder, full):
    """`equifinal run` on workloads, and with `full` on the tiny one with each listed component."""

    def job(kind, name):
        tiny = WORKLOADS["tiny"]
        return _study_file(folder, tiny, "--no-report", **CHANGES[kind](name, tiny, folder))

    for name in WORKLOADS if full else ["hourly", "12-stores", "python", "stiff", "1000-columns"]:
        yield f"study file {name}", functools.partial(_study_file, folder, WORKLOADS[name])
        yield f"all cores, {name}", functools.partial(_on_all_cores, folder, WORKLOADS[name])
    for kind in CHANGES if full else ():
        for name in equifinal.listed(kind):
            yield f"study file with {kind} {name}", functools.partial(job, kind, name)


def _uses(full):
    """Each command's arguments, in a folder that holds a study, its table and its result."""
    learners = list(equifinal.listed("learner")) if full else ["ols"]
    examples = list(equifinal.listed("example")) if full else ["catchment"]
    return {
        "run": ["study.toml --dry-run", "study.toml --out OUT --workers 1"],
        "revise": ["result --out OUT --workers 1 --set criteria.fraction=0.01"],
        "predict": ["result --out OUT --workers 1 --data table.csv"],
        "compare": ["result result --out OUT"],
        "fit": [f"{x} table.csv --target count --columns rain,pet --out OUT" for x in learners],
        "demo": [f"{name} --out OUT" for name in examples],
        "plugins": [""],
        "describe": ["hymod", "emcee", "ols"],
        "new-plugin": ["mine --kind measure --out OUT"],
        "check": ["nse", *["hymod", "sobol"] * full],
    }


def commands(folder, full):
    @functools.cache
    def prepared(case):
        home = Path(tempfile.mkdtemp(dir=folder))
        output_of(*EQUIFINAL, "run", WORKLOADS[case].write(home), "--out", home / "result")
        return home

    def job(case, command, arguments):
        return _cold_and_warm(prepared(case), command, *arguments.split())

    for command in [*typer.main.get_command(app).commands, *equifinal.listed("command")]:
        for arguments in _uses(full).get(command, ["--help"]):
            on_data = any(word in arguments for word in ("result", "table.csv"))
            for case in ["tiny", *["hourly"] * (on_data and full)]:
                name = f"equifinal {command} {arguments.partition(' --')[0]}".strip()
                name += " --dry-run" * ("--dry-run" in arguments) + f", {case}" * on_data
                yield name, functools.partial(job, case, command, arguments)
