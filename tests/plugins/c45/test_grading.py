import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline

from equifinal import InputError
from equifinal_c45 import C45Classifier, Grader, grade_errors


def test_given_edges_grade_their_column_and_leave_the_rest(ponds):
    X = pd.DataFrame({"rain": [-5, 10, 10.1, 30, None], "site": list("abcde")}, index=[4] * 5)
    graded = Grader({"rain": [10, 20]}).fit_transform(X)
    pd.testing.assert_frame_equal(graded, X.assign(rain=[1, 1, 2, 3, np.nan]))
    assert make_pipeline(Grader([5]), C45Classifier()).fit(*ponds).score(*ponds) == 1


def test_quantile_grades_are_equally_full():
    X = np.random.default_rng(0).lognormal(size=(200, 1))
    assert np.unique_counts(Grader(5).fit_transform(X)).counts.tolist() == [40] * 5


@pytest.mark.parametrize(
    ("values", "edges"), [([0] * 9 + [1], (0,)), ([0] + [1] * 9, (0,)), ([3] * 10, ())]
)
def test_ties_leave_no_grade_empty(values, edges):
    assert Grader(4).fit(np.c_[values]).edges_ == {"x0": edges}


def test_mdl_gives_the_well_known_cuts_of_the_iris_data():
    edges = Grader("mdl").fit(*load_iris(return_X_y=True)).edges_
    expected = [(5.55, 6.15), (2.95, 3.35), (2.45, 4.75), (0.8, 1.75)]
    np.testing.assert_allclose(list(edges.values()), expected)


def test_mdl_does_not_cut_noise_and_needs_classes():
    random = np.random.default_rng(0)
    X = random.random((500, 1))
    assert Grader("mdl").fit(X, random.integers(0, 2, 500)).edges_ == {"x0": ()}
    with pytest.raises(InputError, match="pass them as y"):
        Grader("mdl").fit(X)


def test_a_saved_grader_grades_alike(ponds, tmp_path):
    grader = Grader(3).fit(ponds[0])
    grader.save(tmp_path / "grader.json")
    loaded = Grader.load(tmp_path / "grader.json")
    pd.testing.assert_frame_equal(loaded.transform(ponds[0]), grader.transform(ponds[0]))


def test_errors_are_counted_over_and_under():
    errors = grade_errors([1, 2, 3, 4, 6, np.nan], [1, 3, 5, 4, 5, 1])
    assert (errors.right, errors.over, errors.under, errors.mean_absolute) == (2, 2, 1, 0.8)
    assert str(errors) == (
        "2 of 5 in the right grade, 2 over (1 by 1, 1 by 2), 1 under (1 by 1); "
        "mean error 0.80 grades"
    )


def test_a_continuous_target_is_predicted_and_judged_in_grades():
    X = np.arange(60.0)[:, None]
    model = C45Classifier(target_grades=[9.75, 19.75]).fit(X, X[:, 0] / 2)
    assert model.predict([[0], [30], [59]]).tolist() == [1, 2, 3]
    assert model.score(X, X[:, 0] / 2) == 1
    assert model.assess([0.5, 25.0], [3, 3]).startswith(
        "1 of 2 in the right grade, 1 over (1 by 2)"
    )


def test_an_ordered_target_counts_even_the_grades_that_never_occur():
    y = pd.Categorical(["low"] * 5 + ["high"] * 5, ["low", "middle", "high"], ordered=True)
    model = C45Classifier().fit(np.arange(10)[:, None], y)
    assert "1 under (1 by 2)" in model.assess(["high"], ["low"])


def test_unordered_classes_have_no_errors_in_grades(ponds):
    assert C45Classifier().fit(*ponds).assess(["wet"], ["dry"]) is None


def test_a_branch_names_only_the_grades_that_can_reach_it():
    X = pd.DataFrame({"rain": np.repeat([5, 15, 25], [4, 4, 20])})
    assert C45Classifier(grades=[10, 20]).fit(X, X.rain).tree_text().splitlines() == [
        "rain grade = 1 to 2",
        "|   rain grade = 1: 5 (4)",
        "|   rain grade = 2: 15 (4)",
        "rain grade = 3: 25 (20)",
    ]


def test_a_target_cut_by_pandas_can_be_saved(tmp_path):
    X = np.c_[np.arange(30.0)]
    y = pd.cut(X[:, 0], [-np.inf, 9, 19, np.inf])
    C45Classifier().fit(X, y).save(tmp_path / "tree.json")
    loaded = C45Classifier.load(tmp_path / "tree.json")
    assert loaded.assess(y, loaded.predict(X)).startswith("30 of 30 in the right grade")
