"""A problem's observables and measurements, as equations, measures and a table."""

import collections
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..mathml import Binding, Formula, number
from .formulas import translated
from .problem import Measurement, placeholders, unused
from .protocols import Protocols, Step, Values
from .tables import NUMBER, Cell, Row

_MEASURES = {"normal": "gaussian", "laplace": "laplace"}


class Observations:
    """A placeholder that always has one value is replaced by it. Otherwise one of an observable
    is set by each experiment, and one of the noise is read from the table of measurements."""

    def __init__(self, protocols: Protocols) -> None:
        self.protocols, self.symbols = protocols, protocols.symbols
        self.problem = self.symbols.problem
        self.outputs: dict[str, str] = {}
        """The name of each observable that is measured."""
        self.lines: list[str] = []
        self.measures: list[dict[str, Any]] = []
        self.noise_columns: dict[str, Any] = {}
        self._column_names: dict[str, str] = {}
        self._set_by_experiments: dict[str, dict[str, str]] = collections.defaultdict(dict)
        rows = collections.defaultdict(list)
        for row, measurement in enumerate(self.problem.measurements):
            rows[measurement.observable].append(row)
        for id, observable in self.problem.observables.items():
            if id in rows:
                self._add(id, observable, rows[id])
        self.steps: dict[str, list[Step]] = {}
        """The protocols, of which an experiment of the problem may need several."""
        self._variants: dict[tuple[str, bool], dict[str, Values]] = collections.defaultdict(dict)
        self.experiments = list(map(self._experiment, self.problem.measurements))
        self.times = [
            self.problem.experiments[x.experiment][-1].time if x.time == math.inf else x.time
            for x in self.problem.measurements
        ]

    def _add(self, id: str, observable: Row, rows: list[int]) -> None:
        self.outputs[id] = output = self.symbols.new(id)
        measurements = [self.problem.measurements[row] for row in rows]
        numbered, local = self.problem.files.version == 1, {}
        for name in placeholders(observable, "observable", numbered):
            local[name], *others = {self._override(x.overrides[name]) for x in measurements}
            if others:
                self._set_by_experiments[id][name] = its_name = self.symbols.new(name)
                self.lines.append(
                    f"{its_name} = math.nan  # Each experiment that measures it sets it."
                )
                local[name] = Formula(its_name)
        formula = translated(observable["observableFormula"], self._name_of(local))
        self.lines.append(f"{output} = {formula.text}")
        for position, name in enumerate(placeholders(observable, "noise", numbered), 1):
            values = [self._override(x.overrides[name]) for x in measurements]
            local[name] = self._by_measurement(position, rows, values)
        local[id] = Formula("simulated")
        sigma = translated(observable["noiseFormula"], self._name_of(local)).text
        sigma = re.sub(rf"(?<!\w)\({re.escape(formula.text)}\)", "simulated", sigma)
        use, transform = self._distribution(observable)
        for each in measurements if transform else ():
            if each.value <= 0:
                each.row["measurement"].refuse(f'"{id}" is on a log scale, so it must be above 0.')
        measure = {"use": use, "output": output, "sigma": Formula(sigma)}
        self.measures.append(measure | ({"transform": transform} if transform else {}))

    def _name_of(self, local: Mapping[str, Formula]) -> Callable[[str], Formula]:
        return lambda name: local[name] if name in local else self.symbols.formula(name)

    def _override(self, cell: Cell) -> Formula:
        if NUMBER.fullmatch(cell.text):
            return number(cell.number())
        return Formula(self.symbols.parameter(cell))

    def _distribution(self, observable: Row) -> tuple[str, str]:
        """The measure, and its transform if it has one."""
        cell, scale = observable["noiseDistribution"], observable["observableTransformation"]
        if self.problem.files.version == 1:
            transform = scale.among(("lin", "log", "log10"), "a transformation", "lin")
            family = cell.among(_MEASURES, "a noise distribution of format 1", "normal")
            return _MEASURES[family], transform.removeprefix("lin")
        if scale.text not in ("", "lin"):
            scale.refuse('format 2 has no such column. Write "log-normal" as noiseDistribution.')
        known = [scale + family for scale in ("", "log-", "log10-") for family in _MEASURES]
        transform, _, family = cell.among(known, "a noise distribution", "normal").rpartition("-")
        return _MEASURES[family], transform

    def _by_measurement(self, position: int, rows: list[int], values: list[Formula]) -> Formula:
        """Numbers stand in one column. Another counts which parameter a measurement has instead."""
        if len(set(values)) == 1:
            return values[0]
        names = list(dict.fromkeys(x.text for x in values if not NUMBER.fullmatch(x.text)))
        choices = list(names)
        if any(x.text not in names for x in values):
            numbers = [math.nan if x.text in names else float(x.text) for x in values]
            choices.append(self._column(f"noise{position}", rows, numbers))
        if not names:
            return Formula(choices[0])
        counts = {name: count for count, name in enumerate(names, 1)}
        which = self._column(
            f"noise{position}_parameter", rows, [counts.get(x.text, 0) for x in values]
        )
        branches = [f"{x} if {which} == {counts[x]} else " for x in choices[:-1]]
        return Formula("".join(branches) + choices[-1], Binding.CHOICE)

    def _column(self, name: str, rows: list[int], values: list[Any]) -> str:
        if name not in self._column_names:
            self._column_names[name] = its_name = self.symbols.new(name)
            self.noise_columns[its_name] = np.full(len(self.problem.measurements), np.nan)
        self.noise_columns[self._column_names[name]][rows] = values
        return self._column_names[name]

    def _experiment(self, measurement: Measurement) -> str:
        """The first variant of its experiment whose placeholders agree with its own."""
        id, steady = measurement.experiment, measurement.time == math.inf
        names = self._set_by_experiments[measurement.observable]
        own = {name: self._override(measurement.overrides[x]) for x, name in names.items()}
        variants = self._variants[id, steady]
        agree = (
            x for x, its in variants.items() if all(its.get(k, v) == v for k, v in own.items())
        )
        if (name := next(agree, None)) is None:
            taken = {*self.steps, *self.protocols.steps.keys() - {id}}
            name = unused(f"{id}_steady" if steady else id, taken)
            steps = self.steps[name] = [dict(step) for step in self.protocols.steps[id]]
            timed = next(step for step in steps if "steady" not in step)
            timed["set"] = [*timed["set"], variants.setdefault(name, {})]
            steps[-1] |= {"steady": True} if steady else {}
        variants[name] |= own
        return name
