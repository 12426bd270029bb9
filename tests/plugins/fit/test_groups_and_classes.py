"""Folds by group, scikit-learn's splitters, Pipelines, and scores and weights by class."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, model_selection
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from equifinal import InputError, fit
from equifinal_fit import predict_interval

RNG = np.random.default_rng(0)
CHICK = np.arange(40).repeat(6)
# Generated: a chick's weight at hatching tells it from the others, and says nothing of its diet.
CHICKS = pd.DataFrame({"chick": CHICK, "diet": CHICK % 4 + 1, "day": np.tile(np.arange(6.0), 40)})
CHICKS["hatched"] = RNG.normal(40, 3, 40)[CHICK]
CHICKS["weight"] = (
    CHICKS.hatched + 8 * CHICKS.day + RNG.normal(0, 9, 40)[CHICK] + RNG.normal(size=240)
)
RARE = pd.DataFrame({"x": RNG.normal(size=90), "w": RNG.uniform(1, 3, 90)})
RARE["y"] = np.digitize(RARE.x + RNG.normal(size=90), [0.8, 1.8])


def test_holding_out_whole_chicks_ends_the_flattery():
    by_row, by_chick = (
        fit(KNeighborsClassifier(1), CHICKS, "diet", columns="hatched", group=group, cv=5)
        for group in (None, "chick")
    )
    assert by_row.cross_validated.scores["accuracy"] > 0.95
    assert by_chick.cross_validated.scores["accuracy"] < 0.45


@pytest.mark.parametrize("time", [None, "day"])
def test_each_fold_gets_whole_groups_of_every_class_and_their_labels(time):
    seen = []

    class Spy(DummyClassifier):
        def fit(self, X, y, groups=None):
            seen.append(pd.crosstab(groups, y.to_numpy()))
            return super().fit(X, y)

    table = CHICKS.assign(chick=[None, *(f"no. {x}" for x in CHICK[1:])])
    result = fit(make_pipeline(StandardScaler(), Spy()), table, "diet", group="chick", time=time)
    assert result.dropped == {"no group": 1} and len(seen) == 11
    assert list(result.learner.feature_names_in_) == ["day", "hatched", "weight"]
    for fold in seen[1:]:
        assert fold.equals(seen[0].loc[fold.index]) and ((fold > 0).sum() == 9).all()


@pytest.mark.parametrize("slip", ["3.0", "A"])
def test_a_slip_in_a_groups_label_is_refused(slip):
    table = CHICKS.assign(chick=[*map(str, CHICK[:-3]), "a", "a", slip])
    with pytest.raises(InputError, match=r"row 240.*nearly"):
        fit(LinearRegression(), table, "weight", group="chick")


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.LeaveOneGroupOut(),
        model_selection.GroupShuffleSplit(4, random_state=1),
    ],
)
def test_a_splitter_gives_the_scores_that_scikit_learn_gives(splitter):
    table = CHICKS[:60]
    result = fit(LinearRegression(), table, "weight", columns="day", group="chick", cv=splitter)
    given = LinearRegression(), table[["day"]], table.weight
    scores = model_selection.cross_val_score(
        *given, groups=table.chick, cv=splitter, scoring="neg_mean_squared_error"
    )
    assert result.cross_validated.scores["rmse"] ** 2 == pytest.approx(-scores.mean())


def test_predefined_folds_follow_their_rows_when_some_are_dropped():
    table = CHICKS.assign(weight=CHICKS.weight.where(CHICK > 0))
    splitter = model_selection.PredefinedSplit(np.where(CHICK == 7, 0, -1))
    fitted = fit(LinearRegression(), table, "weight", columns="day", cv=splitter).fitted
    assert fitted.dropna()["chick"].tolist() == [7] * 6


def test_a_pipeline_gives_its_last_steps_intervals():
    line = pytest.importorskip("equifinal_ols").OLSRegressor()
    pipeline = make_pipeline(StandardScaler(), make_pipeline("passthrough", line))
    plain, piped = (
        fit(each, CHICKS, "weight", columns="day,hatched", group="chick", weights="diet", cv=3)
        for each in (line, pipeline)
    )
    assert plain.learner.n_groups_ == 40 and "clustered in 40 groups" in str(piped)
    assert piped.cross_validated.scores == pytest.approx(plain.cross_validated.scores)
    pd.testing.assert_frame_equal(piped.predict(CHICKS), plain.predict(CHICKS))
    X = CHICKS[["day", "hatched"]]
    expected = plain.learner.predict_interval(X, 0.8, "estimate")
    np.testing.assert_allclose(predict_interval(piped.learner, X, 0.8, kind="estimate"), expected)


def test_scores_by_class_are_scikit_learns():
    result = fit(LogisticRegression(), RARE, "y", weights="w", cv=3)
    given, scores = (RARE.y, result.fitted["cross_validated"]), result.cross_validated.scores
    expected = metrics.precision_recall_fscore_support(
        *given, sample_weight=RARE.w, zero_division=np.nan
    )
    found = [[scores[f"{name}({k})"] for k in range(3)] for name in ("precision", "recall")]
    np.testing.assert_allclose(found, expected[:2])
    balanced = metrics.balanced_accuracy_score(*given, sample_weight=RARE.w)
    assert scores["balanced_accuracy"] == pytest.approx(balanced)
    assert "cross-validated recall" in str(result) and f"{balanced:.1%}" in str(result)


def test_a_graded_target_is_scored_by_grade():
    pytest.importorskip("equifinal_c45")
    options = {"target_grades": [60.0]}
    result = fit("c45", CHICKS, "weight", columns="day", options=options, cv=3)
    recall = metrics.recall_score(1 + (CHICKS.weight > 60), result.fitted["cross_validated"])
    assert result.cross_validated.scores["recall(1)"] == pytest.approx(recall)


def test_class_weight_is_the_learners_option_or_else_weighs_the_rows():
    own = fit(LogisticRegression(), RARE, "y", class_weight={"2": 5}, cv=0).learner
    assert own.class_weight == {2: 5}
    balanced = fit(GaussianNB(), RARE, "y", weights="w", class_weight="balanced", cv=0).learner
    np.testing.assert_allclose(balanced.class_prior_, 1 / 3)
    named = fit(GaussianNB(), RARE, "y", class_weight={2: 5}, cv=0)
    np.testing.assert_allclose(named.learner.class_count_, np.bincount(RARE.y) * [1, 1, 5])
    assert named.training.scores["baseline"] == pytest.approx(np.mean(RARE.y == 0))


@pytest.mark.parametrize(
    ("learner", "class_weight", "message"),
    [
        (LogisticRegression(), {7: 2}, 'no class "7"'),
        (LogisticRegression(), {1: -2}, "0 or more"),
        (GaussianNB(), "even", '"balanced"'),
        (KNeighborsClassifier(), "balanced", "takes no weights"),
        (LinearRegression(), "balanced", "for a classifier"),
    ],
)
def test_bad_class_weights_are_explained(learner, class_weight, message):
    with pytest.raises(InputError, match=message):
        fit(learner, RARE, "y", class_weight=class_weight)


@pytest.mark.parametrize("piped", [False, True])
def test_a_search_gets_the_groups_and_the_weights(piped):
    inner = make_pipeline(LinearRegression()) if piped else LinearRegression()
    step = "linearregression__" * piped
    grid = {f"{step}fit_intercept": [True, False]}
    search = model_selection.GridSearchCV(inner, grid, cv=model_selection.GroupKFold(3))
    found = fit(
        search, CHICKS, "weight", columns="day", group="chick", weights="diet", cv=2
    ).learner
    search.fit(
        CHICKS[["day"]],
        CHICKS.weight,
        groups=CHICK.astype(str),
        **{f"{step}sample_weight": CHICKS.diet},
    )
    scores = (x.cv_results_["mean_test_score"] for x in (found, search))
    np.testing.assert_allclose(*scores)


def test_a_class_has_one_weight():
    with pytest.raises(InputError, match="two weights"):
        fit(GaussianNB(), RARE, "y", class_weight={1: 2, "1": 5})
