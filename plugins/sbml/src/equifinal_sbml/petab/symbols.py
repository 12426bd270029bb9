"""The problem's model, and the name that each of the problem's ids has in the study."""

import math

from equifinal import InputError, did_you_mean

from ..document import read_document
from ..mathml import Formula
from ..names import TIME, Names, names_in
from ..quantities import Quantities
from ..sources import checked_files
from ..translation import translate
from .problem import Problem
from .tables import Cell


class Symbols:
    def __init__(self, problem: Problem) -> None:
        self.problem, file = problem, problem.files.model
        self.files = checked_files(file)
        self._document = read_document(file)
        self.quantities = quantities = Quantities(self._document.getModel(), file, (), False)
        for cell in problem.aliases.values():
            if cell.text not in quantities.symbols:
                known = "only the model's global ids can be mapped, and no local parameter"
                cell.refuse(f'"{cell.text}" is not supported: {known}.')
        self.parameters = {self.id(x): row for x, row in problem.parameters.items()}
        for id, row in self.parameters.items():
            if id in quantities.symbols and not self._is_constant_parameter(id):
                row["parameterId"].refuse(f'"{id}" is no constant parameter in the model.')
        periods = [period for its in problem.experiments.values() for period in its]
        applied = (problem.target_cells[x] for period in periods for x in period.conditions)
        self.targets = {self.id(x): cell for its in applied for x, cell in its.items() if cell}
        for id, cell in self.targets.items():
            if id in self.parameters:
                cell.refuse(f'"{id}" is in the parameter table, so no condition can set it.')
            if id in quantities.assignment_rules or id in quantities.reactions:
                cell.refuse(f'the model computes "{id}", so no condition can set it.')

        outside = [x for x in (*self.parameters, *self.targets) if x not in quantities.symbols]
        free = {x: quantities.symbols[x] for x in self.parameters if x in quantities.symbols}
        firsts = {its[0].time for its in problem.experiments.values()}
        starts = sorted({0.0 if time == -math.inf else time for time in firsts})
        self.model, *others = (
            translate(file, free, outside, start, settable=self.targets)
            for start in dict.fromkeys([starts[0], starts[-1]])
        )
        if any(
            (x.equations, x.states) != (self.model.equations, self.model.states) for x in others
        ):
            feature = "initial assignments that read the time, if experiments start at several,"
            raise InputError(f"{feature} are not supported.", str(file))
        taken = [*names_in(self.model.equations), *self.model.parameters, *self.model.states]
        self._names = Names(outside, [*taken, *self.model.names.values()])
        self.names = self._names.of | self.model.names
        self.new = self._names.new
        """Gives a name like this one that nothing else has."""

    def id(self, written: str) -> str:
        return self.problem.aliases[written].text if written in self.problem.aliases else written

    def formula(self, written: str) -> Formula:
        """What an id means in a formula."""
        if (id := self.id(written)) in self.names:
            return Formula(self.names[id])
        if id == "time":
            return Formula(TIME)
        problem = f'"{id}" is in neither the model nor the parameter table.'
        raise InputError(f"{problem} {did_you_mean(id, self.names)}".strip())

    def parameter(self, cell: Cell) -> str:
        """The name of one in the parameter table."""
        cell.among(self.problem.parameters, "a number or in the parameter table")
        return self.names[self.id(cell.text)]

    def _is_constant_parameter(self, id: str) -> bool:
        quantities = self.quantities
        return (
            id in quantities.elements and id not in quantities.species and not quantities.varies(id)
        )
