"""Labels that look like numbers, and pandas' rows in another order."""

import numpy as np
import pandas as pd
import pytest

import equifinal
from equifinal import InputError, fit

TREE = "sklearn.tree:DecisionTreeClassifier"
X = np.arange(30) + 0.5


def table(*codes):
    return pd.DataFrame({"x": X, "code": np.repeat(codes, 10), "y": np.repeat([0, 10, 20], 10)})


def written(frame, folder):
    frame.to_csv(folder / "t.csv", index=False)
    return folder / "t.csv"


def test_a_frames_text_classes_stay_text(tmp_path):
    frame = table("01", "001", "1")
    result = fit(TREE, frame, "code", columns="x", cv=0)
    assert list(result.predict(frame)["prediction"]) == list(frame["code"])
    for source in frame, written(frame, tmp_path):
        assert result.predictor.judge(source, ["code"]).scores["accuracy"] == 1


@pytest.mark.parametrize("form", [lambda x: x, lambda x: x.set_index("code"), dict])
@pytest.mark.parametrize("codes", [("1.1", "1.10", "1.2"), ("1", "2", None)])
def test_a_frames_input_of_numbers_as_text_is_refused(form, codes):
    with pytest.raises(InputError, match="codes or amounts"):
        fit(TREE, form(table(*codes)), "y", cv=0)


def test_the_remedies_work_and_text_with_marked_gaps_is_read_as_in_a_file():
    frame = table("1.1", "1.10", "1.2")
    assert fit(TREE, frame.astype({"code": "category"}), "y", cv=0).learner.n_features_in_ == 4
    for numbers in frame.assign(code=pd.to_numeric(frame["code"])), table("1.5", "?", "2.5"):
        assert fit(TREE, numbers, "y", cv=0).learner.n_features_in_ == 2


@pytest.mark.parametrize(
    ("learner", "target", "options"),
    [("c45", "code", {}), ("c45", "y", {"nominal": [1]}), ("ols", "y", {"formula": "C(code)"})],
)
def test_a_files_labels_do_not_merge(learner, target, options, tmp_path):
    pytest.importorskip(f"equifinal_{learner}")
    path, given = written(table("01", "1", "2"), tmp_path), {"options": options, "cv": 0}
    with pytest.raises(InputError, match=r'line 12.*"1" and "01" are the same number'):
        fit(learner, path, target, **given)
    layout = equifinal.TableLayout(categorical=("code",))
    assert (
        fit(learner, path, target, layout=layout, **given).fitted["fitted"].round(6).nunique() == 3
    )


def test_a_quantity_that_is_graded_may_be_written_in_two_ways():
    pytest.importorskip("equifinal_c45")
    options = {"target_grades": [2]}
    result = fit("c45", table("1.5", "1.50", "3"), "code", columns="x", options=options, cv=0)
    assert list(result.fitted["fitted"]) == [1] * 20 + [2] * 10


def test_ols_refuses_a_series_in_another_order():
    pytest.importorskip("equifinal_ols")
    frame, learner = table(1, 2, 3), equifinal.component("learner", "ols")
    for y, weights in (frame.y[::-1], None), (frame.y, frame.x[::-1]):
        with pytest.raises(InputError, match="another order"):
            learner.fit(frame[["x"]], y, sample_weight=weights)


def test_a_mapping_of_series_in_different_orders_is_refused():
    frame = table(1, 2, 3)
    with pytest.raises(InputError, match='"y" has the rows of "x" in another order'):
        fit(TREE, {"x": frame.x, "y": frame.y[::-1]}, "y")
