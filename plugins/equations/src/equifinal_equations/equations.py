"""The `equations` model: a user's own equations, with names resolved against the study."""

from collections.abc import Mapping
from typing import Literal

import attrs

from equifinal import (
    Example,
    InputError,
    Model,
    ModelData,
    Parameter,
    Simulator,
    StudyNames,
    did_you_mean,
    option,
)

from .names import choose_outputs, free_parameters, resolve_names
from .step_model import StepModel
from .syntax import normal_form, parse


@attrs.frozen
class Equations(Model):
    """A model typed as equations, which run in order once a row.

    States carry over from each row to the next. Any other name that is read before it is assigned
    is a parameter of the study, a column of its table, or `t`, the time of the row.
    """

    equations: str = option(help="Assignments, one a line.")
    states: Mapping[str, float | str] = option(
        {}, "Each state's initial value: a number, or an expression of parameters."
    )
    outputs: tuple[str, ...] = option((), "States or assigned names to keep, besides the observed.")

    def __attrs_post_init__(self) -> None:
        program = parse(self.equations)
        assigned = program.assigned
        for name in self.states:
            if normal_form(name) not in assigned and not program.derivatives:
                advice = did_you_mean(name, assigned)
                raise InputError(f'the equations never assign the state "{name}". {advice}')

    @classmethod
    def examples(cls) -> list[Example]:
        tank = cls("store += rain\nflow = k * store\nstore -= flow", states={"store": 0.0})
        curve = cls("y = sqrt(a) * exp(-t / 10)")
        rain = {"rain": [0, 4, 9, 0, 0, 2, 0, 1]}
        return [
            Example(tank, parameters={"k": "uniform(0, 1)"}, data=rain, outputs=("flow",)),
            Example(curve, parameters={"a": "uniform(1, 9)"}, outputs=("y",)),
        ]

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return free_parameters(parse(self.equations), self.states)

    @property
    def timing(self) -> Literal["steps", "any"]:
        return self._model(self.parameters, (), self.outputs).timing

    @property
    def compiled(self) -> bool:
        return True

    def resolve(self, names: StudyNames) -> StepModel:
        program = parse(self.equations)
        free = resolve_names(program, self.states, names)
        outputs = choose_outputs(self.outputs, list(program.assigned), free.inputs, names)
        return self._model(tuple(map(Parameter, free.parameters)), free.inputs, outputs)

    def bind(self, data: ModelData) -> Simulator:
        names = StudyNames(parameters=tuple(each.name for each in self.parameters))
        return self.resolve(names).bind(data)

    def _model(
        self, parameters: tuple[Parameter, ...], inputs: tuple[str, ...], outputs: tuple[str, ...]
    ) -> StepModel:
        return StepModel(
            equations=self.equations,
            states=self.states,
            parameters=parameters,
            inputs=inputs,
            outputs=outputs,
        )
