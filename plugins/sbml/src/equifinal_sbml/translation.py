"""An SBML file as the options of an `ode` model."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from equifinal import located

from .document import read_document
from .dynamics import Dynamics, slope_name
from .events import Events
from .initial_values import InitialValues
from .mathml import ZERO
from .names import names_in
from .quantities import Quantities
from .sources import checked_files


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
    sizes: dict[str, str]
    """For a species that the file's formulas read as a concentration, the name of its size."""
    derived: dict[str, tuple[str, str]]
    """For the one of a species' amount and concentration that is computed from the other, the
    names of that other and of its size."""
    files: tuple[Path, ...]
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
    files = checked_files(file := Path(file))
    document = read_document(file)
    given = [x for text in initial.values() if isinstance(text, str) for x in names_in(text)]
    with located(str(file)):
        quantities = Quantities(document.getModel(), file, reserved, brackets)
        dynamics = Dynamics(quantities)
        quantities.names.used.update(given)  # Only now, since they may mean local parameters.
        values = InitialValues(dynamics, initial, set(settable))
        events = Events(dynamics, values.constants)
        states = values.at(start) | dict.fromkeys(events.helpers, 0.0)
        if not states:  # The solver needs one.
            states[name := quantities.names.new("unused")] = 0.0
            dynamics.assign(slope_name(name), ZERO)
        equations = _equations(dynamics, states, events.read, values.constants)
    defined = {*states, *dynamics.parameters, *dynamics.assignments.formulas}
    concentrations = filter(quantities.is_concentration, quantities.species)
    return Translation(
        equations=equations,
        states=states,
        events=events.tables,
        parameters=dynamics.parameters,
        names={key: name for key, name in values.names.items() if name in defined},
        sizes={quantities.names.of[id]: dynamics.size(id).text for id in concentrations},
        derived={
            name: (quantities.held(id), dynamics.size(id).text)
            for id, other in quantities.others.items()
            for name in {other, quantities.symbols[id]} - {quantities.held(id)}
        },
        files=files,
        starts=values.starts,
        document=document,
        amounts={id: x for id, x in quantities.others.items() if quantities.is_diluted(id)},
    )


def _equations(
    dynamics: Dynamics, states: Mapping[str, float | str], read: list[str], constants: Iterable[str]
) -> str:
    quantities, assignments = dynamics.quantities, dynamics.assignments
    groups = [
        [*constants, *(x for text in states.values() for x in names_in(str(text)))],
        [x for x in map(quantities.symbols.get, quantities.elements) if x in assignments.formulas],
        [quantities.names.of[id] for id in quantities.reactions],
        list(map(slope_name, states)),
        read,
    ]
    # A compartment needs no size as long as nothing reads it.
    needed = set(assignments.needed_for(name for group in groups for name in group))
    unknown = {name for name, value in dynamics.parameters.items() if value is None} - needed
    for id, other in quantities.others.items():
        if dynamics.size(id).text in unknown:
            del assignments.formulas[other]
    return assignments.lines([*groups, quantities.others.values()])
