"""A problem's conditions and experiments, as the `conditions` and `protocols` of an `ode`."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from equifinal import InputError

from ..mathml import Formula, number, product
from ..names import TIME, names_in
from .formulas import translated
from .problem import Period, unused
from .symbols import Symbols
from .tables import Cell

Values = dict[str, Formula]
Step = dict[str, Any]


class Protocols:
    """A first period's values replace the model's initial ones, and so act on all that rests on
    those. A later period's change nothing but their own targets."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.problem = symbols, symbols.problem
        self.model, self.quantities = symbols.model, symbols.quantities
        self.conditions: dict[str, Values] = {}
        self.steps = {id: self._steps(its) for id, its in self.problem.experiments.items()}

    def _steps(self, periods: tuple[Period, ...]) -> list[Step]:
        steps: list[Step] = []
        for period in periods:
            named, further = self._later(period, periods[0]) if steps else self._first(period)
            parts = [self._named(id, values) for id, values in named.items() if values]
            step: Step = {"set": [*parts, *[further] * bool(further)]}
            if period.time == -math.inf:
                step = ({"at": 0} if periods[1].time < 0 else {}) | step | {"steady": True}
            elif period.time or (steps and "steady" not in steps[-1]):
                step = {"at": period.time} | step
            steps.append(step)
        return steps

    def _named(self, id: str, values: Values) -> str:
        """A condition that both begins experiments and comes later in one may take two forms."""
        others = {name for name, its in self.conditions.items() if its != values}
        name = unused(id, others | self.problem.conditions.keys() - {id})
        self.conditions[name] = values
        return name

    def _cells(self, condition: str) -> Iterator[tuple[str, Cell]]:
        cells = self.problem.conditions[condition].items()
        return ((self.symbols.id(target), cell) for target, cell in cells)

    def _first(self, period: Period) -> tuple[dict[str, Values], Values]:
        names = self.symbols.names | self.model.starts
        return {
            id: {names[x]: translated(cell, self._at_start) for x, cell in self._cells(id) if cell}
            for id in period.conditions
        }, {}

    def _at_start(self, written: str) -> Formula:
        """A parameter of the table, or the value that the model's file gives to a constant."""
        formula, id = self.symbols.formula(written), self.symbols.id(written)
        if id in self.symbols.parameters or formula.text == TIME:
            return formula
        if (value := self.model.parameters.get(formula.text)) is None:
            raise InputError(
                f'to read "{id}" here is not supported: only the parameter table and the constants '
                "of the model that have a plain value can be."
            )
        return number(value)

    def _later(self, period: Period, first: Period) -> tuple[dict[str, Values], Values]:
        given = {id: dict(self._later_values(id, first)) for id in period.conditions}
        every = {target: value for values in given.values() for target, value in values.items()}
        names, amounts = self.symbols.names, self.model.amounts
        named = {
            id: {names[x]: y for x, y in its.items() if x not in amounts}
            for id, its in given.items()
        }
        return named, self._kept(every) | dict(self._amounts(every))

    def _later_values(self, condition: str, first: Period) -> Iterator[tuple[str, Formula]]:
        if self.problem.files.version == 2:
            for id, cell in self._cells(condition):
                yield id, translated(cell, self.symbols.formula)
            return
        before = dict(self._cells(first.conditions[0]))
        for id, cell in self._cells(condition):
            if cell:
                yield id, translated(cell, self._at_start)
            elif before[id] and id not in self.quantities.species and id not in self.model.starts:
                yield id, translated(Cell(id, cell.place), self._at_start)

    def _amounts(self, values: Mapping[str, Formula]) -> Iterator[tuple[str, Formula]]:
        """Unlike an event in SBML, a condition that resizes a compartment keeps concentrations."""
        names, quantities = self.symbols.names, self.quantities
        for id, amount in self.model.amounts.items():
            compartment = quantities.compartment(id)
            if compartment in quantities.assignment_rules and self._resting_on(values) & {
                names[compartment]
            }:
                feature = (
                    f'a later condition that changes the rule of the compartment "{compartment}"'
                )
                raise InputError(f"{feature} is not supported.", str(self.problem.files.model))
            if id in values or compartment in values:
                yield (
                    amount,
                    product(*(values.get(x, Formula(names[x])) for x in (id, compartment))),
                )

    def _kept(self, values: Mapping[str, Formula]) -> Values:
        """The constants that an initial assignment gave, and that would follow these new values.

        In format 1 the two conditions each parameterise the model, so only species are kept.
        """
        quantities, changed = self.quantities, self._resting_on(values)
        ids = quantities.species if self.problem.files.version == 1 else quantities.elements
        constant = [id for id in ids if id not in values and not quantities.varies(id)]
        names = [self.model.amounts.get(id, self.symbols.names[id]) for id in constant]
        return {name: Formula(name) for name in names if name in changed}

    def _resting_on(self, values: Mapping[str, Formula]) -> set[str]:
        """The names of these ids, and all that the equations compute from them."""
        found = {self.model.amounts.get(id, self.symbols.names[id]) for id in values}
        for line in self.model.equations.splitlines():
            name, _, formula = line.partition(" = ")
            if not found.isdisjoint(names_in(formula)):
                found.add(name)
        return found
