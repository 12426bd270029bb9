"""What the rainfall-runoff models share: their inputs, their outputs and the checks on both."""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self

import attrs
import numpy as np

from equifinal import InputError, Model, ModelData, StudyNames, did_you_mean, option
from equifinal_equations import StepModel, StepSimulator, parse


@attrs.frozen
class RainfallRunoff(Model):
    """A model from rain and potential evaporation to flow, all as depths of water a step."""

    equations: ClassVar[str]
    """The model in the language of the `equations` plugin, to copy and alter."""
    states: ClassVar[Mapping[str, float | str]]
    """Its stores and their initial values."""

    outputs: tuple[str, ...] = option(
        ("flow",), "The stores and fluxes to keep, besides the observed ones."
    )

    def __attrs_post_init__(self) -> None:
        known = parse(self.equations).assigned
        for name in self.outputs:
            if name not in known:
                model = type(self).__name__
                raise InputError(f'{model} has no output "{name}". {did_you_mean(name, known)}')

    @property
    def inputs(self) -> tuple[str, ...]:
        return ("rain", "pet")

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
        for name in self.inputs:
            _refuse_negative(name, data)
        model = StepModel(
            equations=self.equations,
            states=self.states,
            parameters=tuple(self.parameters),
            inputs=self.inputs,
            outputs=self.outputs,
        )
        return model.bind(data)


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
