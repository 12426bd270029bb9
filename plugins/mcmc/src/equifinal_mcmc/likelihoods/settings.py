"""A likelihood's settings: numbers or expressions, what their names mean, and their values."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

from equifinal import (
    Bools,
    Expression,
    Floats,
    InputError,
    Observations,
    Parameter,
    StudyNames,
    did_you_mean,
)

SIMULATED, TIME = "simulated", "t"

Values: TypeAlias = dict[str, Floats]
"""Each setting's, by its option, with two axes that broadcast to `(runs, cells)`."""

Role: TypeAlias = Literal["parameter", "column", "output", "simulated", "time"]

_IN_WORDS: dict[Role, str] = {
    "parameter": "a parameter",
    "column": "a column",
    "output": "a name of the model",
    "simulated": "the simulated value",
    "time": "the time",
}
_BUILT_IN: dict[str, Role] = {SIMULATED: "simulated", TIME: "time"}
_CALLED_T = re.compile(r"t\s*($|[(\[])")


class Source(NamedTuple):
    """What a name stands for, as the study writes it."""

    role: Role
    name: str


@attrs.frozen
class Setting:
    """An option whose value may differ by run and by cell. It lies between `low` and `high`."""

    option: str
    given: str | float
    meaning: str
    low: float = 0.0
    high: float = math.inf
    may_be_low: bool = False
    otherwise: float = math.nan
    """What stands in for a value that is missing or out of range."""
    sources: Mapping[str, Source] = attrs.field(factory=dict)
    expression: Expression | None = None
    """None for a number, and for the bare name of its only source."""
    constants: Mapping[Source, float] = attrs.field(factory=dict)
    """The parameters among its sources that the study fixes."""

    def __str__(self) -> str:
        return f'`{self.option}` "{self.given}"'

    def resolved(self, names: StudyNames | None) -> "Setting":
        """With each name's source. Outside a study, any name that could be is a parameter."""
        text = self.given
        if not isinstance(text, str) or self.sources:
            return self
        if names and text in names.parameters:
            return self._with({text: Source("parameter", text)}, None, names)
        try:
            expression = Expression(text)
            expression.evaluate(dict.fromkeys(expression.names, 1.0))
            found = {name: _source(name, names) for name in expression.names}
        except InputError as error:
            if names is None:  # A study may yet have a parameter of this very name.
                return attrs.evolve(self, sources={text: Source("parameter", text)})
            raise InputError(f"in `{self.option}`, {error}") from None
        sources = {name: source for name, source in found.items() if source}
        bare = list(sources) == [text.strip(" `")]
        return self._with(sources, None if bare else expression, names)

    def _with(
        self, sources: dict[str, Source], expression: Expression | None, names: StudyNames | None
    ) -> "Setting":
        fixed = names.fixed if names else {}
        constants = {x: fixed[x.name] for x in sources.values() if x.name in fixed}
        return attrs.evolve(self, sources=sources, expression=expression, constants=constants)

    def reads(self, *roles: Role) -> list[str]:
        return [source.name for source in self.sources.values() if source.role in roles]

    def value(self, known: Mapping[Source, Floats]) -> Floats:
        if self.expression:
            # Transposed, its result is time-major as the simulations are, which is far quicker.
            values = {name: known[source].T for name, source in self.sources.items()}
            return np.atleast_2d(self.expression.evaluate(values)).T
        for source in self.sources.values():
            return known[source]
        return np.full((1, 1), self.given, dtype=float)

    def allows(self, value: Floats) -> Bools:
        return (value >= self.low if self.may_be_low else value > self.low) & (value < self.high)

    def valid_value(self, known: Mapping[Source, Floats]) -> Floats:
        value = self.value(known)
        return np.where(self.allows(value), value, self.otherwise)

    @property
    def rule(self) -> str:
        if self.low == -math.inf:
            return "finite"
        if self.high < math.inf:
            return f"between {self.low:g} and {self.high:g}"
        return f"finite, and {self.low:g} or more" if self.may_be_low else f"above {self.low:g}"


def _source(name: str, names: StudyNames | None) -> Source | None:
    """None for a constant, which any other meaning hides."""
    found = [Source(_BUILT_IN[name], name)] if name in _BUILT_IN else []
    if names is None:
        unknown = None if Expression.constant(name) is not None else Source("parameter", name)
        return found[0] if found else unknown
    columns = (*names.columns, *names.beside)
    found += _named(name, "parameter", names.parameters) + _named(name, "output", names.outputs)
    if not _holds_time_or_observations(name, names):
        found += _named(name, "column", columns)
    if len(found) > 1:
        one, other = (_IN_WORDS[source.role] for source in found[:2])
        raise InputError(f'"{name}" is both {one} and {other}. Rename one.')
    if name in names.sizes:
        raise InputError(f'"{name}" is a vector. Name one of its elements, as "{name}[0]".')
    known = [*names.parameters, *names.outputs, *columns, *_BUILT_IN]
    if not found and Expression.constant(name, known, columns) is None:
        raise InputError(
            f'"{name}" needs a prior under [parameters], unless it is a name that the model '
            f"assigns or outputs, or a column without observations. {did_you_mean(name, known)}"
        )
    return found[0] if found else None


def _named(name: str, role: Role, among: Iterable[str]) -> list[Source]:
    form = unicodedata.normalize("NFKC", name)
    return [Source(role, x) for x in among if unicodedata.normalize("NFKC", x) == form][:1]


def _holds_time_or_observations(column: str, names: StudyNames) -> bool:
    """Of a column of this name, if there is one. A density cannot read its own observations."""
    if column == TIME:
        return bool(_CALLED_T.match(names.time or TIME)) or names.time not in names.columns
    matched_by_name = not names.observed or column in names.offered
    return column in names.outputs and (matched_by_name or column in names.observed)


def parameters_of(settings: Iterable[Setting]) -> list[Parameter]:
    """One that is a whole setting has that setting's range."""
    found: dict[str, Parameter] = {}
    for setting in settings:
        for name in setting.reads("parameter"):
            known = found.setdefault(name, Parameter(name, meaning=f"part of `{setting.option}`"))
            if setting.expression is None:
                low, high = max(known.low, setting.low), min(known.high, setting.high)
                found[name] = Parameter(name, meaning=setting.meaning, low=low, high=high)
    return list(found.values())


def names_read(settings: Iterable[Setting], role: Role) -> list[str]:
    return list(dict.fromkeys(name for setting in settings for name in setting.reads(role)))


class BoundSettings:
    """Settings in some cells. Call it with a scorer's arguments for their `Values`."""

    def __init__(self, settings: Sequence[Setting], cells: Observations) -> None:
        self._settings, self._cells = settings, cells
        self._data = {Source("time", TIME): cells.times[None]}
        for name in names_read(settings, "column"):
            self._data[Source("column", name)] = cells.columns[name][None]
        self._arguments = [Source("simulated", SIMULATED)]
        self._arguments += [Source("parameter", x) for x in names_read(settings, "parameter")]
        self._arguments += [Source("output", x) for x in names_read(settings, "output")]
        for setting in settings:
            self._data |= {x: np.full((1, 1), float(y)) for x, y in setting.constants.items()}
        self._varying = [x for x in settings if x.reads("parameter", "output", "simulated")]
        decided = (x for x in settings if self._data.keys() >= set(x.sources.values()))
        self.fixed = {x.option: x.valid_value(self._data) for x in decided}
        """The values of those that the data and the fixed parameters decide."""

    def __call__(self, *arguments: Floats) -> Values:
        shaped = (x[:, None] if x.ndim == 1 else x for x in arguments)
        known = self._data | dict(zip(self._arguments, shaped, strict=True))
        return self.fixed | {x.option: x.valid_value(known) for x in self._varying}

    def check(self) -> None:
        """Refuse an observation for which no run could make a setting valid."""
        any_run = dict.fromkeys(self._arguments, np.ones((1, 1))) | self._data
        for setting in self._settings:
            value = np.broadcast_to(setting.value(any_run)[0], self._cells.values.shape)
            for column in setting.reads("column"):
                # A gap does no harm in a branch that is not taken.
                lacking = np.isnan(self._cells.columns[column]) & np.isnan(value)
                problem = f'this observation has no "{column}", which `{setting.option}` reads.'
                refuse(self._cells, lacking, problem)
            if setting.option in self.fixed:
                wrong = ~setting.allows(value)
                problem = f"{setting} must be {setting.rule}, and is {value[wrong.argmax()]:.10g}."
                refuse(self._cells, wrong, problem)


def in_cells(values: Values, which: Bools) -> Values:
    return {option: x if x.shape[1] == 1 else x[:, which] for option, x in values.items()}


def refuse(observed: Observations, wrong: Bools, problem: str) -> None:
    """Name the first `wrong` cell. `problem` may show its `{value}`."""
    if (wrong := np.broadcast_to(wrong, (1, len(observed.values)))[0]).any():
        cell = int(wrong.argmax())
        others = f" The same goes for {wrong.sum() - 1:,} more." if wrong.sum() > 1 else ""
        said = problem.replace("{value}", f"{observed.values[cell]:.10g}")
        raise InputError(said + others, observed.place(cell))
