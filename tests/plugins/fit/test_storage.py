import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from equifinal import InputError
from equifinal_fit import Storable


class Keeper(Storable, BaseEstimator):
    def __init__(self, setting=None):
        self.setting = setting

    def fit(self, kept):
        self.kept_ = kept
        return self

    def to_dict(self):
        return {"kept": self.kept_}

    def restore(self, fitted):
        self.kept_ = fitted["kept"]


class Other(Keeper):
    pass


@pytest.fixture
def path(tmp_path):
    Keeper().fit([1.5]).save(tmp_path / "kept.json")
    return tmp_path / "kept.json"


def test_values_come_back_from_strict_json(path):
    setting = {1: (2, "雨"), "$tuple": [None, True]}
    Keeper(setting).fit(np.array([0.1 + 0.2, -np.inf, np.nan])).save(path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    loaded = Storable.load(path)
    assert type(loaded) is Keeper and loaded.setting == setting
    assert loaded.kept_[:2] == [0.1 + 0.2, -math.inf] and math.isnan(loaded.kept_[2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: text.replace("1.5", "1.6"), "checksum"),
        (lambda text: text.replace('"fitted"', '"other"'), "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer"),
        (lambda text: text.replace('"learner_version": 1', '"learner_version": 2'), "newer"),
        (lambda text: '{"runs": 5}', "no saved learner"),
        (lambda text: "[" * 100_000, "no saved learner"),
    ],
)
def test_a_spoilt_file_is_explained(path, change, message):
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=f"kept.json: .*{message}"):
        Keeper.load(path)


def test_another_learners_file_is_refused(path):
    with pytest.raises(InputError, match=r"Keeper.*not a Other"):
        Other.load(path)


def test_a_module_that_the_file_names_is_not_imported(path, monkeypatch):
    (path.parent / "stranger.py").write_text("class Keeper: pass")
    monkeypatch.syspath_prepend(path.parent)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"learner": "stranger:Keeper"}))
    with pytest.raises(InputError, match="Install the plugin"):
        Storable.load(path)
    assert "stranger" not in sys.modules


def test_a_registered_learner_is_found_before_it_is_imported(path):
    ols = pytest.importorskip("equifinal_ols")
    ols.OLSRegressor().fit([[0], [1], [2]], [1, 3, 5]).save(path)
    script = "import equifinal, sys; print(equifinal.Storable.load(sys.argv[1]).predict(4))"
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "[9.]\n"


def test_a_failed_save_leaves_the_file_alone(path):
    with pytest.raises(NotFittedError):
        Keeper().save(path)
    with pytest.raises(InputError, match="cannot be saved"):
        Keeper().fit(print).save(path)
    assert Keeper.load(path).kept_ == [1.5]


def test_learners_of_the_first_release_predict_what_they_did_then():
    saved, new = Path(__file__).parent / "saved", pd.DataFrame({"x": [-1, 0.5], "site": ["a", "b"]})
    line, tree = Storable.load(saved / "ols.json"), Storable.load(saved / "c45.json")
    forecast = [[-4.8288446997, -0.9245111061], [-2.2764052154, 1.6289513652]]
    np.testing.assert_allclose(line.predict_interval(new, steps=1), forecast)
    shares = [[14 / 24, 5 / 24, 5 / 24], [0.04, 0.44, 0.52]]
    np.testing.assert_allclose(tree.predict_proba(new), shares)
