"""A model of one step a row, from equations whose names are all accounted for."""

from collections.abc import Mapping, Sequence
from typing import Literal

import attrs

from equifinal import ModelData, Parameter, ScalableModel

from .graph import Varies, constant, variable, variables
from .names import TIME, series_for
from .simulator import StepSimulator
from .states import initial_values
from .step_kernel import State, Step
from .syntax import fault, parse
from .tracing import trace


@attrs.frozen(kw_only=True)
class StepModel(ScalableModel):
    """Equations with declared parameters, inputs and outputs: the base of a plugin's own models.

    A run fails if a parameter is not finite, or lies outside its `low` and `high`.
    """

    equations: str
    states: Mapping[str, float | str] = attrs.field(factory=dict)
    parameters: tuple[Parameter, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    timing: Literal["steps", "any"] = attrs.field(init=False)

    @timing.default
    def _timing(self) -> str:
        return "steps" if self._step().states else "any"

    @property
    def compiled(self) -> bool:
        return True

    def bind(self, data: ModelData) -> StepSimulator:
        return self.bind_scaled(data, ())

    def bind_scaled(self, data: ModelData, inputs: Sequence[str]) -> StepSimulator:
        step = self._step(inputs).pruned()
        return StepSimulator(step, self.parameters, series_for(self.inputs, data))

    def _step(self, scaled: Sequence[str] = ()) -> Step:
        program = parse(self.equations)
        for name in program.derivatives.values():
            raise fault(
                f'"{name}" needs use = "ode". Here, a state changes once a row: "S += inflow".',
                program.place(program.assigned[name]),
            )
        parameters = variables("parameter", [each.name for each in self.parameters], Varies.RUN)
        inputs = [variable("input", at, Varies.ROW) for at in range(1 + len(self.inputs))]
        columns = dict(zip([TIME, *self.inputs], inputs, strict=True))
        factors = variables("factor", scaled)
        columns |= {name: columns[name] * factor for name, factor in factors.items()}
        stores = variables("state", self.states)
        initial = initial_values(self.states, parameters)
        traced = trace(program, parameters | columns | stores)
        states = {stores[name]: State(initial[name], traced[name]) for name in stores}
        states |= {
            each.nan_flag: State(constant(0), each.next_nan_flag) for each in traced.convolutions
        }
        return Step(
            tuple(parameters.values()),
            tuple(inputs),
            tuple(traced[name] for name in self.outputs),
            states,
            traced.convolutions,
            factors,
        )
