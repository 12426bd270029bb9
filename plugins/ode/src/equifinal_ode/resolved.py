"""The `ode` model as it stands in one study."""

import functools
from collections.abc import Iterator, Mapping
from typing import ClassVar

import attrs
import numpy as np

from equifinal import Ints, Model, ModelData, Parameter
from equifinal_equations import check_time_input
from equifinal_tables import Conventions

from .definition import Definition
from .experiments import Experiment, Start, own_name, split
from .periods import check_all_read, check_timing_held, periods
from .schedule import plan
from .simulator import OdeSimulator, solvers_for
from .solver.runs import Tolerance
from .steady_state import RunIns


@attrs.frozen(kw_only=True)
class ResolvedODE(Model):
    definition: Definition
    parameters: tuple[Parameter, ...] = ()
    inputs: tuple[str, ...] = ()
    conventions: Conventions | None = None
    experiments: str | None
    resets: Mapping[str, tuple[float, ...]]
    own: tuple[str, ...]
    start: Start | None
    tolerance: Tolerance
    max_steps: int
    timing = "any"
    starts_together: ClassVar[bool] = True
    """Whether all experiments start at the table's first time, unless `start` is given."""

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.definition.outputs

    @property
    def sparse_inputs(self) -> tuple[str, ...]:
        return self.inputs

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.experiments,) if self.experiments else ()

    @property
    def compiled(self) -> bool:
        return self.definition.called_back is None

    @property
    def batched(self) -> bool:
        return self.compiled

    def bind(self, data: ModelData) -> OdeSimulator:
        check_time_input(self.inputs, data)
        solvers = solvers_for(self.definition, self.tolerance)
        planned = functools.partial(plan, self.definition, self.max_steps)
        plans = [
            (RunIns(x, planned) if x.interval else planned(x), self._columns(x))
            for x in self.solved(data)
        ]
        return OdeSimulator(solvers, plans, data.rows)

    def notes(self, data: ModelData) -> list[str]:
        notes = []
        if isinstance(cause := self.definition.traced, str) and cause:
            notes.append(f"The function is called back, far more slowly than if compiled: {cause}.")
        if data.dated and (data.times % 1).any():
            notes.append("The times are dates, so every rate is per day, and not per hour.")
        if self.start is None and data.start != 0 and self.starts_together:
            notes.append(
                f"The initial values hold at the first time, {data.start:g}. If the experiment "
                'began earlier, set "start" under [model].'
            )
        return notes

    def periods(self, data: ModelData) -> Ints | None:
        numbers = np.ones(data.rows, dtype=np.int64)
        for each in self.solved(data):
            numbers[each.rows] = max(each.period, 1)
        return numbers if numbers.max() > 1 else None

    def independent_groups(self, data: ModelData) -> tuple[Ints, dict[str, int]] | None:
        if not (self.experiments and self.own):
            return None
        labels, groups = np.unique(data.labels[self.experiments].astype(str), return_inverse=True)
        return groups, {own_name(x, label): k for k, label in enumerate(labels) for x in self.own}

    def solved(self, data: ModelData) -> Iterator[Experiment]:
        for experiment in split(data, self.experiments, self.start):
            check_all_read(self.definition.doses, experiment)
            for period in periods(experiment, self.resets, self.definition.doses):
                check_timing_held(self.definition, period)
                yield period

    @functools.cached_property
    def _positions(self) -> dict[str, int]:
        return {parameter.name: at for at, parameter in enumerate(self.parameters)}

    def _columns(self, experiment: Experiment) -> Ints:
        """Where the experiment finds each parameter of the equations."""
        label, shared, positions = experiment.label, self.definition.parameters, self._positions
        names = [own_name(name, label) if name in self.own else name for name in shared]
        for name in names:
            if name not in positions:
                problem = f'"{label}" was not in the study, so it has no parameter "{name}".'
                experiment.refuse(int(experiment.rows.argmin()), self.labels[0], problem)
        return np.array([positions[name] for name in names], dtype=int)
