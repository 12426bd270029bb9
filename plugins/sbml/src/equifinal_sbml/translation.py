"""An SBML file as the options of an `ode` model."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from equifinal import Expression, InputError, did_you_mean

from .document import read_document
from .dynamics import Dynamics, slope_name
from .events import Events
from .mathml import ZERO, Binding, Formula, number
from .names import TIME, names_in, written
from .quantities import Quantities, declared_value


@attrs.frozen(kw_only=True)
class Translation:
    equations: str
    states: dict[str, float | str]
    events: list[dict[str, Any]]
    parameters: dict[str, float | None]
    """The names that are left free, with the file's values."""
    names: dict[str, str]
    """The name of each id, and with `brackets` of each `[id]`."""
    amounts: dict[str, str]
    """For a concentration whose compartment varies, the name of the amount that is solved for."""
    starts: dict[str, str]
    """For a `settable` id that varies, the name of its initial value."""
    document: Any = attrs.field(repr=False)

    @property
    def model(self) -> Any:
        """libsbml's, which lasts only as long as this translation."""
        return self.document.getModel()


def translate(
    file: Path,
    initial: Mapping[str, float | str] = {},
    reserved: Iterable[str] = (),
    start: float = 0,
    brackets: bool = False,
    settable: Iterable[str] = (),
) -> Translation:
    """A species' name means what its id does in the file, or with `brackets` always its amount.

    `initial` replaces the file's values at the `start`, by numbers or expressions. A constant
    that is given its own name is left free. No name that is made up is among the `reserved`.
    The initial values of the `settable` ids have names, which all that rests on them reads.
    """
    document = read_document(Path(file))
    given = [x for text in initial.values() if isinstance(text, str) for x in names_in(text)]
    quantities = Quantities(document.getModel(), Path(file), [*reserved, *given], brackets)
    dynamics = Dynamics(quantities)
    values = _InitialValues(dynamics, initial, set(settable))
    events = Events(dynamics, values.constants)
    try:
        states = values.at(start) | dict.fromkeys(events.helpers, 0.0)
        if not states:  # The solver needs one.
            states[name := quantities.names.new("unused")] = 0.0
            dynamics.assign(slope_name(name), ZERO)
        equations = _equations(dynamics, states, events.read, values.constants)
    except InputError as error:
        raise InputError(error.problem, str(file)) from None
    return Translation(
        equations=equations,
        states=states,
        events=events.tables,
        parameters=dynamics.parameters,
        names=values.names,
        starts=values.starts,
        document=document,
        amounts={id: x for id, x in quantities.others.items() if quantities.is_diluted(id)},
    )


class _InitialValues:
    """Those of the states, and of the constants that a formula gives (section 3.4.8)."""

    def __init__(
        self, dynamics: Dynamics, given: Mapping[str, float | str], settable: set[str]
    ) -> None:
        self.dynamics, self.quantities = dynamics, dynamics.quantities
        self.names = dict(self.quantities.names.of)
        if self.quantities.brackets:
            self.names |= {f"[{id}]": f"[{self.names[id]}]" for id in self.quantities.species}
        self.given = {self._settable(key): _as_formula(key, x) for key, x in given.items()}
        self.states: dict[str, str] = {}
        self.constants: dict[str, str] = {}
        self.starts: dict[str, str] = {}
        for id in self.quantities.elements:
            if id not in self.quantities.assignment_rules:
                self._add(id, id in settable)

    def _settable(self, key: str) -> str:
        id = key.strip("[]")
        if key not in self.names or id not in self.quantities.elements:
            problem = f'the model has no species, compartment or parameter "{key}".'
            raise InputError(f"{problem} {did_you_mean(key, self.names)}")
        if id in self.quantities.assignment_rules:
            raise InputError(f'a rule of the model assigns "{key}", so it takes no other value.')
        return self.names[key]

    def _add(self, id: str, settable: bool) -> None:
        dynamics, quantities = self.dynamics, self.quantities
        held, symbol = quantities.held(id), quantities.symbols[id]
        name, value = self._stated(id)
        settable &= quantities.is_state(id) or held != symbol
        if not isinstance(value, Formula):
            if name == held and not quantities.is_state(id) and not settable:
                dynamics.declare(held, value)
                return
            if value is None:  # A study must give it.
                self.starts[id] = dynamics.assignments.copy_of(symbol, "start")
                dynamics.declare(self.starts[id], None)
            value = Formula(self.starts[id]) if value is None else number(value)
        if settable and id not in self.starts:
            self.starts[id] = dynamics.assignments.copy_of(symbol, "start")
            of_symbol = value if name == symbol else dynamics.to_symbol(id, value)
            self.constants[self.starts[id]] = of_symbol.text
            name, value = symbol, Formula(self.starts[id])
        if name != held:
            value = (dynamics.to_other if name == symbol else dynamics.to_symbol)(id, value)
        (self.states if quantities.is_state(id) else self.constants)[held] = value.text

    def _stated(self, id: str) -> tuple[str | None, Formula | float | None]:
        """The name of the quantity whose value is stated, and that value."""
        quantities, element = self.quantities, self.quantities.elements[id]
        symbol, other = quantities.symbols[id], quantities.others.get(id)
        given = [name for name in (symbol, other) if name in self.given]
        if len(given) > 1:
            raise InputError(f'give "{id}" an initial amount or a concentration, but not both.')
        if given and self.given[given[0]].text != written(given[0]):
            return given[0], self.given[given[0]]
        if id in quantities.initial_assignments and not given:
            what = f'the initial assignment of "{id}"'
            return symbol, self.dynamics.math(quantities.initial_assignments[id], what)
        value = declared_value(element)
        if id not in quantities.species or value is None:
            return symbol, value
        as_meant = element.isSetInitialConcentration() == quantities.is_concentration(id)
        return symbol if as_meant else other, value

    def at(self, start: float) -> dict[str, float | str]:
        """Assign the constants, and give each state's value in terms of no state."""
        assignments = self.dynamics.assignments
        fixed = {*self.constants, *self.dynamics.parameters}
        named = {name: text for name, text in self.states.items() if text in fixed}
        copies = {x: assignments.copy_of(x, "start") for x in self.states if x not in named}
        values = named | copies | {TIME: number(start).within(Binding.ATOM)}
        at_start = assignments.at_instant(values, "start", self.constants)
        initial = {copy: self.states[name] for name, copy in copies.items()} | self.constants
        assignments.formulas.update({name: at_start(text) for name, text in initial.items()})
        read = {name for text in assignments.formulas.values() for name in names_in(text)}
        unread = {name: assignments.formulas.pop(x) for name, x in copies.items() if x not in read}
        return {name: _number_or_text(unread.get(name, values[name])) for name in self.states}


def _as_formula(key: str, value: float | str) -> Formula:
    if not isinstance(value, str):
        return number(value)
    try:
        Expression(value)
    except InputError as error:
        raise InputError(f'the initial value of "{key}": {error.problem}') from None
    text = " ".join(word for line in value.splitlines() for word in line.partition("#")[0].split())
    return Formula(text, Binding.ATOM if text.isidentifier() else Binding.CHOICE)


def _number_or_text(text: str) -> float | str:
    try:
        return text if text.lstrip("-")[:1].isalpha() else float(text)
    except ValueError:
        return text


def _equations(
    dynamics: Dynamics, states: Mapping[str, float | str], read: list[str], constants: Iterable[str]
) -> str:
    quantities, assignments = dynamics.quantities, dynamics.assignments
    groups = [
        [*constants, *(x for text in states.values() for x in names_in(str(text)))],
        [quantities.symbols[id] for id in quantities.elements],
        [quantities.symbols[id] for id in quantities.reactions],
        list(map(slope_name, states)),
        read,
    ]
    # A compartment needs no size as long as nothing reads it.
    needed = set(assignments.needed_for(name for group in groups for name in group))
    unknown = {name for name, value in dynamics.parameters.items() if value is None} - needed
    sized = [x for id, x in quantities.others.items() if dynamics.size(id).text not in unknown]
    return assignments.lines([*groups, sized])
