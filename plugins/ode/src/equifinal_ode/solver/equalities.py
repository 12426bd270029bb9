"""Equalities in the conditions of events, whose two sides seldom meet in floating point.

The solver stops just after they have passed each other, and takes their gap there as zero too. So
an equality holds until its gap leaves the interval from zero to that *overshoot*, and a state that
an event turns back does not meet it a second time on its way out.
"""

from collections.abc import Sequence

import attrs

from equifinal_equations import Value, variable

from ..system import TIME, Equality, System
from .rewriting import CallView


def passing_gaps(
    view: CallView, conditions: Sequence[Value], sources: Sequence[Value]
) -> dict[Value, Value]:
    """The equalities whose sides change with the sources other than by jumps, with their gaps."""
    moving = view.moving_with(sources, conditions)
    return {
        x: x.operands[0] - x.operands[1]
        for x in view.in_order(conditions)
        if x.operation == "equal" and not moving.isdisjoint(x.operands)
    }


def with_overshoots(system: System) -> System:
    view, conditions = CallView(system.calls), [x.when for x in system.events]
    gaps = passing_gaps(view, conditions, [TIME, *system.moving])
    equalities: list[Equality] = []

    def widened(value: Value, *operands: Value) -> Value:
        if value not in gaps:
            return view.rebuilt(value, *operands)
        overshoot = variable("overshoot", len(equalities))
        equalities.append(Equality(operands[0] - operands[1], overshoot))
        return equalities[-1].holds

    conditions = view.rewritten(conditions, widened)
    return attrs.evolve(
        system,
        calls=view.calls,
        events=tuple(
            attrs.evolve(x, when=y) for x, y in zip(system.events, conditions, strict=True)
        ),
        equalities=tuple(equalities),
        flags=(*system.flags, *(x.overshoot for x in equalities)),
    )
