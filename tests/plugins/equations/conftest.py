import numpy as np
import pytest

from equifinal import ModelData, StudyNames
from equifinal_equations import Equations


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EQUIFINAL_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def bind():
    """A simulator of `y`, and the names of its parameters in order."""

    def bind(text, parameters=(), inputs=None, rows=1, outputs=("y",), **options):
        inputs = {name: np.asarray(values, float) for name, values in (inputs or {}).items()}
        names = StudyNames(parameters=tuple(parameters), columns=tuple(inputs))
        model = Equations(text, outputs=outputs, **options).resolve(names)
        times = np.arange(max(map(len, inputs.values()), default=rows), dtype=float)
        return model.bind(ModelData(times, inputs)), [each.name for each in model.parameters]

    return bind


@pytest.fixture(scope="session")
def simulate(bind):
    """`y` as `(runs, rows)`, from each parameter's values by name."""

    def simulate(text, parameters=None, inputs=None, **options):
        parameters = parameters or {}
        simulator, order = bind(text, parameters, inputs, **options)
        columns = dict(zip(parameters, np.broadcast_arrays(*parameters.values()), strict=True))
        sets = np.column_stack([columns[name] for name in order]) if order else np.empty((1, 0))
        simulated = simulator(sets)
        return getattr(simulated, "values", simulated)[:, :, 0]

    return simulate
