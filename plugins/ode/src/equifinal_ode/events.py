"""Events: conditions that set states when they come to hold."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal

import attrs

from equifinal import InputError, did_you_mean, option
from equifinal_equations import Program, normal_form, parse_expression

from .keys import keys_for

MOST_EVENTS = 200


@attrs.frozen
class Event:
    TITLE = "event {}"

    number: str = option(help="Its place in the list.")
    when: str = option(help="The condition. The event is triggered as that turns true.")
    set: Mapping[str, float | str] = option({}, "The states' new values, which are set at once.")
    at_start: bool = option(False, "Whether a condition that holds at the start triggers it.")
    priority: float | str = option(0.0, "Of events that are triggered together, the highest runs.")
    persistent: bool = option(True, "Whether it runs even if another has made its condition false.")
    values: Literal["trigger", "execution"] = option("trigger", "When the values are computed.")

    @property
    def title(self) -> str:
        return self.TITLE.format(self.number)

    def parsed(self, key: str) -> Program:
        return self._parsed(getattr(self, key), f'"{key}"')

    @property
    def assignments(self) -> dict[str, Program]:
        return {normal_form(x): self._parsed(y, f'the value of "{x}"') for x, y in self.set.items()}

    def expressions(self) -> Iterator[Program]:
        yield from (self.parsed("when"), self.parsed("priority"), *self.assignments.values())

    def _parsed(self, text: float | str, part: str) -> Program:
        return parse_expression(str(text), f"{part} in {self.title}")


def read_events(given: Sequence[Mapping[str, Any]], states: Collection[str]) -> tuple[Event, ...]:
    if len(given) > MOST_EVENTS:
        raise InputError(f"there are {len(given):,} events; the limit is {MOST_EVENTS}.")
    events, known = [], set(map(normal_form, states))
    for number, entry in enumerate(given, 1):
        with keys_for(Event, str(number), entry, 'a condition, such as "y < 0"') as keys:
            events.append(event := Event(str(number), **keys))
            if not event.set:
                raise InputError('"set" is missing: the new values, as in { v = "-0.8 * v" }.')
            for name in event.set:
                if normal_form(name) not in known:
                    raise InputError(
                        f'"{name}" is not a state. To let events change it, make it one, with '
                        f"d{name}/dt = 0. {did_you_mean(name, states)}".strip()
                    )
    return tuple(events)
