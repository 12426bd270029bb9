"""An expression means the same wherever it is typed."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import special

import equifinal
from equifinal import Expression, InputError, ModelData, ParameterSpace, StudyNames
from equifinal_equations import Equations
from equifinal_layers.algebra.parsing import parse_form
from equifinal_layers.algebra.symbolic import symbolic
from equifinal_layers.trees import number
from equifinal_ols import OLSRegressor

x = np.array([0.2, 0.45, 0.7, 0.9])
IN_FORMS = {
    "(x + 1)^2": (x + 1) ** 2,
    "-x^2 + 2**x**2": -(x**2) + 2 ** (x**2),
    "2 \N{MULTIPLICATION SIGN} x \N{MINUS SIGN} 1 / x": 2 * x - 1 / x,
    "1_0e-1 * `x` + .5": x + 0.5,
    "pi * x + π + np.pi + math.e": np.pi * (x + 2) + np.e,
    "e^-x": np.exp(-x),
    "ln(x) + LOG(x) + np.log(x) + math.log(x)": 4 * np.log(x),
    "log10(x) + log2(x) + log1p(x)": np.log10(x) + np.log2(x) + np.log1p(x),
    "exp(x) + expm1(x)": np.exp(x) + np.expm1(x),
    "sqrt(x) + square(x)": np.sqrt(x) + x**2,
    "pow(x, 1.7) + power(2, x)": x**1.7 + 2**x,
    "sin(x) + cos(x) * tan(x)": np.sin(x) + np.cos(x) * np.tan(x),
    "asin(x) * arccos(x) + np.arctan(x)": np.arcsin(x) * np.arccos(x) + np.arctan(x),
    "sinh(x) + cosh(x) * tanh(x)": np.sinh(x) + np.cosh(x) * np.tanh(x),
    "abs(x - 0.5)": np.abs(x - 0.5),
    "max(x, 0.5, 1 - x)": np.maximum(np.maximum(x, 0.5), 1 - x),
    "clip(x, 0.3, 0.8)": np.clip(x, 0.3, 0.8),
    "np.minimum(x, 0.5)": np.minimum(x, 0.5),
}
EVERYWHERE_ELSE = {
    "e * x": np.e * x,
    "min(x, inf)": x,
    "floor(7 * x) + ceil(x) + round(10 * x)": np.floor(7 * x) + 1 + np.rint(10 * x),
    "-7 * x // 2 + -7 * x % 2": -7 * x // 2 + -7 * x % 2,
    "sign(x - 0.5) + cbrt(x - 0.5)": np.sign(x - 0.5) + np.cbrt(x - 0.5),
    "atan2(x, -1) + arctan2(1, x)": np.arctan2(x, -1) + np.arctan2(1, x),
    "erf(x) * erfc(x)": special.erf(x) * special.erfc(x),
    "gamma(x) + lgamma(x)": special.gamma(x) + special.gammaln(x),
    "(x > 0.3) + (x ≥ 0.7) - (x ≠ 0.2)": [0, 0, 1, 1],
    "0.3 < x <= 0.7": [0, 1, 1, 0],
    "x < 0.3 or not x < 0.8 and True": [1, 0, 0, 1],
    "(x > 0.3) & ~(x > 0.8) | (x == 0.2)": [1, 1, 1, 0],
    "((x > 0.3) & (x < 0.8)) == 0": [1, 0, 0, 1],
    "(~(x - 0.2)) > 0": [1, 0, 0, 0],
    "x > 0.3 & x < 0.8": [0, 1, 1, 0],
    "x > 0.5 and log(x - 0.5) < -1": [0, 0, 1, 0],
    "sqrt(x - 0.5) if x > 0.5 else 3": np.where(x > 0.5, np.sqrt(np.abs(x - 0.5)), 3),
    "np.where(x - 0.2, x, 5)": [5, *x[1:]],
}
CASES = IN_FORMS | EVERYWHERE_ELSE


def on_arrays(texts):
    return [Expression(text).evaluate({"x": x}) for text in texts]


def in_a_model(texts, model, *lines, **options):
    outputs = [f"y{at}" for at in range(len(texts))]
    lines += tuple(f"{name} = {text}" for name, text in zip(outputs, texts, strict=True))
    model = model(equations="\n".join(lines), outputs=outputs, **options)
    simulate = model.resolve(StudyNames(parameters=("x",))).bind(ModelData(np.arange(2.0)))
    simulated = simulate(x[:, None])
    return getattr(simulated, "values", simulated)[:, -1].T


def in_equations(texts):
    return in_a_model(texts, Equations)


def in_odes(texts):
    def ode(**options):
        return equifinal.component("model", {"use": "ode", **options})

    return in_a_model(texts, ode, "dS/dt = -S", states={"S": 1})


def in_priors(texts):
    def at(text, value):
        return re.sub(r"`x`|\bx\b", str(value), text)

    return [
        [equifinal.prior(f"normal({at(t, each)}, 1)").quantile(0.5) for each in x] for t in texts
    ]


def in_derived_columns(texts):
    derived = {f"y{at}": text for at, text in enumerate(texts)}
    study = equifinal.Study(
        data={"file": pd.DataFrame({"x": x}), "derived": derived},
        model={"use": lambda x, k: dict.fromkeys(derived, k * x), "outputs": list(derived)},
        parameters={"k": "uniform(0, 1)"},
        sampler={"use": "monte-carlo", "runs": 64},
        measures=[{"use": "rmse", "output": "y0"}],
        likelihood=[],
    )
    return study.run().bounds.observed.to_numpy().reshape(len(x), -1).T


def in_ols_terms(texts):
    table = pd.DataFrame({"x": x, "y": [1.0, 3, 4, 9]})
    fits = [OLSRegressor(formula=f"y ~ 0 + I({text})").fit(table) for text in texts]
    return [fit.predict(table) / fit.coef_[0] for fit in fits]


def in_forms(texts):
    for text in texts:
        tree = parse_form(f"a * ({text})", "x", ["x"])
        tree = tree.replace({node: number(1) for node in tree.walk() if node.op == "named"})
        yield [float(symbolic(tree, ["x"]).subs(sympy.Symbol("x"), each)) for each in x]


@pytest.mark.parametrize(
    "consumer",
    [on_arrays, in_equations, in_odes, in_priors, in_derived_columns, in_ols_terms, in_forms],
)
def test_an_expression_has_numpys_value(consumer):
    cases = IN_FORMS if consumer is in_forms else CASES
    for (text, expected), found in zip(cases.items(), consumer(list(cases)), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-15, err_msg=text)


def test_a_constraint_holds_at_numpys_value_alone():
    for text, expected in CASES.items():
        priors = {"x": "uniform(0, 1)", "y": "normal(0, 9)"}
        space = ParameterSpace(priors, {}, [f"abs(({text}) - y) < 1e-12"])
        assert space.allowed(np.column_stack([x, expected])).all(), text
        assert not space.allowed(np.column_stack([x, np.add(expected, 1e-9)])).any(), text


@pytest.mark.parametrize("text", ["not sqrt(a) > 1", "sqrt(a) != 1", "sqrt(a) < 1 or a < 0"])
def test_a_constraint_that_rests_on_nan_is_broken(text):
    space = ParameterSpace({"a": "normal(0, 1)"}, {}, [text])
    assert space.allowed([[-1], [0.5]]).tolist() == [False, True]


def test_names_may_be_keywords_elements_dotted_or_quoted():
    expression = Expression("lambda * effect[ 0 ] + exp(soil.depth) - `Q ^ (m³/s)` * pi")
    assert expression.names == ("lambda", "effect[0]", "soil.depth", "Q ^ (m³/s)", "pi")
    values = dict(zip(expression.names, [2, 3, 0, 4, 10], strict=True))
    assert pickle.loads(pickle.dumps(expression)).evaluate(values) == 2 * 3 + 1 - 4 * 10


@pytest.mark.parametrize(("text", "parameters"), [("E * k", ["k"]), ("e^k", ["k", "E"])])
def test_a_capital_e_is_never_taken_for_the_constant(text, parameters):
    with pytest.raises(InputError, match=r"there is no parameter|Write math\.e"):
        Expression(text, parameters)


def beside_a_column(place, column, text):
    """The value of `text`, where a table has `x` under the name `column`."""
    table = pd.DataFrame({column: x, "k": 1.0, "y": x})
    if place == "ols":
        fit = OLSRegressor(formula=f"y ~ 0 + I(k * {text})").fit(table)
        return fit.predict(table) / fit.coef_[0]
    study = equifinal.Study(
        data={"file": table, "time": [], "derived": {"z": text} if place == "derived" else {}},
        model={"use": "equations", "equations": f"y = a + {'z' if place == 'derived' else text}"},
        parameters={"a": "uniform(0, 1)"},
        sampler="sobol",
        measures="rmse",
    )
    return study.simulate({"a": 0}).y


@pytest.mark.parametrize("place", ["equations", "derived", "ols"])
def test_a_constant_gives_way_to_an_exact_name_and_is_refused_beside_a_loose_one(place):
    for column, name in {"E": "e", "PI": "pi", "Pi (mm)": "pi", "P_i": "pi", "Inf": "inf"}.items():
        with pytest.raises(InputError, match=f"Write math.{name} for the one"):
            beside_a_column(place, column, name)
        np.testing.assert_allclose(beside_a_column(place, column, f"`{column}`"), x)
        np.testing.assert_allclose(beside_a_column(place, name, name), x)
    np.testing.assert_allclose(beside_a_column(place, "E", "math.e"), np.e)


def test_a_column_with_a_unit_hides_the_constant():
    for place in "equations", "derived":
        np.testing.assert_allclose(beside_a_column(place, "e (hPa)", "e"), x)
    with pytest.raises(InputError, match='there is no column "e"'):
        beside_a_column("ols", "e (hPa)", "e")


def test_a_column_hides_the_constant_from_an_initial_state_too():
    model = Equations(equations="S = S + a", states={"S": "e"}, outputs=["S"])
    with pytest.raises(InputError, match="only parameters can stand here"):
        model.resolve(StudyNames(parameters=("a",), columns=("e",)))


def test_a_likelihoods_setting_refuses_a_constant_beside_a_loose_name():
    with pytest.raises(InputError, match=r"Write math\.pi"):
        equifinal.Study(
            data={"file": {"PI": x, "y": x}, "observed": {"y": "y"}},
            model=lambda a: a * x,
            parameters={"a": "uniform(0, 1)"},
            sampler="sobol",
            measures={"use": "gaussian", "sigma": "a * pi"},
        )


def test_a_parameter_in_another_case_leaves_pi_the_constant():
    assert Expression("pi * Pi", ["Pi"]).evaluate({"Pi": 2}) == 2 * np.pi


@pytest.mark.parametrize("consumer", [on_arrays, in_equations, in_derived_columns, in_ols_terms])
@pytest.mark.parametrize("text", ["~x > 0.5", "x > 0 & ~x - 1 < 0"])
def test_a_tilde_before_a_comparison_is_refused(consumer, text):
    with pytest.raises(InputError, match=r"Write ~\(x > 0\)"):
        consumer([text])
