"""Conditions, which set names in one experiment, and protocols, which apply them in steps."""

import ast
import functools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Self

import attrs

from equifinal import Expression, InputError, did_you_mean, option
from equifinal_equations import TIME, Program, fault, normal_form

from .keys import keys_for

CONTINUED = "the solution is continued"
"""The solver's parameter that is 1 if the states come from the step before."""


def as_set(name: str) -> str:
    """The solver's parameter that holds the value of a state or an assigned name."""
    return f"{name}, as it is set"


def is_set(name: str) -> str:
    """And the one that is 1 if that value counts."""
    return f"{name}, if it is set"


@attrs.frozen
class Setting:
    """A value that a condition gives to a name."""

    expression: Expression
    title: str


@attrs.frozen
class Step:
    TITLE = "{}"

    title: str = option(help="Which it is.")
    set: Any = option(help="A condition's name, a table of values, or a list of those.")
    at: float | None = option(None, "Its time. By default the start, or that of the step before.")
    steady: bool = option(False, "Whether the states go at once to their steady state.")
    values: Mapping[str, Setting] = attrs.field(factory=dict, kw_only=True)
    """What `set` comes to, by name."""


@attrs.frozen(eq=False)
class Protocols:
    steps: Mapping[str, tuple[Step, ...]] = attrs.field(factory=dict)
    """By experiment. A condition that no protocol names is itself one, of a single step."""

    @classmethod
    def of(cls, conditions: Mapping[str, Any], protocols: Mapping[str, Any]) -> Self:
        known = {name: _values(x, f'the condition "{name}"') for name, x in conditions.items()}
        steps = {name: _steps(name, x, known) for name, x in protocols.items()}
        named = [part for its in steps.values() for step in its for part in _listed(step.set)]
        for name in (name for name in known if name not in named):
            if name in steps:
                raise fault("the protocol of this name does not set it.", f'the condition "{name}"')
            steps[name] = _steps(name, name, known)
        return cls(steps)

    @functools.cached_property
    def targets(self) -> dict[str, Setting]:
        """The names that are set, each with one of its settings."""
        return {name: x for step in self._all() for name, x in step.values.items()}

    @property
    def read(self) -> list[str]:
        return [name for step in self._all() for name in _read(step)]

    @property
    def chained(self) -> bool:
        """Whether any step goes on from another."""
        return any(len(steps) > 1 for steps in self.steps.values())

    @property
    def starts(self) -> dict[str, float]:
        """The earliest time of each protocol whose first step has one."""
        timed = {name: steps for name, steps in self.steps.items() if steps[0].at is not None}
        return {name: min(x.at for x in its if x.at is not None) for name, its in timed.items()}

    def check_unbroken(self, key: str) -> None:
        """The option `key` needs each experiment's rows to lie in one solve."""
        for steps in self.steps.values():
            if steps[-1].steady or any(step.at is not None for step in steps[1:]):
                problem = f'with "{key}", a protocol can only pre-equilibrate. Use "events".'
                raise fault(problem, steps[-1].title)

    def read_later(self, among: Collection[str]) -> list[str]:
        """Those of these names whose values at the end of a step the next one reads."""
        later = [x for steps in self.steps.values() for step in steps[1:] for x in _read(step)]
        return [name for name in dict.fromkeys(later) if name in among]

    def needed(self, read: Sequence[str], given: Sequence[str]) -> list[str]:
        """Of the parameters that are `given`, those that a value reads, and those that the
        equations `read` unless every experiment sets them at its start."""
        firsts = [steps[0] for steps in self.steps.values()]
        always = {x for x in self.targets if all(x in first.values for first in firsts)}
        wanted = [*map(normal_form, read), *self.read_later(set(map(normal_form, given)))]
        wanted = [x for x in wanted if x not in always] + [x for y in firsts for x in _read(y)]
        written = {normal_form(name): name for name in given}
        return [written[name] for name in dict.fromkeys(wanted) if name in written]

    def check(
        self, read: Collection[str], given: Collection[str], computed: Collection[str]
    ) -> None:
        """The equations `read` some free names, the study has `given` parameters, and the states
        and assigned names are `computed`."""
        settable = {*map(normal_form, read), *computed}
        for name, setting in self.targets.items():
            if name not in settable:
                problem = f'the model has no parameter, state or assigned name "{name}".'
                raise fault(f"{problem} {did_you_mean(name, settable)}".strip(), setting.title)
        known = {TIME, *map(normal_form, given)}
        for first, *later in self.steps.values():
            _check_names(first, known, settable)
            for step in later:
                _check_names(step, known | settable, ())

    def _all(self) -> Iterator[Step]:
        return (step for steps in self.steps.values() for step in steps)


def overridden(program: Program, names: Collection[str]) -> Program:
    """The program in which, once each of these names is assigned, it may take a set value."""
    waiting, statements = set(names), list[ast.stmt]()
    for statement in reversed(program.statements):
        stored = [x for x in ast.walk(statement) if isinstance(x, ast.Name)]
        for name in sorted(waiting & {x.id for x in stored if isinstance(x.ctx, ast.Store)}):
            parts = (ast.Name(x, ast.Load()) for x in (is_set(name), as_set(name), name))
            choice = ast.Assign([ast.Name(name, ast.Store())], ast.IfExp(*parts))
            statements.append(ast.fix_missing_locations(ast.copy_location(choice, statement)))
            waiting.remove(name)
        statements.append(statement)
    return attrs.evolve(program, statements=tuple(reversed(statements)))


def _listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def _read(step: Step) -> list[str]:
    return [name for setting in step.values.values() for name in setting.expression.names]


def _check_names(step: Step, known: Collection[str], not_yet: Collection[str]) -> None:
    for setting in step.values.values():
        for name in setting.expression.names:
            if name in not_yet and name not in known:
                problem = f'"{name}" has no value yet. A first step reads only parameters.'
                raise fault(problem, setting.title)
            if name not in known and Expression.constant(name, known) is None:
                problem = f'"{name}" needs a prior or a value under [parameters].'
                raise fault(f"{problem} {did_you_mean(name, known)}".strip(), setting.title)


def _values(given: Any, title: str) -> dict[str, Setting]:
    if not isinstance(given, Mapping):
        raise fault('write it as a table, such as { dose = 5, k = "k_fast" }.', title)
    values = {}
    for name, value in given.items():
        its_title = f'the value of "{name}" in {title}'
        if isinstance(value, bool) or not isinstance(value, int | float | str):
            raise fault("it must be a number or an expression.", its_title)
        try:
            values[normal_form(name)] = Setting(_expression(str(value)), its_title)
        except InputError as error:
            raise fault(error.problem, its_title) from None
    return values


@functools.lru_cache(maxsize=4096)
def _expression(text: str) -> Expression:
    """With its names in their normal form."""
    return Expression(text, map(normal_form, Expression(text).names))


def _steps(
    experiment: str, given: Any, conditions: Mapping[str, Mapping[str, Setting]]
) -> tuple[Step, ...]:
    steps: list[Step] = []
    for number, entry in enumerate(_listed(given) or [{}], 1):
        title = f'step {number} of "{experiment}"'
        keys = {"set": [], **entry} if isinstance(entry, Mapping) else entry
        with keys_for(Step, title, keys, "") as arguments:
            step = Step(title, **arguments)
            if step.at is not None and not math.isfinite(step.at):
                raise InputError('"at" must be finite. To pre-equilibrate, write steady = true.')
            if steps and step.at is None and not steps[-1].steady:
                raise InputError(
                    'give its time as "at". For conditions that apply together, list them in one '
                    'step, as in set = ["fed", "dosed"].'
                )
        steps.append(attrs.evolve(step, values=_joined(step, conditions)))
    return tuple(steps)


def _joined(step: Step, conditions: Mapping[str, Mapping[str, Setting]]) -> dict[str, Setting]:
    joined: dict[str, Setting] = {}
    for part in _listed(step.set):
        if isinstance(part, str) and part not in conditions:
            advice = did_you_mean(part, conditions)
            raise fault(f'there is no condition "{part}". {advice}'.strip(), step.title)
        values = conditions[part] if isinstance(part, str) else _values(part, step.title)
        for name in sorted(joined.keys() & values.keys()):
            raise fault(f'it sets "{name}" twice.', step.title)
        joined |= values
    return joined
