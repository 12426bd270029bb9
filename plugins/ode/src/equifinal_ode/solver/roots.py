"""Fractional powers of a base that drains to zero, as in Torricelli's law or a Hill term.

At zero their slope is infinite, and rounding decides whether they exist at all. So within the
base's own rounding error (and `atol`) they are replaced by a parabola through zero, which joins
them smoothly. Below that they are zero, and NaN once the base is negative beyond the tolerance.
"""

from collections.abc import Iterable

import attrs

from equifinal_equations import Operand, Value, as_value, where
from equifinal_equations.elementary import floor, maximum

from ..system import System
from .rewriting import CallView
from .runs import Tolerance

_ROUNDING = 2.0**-36
_LEAST_SIZE = 1e-250
"""Puts the parabola's ends above the states that count as underflowed."""


def _exponent(operands: tuple[Value, ...]) -> Value:
    return operands[1] if len(operands) > 1 else as_value(0.5)


def with_safe_roots(system: System, tolerance: Tolerance) -> System:
    view = CallView(system.calls)
    stateful = view.resting_on(system.states, [*system.continuous, *system.outputs])
    sizes = {state: abs(state) + _LEAST_SIZE for state in system.states}
    rtol = max(tolerance.relative, 2 * _ROUNDING)

    def fractional(value: Value, operands: tuple[Value, ...]) -> Value | None:
        """For a power of the states that may be a root, where it is one."""
        if view.operation(value) not in ("sqrt", "pow") or view.operands(value)[0] not in stateful:
            return None
        exponent = _exponent(operands)
        if (fixed := exponent.number) is not None and (fixed < 0 or fixed.is_integer()):
            return None
        return (exponent > 0) & (floor(exponent) < exponent)

    def error_of(base: Value, relative: float, absolute: Iterable[Operand]) -> Value:
        """A bound on its error, from a relative one and from an absolute one in each state."""
        wider = {x: sizes[x] + error for x, error in zip(system.states, absolute, strict=False)}
        size = view.magnitude(base, sizes)
        return relative * size + (view.magnitude(base, wider) - size) if wider else relative * size

    def in_slopes(value: Value, *operands: Value) -> Value:
        if (root := fractional(value, operands)) is None:
            return view.rebuilt(value, *operands)
        base, atol = operands[0], [tolerance.absolute] * len(sizes) if tolerance.absolute else []
        edge = error_of(base, _ROUNDING, atol)
        near = root & (base < edge) & (base > -10 * error_of(base, rtol, atol))
        power = view.rebuilt(value, where(near, edge, base), *operands[1:])
        share = where(base > -edge, base / edge, 0)
        quadratic = maximum(1 - _exponent(operands), as_value(0)) * (1 - abs(share))
        return power * where(near, share * (1 + quadratic), 1)

    def in_outputs(value: Value, *operands: Value) -> Value:
        if (root := fractional(value, operands)) is None:
            return view.rebuilt(value, *operands)
        # A store that has run dry may be left a rounding error of its peak below zero.
        base, left = operands[0], [_ROUNDING * x + tolerance.absolute for x in system.sizes]
        dry = root & (base < 0) & (base > -10 * error_of(base, rtol, left))
        return view.rebuilt(value, where(dry, 0, base), *operands[1:])

    continuous = view.rewritten(system.continuous, in_slopes)
    outputs = view.rewritten(system.outputs, in_outputs)
    return attrs.evolve(system.with_continuous(continuous, view.calls), outputs=tuple(outputs))
