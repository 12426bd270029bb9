from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from equifinal import InputError
from equifinal_ols import OLSRegressor

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RNG.uniform(1, 5, 80),
        "b": RNG.normal(size=80),
        "site": RNG.choice(["north", "south", "west"], 80),
        "k": RNG.integers(1, 4, 80),
        "y": RNG.uniform(1, 9, 80),
    }
)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ 1",
        "y ~ a + I(a**2) + np.log(a)",
        "y ~ a * site - 1",
        "y ~ (a + b + C(k))**2",
        "y ~ C(site, Treatment('south')) + C(k, Sum)",
        "y ~ center(a) + I(b > 0) + I(site == 'west')",
        "y ~ bs(a, df=5) + cr(b, df=3, constraints='center')",
    ],
)
def test_intervals_match_statsmodels_and_survive_saving(formula, tmp_path):
    OLSRegressor(formula=formula).fit(TABLE).save(tmp_path / "line.json")
    expected = smf.ols(formula, TABLE).fit().get_prediction().conf_int(obs=True)[:5]
    found = OLSRegressor.load(tmp_path / "line.json").predict_interval(TABLE[:5])
    np.testing.assert_allclose(found, expected, rtol=1e-9)


def test_a_transformed_response_is_predicted_in_its_own_units():
    expected = smf.ols("np.log(y) ~ a", TABLE).fit().get_prediction()
    learner = OLSRegressor(formula="log(y) ~ a").fit(TABLE)
    np.testing.assert_allclose(learner.predict(TABLE), np.exp(expected.predicted_mean))
    np.testing.assert_allclose(learner.predict_interval(TABLE), np.exp(expected.conf_int(obs=True)))


@pytest.mark.parametrize("name", ["rain (mm)", "0", "2", "Intercept", "log", "x.y", "a~b", "雨"])
def test_any_name_can_be_a_column(name):
    expected = OLSRegressor(formula="y ~ a + log(a) + site").fit(TABLE).coef_
    table = TABLE[["a", "site", "y"]].rename(columns={"a": name})
    learner = OLSRegressor(formula=f"y ~ `{name}` + log(`{name}`) + site").fit(table)
    np.testing.assert_allclose(learner.coef_, expected)
    assert len(OLSRegressor(formula="y ~ .").fit(table).coef_) == 3


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ `1`"])
def test_a_column_named_1_is_not_lost_in_the_intercept(formula):
    table = TABLE.rename(columns={"a": "1"})
    assert "`1`" in OLSRegressor().fit(table.drop(columns="y"), table.y).term_names_
    with pytest.raises(InputError, match="Rename it"):
        OLSRegressor(formula=formula).fit(table)


def test_terms_keep_their_usual_names_and_a_caret_is_a_power():
    formula = "y ~ I(a**2) + I((a+b)^2) + C((a>2)&(b>0)) + {a*b}"
    learner = OLSRegressor(formula=formula).fit(TABLE)
    names = ["I(a ** 2)", "I((a+b)^2)", "C((a > 2) & (b > 0))[T.True]", "a * b"]
    assert list(learner.term_names_) == names
    expected = smf.ols(formula.replace("^", "**").replace("{a*b}", "a:b"), TABLE).fit()
    np.testing.assert_allclose(learner.predict(TABLE), expected.fittedvalues)


def test_each_quoted_column_has_its_own_centre():
    table = TABLE.rename(columns={"a": "a 1", "b": "b 1"})
    learner = OLSRegressor(formula="y ~ center(`a 1`) + center(`b 1`)").fit(table)
    assert learner.intercept_ == pytest.approx(TABLE.y.mean())


def test_a_centre_that_version_1_saved_under_a_numbered_name_is_used():
    saved = OLSRegressor.load(Path(__file__).with_name("quoted_centre.json"))
    line = np.polyfit([1, 2, 4, 5, 8], [1, 3, 2, 5, 7], 1)  # What it was fitted to.
    assert saved.predict({"a 1": 7}) == pytest.approx(np.polyval(line, 7))


def test_a_learner_saved_with_pi_beside_a_column_of_that_name_keeps_the_constant():
    saved = OLSRegressor.load(Path(__file__).with_name("pi_beside_column.json"))
    assert saved.formula == "y ~ center(pi*t) + PI"
    terms = [np.pi * (7 - 5.5), 2]  # It was fitted on the times 0 to 11.
    assert saved.predict({"t": 7, "PI": 2}) == pytest.approx(saved.intercept_ + saved.coef_ @ terms)
    with pytest.raises(InputError, match=r"Write math\.pi"):
        saved.fit(TABLE.rename(columns={"a": "t", "b": "PI"}))


def test_a_learner_saved_when_logic_bound_before_comparisons_keeps_its_meaning():
    saved = OLSRegressor.load(Path(__file__).with_name("tight_logic.json"))
    # It was fitted to this table as y ~ I(a | `b 1` == 0) + center(a & `b 1`) + I(~a > 0).
    table = pd.DataFrame({"a": [0, 0, 1, 1, 1], "b 1": [0, 2, 0, 1, 2]})
    for learner in saved, OLSRegressor.from_json(saved.to_json()):
        np.testing.assert_allclose(learner.predict(table), [1, 3, 2, 6, 6])


def test_only_the_columns_that_are_used_matter():
    learner = OLSRegressor(formula="y ~ poly(a, 2)").fit(TABLE.assign(b=np.nan))
    assert learner.n_dropped_ == 0
    assert learner.predict(2.0) == pytest.approx(np.polyval(np.polyfit(TABLE.a, TABLE.y, 2), 2.0))


@pytest.mark.parametrize(
    "template",
    [
        "y ~ {}",
        "y ~ I({})",
        "{} ~ a",
        "center({}) ~ a",
        "y ~ a ~ center({})",
        "y ~ [center({}) ~ a]",
    ],
)
@pytest.mark.parametrize("call", ["open('ran', 'w')", "np.save('ran', 1)", "a.tofile('ran')"])
def test_a_formula_runs_no_code(template, call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError):
        OLSRegressor(formula=template.format(call)).fit(TABLE, TABLE.y)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ sight", 'Did you mean "site"'),
        ("y ~ log(sight)", 'Did you mean "site"'),
        ("y ~ lg(a)", 'Did you mean "log"'),
        ("y ~ a + a**2", r"write I\(a\*\*2\)"),
        ("y ~ log(b)", "undefined where b = -"),
        ("log(b) ~ a", "undefined where the target is -"),
        ("y ~ log(site)", "needs numbers"),
        ("y ~ a + y", "both sides"),
        ("y ~ (a", "cannot be used"),
        ("y ~ a | b", "cannot be used"),
        ("y ~ 0", "nothing to fit"),
        ("y ~ C(a)", "level of its own"),
        ("y ~ (a + b + k)**99", "expands to more than"),
        ("y ~ poly(a, 100000)", "at most 200"),
        ("y ~ I(a + 9**9**9**9)", "undefined"),
        ("y ~ " + "I(" * 900 + "a" + ")" * 900, "the formula"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_formula_is_explained(formula, message):
    with pytest.raises(InputError, match=message):
        OLSRegressor(formula=formula).fit(TABLE)


def test_the_formula_must_be_for_the_target():
    with pytest.raises(InputError, match='is for "y", but the target is "b"'):
        OLSRegressor(formula="y ~ a").fit(TABLE, TABLE.b)


@pytest.mark.parametrize(
    "formula",
    ["x + " * 2000 + "x", f"I({'-' * 9000}x)", f"log({'-' * 9000}y) ~ x", "abs(" * 999 + ")" * 999],
    ids=["long", "signs", "response", "calls"],
)
def test_a_formula_too_long_or_deep_to_parse_is_refused(formula):
    with pytest.raises(InputError, match="nested"):
        OLSRegressor(formula=formula).fit(pd.DataFrame({"x": [1.0, 2, 4]}), [1, 2, 3])
