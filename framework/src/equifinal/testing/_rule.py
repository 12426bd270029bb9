"""A rule of a contract, and the ways in which trying it can end."""

import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs
import numpy as np

from .._errors import EquifinalError, InputError, PluginError, explain

Notes = Sequence[str] | None


@attrs.frozen
class Rule:
    """A promise that every component of one kind makes."""

    kind: str
    name: str
    statement: str
    test: Callable[[Any], Notes] = attrs.field(repr=False)


def rules(kind: str, *tests: Callable[[Any], Notes] | ModuleType) -> Iterator[Rule]:
    """Each function's name names its rule, and its docstring's first paragraph states it.

    A module stands for the public functions that it defines, in order.
    """
    for test in tests:
        if isinstance(test, ModuleType):
            own = (x for x in vars(test).values() if inspect.getmodule(x) is test)
            yield from rules(kind, *filter(inspect.isfunction, own))
        elif not test.__name__.startswith("_"):
            statement = " ".join((inspect.getdoc(test) or "").partition("\n\n")[0].split())
            yield Rule(kind, test.__name__.replace("_", "-"), statement, test)


class Inapplicable(Exception):
    """The rule says nothing about this component, for the reason given."""


class Breach(Exception):
    """The component broke the rule: what happened, the value, and the value expected."""

    def __init__(self, problem: str, value: Any, expected: Any) -> None:
        super().__init__(problem, value, expected)
        self.problem, self.value, self.expected = self.args
        self.inputs: dict[str, Any] = {}

    def __str__(self) -> str:
        given = "\n".join(_labelled(f"{name} = ", each) for name, each in self.inputs.items())
        lines = [_labelled("input:    ", given)] if given else []
        lines += [_labelled("value:    ", self.value), _labelled("expected: ", self.expected)]
        return "\n".join([self.problem, *lines])


class Refusal(Breach):
    """The component declined an input, as it may. Declining all of them is a breach."""


def expect(holds: object, problem: str, value: Any, expected: Any) -> None:
    if not holds:
        raise Breach(problem, value, expected)


def only_if(applies: object, reason: str) -> None:
    if not applies:
        raise Inapplicable(reason)


@contextmanager
def may_refuse() -> Iterator[None]:
    """A place where the contract lets a component raise `InputError`."""
    try:
        yield
    except InputError as error:
        problem = "It refused all that the kit offered, so the rule never reached it."
        remedy = "an equifinal.Example that it accepts, from its classmethod examples()"
        raise Refusal(problem, str(error), remedy) from error


@contextmanager
def given(**inputs: Any) -> Iterator[None]:
    """Turn whatever is raised inside into a breach that shows these inputs."""
    try:
        yield
    except Inapplicable:
        raise
    except Breach as breach:
        breach.inputs = inputs | breach.inputs
        raise
    except (Exception, SystemExit) as error:
        # The host's own complaint has no cause, and says itself what it expected.
        refused = isinstance(error, PluginError) and error.__cause__ is None
        problem = "Equifinal cannot use it." if refused else "It raised an exception."
        raised = Breach(problem, error_line(error), "no error")
        raised.inputs = inputs
        raise raised from error


def error_line(error: BaseException) -> str:
    """An exception in a line, placed in the component's code rather than the kit's."""
    if isinstance(error, EquifinalError):
        return str(error)
    whole = inner = error.__traceback__
    while inner and Path(inner.tb_frame.f_code.co_filename).parent == Path(__file__).parent:
        inner = inner.tb_next
    text = explain(error.with_traceback(inner))
    error.with_traceback(whole)
    return text


def _labelled(label: str, value: Any) -> str:
    return label + textwrap.indent(_formatted(value), " " * len(label)).lstrip()


def _formatted(value: Any) -> str:
    if isinstance(value, np.ndarray):
        digits: Any = {"float_kind": "{:.12g}".format}
        return np.array2string(value, 80, separator=", ", formatter=digits, threshold=60)
    if isinstance(value, Mapping):
        return "\n".join(_labelled(f"{name}: ", each) for name, each in value.items()) or "none"
    if attrs.has(type(value)):
        fields = attrs.asdict(value, recurse=False).items()
        known = {name: x for name, x in fields if x is not None and not callable(x)}
        return _formatted({name: x for name, x in known.items() if type(x) is not dict or x})
    return f"{value:.12g}" if isinstance(value, float) else str(value)
