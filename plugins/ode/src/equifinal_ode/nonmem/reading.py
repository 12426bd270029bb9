"""NONMEM's reading of a table that a study reads in a way of its own, for comparing the two."""

import functools
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import Bools, Floats, Ints, Model, ModelData
from equifinal_tables import TableUse

from ..resolved import ResolvedODE
from . import items
from .items import DOSE, RESET, RESET_AND_DOSE

AMOUNTS = ("AMT", "AMOUNT", "DOSE")
NO_DOSE = "EVID says that this row is no dose. Blank the amount, or mend EVID."


class Difference(NamedTuple):
    """The rows in which the two readings differ in one respect."""

    rows: Bools
    column: str
    problem: str


def unequal(ours: Floats, theirs: Floats) -> Bools:
    """Beyond the rounding of a unit's conversion."""
    return ~np.isclose(ours, theirs, rtol=1e-6, atol=0)


@attrs.frozen(slots=False)
class Reading:
    use: TableUse
    model: Model | None
    """None for a table of observations alone."""
    _items: dict[str, Floats] = attrs.field(factory=dict, init=False)
    _codes: dict[str, NDArray[Any]] = attrs.field(factory=dict, init=False)

    def __getitem__(self, name: str) -> Floats:
        if name not in self._items:
            self._items[name] = items.item(self.use.table, name)
        return self._items[name]

    def has(self, name: str) -> bool:
        return bool(self.use.table.find(name))

    def marked(self, rows: Ints) -> Bools:
        return np.isin(np.arange(len(self.use.table)), rows)

    def codes(self, name: str) -> NDArray[Any]:
        """A column of numbers or names, without signs."""
        if name not in self._codes:
            cells = np.char.lstrip(self.use.table.text(name, gaps=True).astype(str), "-")
            self._codes[name] = np.where(np.isin(cells, ["", "."]), "0", cells)
        return self._codes[name]

    def behind(self, *inputs: str) -> set[str | None]:
        """The table's columns that go into these inputs of the model. Other names have none."""
        names = dict.fromkeys(name for model, _ in self.use.models for name in model.inputs)
        columns = dict(zip(names, self.use.inputs, strict=True))
        return {x for name in inputs if name in columns for x in self.use.made_from(columns[name])}

    def reads(self, name: str) -> bool:
        return self.use.table.find(name) in self.behind(*(self.model.inputs if self.model else ()))

    def readers(self, column: str) -> list[str]:
        return [name for name in self.use.inputs if column in self.use.made_from(name)]

    def passed_on(self, column: str) -> Bools:
        """The rows in which some input that is made from a column is not 0 or a gap."""
        filled = (np.abs(self.use.numbers(name)) > 0 for name in self.readers(column))
        return np.any([np.zeros(len(self.use.table), bool), *filled], axis=0)

    def time_unit(self, data: ModelData) -> float:
        """How many of the table's units of time make one of the study's."""
        use = self.use
        if data.dated and isinstance(use.time, tuple):
            return 24
        if use.time in use.formulas and use.made_from(str(use.time)) == {use.table.find("TIME")}:
            return float((np.ptp(self["TIME"]) or 1) / (np.ptp(data.times[: len(use.table)]) or 1))
        return 1

    @functools.cached_property
    def given(self) -> list[str]:
        """The inputs that an `ode` model takes the amounts of its doses from."""
        doses = self.model.definition.doses if isinstance(self.model, ResolvedODE) else ()
        return [str(dose.amount) for dose in doses if not dose.times]

    @functools.cached_property
    def amounts(self) -> str:
        """Beside items that only doses have, any column that gives doses stands for AMT."""
        aliases = self.given if self.has("EVID") or self.has("ADDL") else []
        return next(filter(None, map(self.use.table.find, ["AMT", *aliases, *AMOUNTS])), "AMT")

    @property
    def durations(self) -> str:
        """The column of infusions' durations, which Monolix calls TINF."""
        return "TINF" if self.has("TINF") and not self.has("DUR") else "DUR"

    @property
    def routes(self) -> list[str]:
        """The column that says where doses go, if there is one. Monolix calls it ADM."""
        return [*filter(self.has, ("CMT", "ADM"))][:1]

    @functools.cached_property
    def dosing(self) -> bool:
        """Whether the amounts are doses. DOSE and AMOUNT as often explain things in a regression,
        and an amount in every row, with no flags, is each subject's own."""
        if self.amounts in self.behind(*self.given):
            return True
        return self.has("AMT") and (self.flagged or not self["AMT"].all())

    @property
    def flagged(self) -> bool:
        return self.has("EVID") or self.has("MDV")

    @property
    def complete(self) -> bool:
        """Whether it has NONMEM's observations, and not only its doses."""
        return self.flagged or (self.has("DV") and self.dosing)

    @functools.cached_property
    def events(self) -> Floats:
        return items.event_ids(self.use.table, self.amounts)

    @functools.cached_property
    def dosed(self) -> Bools:
        return np.isin(self.events, [DOSE, RESET_AND_DOSE])

    @functools.cached_property
    def reset(self) -> Bools:
        return np.isin(self.events, [RESET, RESET_AND_DOSE])

    @functools.cached_property
    def scored(self) -> Bools:
        """The rows that the study scores."""
        return self.marked(np.concatenate([np.empty(0, int), *self.use.observed.values()]))
