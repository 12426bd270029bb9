"""A problem as the files of a study."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from equifinal import InputError, did_you_mean, write_csv

from ..mathml import Formula, number
from ..names import names_in
from .observations import Observations
from .priors import is_estimated, prior_of
from .problem import Problem, start_of
from .protocols import Protocols, Step
from .symbols import Symbols
from .toml import section

STUDY, EXPERIMENTS, MEASUREMENTS, NOMINAL = FILES = (
    "study.toml",
    "experiments.csv",
    "measurements.csv",
    "nominal.csv",
)
_HEADING = f"""\
# A PEtab problem, as a study. For the likelihood at its nominal parameters, run it with
#     --set sampler.use=design --set sampler.file={NOMINAL}
"""


class ImportedStudy:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.symbols = symbols = Symbols(problem)
        self.protocols = Protocols(symbols)
        self.observations = Observations(self.protocols)
        self.columns = {x: symbols.new(x) for x in ("experiment", "time", "observable", "value")}
        rows = {symbols.names[id]: row for id, row in symbols.parameters.items()}
        self.estimated = {name: row for name, row in rows.items() if is_estimated(row)}
        if not self.estimated:
            raise InputError("nothing is estimated.", str(problem.files.tables["parameter"][0]))
        self.nominal = {
            name: row["nominalValue"].number()
            if row["nominalValue"] or name not in self.estimated
            else math.nan
            for name, row in rows.items()
        }
        self.read = self._read()
        self.unread = [name for name in self.estimated if name not in self.read]
        for id, cell in symbols.targets.items():
            if id not in symbols.model.names and symbols.names[id] not in self.read:
                advice = did_you_mean(id, symbols.model.names)
                cell.refuse(f'nothing reads "{id}", and the model has no such id. {advice}')
        self.text = "\n".join([_HEADING, *self._sections()])

    def notes(self) -> Iterator[str]:
        """What the study leaves out, or the user should know."""
        if self.unread:
            yield f"Nothing reads {_some(self.unread)}, so the data cannot inform them."
        if lacking := [name for name in self.estimated if math.isnan(self.nominal[name])]:
            yield f"{NOMINAL} has no value for {_some(lacking)}, since the problem gives none."
        if any(row["initializationPriorType"] for row in self.estimated.values()):
            yield "The initialization priors are left out, since they are no part of the posterior."

    def write(self, folder: Path) -> None:
        experiment, time, observable, value = self.columns.values()
        observations, measurements = self.observations, self.problem.measurements
        pairs = zip(observations.experiments, measurements, observations.times, strict=True)
        starts = {
            name: its_time
            if x.time == math.inf
            else start_of(self.problem.experiments[x.experiment])
            for name, x, its_time in pairs
        }
        write_csv(folder / EXPERIMENTS, {experiment: list(starts), time: list(starts.values())})
        table: dict[str, Any] = {
            experiment: observations.experiments,
            time: observations.times,
            observable: [observations.outputs[x.observable] for x in measurements],
            value: [x.value for x in measurements],
        }
        write_csv(folder / MEASUREMENTS, table | observations.noise_columns)
        write_csv(folder / NOMINAL, {name: [self.nominal[name]] for name in self.estimated})
        (folder / STUDY).write_text(self.text, "utf-8")

    def _sections(self) -> Iterator[str]:
        experiment, time, observable, value = self.columns.values()
        model, version = self.symbols.model, self.problem.files.version
        yield section("[data]", {"file": EXPERIMENTS, "time": time, "missing": []})
        keys: dict[str, Any] = {"file": MEASUREMENTS, "time": time, "names_from": observable}
        yield section("[[observations]]", keys | {"values_from": value, "missing": []})
        keys = {"use": "ode", "start": 0, "experiments": experiment, "equations": self._equations()}
        yield section("[model]", keys)
        yield section("[model.states]", model.states)
        yield from (section("[[model.events]]", event) for event in model.events)
        if conditions := self.protocols.conditions:
            yield section("[model.conditions]", conditions)
        protocols = {name: _brief(steps) for name, steps in self.observations.steps.items()}
        if any(steps != name for name, steps in protocols.items()):
            yield section("[model.protocols]", protocols)
        priors = {name: prior_of(row, version) for name, row in self.estimated.items()}
        fixed = {x: y for x, y in self.nominal.items() if x in self.read and x not in priors}
        yield section("[parameters]", priors | fixed)
        yield section("[sampler]", {"use": "emcee"})
        yield from (section("[[measures]]", measure) for measure in self.observations.measures)

    def _equations(self) -> str:
        model, constants = self.symbols.model, []
        targets = {(model.names | model.starts).get(id) for id in self.symbols.targets}
        for name, value in model.parameters.items():
            if name in self.nominal or not (name in self.read or name in targets):
                continue
            if value is not None:
                constants.append(f"{name} = {number(value).text}")
            elif name not in targets:
                problem = f'"{name}" has no value, in the model or in the tables.'
                raise InputError(problem, str(self.problem.files.model))
        unread = [f"{self.symbols.new('unread')} = {name}" for name in self.unread]
        parts = {
            "The constants of the model's file": constants,
            "The model": model.equations.splitlines(),
            "The observables": self.observations.lines,
            "The problem estimates these, though nothing reads them": unread,
        }
        return "\n".join("\n".join([f"# {x}", *lines, ""]) for x, lines in parts.items() if lines)

    def _read(self) -> set[str]:
        """The names that anything reads."""
        model, observations = self.symbols.model, self.observations
        parts = [model.states, model.events, self.protocols.conditions, observations.steps]
        texts = [*_texts([*parts, [x["sigma"] for x in observations.measures]]), model.equations]
        return {name for text in (*texts, *observations.lines) for name in names_in(text)}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Formula | str):
        yield value if isinstance(value, str) else value.text
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


def _brief(steps: list[Step]) -> Any:
    """A protocol in its shortest spelling."""
    brief: list[Any] = []
    for step in steps:
        parts = list(filter(None, step["set"]))
        step = step | {"set": parts[0] if len(parts) == 1 else parts}
        brief.append({key: value for key, value in step.items() if value != []})
    if len(brief) == 1 and brief[0].keys() == {"set"} and isinstance(brief[0]["set"], str):
        return brief[0]["set"]
    return [] if brief == [{}] else brief


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
