import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

from equifinal import Storable


class Banded(Storable, LinearRegression):
    waived_checks = {"check_dtype_object": "it is slow"}  # noqa: RUF012

    def predict_interval(self, X, level=0.95):
        return self.predict(X)[:, None] + self.reach(level)

    def reach(self, level):
        return [-level, level]

    def describe(self):
        return f"slopes {self.coef_}"

    def to_dict(self):
        return {"slopes": self.coef_, "intercept": self.intercept_}

    def restore(self, fitted):
        self.coef_, self.intercept_ = np.array(fitted["slopes"]), fitted["intercept"]


def broken(**members):
    """A class with a module-level name, since one of scikit-learn's checks pickles it."""
    name = f"Broken{len(globals())}"
    globals()[name] = type(name, (Banded,), {"__module__": __name__, **members})
    return globals()[name]()


def fit_and_note(self, X, y):
    self.rows = len(np.asarray(y)) if y is not None else 0
    return LinearRegression.fit(self, X, y)


def skipping_tags(self):
    tags = LinearRegression.__sklearn_tags__(self)
    tags._skip_test = True
    return tags


BROKEN = [
    ("predicts", broken(fit=lambda self, X, y: None), "did not return"),
    ("predicts", broken(predict=lambda self, X: np.zeros((len(X), 1))), "wrong shape"),
    ("waivers", broken(waived_checks={"check_fit_idempotnt": "a reason"}), "check_fit_idempotent"),
    ("waivers", broken(waived_checks={"check_fit_idempotent": " "}), "without a reason"),
    ("waivers", broken(waived_checks=["check_fit_idempotent"]), "no reasons"),
    ("estimator-checks", broken(fit=fit_and_note), "check_dont_overwrite_parameters"),
    ("estimator-checks", broken(__sklearn_tags__=skipping_tags), "No check that fits it"),
    ("intervals-ordered", broken(reach=lambda self, level: [level, -level]), "out of order"),
    ("intervals-ordered", broken(reach=lambda self, level: [np.nan, 1]), "out of order"),
    ("intervals-ordered", broken(reach=lambda self, level: [-1, 0, 1]), "(n, 2)"),
    ("intervals-nested", broken(reach=lambda self, level: [level - 1, 1 - level]), "higher level"),
    ("describes", broken(describe=lambda self: None), "no text"),
    ("saves", broken(to_dict=lambda self: {"slopes": self.coef_, "intercept": 7}), "otherwise"),
    ("saves", broken(to_dict=lambda self: {"all": self}), "cannot be saved"),
]


@pytest.mark.parametrize(("rule", "learner", "said"), BROKEN, ids=[case[0] for case in BROKEN])
def test_a_broken_learner_is_caught(outcome, rule, learner, said):
    found = outcome(rule, learner)
    assert found.status == "failed"
    assert said in found.message


def test_every_rule_catches_a_broken_learner_and_passes_a_sound_one(verdicts, rule_names):
    passed, failed = verdicts(Banded)
    assert not failed
    assert {case[0] for case in BROKEN} == rule_names("learner") <= passed


def test_a_classifier_is_given_classes(outcome):
    assert outcome("predicts", DecisionTreeClassifier).status == "passed"


def test_a_waived_check_is_not_run_and_its_reason_is_shown(outcome):
    failed = outcome("estimator-checks", broken(fit=fit_and_note)).message
    names = [word.rstrip(":") for word in failed.split() if word.startswith("check_")]
    waiving = broken(fit=fit_and_note, waived_checks=dict.fromkeys(names, "it counts its rows"))
    found = outcome("estimator-checks", waiving)
    assert found.status == "passed"
    assert "check_dont_overwrite_parameters is waived: it counts its rows" in found.message
