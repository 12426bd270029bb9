"""The values of a model's states at the start, and of its constants."""

from collections.abc import Mapping

from equifinal import Expression, InputError, did_you_mean

from .dynamics import Dynamics
from .mathml import Binding, Formula, number
from .names import TIME, names_in, written
from .quantities import declared_value


class InitialValues:
    """Initial assignments and rules hold together (SBML Level 3 Version 2, section 3.4.8)."""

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
        if held == symbol:
            settable &= quantities.is_state(id)
        else:  # A concentration is kept apart from its amount, since its size may rest on it.
            settable |= name == symbol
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
        is_freed = given == [symbol] and self.given[symbol].text == written(symbol)
        if given and (quantities.is_state(id) or not is_freed):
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
        diluted = filter(self.quantities.is_diluted, self.starts)
        named |= {self.quantities.symbols[id]: self.starts[id] for id in diluted}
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
    return text if (value := Formula(text).number) is None else value
