"""The `sbml` model: a file's translation, with whatever else `ode` offers."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from equifinal import Example, InputError, ModelData, Parameter, Simulator, StudyNames, option
from equifinal_equations import normal_form, parse
from equifinal_ode import ODE

from .libraries import require

if TYPE_CHECKING:
    from .translation import Translation


@attrs.frozen(kw_only=True)
class SBML(ODE):
    """A model in the Systems Biology Markup Language, Levels 1 to 3, solved as an `ode`.

    `S` is a species' amount and `[S]` its concentration. Each constant is a parameter, which keeps
    the file's value unless the study gives another.
    """

    file: Path = option(help="The SBML file.", runs_code=False)
    initial: Mapping[str, float | str] = option(
        {}, "Initial values in place of the file's: numbers, or expressions of parameters."
    )
    equations: str = option("", "Assignments that follow the file's, as for further outputs.")
    states: Mapping[str, float | str] = option({}, "The initial values of any further states.")
    start: float = option(0.0, "The time of the initial values.")
    function: None = attrs.field(default=None, init=False)
    translate: bool = attrs.field(default=True, init=False)
    records: None = attrs.field(default=None, init=False)

    def __attrs_post_init__(self) -> None:
        """The options are checked together with the file, by `resolve`."""

    @classmethod
    def examples(cls) -> list[Example]:
        from equifinal.testing import Inapplicable

        try:
            require("libsbml")
        except InputError as error:
            raise Inapplicable(error.problem) from None
        model = cls(file=Path(__file__).with_name("example.xml"), initial={"[S]": "supplied"})
        priors = {"supplied": "uniform(1, 3)", "turnover_vmax": "uniform(0.5, 2)"}
        return [Example(model, parameters=priors, outputs=("[P]", "S"))]

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Outside a study: the file's constants, and then any others."""
        translation = self.translated()
        others = (x.name for x in self.as_ode(translation).parameters)
        names = dict.fromkeys([*translation.parameters, *others])
        return _with_values(list(map(Parameter, names)), translation)

    def bind(self, data: ModelData) -> Simulator:
        names = tuple(x.name for x in self.parameters)
        model = self.resolve(StudyNames(parameters=names))
        simulate, columns = model.bind(data), [names.index(x.name) for x in model.parameters]
        return lambda parameters: simulate(parameters[:, columns])

    def resolve(self, names: StudyNames) -> Any:
        translation = self.translated()
        for key, name in translation.names.items():
            if name in names.parameters and name not in translation.parameters:
                raise InputError(
                    f'"{name}" is no plain constant of the model, so it cannot be a parameter. To '
                    f'replace its initial value, write initial = {{ "{key}" = "NEW_NAME" }}.'
                )
        known = tuple(dict.fromkeys([*names.parameters, *translation.parameters]))
        try:
            model = self.as_ode(translation).resolve(attrs.evolve(names, parameters=known))
        except InputError as error:
            raise InputError(_renumbered(error.problem, translation), error.place) from None
        ones = {x for x, value in translation.parameters.items() if value == 1} - {
            *names.parameters
        }
        amounts = [
            x for x, size in translation.sizes.items() if x in model.outputs and size not in ones
        ]
        for name in amounts:
            if name not in (*names.observed, *names.wanted, *self.outputs):
                raise InputError(
                    f'the column "{name}" may hold amounts or concentrations. Under [data], write '
                    f'observed = {{ {name} = "{name}" }} or {{ "[{name}]" = "{name}" }}.'
                )
        parameters = _with_values(model.parameters, translation)
        return _Resolved(model, parameters, translation.files, tuple(amounts))

    def translated(self) -> "Translation":
        require("libsbml")
        from .translation import translate

        return translate(self.file, self.initial, self.states, self.start, brackets=True)

    def as_ode(self, translation: "Translation") -> ODE:
        for name in self.states.keys() & translation.names.values():
            raise InputError(f'"{name}" is in the file, so set it under "initial", not "states".')
        own, its = (
            parse(x).assigned if x.strip() else {} for x in (self.equations, translation.equations)
        )
        for name in filter(its.__contains__, own):
            raise InputError(f'"equations" cannot assign "{name}", since the file does.')
        for place, name in self._targets():
            if name in translation.derived:
                held, size = translation.derived[name]
                form, sign = ("concentration", "/") if "[" in held else ("amount", "*")
                raise InputError(
                    f'{place}: "{name}" is computed from the {form} "{held}". Set that instead, '
                    f'as in "{held}" = "VALUE {sign} {size}".'
                )
        fixed = set(translation.names.values()) - translation.states.keys()
        for place, name in self._event_targets():
            if name in fixed:
                raise InputError(
                    f'{place}: the file makes "{name}" no state. Write this event in the file, or '
                    "set it in a step of a protocol."
                )
        options = {x.name: getattr(self, x.name) for x in attrs.fields(ODE) if x.init}
        options["equations"] = translation.equations + textwrap.dedent(self.equations)
        options["states"] = {**translation.states, **self.states}
        options["events"] = [*self.events, *translation.events]
        return ODE(**options)

    def _targets(self) -> list[tuple[str, str]]:
        """The names that the study's options set, each after the place that does so."""
        tables = [(f'the condition "{name}"', x) for name, x in self.conditions.items()]
        for name, steps in self.protocols.items():
            parts = (x for step in _listed(steps) for x in _listed(_set_by(step)))
            tables += [(f'the protocol "{name}"', x) for x in parts]
        return [*_keys(tables), *self._event_targets(), *_keys([('"doses"', self.doses)])]

    def _event_targets(self) -> list[tuple[str, str]]:
        return _keys([(f"event {at}", _set_by(x)) for at, x in enumerate(self.events, 1)])


def _keys(tables: Sequence[tuple[str, Any]]) -> list[tuple[str, str]]:
    return [
        (place, normal_form(x)) for place, its in tables if isinstance(its, Mapping) for x in its
    ]


def _listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def _set_by(entry: Any) -> Any:
    return entry.get("set") if isinstance(entry, Mapping) else entry


def _with_values(free: Sequence[Parameter], translation: "Translation") -> tuple[Parameter, ...]:
    return tuple(attrs.evolve(x, prior=translation.parameters.get(x.like or x.name)) for x in free)


def _renumbered(problem: str, translation: "Translation") -> str:
    """The user's lines of equations count from their own first."""

    def place(found: re.Match[str]) -> str:
        line = int(found[1]) - translation.equations.count("\n")
        return f"equations, line {line}" if line > 0 else "the file's equations"

    return re.sub(r"^equations, line (\d+)", place, problem)


@attrs.frozen
class _Resolved:
    """The resolved `ode`, with the file's values as its parameters' defaults."""

    model: Any
    parameters: tuple[Parameter, ...]
    files: tuple[Path, ...]
    amounts: tuple[str, ...]
    """The outputs that are amounts, though the file's formulas read their concentrations."""

    def __getattr__(self, name: str) -> Any:
        if name == "model" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.model, name)

    def notes(self, data: ModelData) -> list[str]:
        own = [f'"{x}" is an amount. Its concentration is "[{x}]".' for x in self.amounts]
        return [*self.model.notes(data), *own]
