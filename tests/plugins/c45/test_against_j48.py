"""With J48's tolerances, the trees are those of Weka 3.6.14."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from equifinal_c45 import C45Classifier

SETS = ["weather", "labor", "vote", "soybean", "credit-g", "diabetes", "glass", "hypothyroid"]


@pytest.fixture(params=SETS)
def case(request, shared_data):
    folder, name = shared_data / "trees", request.param
    schema = json.loads((folder / "schema.json").read_text())[name]
    types = {
        column: float if levels == "numeric" else pd.CategoricalDtype(levels)
        for column, levels in schema["columns"].items()
    }
    X = pd.read_csv(folder / f"{name}.csv", dtype=types, keep_default_na=False, na_values="?")
    y = X.pop(schema["target"])
    expected = pd.read_csv(folder / "j48" / f"{name}.predictions.csv", keep_default_na=False)
    return X, y, expected, (folder / "j48" / f"{name}.tree.txt").read_text()


def test_the_tree_is_the_same_line_for_line(case):
    X, y, _, printed = case
    model = C45Classifier(min_gap=1e-5).fit(X, y)
    _, lines, leaves, size = printed.strip().split("\n\n")
    assert model.tree_text() == re.sub(r"\.0(?=[/)])", "", lines)
    assert (model.n_leaves_, model.tree_size_) == (int(leaves.split()[-1]), int(size.split()[-1]))


def test_predictions_and_probabilities_are_the_same(case):
    X, y, expected, _ = case
    model = C45Classifier(min_gap=1e-5).fit(X, y)
    assert list(model.predict(X)) == list(expected.predicted)
    np.testing.assert_allclose(model.predict_proba(X).max(axis=1), expected.probability, atol=6e-7)


def test_ten_fold_predictions_are_the_same(case):
    X, y, expected, _ = case
    for fold in range(10):
        held = expected.cv_fold == fold
        model = C45Classifier(min_gap=1e-5).fit(X[~held], y[~held])
        assert list(model.predict(X[held])) == list(expected.cv_predicted[held])
