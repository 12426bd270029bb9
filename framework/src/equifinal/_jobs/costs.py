"""What a study will cost in time, memory and disk, and refusing one that cannot fit."""

import shutil
from pathlib import Path

import attrs
import numpy as np

from .._arrays import Floats
from .._contracts.sampler import Evaluation
from .._engine.engine import Engine
from .._engine.evaluator import RunLog
from .._errors import InputError, blamed
from .._study.checked import CheckedStudy
from .._text_table import duration
from .memory import memory_limit

# Measured on studies of a million runs: a fixed part, and so much for each figure of a run.
_BASE_MEMORY = 250e6
_MEMORY_A_FIGURE = 32
_DISK_A_FIGURE = 36
_TRIAL_RUNS = 3
_TRIAL_SECONDS = 0.2


@attrs.frozen
class Costs:
    runs: int | None
    memory: float
    disk: float


def costs_of(assembly: CheckedStudy) -> Costs:
    """A sampler that steers itself may stop long before its budget, so this is its most."""
    budget = assembly.sampler.component.budget
    runs = budget and budget * len(assembly.problems)
    parameters = {name for problem in assembly.problems for name in problem.space.names}
    figures = (runs or 0) * (len(parameters) + len(assembly.judge.scores) + 3)
    return Costs(runs, _BASE_MEMORY + figures * _MEMORY_A_FIGURE, figures * _DISK_A_FIGURE)


def check_fits(assembly: CheckedStudy, out: Path | None) -> None:
    if assembly.sampler.component.targeted:
        return
    costs, (memory, whose) = costs_of(assembly), memory_limit()
    if costs.memory > memory:
        raise InputError(
            f"{costs.runs:,} runs need about {_size(costs.memory)} of memory, and {whose} "
            f"{_size(memory)}. Ask for fewer runs, or for more memory."
        )
    if out is not None:
        free = shutil.disk_usage(next(x for x in (out, *out.absolute().parents) if x.exists())).free
        if costs.disk > free:
            raise InputError(
                f"the result of {costs.runs:,} runs takes about {_size(costs.disk)}, and {out} "
                f"has {_size(free)} free. Make room, or ask for fewer runs."
            )


class _Enough(BaseException):
    """Stops a sampler once it has asked for its trial runs."""


def trial(assembly: CheckedStudy, engine: Engine) -> str:
    """Make the first few runs that the sampler asks for, and say what all would cost."""
    costs, lines, seconds = costs_of(assembly), ["The study is sound."], []
    for number, problem in enumerate(assembly.problems):
        log = RunLog(engine, number)
        _try(assembly, log, engine, number)
        seconds.append(engine.workers.seconds_a_run(number))
        lines.append(
            f"{problem.name}: {len(problem.space.names)} sampled parameters, "
            f"{len(problem.dataset):,} rows; "
            f"{log.runs:,} trial runs of {duration(seconds[-1])} each."
        )
        if log.failures:
            lines.append(
                f"  {len(log.failures):,} failed. The first: {log.failures[min(log.failures)]}"
            )
    if costs.runs:
        total, cores = costs.runs * float(np.mean(seconds)), engine.workers.count
        lines.append(
            f"{costs.runs:,} runs would take about {duration(total)} on one core, or "
            f"{duration(total / cores)} on {cores}, with {_size(costs.memory)} of memory and "
            f"{_size(costs.disk)} of disk."
        )
        if assembly.sampler.component.targeted:
            lines.append("That is the sampler's whole budget. It may be done with a small part.")
    return "\n".join(lines)


def _try(assembly: CheckedStudy, log: RunLog, engine: Engine, number: int) -> None:
    problem = assembly.problems[number]

    class FirstRuns(RunLog):
        def __call__(self, values: Floats, /) -> Evaluation:
            log(values[:_TRIAL_RUNS])
            more = int(_TRIAL_SECONDS / max(engine.workers.seconds_a_run(number), 1e-6))
            log(values[_TRIAL_RUNS : more * 16 if problem.model.component.compiled else more])
            raise _Enough

    try:
        with blamed(assembly.sampler):
            rng = np.random.default_rng(problem.seed)
            assembly.sampler.component.sample(problem.space, rng, FirstRuns(engine, number))
    except _Enough:
        log.look_up(np.arange(0))


def _size(count: float) -> str:
    if count >= 1e9:
        return f"{count / 1e9:,.1f} GB"
    return f"{count / 1e6:.0f} MB" if count >= 1e7 else f"{count / 1e3:,.0f} kB"
