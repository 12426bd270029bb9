import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin

import equifinal
from equifinal_surrogates.sampling.balanced import balanced_sample, inclusion_probabilities

T = np.linspace(0.25, 10, 25)
Y = 5 * np.exp(-0.3 * T) + np.random.default_rng(0).normal(0, 0.2, len(T))
PRIORS = {"a": "uniform(0, 20)", "k": "uniform(0, 2)"}
QUICK = {"use": "surrogate", "runs": 300, "learner": {"use": "polynomial", "degree": 3}}
A, K = (x.ravel() for x in np.meshgrid(np.linspace(3.5, 6.5, 301), np.linspace(0.15, 0.45, 301)))
CELL = 0.01 * 0.001 / 40


def decay(t, a, k):
    return a[:, None] * np.exp(-k[:, None] * t)


def run(model=decay, **keys):
    keys = {
        "data": {"file": {"t": T, "y": Y}, "observed": {"y": "y"}},
        "model": {"use": model, "batch": True},
        "parameters": PRIORS,
        "measures": {"use": "gaussian", "sigma": 0.2},
        "sampler": QUICK,
    } | keys
    return equifinal.Study(**keys).run(workers=1, progress=False)


def assert_matches_quadrature(result, weights, tolerance=0.15):
    summary = result.summary
    for name, grid in ("a", A), ("k", K):
        mean = np.average(grid, weights=weights)
        sd = np.average((grid - mean) ** 2, weights=weights) ** 0.5
        assert summary["parameters"][name]["mean"] == pytest.approx(mean, abs=tolerance * sd)
        assert summary["parameters"][name]["sd"] == pytest.approx(sd, rel=tolerance)
    error = 4 * summary["log_evidence_error"]
    assert summary["log_evidence"] == pytest.approx(np.log(weights.sum() * CELL), abs=error)


def likelihood():
    return np.exp(stats.norm.logpdf(Y, decay(T, A, K), 0.2).sum(axis=1))


def test_a_formal_likelihood_gives_the_posterior_and_the_evidence():
    result = run()
    assert (result.status, result.summary["runs"]) == ("done", 300)
    assert result.summary["effective_size"] > 120
    assert "likelihood of zero" not in str(result)
    assert_matches_quadrature(result, likelihood())


@pytest.mark.slow
def test_criteria_on_scores_outside_the_likelihood_give_plain_glue():
    measures = ["nse", {"use": "mae", "transform": "sqrt", "period": [0, 5]}]
    criteria = [
        {"use": "threshold", "measure": "nse", "min": 0.97},
        {"use": "threshold", "measure": "sqrt-mae", "max": 0.06},
    ]
    result = run(measures=measures, criteria=criteria, likelihood=[])
    simulated, early = decay(T, A, K), T <= 5
    nse = 1 - np.sum((simulated - Y) ** 2, axis=1) / np.sum((Y - Y.mean()) ** 2)
    mae = np.abs(np.sqrt(simulated[:, early]) - np.sqrt(Y[early])).mean(axis=1)
    assert result.status == "done"
    assert_matches_quadrature(result, 1.0 * ((nse >= 0.97) & (mae <= 0.06)))


@pytest.mark.slow
def test_failed_runs_and_constraints_cut_the_posterior():
    def failing(t, a, k):
        return np.where(a[:, None] > 5.05, np.nan, decay(t, a, k))

    result = run(failing, constraints=["k < 0.31"], sampler={"use": "surrogate", "runs": 600})
    assert result.status == "done"
    assert_matches_quadrature(result, likelihood() * (A <= 5.05) * (K < 0.31) / 0.155)


class Misleading(RegressorMixin, BaseEstimator):
    """It predicts a great misfit on one side of the region."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return 1e4 * (X[:, 0] > 0.2)


@pytest.mark.slow
def test_a_learner_that_leaves_out_part_of_the_target_does_not_bias_the_answer():
    result = run(sampler={"use": "surrogate", "runs": 600, "learner": Misleading()})
    assert_matches_quadrature(result, likelihood())


@pytest.mark.slow
def test_a_curved_ridge_needs_a_learner_that_can_follow_it():
    def product(t, a, b):
        return decay(t, a * b, np.full(len(a), 0.3))

    priors = dict.fromkeys("ab", "uniform(0.5, 10)")
    poor = run(product, parameters=priors, sampler=QUICK | {"runs": 600, "learner": Misleading()})
    assert poor.status == "not converged"
    default = {"use": "surrogate", "runs": 600}
    found = run(product, parameters=priors, sampler=default).summary["parameters"]
    a, b = (x.ravel() for x in np.meshgrid(*[np.linspace(0.5, 10, 600)] * 2))
    weights = np.exp(-0.5 * np.sum((product(T, a, b) - Y) ** 2, axis=1) / 0.2**2)
    assert found["a"]["mean"] == pytest.approx(np.average(a, weights=weights), rel=0.1)


@pytest.mark.slow
def test_mirrored_modes_share_the_weight():
    def even(t, a, k):
        return decay(t, a, np.abs(k))

    result = run(even, parameters=PRIORS | {"k": "uniform(-2, 2)"}, sampler=QUICK | {"runs": 800})
    ensemble = result.ensemble
    assert ensemble.weights @ (ensemble.parameters["k"] > 0) == pytest.approx(0.5, abs=0.03)


@pytest.mark.slow
def test_more_modes_than_the_search_can_count_are_not_converged():
    def periodic(t, a, k):
        return decay(t, a, 0.3 + 0.2 * np.sin(20 * k))

    result = run(periodic, sampler={"use": "surrogate", "runs": 400})
    assert result.status == "not converged"
    assert any("found only once" in each for each in result.summary["problems"])


@pytest.mark.slow
def test_a_posterior_far_out_in_the_prior_is_one_mode():
    def level(t, a):
        return a[:, None] + 0 * t

    data = {"file": {"t": T[:4], "y": [-8.5, -6.5, -8, -7]}, "observed": {"y": "y"}}
    gaussian = {"use": "gaussian", "sigma": 1}
    result = run(level, data=data, parameters={"a": "normal(0, 1)"}, measures=gaussian)
    found = result.summary["parameters"]["a"]
    assert result.status == "done"
    assert (found["mean"], found["sd"]) == pytest.approx((-6, 0.2**0.5), abs=0.05)


def test_criteria_that_nothing_meets_reject_the_model():
    result = run(measures="nse", criteria={"use": "threshold", "min": 0.9999})
    assert result.status == "rejected"


def noisy(t, a, k, rng):
    return a * np.exp(-k * t) + rng.normal(size=len(t))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sampler": QUICK | {"runs": 59}}, "at least 60"),
        ({"sampler": QUICK | {"learner": "sklearn.tree:DecisionTreeClassifier"}}, "regressor"),
        ({"parameters": PRIORS | {"k": "choice([0.1, 0.3])"}}, "structures"),
        (
            {"parameters": {"a": 5, "k": 0.3, "sigma": "halfnormal(1)"}, "measures": "gaussian"},
            "nothing to learn",
        ),
    ],
)
def test_what_it_cannot_do_is_refused(keys, message):
    with pytest.raises(equifinal.InputError, match=message):
        run(**keys)


def test_a_stochastic_model_is_refused():
    study = {"data": {"file": {"t": T, "y": Y}, "observed": {"y": "y"}}, "measures": "nse"}
    with pytest.raises(equifinal.InputError, match="stochastic"):
        equifinal.Study(**study, model=noisy, parameters=PRIORS, sampler=QUICK).run(progress=False)


def test_a_balanced_sample_keeps_each_chance_and_nearly_the_totals():
    rng = np.random.default_rng(0)
    chances = inclusion_probabilities(rng.lognormal(0, 1, 120), 40)
    x = rng.normal(size=(120, 2)) * chances[:, None]
    samples = [balanced_sample(chances, x, rng) for _ in range(150)]
    assert {len(each) for each in samples} == {40}
    shares = np.bincount(np.concatenate(samples), minlength=120) / 150
    assert np.all(np.abs(shares - chances) <= 4.5 * np.sqrt(chances * (1 - chances) / 150) + 1e-9)
    errors = [(x[each] / chances[each, None]).sum(axis=0) - x.sum(axis=0) for each in samples]
    assert np.std(errors) < 0.4 * np.sqrt(40 - chances @ chances)


@pytest.mark.slow
def test_weight_that_only_the_search_found_does_not_reject_the_model():
    calls = []

    def failing_later(t, a, k):
        calls.extend(zip(a, k, strict=True))
        early = np.array([pair in calls[:60] for pair in zip(a, k, strict=True)])
        return np.where(early[:, None], decay(t, a, k), np.nan)

    result = run(failing_later)
    assert result.status == "not converged"
    assert result.summary["log_evidence_error"] is None
