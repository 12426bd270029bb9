"""Parameter sets that are given in a table."""

import functools
import importlib.util
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

import attrs
import numpy as np

import equifinal
from equifinal import Draws, Evaluator, Example, Floats, InputError, ParameterSpace, Prior, Sampler

# The reader's options are the design's too, where there is a reader.
_Layout: Any = equifinal.TableLayout if importlib.util.find_spec("equifinal_tables") else object


class DataFrame(Protocol):
    """A pandas DataFrame, or a mapping from names to columns."""

    def items(self) -> Any: ...


@attrs.frozen
class Design(Sampler, _Layout):
    """Runs the sets in a table, one a row, as they are: even where they lie outside the priors.

    Columns that name no parameter are ignored, so the `runs.csv` of a result is a design.
    """

    file: Path | DataFrame = equifinal.option(
        help="A table with a column for each sampled parameter.", runs_code=False
    )

    ratio: ClassVar[Literal["none"]] = "none"

    @classmethod
    def examples(cls) -> list[Example]:
        design = cls(file={"a": [0.1, 0.5, 0.9], "n": [3, 1, 2]})
        return [Example(design, parameters={"a": "uniform(0, 1)", "n": "integer(1, 3)"})]

    @functools.cached_property
    def _table(self) -> Any:
        if _Layout is object and not isinstance(self.file, str | os.PathLike):
            return _Columns(dict(self.file.items()))
        read = equifinal.read_table  # Without the tables plugin, this says how to install it.
        layout: Any = self
        return read(self.file, attrs.evolve(layout, empty_rows=self.empty_rows or "skip"))

    @functools.cached_property
    def _ranges(self) -> Mapping[str, Prior]:
        return _Ranges(self._table)

    @property
    def budget(self) -> int:
        return len(self._table)

    def default_priors(self) -> Mapping[str, Prior]:
        return self._ranges

    def draw(self, space: ParameterSpace) -> Floats:
        """The parameter sets, `(rows, len(space.names))`, checked against `space`."""
        table = self._table
        owners = _owners(table, space)
        values = np.empty((len(table), len(space.names)))
        for column, name in enumerate(space.names):
            values[:, column] = _finite_column(table, name)
        for name in owners.values():
            if name in space.fixed:
                _check_fixed(table, name, space.fixed[name])
        for constraint, broken in space.broken(values).items():
            if broken.any():
                raise InputError(
                    f'this set breaks the constraint "{constraint}" ({broken.sum():,} of '
                    f"{len(table):,} do). Remove such sets, or the constraint.",
                    table.place(int(broken.argmax())),
                )
        return values

    def sample(self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator) -> Draws:
        return Draws(evaluate(self.draw(space)).ids)


@attrs.frozen
class _Columns:
    """As much of a `Table` as a design needs, for columns of numbers with exact names."""

    column_keys: Mapping[str, Any]
    name = "the design"

    def __len__(self) -> int:
        return max(map(np.size, self.column_keys.values()), default=0)

    def find(self, name: str) -> str | None:
        return name if name in self.column_keys else None

    def place(self, row: int, column: str | None = None) -> str:
        return f"{self.name}, row {row + 1}"

    def numbers(self, name: str) -> Floats:
        values = np.asarray(self.column_keys.get(name))
        if values.dtype.kind not in "fiub" or values.shape != (len(self),) or not len(self):
            raise InputError(f'it needs a column "{name}" with a number for each set.', self.name)
        return values.astype(float)


def _owners(table: Any, space: ParameterSpace) -> dict[str, str]:
    """The parameter that each column holds. Names match loosely, so `k` and `K` may compete."""
    owners = {name: name for name in (*space.names, *space.fixed) if name in table.column_keys}
    for name in (*space.names, *space.fixed):
        column = table.find(name)
        if column is not None and owners.setdefault(column, name) != name and name in space.priors:
            raise InputError(
                f'there is no column "{name}", since "{column}" holds "{owners[column]}". '
                "Add one, or fix that parameter.",
                table.name,
            )
    return owners


def _finite_column(table: Any, name: str) -> Floats:
    values = table.numbers(name)
    gaps = ~np.isfinite(values)
    if gaps.any():
        raise InputError(
            f"{name} is missing or infinite in this set. Fill it in, or delete the row.",
            table.place(int(gaps.argmax()), name),
        )
    return values


def _check_fixed(table: Any, name: str, fixed: float) -> None:
    values = _finite_column(table, name)
    differs = ~np.isclose(values, fixed, rtol=1e-12, atol=0)
    if differs.any():
        row = int(differs.argmax())
        raise InputError(
            f"{name} is {values[row]:.15g} here, but the study fixes it at {fixed:.15g}. "
            "Remove the column, or give the parameter a prior so that the design sets it.",
            table.place(row, name),
        )


class _Ranges(Mapping[str, Prior]):
    """A flat prior over the range of each numeric column, made only when it is asked for."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self._made: dict[str, Prior] = {}

    def __getitem__(self, name: str) -> Prior:
        if self._table.find(name) is None:
            raise KeyError(name)
        if name not in self._made:
            self._made[name] = self._range(name)
        return self._made[name]

    def _range(self, name: str) -> Prior:
        values = self._table.numbers(name)
        # A gap matters only if the study uses the column, and `draw` then names its line.
        finite = np.isfinite(values)
        values = values[finite] if finite.any() else _finite_column(self._table, name)
        low, high = float(values.min()), float(values.max())
        if low == high:
            return equifinal.prior(f"choice({low!r})")
        whole = np.all(values % 1 == 0) and max(-low, high) <= 1e15
        return equifinal.prior(f"{'integer' if whole else 'uniform'}({low!r}, {high!r})")

    def __iter__(self) -> Iterator[str]:
        return filter(self._is_numeric, self._table.column_keys)

    def _is_numeric(self, name: str) -> bool:
        try:
            return name in self
        except InputError:
            return False

    def __len__(self) -> int:
        return sum(1 for _ in self)
