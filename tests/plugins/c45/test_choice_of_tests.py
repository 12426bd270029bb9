"""Gain ratios, a fixed first split, and a branch for each grade."""

import io
from math import log2

import numpy as np
import pandas as pd
import pytest

from equifinal import InputError
from equifinal_c45 import C45Classifier, generate_floods
from equifinal_c45.sediment import EDGES

DAYS = """sky,wind,heat,sail
clear,calm,1,no
clear,calm,2,no
clear,fresh,3,no
clear,fresh,9,yes
clear,fresh,10,yes
cloud,calm,4,yes
cloud,fresh,11,yes
cloud,fresh,12,yes
rain,calm,5,no
rain,calm,6,no
rain,,7,no
rain,fresh,8,no
"""


@pytest.fixture
def days():
    X = pd.read_csv(io.StringIO(DAYS))
    return X, X.pop("sail")


@pytest.fixture
def floods():
    X = generate_floods(500, noise=0)
    return X, X.pop("sediment")


def entropy(*counts):
    return -sum(count / sum(counts) * log2(count / sum(counts)) for count in counts if count)


def test_the_roots_gain_ratios_are_those_worked_out_by_hand(days):
    model = C45Classifier().fit(*days)
    root = model.gain_ratios().query("node == 0").set_index("column")
    gains = {
        "sky": entropy(5, 7) - 5 / 12 * entropy(2, 3),
        "wind": 11 / 12 * (entropy(5, 6) - 5 / 11 * entropy(1, 4) - 6 / 11 * entropy(4, 2)),
        # Nine cuts leave two rows on each side, and the best is after 8.
        "heat": entropy(5, 7) - 8 / 12 * entropy(1, 7) - log2(9) / 12,
    }
    splits = {"sky": entropy(5, 3, 4), "wind": entropy(5, 6, 1), "heat": entropy(8, 4)}
    assert root.gain.to_dict() == pytest.approx(gains)
    assert root.split_information.to_dict() == pytest.approx(splits)
    ratios = {name: gains[name] / splits[name] for name in gains}
    assert root.gain_ratio.to_dict() == pytest.approx(ratios)
    # The cut has the highest ratio, but a gain just below the average.
    assert ratios["heat"] > ratios["sky"]
    assert gains["heat"] < np.mean(list(gains.values())) - 0.001
    assert root.eligible.tolist() == root.chosen.tolist() == [True, False, False]
    assert (root.threshold["heat"], root.weight["sky"]) == (8, 12)
    line = "sky: {sky:.3f}, heat <= 8: {heat:.3f}*, wind: {wind:.3f}*".format(**ratios)
    assert f"  all rows (12)\n      {line}" in model.describe()


def test_a_lower_node_is_scored_on_its_own_rows_and_an_inadmissible_column_is_nan(days):
    node = C45Classifier().fit(*days).gain_ratios().query("path == 'sky = clear'")
    ratios = [np.nan, 1 - 3 / 5 * entropy(1, 2) / entropy(2, 3), 1 - 1 / 5 / entropy(2, 3)]
    np.testing.assert_allclose(node.gain_ratio, ratios)
    assert node.chosen.tolist() == [False, False, True]


def test_a_raised_test_keeps_the_scores_that_chose_it(mixed_table):
    X, y = mixed_table(7, rows=500, gaps=0.05)
    grown, model = C45Classifier(prune=False).fit(X, y).gain_ratios(), C45Classifier().fit(X, y)
    chosen = model.gain_ratios().query("chosen")
    keys = ["column", "weight", "gain"]
    assert len(chosen.merge(grown.query("chosen")[keys].drop_duplicates())) == len(chosen)
    np.testing.assert_array_equal(chosen.threshold, model.tree_.threshold[chosen.node])
    assert (chosen.weight < model.tree_.counts[chosen.node].sum(axis=1) - 1).any()


def test_saving_keeps_the_ratios_and_a_file_without_them_still_predicts(days):
    model = C45Classifier().fit(*days)
    loaded = C45Classifier.from_json(model.to_json())
    pd.testing.assert_frame_equal(loaded.gain_ratios(), model.gain_ratios())
    loaded.restore({key: x for key, x in model.to_dict().items() if key != "candidates"})
    assert model.describe().startswith(loaded.describe() + "\n\nGain ratios")
    assert loaded.predict(days[0]).tolist() == model.predict(days[0]).tolist()
    with pytest.raises(InputError, match="saved without its gain ratios"):
        loaded.gain_ratios()


def test_a_tree_of_one_leaf_has_no_ratios(days):
    model = C45Classifier(min_cases=20).fit(*days)
    assert model.gain_ratios().empty
    assert "Gain" not in model.describe()


@pytest.mark.parametrize("first", ["Pa", 3])
def test_a_useless_first_split_is_made_at_its_best_cut_and_outlasts_pruning(floods, first):
    X, y = floods
    model = C45Classifier(first_split=first, max_depth=1).fit(X, y)
    assert model.tree_size_ == 3

    def left_over(cut):
        return sum(len(side) * entropy(*side.value_counts()) for _, side in y.groupby(X.Pa > cut))

    least = 0.1 * len(y) / y.nunique()
    cuts = [cut for cut in sorted(set(X.Pa)) if least <= sum(X.Pa <= cut) <= len(y) - least]
    assert model.tree_text().startswith(f"Pa <= {min(cuts, key=left_over):g}:")
    assert C45Classifier(first_split=first).fit(X, y).tree_text().startswith("Pa <= ")


def test_below_the_first_split_each_branch_is_the_tree_of_its_own_rows(floods):
    X, y = floods
    fixed = C45Classifier(grades=EDGES, first_split="storm_centre").fit(X, y).tree_text()
    for level, rows in X.groupby("storm_centre"):
        own = C45Classifier(grades=EDGES).fit(rows, y[rows.index]).tree_text()
        assert "\n|   ".join([f"storm_centre = {level}", *own.splitlines()]) in fixed


def test_one_class_is_still_split_first(days):
    for first, size in ("sky", 4), ("heat", 3):
        assert C45Classifier(first_split=first).fit(days[0], ["no"] * 12).tree_size_ == size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"first_split": "skye"}, 'first_split: no input is named "skye". Did you mean "sky"'),
        ({"first_split": "sky", "min_cases": 5}, 'no test of "sky" gives two branches 5 rows'),
        ({"first_split": "heat", "min_cases": 7}, 'no test of "heat"'),
    ],
)
def test_an_impossible_first_split_is_refused(days, options, message):
    with pytest.raises(InputError, match=message):
        C45Classifier(**options).fit(*days)


def test_multiway_grades_give_the_tree_of_the_grades_as_levels(floods):
    X, y = floods
    X = X.assign(a=X.a.mask(X.index % 17 == 0))
    cut = {x: pd.cut(X[x], [-1, *e, 99], labels=range(1, len(e) + 2)) for x, e in EDGES.items()}
    expected = C45Classifier().fit(X.assign(**cut), y)
    model = C45Classifier(grades=EDGES, grade_splits="multiway").fit(X, y)
    assert model.tree_text().replace(" grade", "") == expected.tree_text()
    assert "rain_3h grade in {1, 2}" in model.describe()
    loaded = C45Classifier.from_json(model.to_json())
    np.testing.assert_allclose(loaded.predict_proba(X), expected.predict_proba(X.assign(**cut)))


def test_a_studys_learner_takes_the_options_and_reports_the_ratios(line_study):
    options = {"grades": 3, "grade_splits": "multiway", "class_weight": "balanced"}
    result = line_study(learners={"use": "c45", "first_split": "intercept", **options}).run()
    described = result.findings["learner c45 of behavioural"].summary["description"]
    assert "\n\nintercept grade = 1\n|   slope grade = 1" in described
    assert "all rows (300)\n      intercept grade: 0.0" in described


def test_a_forced_cut_that_gains_less_than_its_penalty_has_no_scores():
    model = C45Classifier(first_split="x", max_depth=1).fit(
        pd.DataFrame({"x": range(20)}), ["a", "b"] * 10
    )
    (root,) = model.gain_ratios().itertuples()
    assert root.chosen and root.threshold > 0 and np.isnan([root.gain, root.gain_ratio]).all()
    assert ": no gain" in model.describe()
