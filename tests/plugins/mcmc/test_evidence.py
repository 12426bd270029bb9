"""The evidence, against the closed forms of linear models."""

import numpy as np
import pytest
from scipy import stats

import equifinal

X = np.linspace(-1, 1, 12)
Y = np.random.default_rng(0).normal(1 + 0.25 * X, 0.3)
DATA = {"file": {"x": X, "y": Y}, "observed": {"y": "y"}}
KEYS = {"data": DATA, "measures": {"use": "gaussian", "sigma": 0.3}, "sampler": "emcee"}


def exact(*columns):
    covariance = 0.09 * np.eye(len(X)) + 4 * sum(np.outer(each, each) for each in columns)
    return stats.multivariate_normal.logpdf(Y, cov=covariance)


def structure(equation, names):
    priors = dict.fromkeys(names, "normal(0, 2)")
    return {"use": "equations", "equations": equation, "parameters": priors}


def test_structures_get_the_probabilities_that_their_evidences_give():
    level, line = exact(X**0), exact(X**0, X)
    structures = [
        {"name": "level", **structure("y = a + 0 * x", "a")},
        {"name": "line", **structure("y = a + b * x", "ab")},
    ]
    result = equifinal.Study(**KEYS, structures=structures).run(workers=1)
    assert result.status == "done"
    share = result.ensemble.weights[result.ensemble.structures == 1].sum()
    assert share == pytest.approx(1 / (1 + np.exp(level - line)), abs=0.01)


def test_a_constraint_leaves_a_prior_with_a_mass_of_one():
    model = structure("y = a + b * x", "ab")
    study = equifinal.Study(
        **KEYS, parameters=model.pop("parameters"), model=model, constraints="a > 0"
    )
    summary = study.run(workers=1).summary
    error = summary["log_evidence"] - (exact(X**0, X) + np.log(2))
    assert abs(error) < 4 * summary["log_evidence_error"] < 0.1
