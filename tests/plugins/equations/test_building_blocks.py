"""The public parts that other plugins build on."""

import numpy as np
import pytest

from equifinal import ModelData, Parameter, StudyNames
from equifinal_equations import (
    ScalarFunction,
    StepModel,
    Varies,
    in_order,
    initial_values,
    parse,
    resolve_names,
    trace,
    variable,
)

SPRING = parse("force = 1 if t < stop else 0\ndy/dt = v\ndv / dt = (-k*y + force) / m")
GIVEN = {name: variable(name, 0) for name in ("y", "v", "k", "m", "stop")}
GIVEN["t"] = variable("t", 0, Varies.ROW)


@pytest.fixture
def slopes():
    traced = trace(SPRING, GIVEN)
    return ScalarFunction(list(GIVEN.values()), [traced["dy/dt"], traced["dv/dt"]])


def test_derivatives_are_assignments_with_their_own_names():
    assert SPRING.derivatives == {"y": "dy/dt", "v": "dv/dt"}
    assert set(parse("x = dy/dt == 1").read) == {"dy", "dt"}
    names = StudyNames(parameters=("m", "k", "stop", "y0"))
    free = resolve_names(SPRING, {"y": "y0", "v": 0}, names)
    assert free.parameters == ("stop", "k", "m", "y0")


def test_a_right_hand_side_is_a_plain_function(slopes):
    assert slopes([1, 5, 3, 2, 2, 0]).tolist() == [5, -1]
    assert slopes([1, 5, 3, 2, 2, 9]).tolist() == [5, -1.5]


def test_numba_can_call_it(slopes):
    numba = pytest.importorskip("numba")
    call = numba.njit(nogil=True)(lambda f, given, out: f(given.ctypes.data, out.ctypes.data))
    out = np.empty(2)
    call(slopes.native, np.array([1.0, 5, 3, 2, 2, 0]), out)
    assert out.tolist() == [5, -1]


def test_switch_times_can_be_read_from_the_comparisons():
    ((left, right),) = trace(SPRING, GIVEN).comparisons
    assert left is GIVEN["t"]
    assert in_order([right]) == [GIVEN["stop"]]


def test_initial_values_are_functions_of_the_parameters():
    starts = initial_values({"y": "2 * k", "v": -1.5}, {"k": GIVEN["k"]})
    assert ScalarFunction([GIVEN["k"]], list(starts.values()))([4]).tolist() == [8, -1.5]


def test_a_plugins_model_may_alter_an_input_that_it_declares():
    model = StepModel(
        equations="rain *= gain\ny = rain + 1",
        parameters=(Parameter("gain"),),
        inputs=("rain",),
        outputs=("y",),
    )
    simulator = model.bind(ModelData(np.arange(2.0), {"rain": np.array([1.0, 3.0])}))
    assert simulator([[2.0]]).ravel().tolist() == [3, 7]
