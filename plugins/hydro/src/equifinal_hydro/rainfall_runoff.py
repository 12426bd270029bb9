"""What the rainfall-runoff models share: their inputs, their outputs and the checks on both."""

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


@attrs.frozen
class RainfallRunoff(ScalableModel):
    """A model from rain and potential evaporation to flow, all as depths of water a step."""

    equations: ClassVar[str]
    """The model in the language of the `equations` plugin, to copy and alter."""
    states: ClassVar[Mapping[str, float | str]]
    """Its stores and their initial values."""
    runoff_parameters: ClassVar[tuple[Parameter, ...]]

    outputs: tuple[str, ...] = option(
        ("flow",), "The stores and fluxes to keep, besides the observed ones."
    )
    snow: bool = option(False, "Put a degree-day snow store in front, which reads `temperature`.")

    def __attrs_post_init__(self) -> None:
        known = list(parse(self._text).assigned)[::-1]  # Flow, the last, is the likeliest.
        for name in self.outputs:
            if name not in known:
                model = type(self).__name__
                raise InputError(f'{model} has no output "{name}". {did_you_mean(name, known)}')

    @classmethod
    def examples(cls) -> list[Example]:
        weather = {"rain": [0, 14, 9, 0, 0, 22, 0, 1], "temperature": [-4, -6, -1, 2, 5, 8, 1, -2]}
        return [Example(cls()), Example(cls(snow=True), data=weather)]

    @property
    def _text(self) -> str:
        return snow.EQUATIONS * self.snow + self.equations

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.runoff_parameters + snow.PARAMETERS * self.snow

    @property
    def inputs(self) -> tuple[str, ...]:
        return ("rain", "pet", "temperature") if self.snow else ("rain", "pet")

    @property
    def timing(self) -> Literal["steps"]:
        return "steps"

    @property
    def compiled(self) -> bool:
        return True

    def resolve(self, names: StudyNames) -> Self:
        outputs = dict.fromkeys([*self.outputs, *names.observed] or ["flow"])
        return attrs.evolve(self, outputs=tuple(outputs))

    def bind(self, data: ModelData) -> StepSimulator:
        return self.bind_scaled(data, ())

    def bind_scaled(self, data: ModelData, inputs: Sequence[str]) -> StepSimulator:
        for name in ("rain", "pet"):
            _refuse_negative(name, data)
        if self.snow:
            snow.check_temperature(data)
        model = StepModel(
            equations=self._text,
            states={**self.states, **snow.STATES} if self.snow else self.states,
            parameters=self.parameters,
            inputs=self.inputs,
            outputs=self.outputs,
        )
        return model.bind_scaled(data, inputs)


def _refuse_negative(name: str, data: ModelData) -> None:
    depths = data.inputs[name]
    negative = np.flatnonzero(depths < 0)
    if len(negative):
        row = int(negative[0])
        raise InputError(
            f"{name} is {depths[row]:g}, and cannot be negative. "
            "Correct it, or fill it in if it marks a gap.",
            data.place(name, row),
        )
