"""What the models that wrap a model share."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

import attrs
import numpy as np

from equifinal import (
    Floats,
    Model,
    ModelData,
    Parameter,
    Simulation,
    Simulator,
    StudyNames,
    component,
    option,
)

TermSeries: TypeAlias = Callable[[Floats, slice], Floats]
"""Maps a term's own `(runs, parameters)` and some rows to a new array of `(rows, runs)`."""

RAIN = [0, 4, 9, 0, 0, 2, 0, 1]


class Term(Protocol):
    """A series with parameters of its own, which alters the input or output called `name`."""

    @property
    def name(self) -> str: ...

    @property
    def parameters(self) -> Sequence[Parameter]: ...

    def bind(self, data: ModelData) -> TermSeries: ...


@attrs.frozen
class Wrapper:
    """A wrapper as the study writes it. It takes effect once resolved."""

    model: Model = option(help='The model itself, as in model = { use = "hymod" }.')

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "model", component("model", self.model))

    def _inner(self, names: StudyNames, is_own: Callable[[str], bool]) -> Model:
        """The model resolved against the study, without the wrapper's own parameters."""
        others = tuple(name for name in names.parameters if not is_own(name))
        return component("model", self.model.resolve(attrs.evolve(names, parameters=others)))


def _of_model(name: str) -> Any:
    return property(operator.attrgetter(f"model.{name}"))


@attrs.frozen
class Wrapped(Model):
    """A resolved model with terms, whose parameters follow its own."""

    model: Model
    terms: tuple[Term, ...]

    outputs, axes = _of_model("outputs"), _of_model("axes")
    inputs, sparse_inputs = _of_model("inputs"), _of_model("sparse_inputs")
    labels, timing, files = _of_model("labels"), _of_model("timing"), _of_model("files")
    stochastic = _of_model("stochastic")
    batched, compiled = _of_model("batched"), _of_model("compiled")
    ranges, notes, periods = _of_model("ranges"), _of_model("notes"), _of_model("periods")

    @property
    def parameters(self) -> Sequence[Parameter]:
        return [*self.model.parameters, *(each for term in self.terms for each in term.parameters)]

    def _splitter(self) -> Callable[[Floats], list[Floats]]:
        """A function that splits `(runs, parameters)` into the model's and each term's."""
        width = sum(len(each.columns) for each in self.model.parameters)
        edges = np.cumsum([0, width, *(len(term.parameters) for term in self.terms)])
        parts = list(map(slice, edges, edges[1:]))
        return lambda parameters: [np.array(parameters[:, part], float) for part in parts]


@attrs.frozen
class Stepping:
    """An `equifinal.SteppingSimulator`.

    `begin(parameters)` gives the function that simulates a slice of rows, each after the last.
    """

    whole: Simulator
    begin: Callable[[Floats], Callable[[slice], Floats]]

    def __call__(self, parameters: Floats, /, *seeds: np.ndarray) -> Floats | Simulation:
        return self.whole(parameters, *seeds)

    def start(self, parameters: Floats, /) -> Callable[[int], Floats]:
        simulate, done = self.begin(parameters), 0

        def advance(rows: int) -> Floats:
            nonlocal done
            done += rows
            return simulate(slice(done - rows, done))

        return advance


def as_simulation(returned: Floats | Simulation) -> Simulation:
    return returned if isinstance(returned, Simulation) else Simulation(np.asarray(returned))


def tank() -> Model:
    return component("model", {"use": _linear_tank, "outputs": ["flow"]})


def _linear_tank(rain: Floats, k: float) -> Floats:
    return np.convolve(rain, k * (1 - k) ** np.arange(len(rain)))[: len(rain)]
