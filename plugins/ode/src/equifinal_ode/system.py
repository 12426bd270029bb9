"""An initial-value problem as graphs and tables, which is all that the solver sees of a model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs

from equifinal import Floats
from equifinal_equations import Call, Value, as_value, variable, where
from equifinal_equations.elementary import maximum, minimum

TIME = variable("time", 0)
SPAN = variable("span", 0)
"""The length of the run."""
UNLOCKED = variable("unlocked", 0)
"""Above 0 to test each locked condition again, as where a branch is undefined past its boundary."""


@attrs.frozen(eq=False)
class Signal:
    """A table of knots `(time, value, slope)`, which a run reads `delay` late.

    The solver stops at each knot. The first three fields are variables for the latest one.
    """

    since: Value
    value: Value
    slope: Value
    delay: Value
    jumps: Mapping[int, Value]
    """By a state's position, what share of each knot's value is added to it at once."""
    first: Value
    """How far a run's own table stands from the one that the settings point to."""


@attrs.frozen(eq=False)
class Callback:
    """A right-hand side in Python: what it is passed after the states, and what it returns."""

    arguments: tuple[Value, ...]
    returned: tuple[Value, ...]


@attrs.frozen(eq=False)
class Peak:
    """A quantity, with variables for its highest value before the latest step, and its time."""

    of: Value
    height: Value
    time: Value

    def including(self, value: Value, time: Value) -> tuple[Value, Value]:
        """The height and its time, once the quantity has had this value at this time too."""
        height = maximum(self.height, value)
        return height, where(value > self.height, time, self.time) + 0 * height


@attrs.frozen(eq=False)
class Boundary:
    """A quantity that rests on states. No step may carry it past `below` or `above`.

    Those two are variables, which the solver sets at each stop.
    """

    of: Value
    rounding: Value
    """By how much it must pass them for that to count."""
    below: Value
    above: Value
    in_pulse: bool
    """Whether the slopes may change fast on the way to it, which only a step's own end can see."""


@attrs.frozen(eq=False)
class Equality:
    """One in an event's condition. The `gap` is the difference of its sides."""

    gap: Value
    overshoot: Value
    """A variable: the gap at which the solver found that they had passed each other, or 0."""

    @property
    def holds(self) -> Value:
        low, high = (extreme(self.overshoot, as_value(0)) for extreme in (minimum, maximum))
        return (self.gap >= low) & (self.gap <= high)


@attrs.frozen(eq=False)
class Event:
    when: Value
    """1 where its condition holds, and 0 where not."""
    sets: Mapping[Value, Value]
    """The new values of states and of `System.flags`."""
    priority: Value = attrs.field(factory=lambda: as_value(0))
    held_before: Value = attrs.field(factory=lambda: as_value(1))
    """What `when` was before the start. It may read what an initial value may."""
    persistent: bool = True
    deferred: bool = False
    """Whether the values are computed when it runs, rather than when it is triggered."""
    comes_to_rest: bool = False
    """Whether it ends its own accumulation."""


@attrs.frozen(eq=False, kw_only=True)
class System:
    parameters: tuple[Value, ...]
    states: tuple[Value, ...]
    sizes: tuple[Value, ...]
    """Variables for the largest size that each state has had, which outputs may read."""
    inputs: tuple[Value, ...]
    """Variables for the inputs at the start or at a row. `slopes` read `signals` instead."""
    signals: tuple[Signal, ...]
    initial: tuple[Value, ...]
    invalid_timings: Value
    """How many of the doses' lags and durations make no sense."""
    slopes: tuple[Value, ...]
    calls: Mapping[Value, Call]
    peaks: tuple[Peak, ...]
    outputs: tuple[Value, ...]
    settling: tuple[Value, ...]
    """Further outputs, if there are doses at steady state: their longest lag, then the states that
    must settle, then the `sizes` of those."""
    callback: Callback | None = None
    events: tuple[Event, ...] = ()
    equalities: tuple[Equality, ...] = ()
    flags: tuple[Value, ...] = ()
    """Variables that start at 0, and that only events change."""
    instant: Value | None = None
    """A parameter: events that are less far apart are only in order, and no time passes between."""
    boundaries: tuple[Boundary, ...] = ()
    held: Mapping[Value, Value] = attrs.field(factory=dict)
    """Variables that keep their values from stop to stop, with what each is set to at a stop."""

    @property
    def moving(self) -> list[Value]:
        """The states that more than doses and events change."""
        return [x for x, slope in zip(self.states, self.slopes, strict=True) if slope.number != 0]

    @property
    def continuous(self) -> list[Value]:
        """All that is computed between the rows."""
        passed = self.callback.arguments if self.callback else ()
        watched = [*(x.of for x in self.peaks), *(x.of for x in self.boundaries)]
        watched += [*(x.when for x in self.events), *(x.gap for x in self.equalities)]
        return [*self.slopes, *passed, *watched, *self.held.values()]

    def with_continuous(self, values: Sequence[Value], calls: Mapping[Value, Call]) -> "System":
        """The system with others in place of `continuous`."""
        new, callback = dict(zip(self.continuous, values, strict=True)), self.callback
        if callback:
            callback = attrs.evolve(callback, arguments=tuple(new[x] for x in callback.arguments))
        return attrs.evolve(
            self,
            slopes=tuple(new[x] for x in self.slopes),
            callback=callback,
            peaks=tuple(attrs.evolve(x, of=new[x.of]) for x in self.peaks),
            boundaries=tuple(attrs.evolve(x, of=new[x.of]) for x in self.boundaries),
            events=tuple(attrs.evolve(x, when=new[x.when]) for x in self.events),
            equalities=tuple(attrs.evolve(x, gap=new[x.gap]) for x in self.equalities),
            held={name: new[x] for name, x in self.held.items()},
            calls=calls,
        )

    @property
    def results(self) -> tuple[Value, ...]:
        return *self.outputs, *self.settling


class Schedule(NamedTuple):
    """One experiment's tables, as `solver/integration.py` lays them out."""

    settings: Floats
    rows: Floats
    knots: Floats
