import numpy as np
import pytest

from equifinal import ModelData, StudyNames
from equifinal_ode import ODE


class Bound:
    """A model on some times and columns, which takes its parameters by name."""

    def __init__(self, equations, states, times, parameters=(), columns=None, **options):
        columns = {name: np.array(cells) for name, cells in (columns or {}).items()}
        options.setdefault("outputs", tuple(options.get("changes") or states))
        names = StudyNames(
            parameters=tuple(parameters),
            observed=tuple(options["outputs"]),
            columns=tuple(columns),
            levels=lambda name: tuple(dict.fromkeys(columns[name].tolist())),
        )
        self.model = ODE(equations, states, **options).resolve(names)
        inputs = {name: columns[name].astype(float) for name in self.model.inputs}
        labels = {name: columns[name] for name in self.model.labels}
        self.simulator = self.model.bind(ModelData(np.array(times, float), inputs, labels))

    def __call__(self, **parameters):
        columns = [np.atleast_1d(parameters[each.name]) for each in self.model.parameters]
        sets = np.column_stack(np.broadcast_arrays(*columns)) if columns else np.empty((1, 0))
        return self.simulator(sets)


@pytest.fixture(scope="session")
def bind():
    return Bound


@pytest.fixture(scope="session")
def solve():
    """Values as `(runs, rows, outputs)` without the axes of length 1. No run may fail."""

    def solve(equations, states, times, parameters=None, **options):
        parameters = parameters or {}
        simulation = Bound(equations, states, times, parameters, **options)(**parameters)
        assert not simulation.failures
        return simulation.values.squeeze()

    return solve
