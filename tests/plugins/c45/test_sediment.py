import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from equifinal_c45 import C45Classifier, generate_floods
from equifinal_c45.sediment import EDGES

# The sediment grade by storm centre, then by grade of 3-hour rain, then by grade of `a`.
PUBLISHED = {
    "Shimenzi": [[1, 2, 3], [1, 2, 3], [2, 3, 4], [6, 6, 6]],
    "even": [[3, 3, 3], [3, 3, 3], [4, 4, 4], [6, 6, 6]],
}
EVERY_KIND_OF_FLOOD = pd.DataFrame(
    itertools.product(PUBLISHED, [8, 22, 38, 52], [0.3, 0.5, 0.7], [10, 30, 50]),
    columns=["storm_centre", "rain_3h", "a", "Pa"],
)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("grades", [EDGES, "mdl", None], ids=["given", "mdl", "ungraded"])
def test_noiseless_floods_give_the_published_rules(seed, grades):
    floods = generate_floods(500, noise=0, seed=seed)
    sediment = floods.pop("sediment")
    model = C45Classifier(grades=grades).fit(floods, sediment)
    expected = np.repeat(list(PUBLISHED.values()), 3)
    assert model.predict(EVERY_KIND_OF_FLOOD[floods.columns]).tolist() == expected.tolist()
    assert not any("Pa" in rule.text for rule in model.rules())
    if grades is EDGES:
        assert [rule.confidence for rule in model.rules()] == [1] * 9  # as many as were published


def test_noise_puts_its_share_of_floods_one_grade_out():
    slips = generate_floods(10_000, noise=0.2).sediment - generate_floods(10_000, noise=0).sediment
    assert set(slips) == {-1, 0, 1}
    assert np.mean(slips != 0) == pytest.approx(0.2, abs=0.012)


@pytest.mark.slow
def test_the_demo_shows_leave_one_out_beside_training_accuracy(tmp_path):
    command = [Path(sys.executable).with_name("equifinal"), "demo", "sediment", "--out", tmp_path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "generated, not measured" in (tmp_path / "README.txt").read_text()

    X = pd.read_csv(tmp_path / "generated_floods.csv")
    y = X.pop("sediment")
    model = C45Classifier(grades=EDGES, grade_splits="multiway", first_split="storm_centre")
    for predicted in model.fit(X, y).predict(X), cross_val_predict(model, X, y, cv=LeaveOneOut()):
        assert (
            f"{sum(predicted == y)} of 100 in the right grade, {sum(predicted > y)} over" in printed
        )
