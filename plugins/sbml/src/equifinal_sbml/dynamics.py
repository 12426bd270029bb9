"""A model's rules and reactions as assignments, with the slope of each state."""

import collections
import math
from collections.abc import Mapping
from typing import Any

import libsbml

from equifinal import InputError

from .assignments import Assignments
from .mathml import ONE, ZERO, Formula, check_length, formula, number, product, quotient, signed_sum
from .names import written
from .quantities import Quantities, declared_value, math_of, participants

MOST_CALLS = 20_000


def slope_name(state: str) -> str:
    return f"d{state}/dt"


class Dynamics:
    def __init__(self, quantities: Quantities) -> None:
        self.quantities = quantities
        self.assignments = Assignments(quantities.names)
        self.parameters: dict[str, float | None] = {}
        self._changes: dict[str, list[tuple[str, Formula]]] = collections.defaultdict(list)
        """For each species, what the reactions add to its amount."""
        self._ids = {written(name): id for id, name in quantities.symbols.items()}
        self._locals: set[str] = set()
        self._calls = self._length = 0
        for id, rule in quantities.assignment_rules.items():
            self.assign(quantities.symbols[id], self.math(rule, f'the rule for "{id}"'))
        for id, reaction in quantities.reactions.items():
            self._add_reaction(id, reaction)
        for id, other in quantities.others.items():
            if quantities.is_diluted(id):
                self.assign(quantities.symbols[id], self.to_symbol(id, Formula(written(other))))
            else:
                self.assign(other, self.to_other(id, self.symbol(id)))
        for id in filter(quantities.is_state, quantities.elements):
            self.assign(slope_name(quantities.held(id)), self._slope(id))

    def assign(self, name: str, value: Formula) -> None:
        self.assignments.formulas[name] = value.text

    def declare(self, name: str, value: float | None) -> None:
        """A constant with the file's value, which a study may replace if it is a finite one."""
        if value is None or math.isfinite(value):
            self.parameters[name] = value
        else:
            self.assign(name, number(value))

    def symbol(self, id: str) -> Formula:
        if id not in self.quantities.symbols:
            raise InputError(f'"{id}" has no value in the model.')
        return Formula(written(self.quantities.symbols[id]))

    def size(self, id: str) -> Formula:
        """That of a species' compartment."""
        return self.symbol(self.quantities.compartment(id))

    def to_other(self, id: str, x: Formula) -> Formula:
        """From what a species' id means, to the other of its amount and its concentration."""
        return (product if self.quantities.is_concentration(id) else quotient)(x, self.size(id))

    def to_symbol(self, id: str, x: Formula) -> Formula:
        return (quotient if self.quantities.is_concentration(id) else product)(x, self.size(id))

    def math(self, element: Any, what: str, local: Mapping[str, str] = {}) -> Formula:
        with self.quantities.at(element, what):
            found = formula(element.getMath(), lambda x: local.get(x) or self.symbol(x), self._call)
            self._length += len(found.text)
            check_length(self._length)
        return found

    def _call(self, node: Any, arguments: list[Formula]) -> Formula:
        """libsbml's converter would have no limit of size, and fails on faults in mere units."""
        if node.getType() == libsbml.AST_FUNCTION_RATE_OF:
            return self._rate_of(self._ids.get(arguments[0].text, arguments[0].text))
        function = self.quantities.model.getFunctionDefinition(node.getName())
        if function is None or function.getBody() is None:
            raise InputError(f'the function "{node.getName()}" has no definition.')
        self._calls += 1
        if self._calls > MOST_CALLS:
            raise InputError(f"the model calls its functions over {MOST_CALLS:,} times.")
        names = [function.getArgument(at).getName() for at in range(function.getNumArguments())]
        if len(names) != len(arguments):
            raise InputError(f'"{node.getName()}" takes {len(names)} arguments.')
        given = dict(zip(names, arguments, strict=True))
        return formula(function.getBody(), lambda x: given.get(x) or self.symbol(x), self._call)

    def _rate_of(self, id: str) -> Formula:
        quantities = self.quantities
        if id in self._locals:
            return ZERO
        if id not in quantities.elements or id in quantities.assignment_rules:
            raise InputError("rateOf is not supported for a formula, or for what one assigns.")
        slope = ZERO
        if quantities.is_state(id):
            slope = Formula(written(slope_name(quantities.held(id))))
        if not quantities.is_diluted(id):
            return slope
        dilution = product(self.symbol(id), self._rate_of(quantities.compartment(id)))
        return self.to_symbol(id, signed_sum([("+", slope), ("-", dilution)]))

    def _add_reaction(self, id: str, reaction: Any) -> None:
        quantities, law = self.quantities, reaction.getKineticLaw()
        name, what = quantities.names.of[id], f'reaction "{id}"'
        if not math_of(law) and not any(
            x.getSpecies() in quantities.reacting for _, x in participants(reaction)
        ):
            return
        sides: dict[str, list[str]] = {"-": [], "+": []}
        with quantities.at(reaction, what):
            if math_of(law) is None:
                raise InputError("it has no kinetic law, so its rate is undefined.")
            for sign, reference in participants(reaction):
                species, count = reference.getSpecies(), self._stoichiometry(reference)
                self._changes[species].append((sign, product(count, self.symbol(id))))
                prefix = "" if count == ONE else f"{count.text} "
                sides[sign].append(prefix + quantities.names.of[species])
        # libsbml's converter of local parameters confuses "k" and "R_k" within a reaction "R".
        local = {}
        for parameter in law.getListOfLocalParameters():
            local[parameter.getId()] = quantities.names.new(f"{id}_{parameter.getId()}")
            self.declare(local[parameter.getId()], declared_value(parameter))
        self._locals.update(local.values())
        self.assign(name, self.math(law, what, local))
        self.assignments.comments[name] = " -> ".join(map(" + ".join, sides.values())).strip()

    def _stoichiometry(self, reference: Any) -> Formula:
        if reference.isSetId():
            return self.symbol(reference.getId())
        if not reference.isSetStoichiometry():
            raise InputError(f'the stoichiometry of "{reference.getSpecies()}" is undefined.')
        return number(reference.getStoichiometry())

    def _slope(self, id: str) -> Formula:
        quantities = self.quantities
        if id in quantities.rate_rules:
            return self.math(quantities.rate_rules[id], f'the rate rule for "{id}"')
        if id not in quantities.reacting:
            return ZERO
        change = signed_sum(self._changes[id])
        factor = quantities.species[id].getConversionFactor()
        if factor := factor or quantities.model.getConversionFactor():
            change = product(self.symbol(factor), change)
        held_as_amount = quantities.is_diluted(id) or not quantities.is_concentration(id)
        return change if held_as_amount else self.to_symbol(id, change)
