"""Columns that a study derives from others, such as `tmean = "(tmax + tmin) / 2"`."""

import ast
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from equifinal import (
    Expression,
    Floats,
    InputError,
    Interpreter,
    blamed,
    checked_array,
    did_you_mean,
    install_advice,
    is_dated,
    listings,
    quoted,
)

from ..reading.dates import Times
from ..reading.table import Table

_CALENDAR: dict[str, Callable[[Any], Any]] = {
    "year": lambda dates: dates.astype("M8[Y]").astype(int) + 1970,
    "month": lambda dates: dates.astype("M8[M]").astype(int) % 12 + 1,
    "day_of_year": lambda dates: (dates.astype("M8[D]") - dates.astype("M8[Y]")).astype(int) + 1,
}


class Source(Protocol):
    """What a formula reads: a table with its other derived columns."""

    table: Table

    @property
    def columns(self) -> Sequence[str]: ...
    @property
    def times(self) -> Times | None: ...
    def find(self, name: str) -> str | None: ...
    def numbers(self, name: str) -> Floats: ...
    def step(self) -> Floats: ...


class Underivable(InputError):
    """What is wrong with one formula, which those that use it pass on as it is."""


class ColumnLacking(Underivable):
    """The table lacks a column that the formula reads."""


def derive(name: str, formula: str, source: Source) -> Floats:
    """One value a row of `source`. A gap in what a row is made from leaves a gap."""
    table, reader = source.table, _OnColumns(name, source)
    try:
        with np.errstate(all="ignore"):
            values = reader.column(Expression(formula).tree).astype(float)
    except Underivable:
        raise
    except InputError as error:
        raise Underivable(f'to derive "{name}": {error.problem}', error.place) from None
    column = table.find(name)
    if column and column not in reader.columns_read and any(table.text(column, gaps=True)):
        raise Underivable(
            f'the table has a column "{column}", which the derived "{name}" would hide. Rename one '
            f'of them, or take the column as it is with the formula "{name}".',
            table.name,
        )
    for row in np.flatnonzero(np.isinf(values) | (np.isnan(values) & ~reader.gaps))[:1]:
        problem = (
            f'"{name}" comes to {values[row]} here. For a gap, write `... if CONDITION else nan`.'
        )
        raise Underivable(problem, table.place(row))
    return values


class _OnColumns(Interpreter):
    """Names are columns, and plugins add functions."""

    def __init__(self, derived: str, source: Source) -> None:
        self.gaps = np.zeros(len(source.table), dtype=bool)
        """The rows in which anything that was named has no value."""
        self.columns_read: set[str | None] = set()
        self._derived, self._source = derived, source

    def column(self, node: ast.expr) -> Floats:
        return np.broadcast_to(self.value(node), self.gaps.shape)

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Call(ast.Name(name)) if not Expression.function(name):
                return self._call_plugin(name, node)
            case ast.Compare(
                ast.Name(name), [ast.Eq() | ast.NotEq() as sign], [ast.Constant(str(label))]
            ):
                return self.apply(type(sign), self._labels(name, label), label)
        return super().value(node)

    def name(self, name: str) -> Any:
        others = [x for x in self._source.columns if x != self._derived]
        values: Any = Expression.constant(name, (), [*self._source.table.column_keys, *others])
        if values is None and (self._source.find(name) or name not in _CALENDAR):
            values = self._source.numbers(self._found(name))
        elif name in _CALENDAR:
            values = _CALENDAR[name](self._dates(name)).astype(float)
        self.gaps |= np.isnan(values)
        return values

    def _found(self, name: str) -> str:
        if not self._source.find(name):
            advice = did_you_mean(name, (x for x in self._source.columns if x != self._derived))
            problem = f'to derive "{self._derived}": there is no column "{name}". {advice}'
            raise ColumnLacking(problem, self._source.table.name)
        self.columns_read.add(self._source.table.find(name))
        return name

    def _labels(self, column: str, label: str) -> Any:
        """A label may well be absent, unless it looks like a slip for one that is there."""
        labels = self._source.table.text(self._found(column), gaps=True)
        present = sorted(set(labels))
        if label not in present and any(label.casefold() in x.casefold() for x in present if label):
            raise InputError(f'"{column}" is never "{label}". It holds {quoted(present)}.')
        return labels

    def _dates(self, wanted_by: str) -> Any:
        dates = self._source.times
        if dates is None or not is_dated(dates.values):
            raise InputError(f"{wanted_by} needs dates. Name them with `time`, or give `start`.")
        return dates.values

    def _call_plugin(self, name: str, call: ast.Call) -> Floats:
        function = _listed(name, call)
        columns = list(map(self.column, call.args))
        options = {str(keyword.arg): self.column(keyword.value) for keyword in call.keywords}
        signature, supplied = inspect.signature(function), {}
        if "dates" in signature.parameters:
            supplied["dates"] = self._dates(name)
        if "step" in signature.parameters and "step" not in options:
            supplied["step"] = self._source.step()
        try:
            signature.bind(*columns, **options, **supplied)
        except TypeError as error:
            asked = ", ".join(x for x in signature.parameters if x not in ("dates", "step"))
            raise InputError(f"write {name}({asked}): {error}.") from None
        with blamed(called := f'the function "{name}"'):
            values = function(*columns, **options, **supplied)
        return checked_array(values, self.gaps.shape, called, "(rows,)")


def _listed(name: str, call: ast.Call) -> Callable[..., Any]:
    if len(found := listings("function", name)) > 1:
        choices = " or ".join(f"`{listing.qualified_name}`(...)" for listing in found)
        raise InputError(f'several plugins have a function "{name}". Write {choices}.')
    if not found and (advice := install_advice("function", name)):
        raise InputError(f'there is no function "{name}". {advice}')
    if not found:  # This refuses it, and offers the nearest name.
        Interpreter.checked_function(name, call, [each.name for each in listings("function")])
    return found[0].load()
