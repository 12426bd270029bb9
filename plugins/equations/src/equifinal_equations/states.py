"""The values that states start from: numbers, or expressions of parameters."""

import math
from collections.abc import Mapping

from equifinal import InputError

from .graph import Value
from .syntax import RESULT, Program, fault, normal_form, parse_expression
from .tracing import trace

States = Mapping[str, float | str]


def initial_programs(states: States) -> dict[str, Program]:
    """Each state's initial value, parsed."""
    programs: dict[str, Program] = {}
    for name, start in states.items():
        title = f'the initial value of "{name}"'
        if not isinstance(start, str) and not math.isfinite(start):
            raise fault(f"it must be finite, not {start}.", title)
        if normal_form(name) in map(normal_form, programs):
            raise InputError(f'the state "{name}" is listed twice, in forms that look alike.')
        programs[name] = parse_expression(str(start), title)
    return programs


def initial_values(states: States, parameters: Mapping[str, Value]) -> dict[str, Value]:
    """Each state's initial value, in terms of the `parameters`."""
    traces = {name: trace(start, parameters) for name, start in initial_programs(states).items()}
    for traced in traces.values():
        if traced.convolutions:
            raise fault('"convolve" belongs in the equations.', traced.program.title)
    return {name: traced[RESULT] for name, traced in traces.items()}
