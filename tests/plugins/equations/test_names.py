import pickle

import numpy as np
import pytest

from equifinal import InputError, ModelData, StudyNames
from equifinal_equations import Equations


def resolved(text, parameters=("k",), columns=("P", "Q"), observed=(), time=None, **options):
    names = StudyNames(parameters=parameters, columns=columns, observed=observed, time=time)
    return Equations(text, **options).resolve(names)


def test_free_names_are_parameters_or_else_columns_in_any_case():
    model = resolved("S += p\nQ = k * S", ("sigma", "S0", "k"), states={"S": "S0"})
    assert [each.name for each in model.parameters] == ["k", "S0"]
    assert (model.inputs, model.outputs, model.timing) == (("p",), ("Q",), "steps")
    assert model.compiled
    assert pickle.loads(pickle.dumps(model)) == model


def test_a_parameter_is_not_confused_with_a_column_in_another_case():
    model = resolved("Q = p * P", ("p",))
    assert ([each.name for each in model.parameters], model.inputs) == (["p"], ("P",))


def test_only_equations_without_memory_can_be_evaluated_at_any_time():
    assert resolved("Q = k * t").timing == "any"
    assert resolved("Q = convolve(P, length=k, weights=1)").timing == "steps"


def test_outputs_are_those_listed_and_those_observed():
    model = resolved("a = k\nb = a\nQ = b", observed=("b", "a"), outputs=["a"])
    assert model.outputs == ("a", "b")


def test_an_output_is_not_matched_to_a_column_that_is_an_input():
    assert resolved("p = k * P\nq = p").outputs == ("q",)
    assert resolved("q = k * P\nQ = q").outputs == ("Q",)


def test_outside_a_study_every_free_name_is_a_parameter():
    model = Equations("y = a + b * t * pi", outputs=["y"])
    assert [each.name for each in model.parameters] == ["a", "b"]
    y = model.bind(ModelData(np.array([2.0, 0.0])))(np.array([[1.0, 3.0]]))
    assert y.ravel().tolist() == [1 + 6 * np.pi, 1]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a = 1\nQ = kk * P", {}, r'line 2 \(Q = kk \* P\): "kk" is not .* mean "k"'),
        ("Q = e ** k", {"columns": ("E", "Q")}, r"Write math\.e"),
        ("Q = P", {"parameters": ("P",)}, "both a parameter and a column"),
        ("Q = p * P", {}, '"p" is not a parameter, and differs from "P"'),
        ("Q = k * T", {"columns": ("t", "Q")}, '"T" is not a parameter, and differs from "t"'),
        ("Q = 0.9 * Q + P", {}, 'line 1 .*"Q" is used before it is assigned'),
        ("Q += P", {}, "used before it is assigned"),
        ("P = k * P\nQ = P", {}, "give the result a new name"),
        ("if P > 0:\n    a = 1\nQ = a", {}, 'line 3 .*"a" is assigned on only some branches'),
        ("if P > 0:\n    Q = 1\nelif k:\n    Q = 2", {}, '"Q" is assigned on only some branches'),
        ("if P > 0:\n    a = 1\nelse:\n    Q = a", {}, "used before it is assigned"),
        ("k = 2\nQ = k", {}, '"k" is a parameter, so it cannot be assigned'),
        ("t = 2\nQ = t", {}, '"t" is the time of the row'),
        ("Q = t", {"parameters": ("t",)}, "Give the parameter another name"),
        ("k += 1\nQ = k", {"states": {"k": 0}}, "both a state and a parameter"),
        ("soil = P\nQ = soil", {"states": {"soli": 0}}, 'never assign the state "soli".*"soil"'),
        ("Q += 1", {"states": {"Q": "P"}}, 'initial value of "Q": only parameters'),
        ("Q += 1", {"states": {"Q": "k = 1"}}, "one expression"),
        ("Q += 1", {"states": {"Q": np.inf}}, "must be finite"),
        ("flow = k", {}, 'observed = { flow = "column" }'),
        ("flow = k", {"observed": ("flwo",)}, 'nothing assigns "flwo". Did you mean "flow"'),
    ],
)
def test_a_name_in_doubt_is_refused(text, options, message):
    with pytest.raises(InputError, match=message):
        resolved(text, **options)


def test_a_column_named_t_that_is_not_the_time_is_not_passed_over():
    model = resolved("Q = k * max(t, 0)", columns=("day", "t", "Q"), time="day")
    days = np.arange(3.0)
    with pytest.raises(InputError, match='temperature = "t"'):
        model.bind(ModelData(days, {"t": np.array([-3.0, 1.0, 4.0])}))
    assert model.bind(ModelData(days, {"t": days}))([[2.0]]).ravel().tolist() == [0, 2, 4]
