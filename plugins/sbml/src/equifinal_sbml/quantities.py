"""What each id of a model stands for, and how it changes (SBML Level 3 Version 2, section 4)."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import libsbml

from equifinal import InputError

from .document import place
from .names import Names


class Quantities:
    """A species has an amount and a concentration, and its id means one of them in the file.

    With `brackets` they are named `S` and `[S]`. Otherwise `S` means what it does in the file.
    """

    def __init__(self, model: Any, file: Path, reserved: Iterable[str], brackets: bool) -> None:
        self.model, self.file, self.brackets = model, file, brackets
        self.reactions = _by_id(model.getListOfReactions())
        self.species = _by_id(model.getListOfSpecies())
        references = [x for each in self.reactions.values() for _, x in participants(each)]
        self.elements = {
            **_by_id(model.getListOfCompartments()),
            **_by_id(model.getListOfParameters()),
            **_by_id(references),
            **self.species,
        }
        rules = [x for x in model.getListOfRules() if x.isSetMath()]
        self.assignment_rules = {x.getVariable(): x for x in rules if x.isAssignment()}
        self.rate_rules = {x.getVariable(): x for x in rules if x.isRate()}
        initial = model.getListOfInitialAssignments()
        self.initial_assignments = {x.getSymbol(): x for x in initial if x.isSetMath()}
        events = model.getListOfEvents()
        self.events = [x for x in events if math_of(x.getTrigger()) and event_assignments(x)]
        self.set_by_events = {x for event in self.events for x in event_assignments(event)}
        reacting = {x.getSpecies() for x in references}
        self.reacting = {x for x in reacting if not self.species[x].getBoundaryCondition()}

        self.names = Names([*self.elements, *self.reactions], reserved)
        self.symbols = dict(self.names.of)
        """For each id, the name of what it means in the file."""
        for id, reaction in self.reactions.items():
            if not math_of(reaction.getKineticLaw()):
                del self.symbols[id]
        self.others: dict[str, str] = {}
        """For a species, the name of the other of its amount and its concentration."""
        for id in self.species:
            name = self.names.of[id]
            if brackets:
                pair = (f"[{name}]", name) if self.is_concentration(id) else (name, f"[{name}]")
                self.symbols[id], self.others[id] = pair
            elif self.is_diluted(id):
                self.others[id] = self.names.new(f"{name}_amount")

    def is_concentration(self, id: str) -> bool:
        if id not in self.species or self.species[id].getHasOnlySubstanceUnits():
            return False
        compartment = self.species[id].getCompartment()
        is_point = self.elements[compartment].getSpatialDimensionsAsDouble() == 0
        return not is_point or self.has_value(compartment)

    def is_diluted(self, id: str) -> bool:
        """Whether it is a concentration that changes with its compartment, and with no rule."""
        ruled = id in self.assignment_rules or id in self.rate_rules
        return self.is_concentration(id) and not ruled and self.varies(self.compartment(id))

    def is_state(self, id: str) -> bool:
        return id in self.rate_rules or id in self.set_by_events or id in self.reacting

    def varies(self, id: str) -> bool:
        return self.is_state(id) or id in self.assignment_rules

    def compartment(self, id: str) -> str:
        return self.species[id].getCompartment()

    def held(self, id: str) -> str:
        """The name of what is solved for, or else stays constant."""
        return self.others[id] if self.is_diluted(id) else self.symbols[id]

    def has_value(self, id: str) -> bool:
        assigned = id in self.assignment_rules or id in self.initial_assignments
        return assigned or declared_value(self.elements[id]) is not None

    @contextmanager
    def at(self, element: Any, what: str) -> Iterator[None]:
        """An error within names this part of the file."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{what}: {error.problem}", place(self.file, element)) from None
        except RecursionError:
            raise InputError(f"{what} is nested too deep.", place(self.file, element)) from None


def _by_id(elements: Iterable[Any]) -> dict[str, Any]:
    return {x.getId(): x for x in elements if x.isSetId()}


def participants(reaction: Any) -> list[tuple[str, Any]]:
    """Its references to species, each with the sign of its effect."""
    reactants, products = reaction.getListOfReactants(), reaction.getListOfProducts()
    return [*(("-", x) for x in reactants), *(("+", x) for x in products)]


def math_of(element: Any) -> Any:
    """None if the element or its mathematics is left out, which in SBML means the same."""
    return None if element is None else element.getMath()


def event_assignments(event: Any) -> dict[str, Any]:
    return {x.getVariable(): x for x in event.getListOfEventAssignments() if x.isSetMath()}


def declared_value(element: Any) -> float | None:
    attributes = {
        libsbml.SBML_COMPARTMENT: ["Size"],
        libsbml.SBML_SPECIES: ["InitialAmount", "InitialConcentration"],
        libsbml.SBML_SPECIES_REFERENCE: ["Stoichiometry"],
    }
    for attribute in attributes.get(element.getTypeCode(), ["Value"]):
        if getattr(element, f"isSet{attribute}")():
            return getattr(element, f"get{attribute}")()
    return None
