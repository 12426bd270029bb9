"""A model's events as those of `ode` (SBML Level 3 Version 2, section 4.12)."""

from collections.abc import Collection, Iterator
from typing import Any

from equifinal import InputError

from .dynamics import Dynamics, slope_name
from .mathml import ZERO, Formula, product, quotient
from .names import names_in
from .quantities import event_assignments, math_of


class Events:
    def __init__(self, dynamics: Dynamics, constants: Collection[str]) -> None:
        self.dynamics, self.quantities, self.constants = dynamics, dynamics.quantities, constants
        self.helpers: list[str] = []
        """States that keep values from the instant of a trigger."""
        self._priorities: set[float] = set()
        self.tables = [
            table
            for count, event in enumerate(self.quantities.events, start=1)
            for table in self._translated(event, count)
        ]

    def _translated(self, event: Any, count: int) -> Iterator[dict[str, Any]]:
        what = f'event "{event.getId()}"' if event.isSetId() else f"event {count}"
        keys = self._timing(event, what)
        values = {
            id: self.dynamics.math(assignment, what)
            for id, assignment in event_assignments(event).items()
        }
        changes = self._changes(values, f"after_event{count}")
        sized = changes != {self.quantities.symbols[id]: x.text for id, x in values.items()}
        if not event.getUseValuesFromTriggerTime():
            keys["values"] = "execution"
        elif sized and len(self.quantities.events) > 1:
            # The formulas are of the trigger's instant, but sizes and amounts are of the
            # execution's, and another event may come between. So it is done in two parts.
            kept = {id: self._helper(id, count) for id in values}
            yield {**keys, "set": {kept[id]: x.text for id, x in values.items()}}
            values = {id: Formula(name) for id, name in kept.items()}
            changes = self._changes(values, f"after_event{count}")
            keys["values"] = "execution"
        yield {"when": keys["when"], "set": changes} | keys

    def _timing(self, event: Any, what: str) -> dict[str, Any]:
        trigger, math = event.getTrigger(), self.dynamics.math
        keys: dict[str, Any] = {"when": math(trigger, what).text}
        if not trigger.getInitialValue():
            keys["at_start"] = True
        if not trigger.getPersistent():
            keys["persistent"] = False
        ranked = len(self.quantities.events) > 1 and math_of(event.getPriority())
        priority = math(event.getPriority(), what).number if ranked else None
        with self.quantities.at(event, what):
            if math_of(event.getDelay()):
                raise InputError("events with a delay are not supported.")
            if ranked and (priority is None or priority in self._priorities):
                raise InputError(
                    "priorities that are equal, or are not plain numbers, are not supported, "
                    "since they may call for a random order of events."
                )
        if priority is not None:
            self._priorities.add(keys.setdefault("priority", priority))
        return keys

    def _helper(self, id: str, count: int) -> str:
        name = self.quantities.names.new(f"{id}_for_event{count}")
        self.helpers.append(name)
        self.dynamics.assign(slope_name(name), ZERO)
        return name

    def _changes(self, values: dict[str, Formula], suffix: str) -> dict[str, str]:
        """The new states. A change in a compartment's size leaves the amounts in it as they are."""
        dynamics, quantities = self.dynamics, self.quantities
        changes = {
            quantities.held(id): dynamics.to_other(id, x) if quantities.is_diluted(id) else x
            for id, x in values.items()
        }
        new = {name: x.within(x.binding.ATOM) for name, x in changes.items()}
        afterwards = dynamics.assignments.at_instant(new, suffix, self.constants)
        for id in filter(quantities.is_concentration, quantities.rate_rules):
            size = dynamics.size(id)
            if (new_size := afterwards(size.text)) != size.text:
                amount = product(values.get(id, dynamics.symbol(id)), size)
                changes[quantities.symbols[id]] = quotient(amount, Formula(new_size))
        return {name: x.text for name, x in changes.items()}

    @property
    def read(self) -> list[str]:
        texts = [x for table in self.tables for x in (table["when"], *table["set"].values())]
        return [name for text in texts for name in names_in(text)]
