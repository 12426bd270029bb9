"""Each feature of SBML against a closed form."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

T = np.array([0, 0.5, 1.5, 3])
ONES = np.ones_like(T)


def close(found, expected):
    assert_allclose(found, np.array(expected, dtype=float), rtol=1e-7, atol=1e-12)


def test_a_species_has_an_amount_and_a_concentration_whichever_the_file_reads(decay):
    decay.compartment("W", size=5)
    decay.species("P", "W", initialAmount=10)
    decay.species("Q", "W", initialConcentration=2, hasOnlySubstanceUnits=True)
    decay.species("B", "W", initialAmount=1, boundaryCondition=True)
    decay.reaction("move", "0.1 * Q * B", {"Q": -1, "P": 2, "B": -1})
    s, q = 3 * np.exp(-0.5 * T), 10 * np.exp(-0.02 * T)
    close(
        decay.run(T, ["[S]", "S", "R", "Q", "[Q]", "[P]", "B", "k"]),
        [s, 2 * s, s, q, q / 5, (30 - 2 * q) / 5, ONES, ONES / 2],
    )


def test_a_growing_compartment_dilutes_all_but_what_a_rule_gives(m):
    m.compartment(size=2)
    m.species("made", initialConcentration=1)
    m.species("fixed", initialConcentration=3, constant=True)
    m.species("rising", initialAmount=2)
    m.species("assigned")
    m.parameters(slope=None)
    m.rates(V="1", rising="1")
    m.rules(assigned="7", slope="rateOf(made)")
    m.reaction("R", "4", {"made": 1})
    size = 2 + T
    close(
        m.run(T, ["[made]", "[fixed]", "rising", "assigned", "slope"]),
        [(2 + 4 * T) / size, 6 / size, (1 + T) * size, 7 * size, 6 / size**2],
    )


def test_a_compartment_needs_no_size_unless_it_is_read(m):
    m.compartment(spatialDimensions=0)
    m.species("S", initialAmount=2)
    m.reaction("R", "S", {"S": -1})
    m.reaction("idle", None, {})
    close(m.run(T, ["S"]), [2 * np.exp(-T)])
    with pytest.raises(ValueError, match=r'"\[S\]" has no value'):
        m.run(T, ["[S]"])


def test_initial_assignments_and_rules_hold_together_at_the_start(m):
    m.compartment()
    m.species("S", initialConcentration=3)
    m.species("P", initialAmount=12)
    m.parameters(frozen=None, twice=None, x=99, pace=None)
    m.initially(frozen="twice + time + R", x="P + pace", V="2 * S", pace="rateOf(x)")
    m.rules(twice="2 * x + time")
    m.rates(x="5", V="1")
    m.reaction("R", "twice / 7", {})
    close(m.run(T, ["frozen", "twice", "S"]), [16 * ONES, 14 + 11 * T, 18 * ONES])


def test_stoichiometries_and_conversion_factors_scale_a_change(m):
    m.compartment(size=1)
    m.add("Parameter", id="usual", value=2, constant=True)
    m.add("Parameter", id="special", value=5, constant=True)
    m.model.setConversionFactor("usual")
    m.species("A", initialAmount=0)
    m.species("B", initialAmount=0, conversionFactor="special")
    m.reaction("R", "3", {"A": 1, "B": 4}).getProduct(0).setId("count")
    m.rates(count="2")
    close(m.run(T, ["A", "B"]), [6 * (T + T**2), 60 * T])


def test_local_parameters_and_arguments_hide_other_names(decay):
    decay.add("FunctionDefinition", id="f", math="lambda(k, S, k - S)")
    decay.add("FunctionDefinition", id="g", math="lambda(S, k, 2 * f(k, S + 1))")
    decay.parameters(Q_k=1000)
    decay.reaction("Q", "g(k, Q_k) + rateOf(k)", {}, Q_k=20, k=3)
    close(decay.run([0], ["Q", "k", "Q_k"]), [[32], [0.5], [1000]])
    close(decay.run([0], ["S"], initial={"S": "Q_Q_k"}), [[20]])


@pytest.mark.parametrize("level", [(1, 2), (2, 1), (2, 4), (3, 1)])
def test_earlier_levels_mean_the_same(decay, level):
    decay.model.getCompartment(0).setConstant(True)
    decay.model.getReaction(0).getReactant(0).setConstant(True)
    assert decay.document.setLevelAndVersion(*level, False)
    close(decay.run(T, ["[S]"]), [3 * np.exp(-0.5 * T)])


def test_level_2_stoichiometry_may_be_a_formula(new_model):
    m = new_model((2, 4))
    m.compartment(size=1)
    m.species("S", initialAmount=0)
    product = m.reaction("R", "k", {"S": 1}, k=3).getProduct(0)
    m.add("StoichiometryMath", product, math="2 * time")
    close(m.run(T, ["S"]), [3 * T**2])


MATHEMATICS = {
    "-x^2": -0.09,
    "(-x)^2 - (x - 1) - -x": 1.09,
    "2^-x^2 + (2^x)^3": 2**-0.09 + 2**0.9,
    "1 / (x / 2) / (x * 2)": 1 / 0.09,
    "root(3, -8) + root(4, 16) + sqrt(9)": 3,
    "log(3, 81) + log10(100) + log(2, 8) + ln(exponentiale)": 10,
    "sec(x) + 2 * csc(x) + 3 * cot(x)": 1 / math.cos(0.3) + 2 / math.sin(0.3) + 3 / math.tan(0.3),
    "sech(x) * cosh(x) + csch(x) * sinh(x) + coth(x) * tanh(x)": 3,
    "arcsec(1 / x) + 2 * arccsc(1 / x)": math.acos(0.3) + 2 * math.asin(0.3),
    "arccot(-x)": math.atan(-1 / 0.3),
    "arcsinh(-x * 1e-9) * 1e9": -0.3,
    "arcsinh(-x)": math.asinh(-0.3),
    "arccosh(1 + x)": math.acosh(1.3),
    "arctanh(x)": math.atanh(0.3),
    "arcsech(x)": math.acosh(1 / 0.3),
    "arccsch(-x)": math.asinh(-1 / 0.3),
    "arccoth(-1 - x)": math.atanh(-1 / 1.3),
    "factorial(ceil(x) + 4) + floor(-x)": 119,
    "factorial(x)": math.nan,
    "10 * quotient(-7, 2) + rem(-7, 2)": -31,
    "10 * quotient(7, -2) + rem(7, -2)": -29,
    "max(x) + min(3, x, 1)": 0.6,
    "plus() + times() + and() + or() + xor()": 2,
    "xor(true, x, true) + 2 * xor(x, 2) + 4 * and(x)": 5,
    "implies(x > 1, false) + 2 * implies(true, x > 1)": 1,
    "lt(0, x, 1) + 2 * lt(0, x, 0.2) + 4 * ((x < 1) == (x < 2))": 5,
    "not(x > 1 || x < 1) + 2 * ((true || false) && false)": 0,
    "piecewise(piecewise(1, x > 1, 2), x > 0, 3) * 2": 4,
    "piecewise(1, x > 1)": math.nan,
    f"piecewise({', '.join(f'{n}, x < {n} / 1000' for n in range(400))}, -1)": 301,
    "avogadro / 1e23 + pi": 6.02214179 + math.pi,
    "-INF": -math.inf,
    " + ".join(["x"] * 500): 150,
}


def test_mathml_has_its_values(m):
    rules = {f"y{at}": text for at, text in enumerate(MATHEMATICS)}
    m.parameters(x=0.3, **dict.fromkeys(rules))
    m.rules(**rules)
    found = dict(zip(MATHEMATICS, m.run([0], rules)[:, 0], strict=True))
    assert found == pytest.approx(MATHEMATICS, rel=1e-12, nan_ok=True)


def test_a_number_with_an_exponent_is_rounded_once(m):
    m.parameters(y=None)
    m.rules(y="1.1e-7")
    assert 'type="e-notation"' in m.saved().read_text()
    assert m.run([0], ["y"]) == 1.1e-7


def test_an_event_on_a_size_keeps_the_amounts(m):
    m.compartment()
    m.parameters(half=1)
    m.species("left", initialConcentration=3)
    m.species("ruled", initialConcentration=1)
    m.species("set", initialConcentration=1)
    m.rules(V="2 * half")
    m.rates(ruled="1")
    m.event("time >= 1", {"half": "5", "set": "7"})
    close(m.run([0.5, 2], ["left", "[ruled]", "set"]), [[6, 6], [1.5, 1.4], [2, 14]])


def test_a_concentration_from_the_trigger_is_set_in_the_size_that_it_finds(m):
    m.compartment(size=2)
    m.species("S", initialConcentration=1)
    m.event("time >= 1", {"S": "3 * V"}, priority="1")
    m.event("time >= 1", {"V": "10"}, priority="2")
    close(m.run([2], ["[S]"]), [[6]])


def test_events_heed_their_attributes(m):
    m.parameters(a=1, early=1, late=1, dropped=1, at_once=1, never=1, next=1)
    m.event("time >= 1", {"a": "2"}, priority="9")
    m.event("time >= 1", {"early": "10 * a"}, priority="3")
    m.event("time >= 1", {"late": "10 * a"}, early=False, priority="2")
    m.event("time >= 1 && a < 2", {"dropped": "5"}, priority="-1", persistent=False)
    m.event("time >= 0", {"at_once": "5"}, initialValue=False)
    m.event("time >= 0", {"never": "5"})
    m.event("late > 15", {"next": "5"})
    outputs = ["early", "late", "dropped", "at_once", "never", "next"]
    close(m.run([0, 2], outputs).T, [[1, 1, 1, 5, 1, 1], [10, 20, 1, 5, 1, 5]])


IDS = (
    "t t_ if not True for import lambda None e E pi inf nan exp math np dt age convolve x X x_start"
)


def test_any_id_is_safe(m):
    ids = IDS.split()
    m.parameters(**{id: at + 1 for at, id in enumerate(ids)}, total=None, circle=None)
    m.rates(**dict.fromkeys(ids[::2], "time"))
    m.rules(circle="pi * exponentiale * exp(0)")
    m.event("for > 0 && time >= 1", {"if": "for"})
    m.initially(total=" + ".join(f"id{at}_" for at in range(len(ids))))
    text = m.saved().read_text()
    for at, id in enumerate(ids):  # The infix formulas would read "pi" as the constant.
        text = text.replace(f" id{at}_ ", f" {id} ")
    m.file.write_text(text)

    from equifinal_sbml import simulate

    found = simulate(m.file, [2], [*ids, "total", "circle"]).iloc[0].to_dict()
    expected = {id: at + 1 + 2 * (at % 2 == 0) for at, id in enumerate(ids)}
    expected |= {"if": 6 + 1.5, "total": sum(range(len(ids) + 1)), "circle": math.pi * math.e}
    assert found == pytest.approx(expected)


def test_the_equations_read_as_a_person_would_write_them(decay):
    from equifinal_sbml.translation import translate

    decay.model.getReaction(0).setName('"""\nimport os')
    decay.species("P")
    decay.initially(P="S / 3")
    decay.reaction("pair", "rate * S^2", {"S": -2, "P": 1}, rate=1e-5)
    translation = translate(decay.saved())
    assert translation.equations.splitlines() == [
        "S_start = 3",
        "",
        "R = V * k * S  # S ->",
        "pair = pair_rate * S^2  # 2 S -> P",
        "",
        "dS/dt = (-R - 2 * pair) / V",
        "dP/dt = pair / V",
    ]
    assert translation.states == {"S": "S_start", "P": "S_start / 3"}
    assert translation.parameters == {"V": 2, "k": 0.5, "pair_rate": 1e-5}
