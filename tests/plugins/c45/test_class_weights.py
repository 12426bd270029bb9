import numpy as np
import pandas as pd
import pytest
from sklearn.utils.class_weight import compute_class_weight

from equifinal import InputError
from equifinal_c45 import C45Classifier


@pytest.fixture
def rare():
    """Site b has 30 of the 33 floods, but they are a minority there too."""
    X = pd.DataFrame({"site": ["a"] * 200 + ["b"] * 100})
    return X, np.repeat(["dry", "flood", "dry", "flood"], [197, 3, 70, 30])


@pytest.mark.parametrize("weight", ["balanced", {"flood": 5}, {"dry": 0.1, "flood": 2}], ids=str)
def test_a_leaf_has_the_shares_that_scikit_learns_weights_give(rare, weight):
    X, y = rare
    assert set(C45Classifier().fit(X, y).predict(X)) == {"dry"}
    model = C45Classifier(class_weight=weight).fit(X, y)
    shares = [70, 30] * compute_class_weight(weight, classes=np.unique(y), y=y)
    np.testing.assert_allclose(model.predict_proba(X[-1:])[0], shares / shares.sum())
    assert sum(rule.support for rule in model.rules()) == pytest.approx(300)
    assert {rule.label for rule in model.rules(X, y)} == {"dry", "flood"}


def test_only_the_ratios_count(mixed_table):
    X, y = mixed_table(1, gaps=0.05)
    weights = None, {0: 100, 1: 100, 2: 100}, {0: 4}, {0: 0.04, 1: 0.01, 2: 0.01}, {"0": 4}
    plain, alike, *others = (C45Classifier(class_weight=x).fit(X, y).describe() for x in weights)
    assert plain == alike != others[0] == others[1] == others[2]


def test_balance_counts_a_weighted_row_as_so_many_rows(mixed_table):
    X, y = mixed_table(2)
    times = 1 + 2 * (y == 0)
    model, rows = C45Classifier(class_weight="balanced"), np.arange(len(y)).repeat(times)
    assert model.fit(X, y, times).tree_text() == model.fit(X.iloc[rows], y[rows]).tree_text()


@pytest.mark.parametrize("kind", [float, "category"])
def test_one_heavy_row_makes_no_leaf_and_two_light_ones_do(kind):
    X, model = pd.DataFrame({"x": [0] * 30 + [1] * 2}, dtype=kind), C45Classifier(prune=False)
    assert model.set_params(class_weight={1: 50}).fit(X[:-1], [0] * 30 + [1]).tree_size_ == 1
    assert model.set_params(class_weight={1: 0.1}).fit(X, [0] * 30 + [1] * 2).tree_size_ == 3


def test_class_weights_are_no_evidence_against_pruning():
    """With the limits for 44, 24 and 20 rows, the root expects 24.7 errors and its leaves 25.0.
    As 80, 42 and 38 rows, which sample weights claim, they expect 43.50 and 43.25."""
    X = pd.DataFrame({"site": list("a" * 24 + "b" * 20)})
    y = np.repeat([0, 1, 0, 1], [22, 2, 18, 2])
    assert C45Classifier(class_weight={1: 10}, prune=False).fit(X, y).tree_size_ == 3
    assert C45Classifier(class_weight={1: 10}).fit(X, y).tree_size_ == 1
    assert C45Classifier().fit(X, y, 1 + 9 * y).tree_size_ == 3


def test_a_class_of_no_weight_is_left_out(mixed_table):
    X, y = mixed_table(3)
    model = C45Classifier(class_weight={2: 0}).fit(X, y)
    assert not model.predict_proba(X)[:, 2].any()
    assert sum(rule.support for rule in model.rules()) == pytest.approx(len(y))


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        ({"flod": 2}, 'no class is "flod". Did you mean "flood"'),
        ({"flood": -1}, "from 0 up"),
        ({"flood": 0, "dry": 0}, "not 0 to all"),
        ({"flood": np.nan}, "class_weight"),
        ({"flood": "much"}, "class_weight"),
        ("equal", "balanced"),
    ],
)
def test_bad_weights_are_refused(rare, weight, message):
    with pytest.raises(InputError, match=message):
        C45Classifier(class_weight=weight).fit(*rare)


def test_two_spellings_of_a_class_cannot_both_have_a_weight():
    with pytest.raises(InputError, match="two weights"):
        C45Classifier(class_weight={"a": 2, "A": 5}).fit([[1], [2]], ["a", "b"])
