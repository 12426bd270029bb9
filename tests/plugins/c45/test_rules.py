import numpy as np
import pandas as pd
import pytest

from equifinal import InputError
from equifinal_c45 import C45Classifier
from equifinal_c45.conditions import short_number


def covered(rule, X):
    meets = np.ones(len(X), bool)
    for each in rule.conditions:
        x = X[each.column]
        meets &= x.isin(each.levels) if each.levels else (x > each.above) & (x <= each.at_most)
    return np.asarray(meets)


@pytest.mark.parametrize("seed", range(3))
def test_rules_say_what_the_tree_says_and_their_figures_are_the_rows(mixed_table, seed):
    X, y = mixed_table(seed, rows=800)
    model = C45Classifier().fit(X, y)
    rules, predicted = model.rules(), model.predict(X)
    assert len(rules) < model.n_leaves_
    assert (sum(covered(rule, X) for rule in rules) == 1).all()
    for rule in rules:
        rows = covered(rule, X)
        assert (predicted[rows] == rule.label).all()
        assert rule.support == rows.sum()
        assert rule.confidence == pytest.approx(np.mean(y[rows] == rule.label))


def test_a_region_becomes_one_rule_with_an_interval_a_column():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 20, (4000, 3)), columns=["k", "m", "z"])
    inside = X.k.between(6, 11) & (X.m > 12)
    (rule,) = (r for r in C45Classifier().fit(X, inside.rename("good")).rules() if r.label)
    assert {str(condition) for condition in rule.conditions} == {"5 < k <= 11", "m > 12"}
    assert str(rule).endswith(f"then good = True  (support {inside.sum()}, confidence 100%)")


def test_given_rows_rules_lose_the_conditions_that_only_the_trees_shape_imposed():
    X = pd.DataFrame(np.random.default_rng(0).random((600, 4)) < 0.5, columns=list("abcd"))
    y = (X.a & X.b) | (X.c & X.d)
    model = C45Classifier().fit(X, y)
    assert max(len(rule.conditions) for rule in model.rules()) == 4
    found = {frozenset(map(str, rule.conditions)) for rule in model.rules(X, y) if rule.label}
    assert found == {frozenset({"a = True", "b = True"}), frozenset({"c = True", "d = True"})}


def test_generalised_rules_are_measured_on_the_given_rows(mixed_table):
    X, y = mixed_table(0, rows=600, gaps=0.05)
    weights = np.random.default_rng(0).uniform(1, 2, 600)
    rules = C45Classifier().fit(X, y).rules(X, y, weights)
    assert len(rules) > 5
    for rule in rules:
        rows = covered(rule, X)
        assert rule.support == pytest.approx(weights[rows].sum())
        right = np.average(y[rows] == rule.label, weights=weights[rows])
        assert rule.confidence == pytest.approx(right)


def test_a_tree_of_one_leaf_has_one_rule():
    X, y = [[0]] * 4, ["a", "a", "a", "b"]
    model = C45Classifier().fit(X, y)
    assert model.tree_text() == "a (4/1)"
    assert model.explain([0]) == "class = a, probability 0.75"
    for rules in model.rules(), model.rules(X, y):
        assert list(map(str, rules)) == ["always class = a  (support 4, confidence 75%)"]


@pytest.mark.parametrize(
    ("threshold", "next_value", "text"),
    [
        (75.0, 80, "75"),
        (1234567.5, 2e6, "1234567.5"),
        (0.123451234567, 0.2, "0.12346"),
        (0.123451234567, 0.1234513, "0.12345124"),
        (-0.123459876543, 0, "-0.12345"),
        (1e-7, 1, "1e-07"),
    ],
)
def test_a_printed_threshold_parts_the_training_values_as_the_tree_does(
    threshold, next_value, text
):
    assert short_number(threshold, next_value) == text


def test_the_path_behind_a_prediction(ponds):
    model = C45Classifier().fit(*ponds)
    path = "soil = loam\n|   depth > 3: wet (4)\nstate = wet, probability 1"
    for row in {"depth": 8, "soil": "loam"}, ["loam", 8], ponds[0].iloc[-1], ponds[0].tail(1):
        assert model.explain(row) == path
    assert model.explain({"soil": "peat", "depth": 8}).splitlines() == [
        "soil = clay [value unknown: 30% goes this way]: wet (6)",
        "soil = loam [value unknown: 40% goes this way]",
        "|   depth > 3: wet (4)",
        "soil = sand [value unknown: 30% goes this way]: dry (6)",
        "state = wet, probability 0.7",
    ]
    with pytest.raises(InputError, match='the row has no "depth"'):
        model.explain({"soil": "loam"})
    with pytest.raises(InputError, match="one row, not 20"):
        model.explain(ponds[0])


def test_a_line_break_in_a_name_does_not_break_a_line(ponds):
    X, y = ponds
    text = C45Classifier().fit(X.rename(columns={"depth": "depth\n(m)"}), y).tree_text()
    assert text.splitlines()[2] == r"|   depth\n(m) <= 3: dry (4)"
