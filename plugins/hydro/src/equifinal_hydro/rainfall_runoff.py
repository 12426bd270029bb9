"""What the rainfall-runoff models share: their inputs, their outputs and the checks on both."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, Self

import attrs
import numpy as np

from equifinal import (
    Example,
    InputError,
    ModelData,
    Parameter,
    ScalableModel,
    StudyNames,
    did_you_mean,
    option,
)
from equifinal_equations import StepModel, StepSimulator, parse

from . import snow
from .derived import COLDEST_AIR, HOTTEST_AIR, LARGEST_BASIN, depth_of_a_cubic_metre

# In mm. The record rainfalls of all durations lie under this times the root of their days.
_WETTEST_DAY = 2500.0
_MOST_PET_A_DAY = 40.0


@attrs.frozen
class RainfallRunoff(ScalableModel):
    """A model from rain and potential evaporation to flow, all as depths of water a step."""

    equations: ClassVar[str]
    """The model in the language of the `equations` plugin, to copy and alter."""
    states: ClassVar[Mapping[str, float | str]]
    """Its stores and their initial values."""
    runoff_parameters: ClassVar[tuple[Parameter, ...]]
    timing: ClassVar[Literal["steps"]] = "steps"
    compiled = True

    outputs: tuple[str, ...] = option(
        ("flow",), "The stores and fluxes to keep, besides the observed ones."
    )
    snow: bool = option(False, "Put a degree-day snow store in front, which reads `temperature`.")
    km2: float | None = option(
        None,
        "The catchment's area, for an output `discharge` in m³/s.",
        above=0,
        below=LARGEST_BASIN,
    )

    def __attrs_post_init__(self) -> None:
        known = list(parse(self._text()).assigned)[::-1]  # Flow, the last, is the likeliest.
        if self.km2 is None and "discharge" in self.outputs:
            raise InputError('for "discharge", give the catchment\'s area as `km2`.')
        for name in self.outputs:
            if name not in known:
                model = type(self).__name__
                raise InputError(f'{model} has no output "{name}". {did_you_mean(name, known)}')

    @classmethod
    def examples(cls) -> list[Example]:
        weather = {"rain": [0, 14, 9, 0, 0, 22, 0, 1], "temperature": [-4, -6, -1, 2, 5, 8, 1, -2]}
        return [Example(cls()), Example(cls(snow=True), data=weather)]

    def _text(self, days_a_row: float = 1.0) -> str:
        text = snow.EQUATIONS * self.snow + self.equations
        if self.km2 is None:
            return text
        return f"{text}\ndischarge = flow / {depth_of_a_cubic_metre(self.km2, days_a_row)!r}"

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.runoff_parameters + snow.PARAMETERS * self.snow

    @property
    def inputs(self) -> tuple[str, ...]:
        return ("rain", "pet", "temperature") if self.snow else ("rain", "pet")

    def resolve(self, names: StudyNames) -> Self:
        assigned = parse(self._text()).assigned
        offered = filter(StudyNames(columns=names.offered).has_column, assigned)
        wanted = [x for x in names.wanted if x in assigned and x not in names.parameters]
        asked = [*self.outputs, *names.observed, *offered, *(["discharge"] if self.km2 else [])]
        outputs = dict.fromkeys([*(asked or ["flow"]), *wanted])
        return attrs.evolve(self, outputs=tuple(outputs))

    def ranges(self, data: ModelData) -> dict[str, tuple[float, float]]:
        """Stores and fluxes are depths, apart from an exchange, which goes either way."""
        days = float(np.diff(data.times).max()) if data.dated and data.rows > 1 else 1.0
        wettest = _WETTEST_DAY * math.sqrt(days)
        most_pet = _MOST_PET_A_DAY * max(days, 1) if data.dated else wettest
        ranges = {name: (0.0, math.inf) for name in self.outputs if "exchange" not in name}
        ranges |= {"rain": (0, wettest), "pet": (0, most_pet)}
        if "flow" in self.outputs:
            ranges["flow"] = 0, wettest
        if self.snow:
            ranges["temperature"] = COLDEST_AIR, HOTTEST_AIR
        return ranges

    def bind(self, data: ModelData) -> StepSimulator:
        return self.bind_scaled(data, ())

    def bind_scaled(self, data: ModelData, inputs: Sequence[str]) -> StepSimulator:
        model = StepModel(
            equations=self._text(_days_a_row(data) if self.km2 else 1.0),
            states={**self.states, **snow.STATES} if self.snow else self.states,
            parameters=self.parameters,
            inputs=self.inputs,
            outputs=self.outputs,
        )
        return model.bind_scaled(data, inputs)


def _days_a_row(data: ModelData) -> float:
    """Times that are not dates count as days."""
    steps = np.diff(data.times)
    if len(steps) and np.ptp(steps) > 1e-3 * steps[0]:
        raise InputError('"discharge" needs rows of one length. Use "flow", which is a depth.')
    return float(steps[0]) if len(steps) else 1.0
