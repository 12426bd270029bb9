"""The public parts that other plugins build on."""

import numpy as np
import pytest

from equifinal import ModelData, Parameter, StudyNames
from equifinal_equations import (
    Cell,
    Routine,
    StepModel,
    Width,
    elementary,
    parse,
    resolve_names,
    trace,
    variable,
)

SPRING = parse("force = 1 if t < stop else 0\ndy/dt = v\ndv / dt = (-k*y + force) / m")


def test_derivatives_are_assignments_with_their_own_names():
    assert SPRING.derivatives == {"y": "dy/dt", "v": "dv/dt"}
    assert set(parse("x = dy/dt == 1").read) == {"dy", "dt"}
    names = StudyNames(parameters=("m", "k", "stop", "y0"))
    free = resolve_names(SPRING, {"y": "y0", "v": 0}, names)
    assert free.parameters == ("stop", "k", "m", "y0")


def run(write, x):
    """Each run's result, from a routine that `write` makes from its cell of `x`."""
    code = Routine(Width(4, 2), counts=(), pointers=("x", "table"))
    write(code, Cell(code.argument("x", 1), 0))
    routine, x, table = code.compile(), np.array(x, float), np.arange(20.0) ** 2
    work = routine.work()
    routine.function(work.ctypes.data, x.ctypes.data, table.ctypes.data)
    return x.tolist()


def test_each_run_of_a_routine_takes_its_own_branches_and_loops():
    def collatz(code, x):
        steps = code.cell()
        with code.repeat_while(lambda: x.value > 1):
            even = elementary.floor(x.value / 2) * 2 >= x.value
            with code.when(even):
                x.set(x.value / 2)
            with code.when(~even):
                x.set(3 * x.value + 1)
            steps.set(steps.value + 1)
        x.set(steps.value)

    assert run(collatz, [1, 2, 3, 4, 5, 6, 7, 27]) == [0, 1, 7, 2, 5, 8, 16, 111]


@pytest.mark.parametrize(("stop", "expected"), [(3, 21), (6, 54321)])
def test_a_routine_counts_backwards_whether_or_not_the_loop_is_unrolled(stop, expected):
    def digits(code, x):
        array = code.array(stop)
        code.assign(array.cells(), range(stop))
        for i in code.range(stop, after=0, backwards=True):
            x.set(10 * x.value + array[i])

    assert run(digits, [0] * 8) == [expected] * 8


def test_each_run_of_a_routine_looks_up_its_own_row():
    def second_column(code, x):
        x.set(code.look_up("table", 2, x.value, 1))

    assert run(second_column, [3, 0, 1, 9, 0, 2, 2, 4]) == [49, 1, 9, 361, 1, 25, 25, 81]


def test_a_routine_evaluates_traced_equations():
    def equations(code, x):
        given = variable("x", 0)
        traced = trace(parse("y = tan(x) if x > 3 else 2^x"), {"x": given})
        x.set(*code.evaluate([traced["y"]], {given: x}))

    x = np.arange(8.0)
    np.testing.assert_allclose(run(equations, x), np.where(x > 3, np.tan(x), 2**x), 1e-15)


def test_a_trace_remembers_the_calls_that_its_graph_has_expanded():
    x = variable("x", 0)
    traced = trace(parse("y = exp(x)"), {"x": x})
    call = traced.calls[traced["y"]]
    assert (call.name, call.arguments) == ("exp", (x,))


def test_a_plugins_model_may_alter_an_input_that_it_declares():
    model = StepModel(
        equations="rain *= gain\ny = rain + 1",
        parameters=(Parameter("gain"),),
        inputs=("rain",),
        outputs=("y",),
    )
    simulator = model.bind(ModelData(np.arange(2.0), {"rain": np.array([1.0, 3.0])}))
    assert simulator([[2.0]]).ravel().tolist() == [3, 7]
