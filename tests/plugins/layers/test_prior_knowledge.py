import numpy as np
import pandas as pd
import pytest
import sympy

from equifinal import InputError
from equifinal_layers import LayeredRegressor

LEVELS = np.linspace(1, 3, 9)


@pytest.mark.parametrize("name", ["t", "E", "lambda", "flow (m³/s)", "a-b"])
def test_a_given_form_keeps_its_names(grid, name):
    X, z = grid(**{name: 1000 * LEVELS, "z": LEVELS}), sympy.Symbol("z")
    y = X.z**2 * (1 - np.exp(-X[name] / (700 * X.z)))
    model = LayeredRegressor(forms={name: f"top * (1 - exp(-{name} / tau))"}).fit(X, y)
    layer, (top, tau) = model.layers_[0], sympy.symbols("top tau")
    assert layer.function == top * (1 - sympy.exp(-sympy.Symbol(name) / tau))
    assert layer.parameters["top"] == z**2
    np.testing.assert_allclose(layer.table["tau fitted"], 700 * LEVELS)


@pytest.mark.parametrize(
    ("form", "parameters"),
    [("-a*t", {"a": "-z"}), ("a*t^2/2", {"a": "2*z"}), ("q*k*t/(1 + k*t)", {"k": "2", "q": "3*z"})],
)
def test_a_given_form_may_have_several_factors_without_its_input(grid, form, parameters):
    X, law = grid(t=LEVELS, z=LEVELS), sympy.sympify(form).subs(parameters)
    layer = LayeredRegressor(forms={"t": form}).fit(X, X.eval(str(law))).layers_[0]
    assert {name: str(part) for name, part in layer.parameters.items()} == parameters


@pytest.mark.parametrize("form", ["a * max(t, 2)", "a * abs(t - 2)"])
def test_a_given_form_may_have_a_kink_at_a_level(grid, form):
    X = grid(t=LEVELS, z=LEVELS)
    y = X.z * (np.maximum(X.t, 2) if "max" in form else abs(X.t - 2))
    np.testing.assert_allclose(
        LayeredRegressor(forms={"t": form}).fit(X, y).predict(X), y, atol=1e-9
    )


def test_a_given_form_is_kept_though_another_fits_better(grid):
    X = grid(t=LEVELS, z=LEVELS)
    model = LayeredRegressor(forms={"t": "a + b*x"}, max_evaluations=40_000).fit(X, X.z * X.t**2)
    assert model.formula_.diff(sympy.Symbol("t"), 2) == 0
    assert model.verdict_ in ("approximate", "poor")


def test_forms_serve_two_layers_and_may_repeat_a_parameter(grid):
    X = grid(s=LEVELS, z=LEVELS, w=LEVELS)
    y = X.w * X.z**1.5 * X.s / (X.w * X.z**1.5 + X.s)
    model = LayeredRegressor(forms={"s": "k * s / (k + s)", "z": "c * z^p"}).fit(X, y)
    assert [layer.input for layer in model.layers_] == ["s", "z", "w"]
    assert model.layers_[1].parameters == {"c": sympy.Symbol("w"), "p": sympy.Rational(3, 2)}


@pytest.mark.parametrize("rows", [25, 150])
def test_a_given_form_serves_scattered_rows(rows):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (rows, 2)), columns=["t", "z"])
    y = X.z * np.exp(-0.5 * X.t)
    assert LayeredRegressor(forms={"t": "a * exp(-k*t)"}).fit(X, y).verdict_ == "exact"


@pytest.mark.parametrize("order", [["a", "b"], ["b"], [1, 0]])
def test_the_order_sets_the_layers(grid, order):
    X = grid(a=LEVELS, b=LEVELS)
    model = LayeredRegressor(order=order).fit(X, X.a / (1 + X.b))
    assert model.layers_[0].input == ("a" if order[0] == "a" else "b")
    assert model.verdict_ == "exact"


def test_a_form_may_make_a_deeper_layer(grid):
    X, (a, b, t, p, a1) = grid(t=LEVELS, p=LEVELS), sympy.symbols("a b t p a1")
    model = LayeredRegressor(forms={"t": "a*exp(-b*t)"}, order=["p", "t"])
    first, second = model.fit(X, X.p**2 * np.exp(-X.t / 2)).layers_
    assert (first.function, second.function) == (a1 * p**2, a * sympy.exp(-b * t))


def test_ln_is_log(grid):
    X, (a, b) = grid(a=LEVELS, b=LEVELS), sympy.symbols("a b")
    model = LayeredRegressor(operators=["ln"]).fit(X, X.a * np.log(X.b))
    assert model.formula_ == a * sympy.log(b)


def test_only_the_given_operators_and_sizes_are_used(grid):
    X = grid(a=LEVELS, b=LEVELS)
    model = LayeredRegressor(operators=["+", "*"], max_nodes=15, max_evaluations=40_000)
    model.fit(X, np.exp(X.a) / X.b)
    assert all(formula.is_polynomial() for formula in model.runners_up_.formula)
    assert 1 < model.runners_up_.nodes.max() <= 15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forms": {"tt": "a*x"}}, 'no input is named "tt". Did you mean "t"'),
        ({"forms": {"t": "a*z*t"}}, '"z" is another input'),
        ({"forms": {"t": "a*ex(t)"}}, 'Did you mean "exp"'),
        ({"forms": {"t": "a*floor(t)"}}, 'cannot fit "floor". A form may use exp, log, sin'),
        ({"forms": {"t": "a if t > 2 else b"}}, "cannot fit a condition"),
        ({"forms": "a*exp(-b*t)"}, """--forms '{"t"="a"""),
        ({"forms": {"t": "+".join(f"a{k}*t^{k}" for k in range(10))}}, "only 9 levels"),
        ({"forms": {"t": "a*(t"}}, "never closed"),
        ({"forms": {"t": "a t"}}, "missing operator"),
        ({"forms": {"t": "a + b"}}, "does not use its input"),
        ({"forms": {"t": "2*t"}}, "1 to 12 parameters"),
        ({"forms": {"t": "a*t/0"}}, "no finite value"),
        ({"forms": {"t": "a*(t).real"}}, "not allowed"),
        ({"forms": {"t": "print('a')"}}, 'no function "print"'),
        ({"forms": {"t": "a*t+" * 100}}, "at most 300 characters"),
        ({"forms": {"t": "tan(" * 50 + "a*t" + ")" * 50}}, "over 500 nodes"),
        ({"forms": {"t": "a*log(t - 2)"}}, "could not be fitted"),
        ({"order": ["t", "t"]}, "listed twice"),
        ({"operators": ["sine"]}, 'Did you mean "sin"'),
        ({"max_nodes": 0}, "max_nodes"),
        ({"max_seconds": -1}, "max_seconds"),
        ({"random_state": "one"}, "random_state"),
    ],
)
def test_bad_options_are_explained(grid, options, message):
    X = grid(t=LEVELS, z=LEVELS)
    with pytest.raises(InputError, match=message):
        LayeredRegressor(**options).fit(X, X.t * X.z)
