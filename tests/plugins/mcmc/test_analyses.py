"""The mean of normal observations, whose every check has a closed form."""

import numpy as np
import pytest
import xarray
from scipy import stats

import equifinal
from equifinal_mcmc.analyses import predictive
from equifinal_mcmc.analyses.leave_one_out import smoothed

Y = np.random.default_rng(0).normal(1, 1, 15)


def mean_study(y=Y, sampler="emcee", measures=None, prior="normal(0, 2)", **columns):
    return equifinal.Study(
        data={"file": {"y": y, **columns}, "observed": {"y": "y"}},
        model={"use": "equations", "equations": "y = mu"},
        parameters={"mu": prior},
        sampler=sampler,
        measures=measures or {"use": "gaussian", "sigma": 1},
    )


@pytest.mark.parametrize("sampler", ["emcee", {"use": "monte-carlo", "runs": 20_000}])
def test_loo_is_what_refitting_without_each_observation_gives(sampler):
    precision = 1 / 4 + len(Y) - 1
    exact = stats.norm.logpdf(Y, (Y.sum() - Y) / precision, np.sqrt(1 + 1 / precision))
    found = mean_study(sampler=sampler).run().findings["loo"]
    np.testing.assert_allclose(found.arrays["elpd"][1], exact, atol=0.05)
    assert found.summary["elpd"] == pytest.approx(exact.sum(), abs=0.1)
    assert found.summary["doubtful"] == 0


def test_an_observation_that_sways_the_posterior_is_named():
    found = mean_study(np.r_[Y[:4], 40, Y[5:]]).run().findings["loo"]
    assert found.arrays["pareto_k"][1].argmax() == 4
    assert "Pareto k" in found.text


@pytest.mark.parametrize("k", [0.2, 0.9])
def test_pareto_k_is_the_ratios_tail_index(k):
    ratios = stats.genpareto(k).rvs((20, 20_000), random_state=0)
    assert smoothed(np.sort(np.log(ratios)), 1)[1].mean() == pytest.approx(k, abs=0.05)


def test_the_prior_predictive_is_the_prior_plus_the_noise():
    findings = mean_study().run().findings
    quantiles = findings["prior_bounds"].arrays["quantiles"][1]
    expected = stats.norm(0, 5**0.5).ppf([0.05, 0.5, 0.95])
    np.testing.assert_allclose(quantiles[0].mean(axis=0), expected, atol=0.35)
    [draws] = findings["prior_predictive"].arrays["y"][1]
    np.testing.assert_allclose(np.cov(draws.T), 4 + np.eye(len(Y)), atol=0.7)


def test_the_stored_terms_line_up_with_the_stored_chains(tmp_path):
    mean_study().run(tmp_path, report=False)
    with xarray.open_datatree(tmp_path / "result.nc") as stored:
        terms, mu = stored["log_likelihood/y"], stored["posterior/mu"].to_numpy()
        assert terms.dims == ("chain", "draw", *stored["observed_data/y"].dims)
        np.testing.assert_allclose(terms, stats.norm.logpdf(Y, mu[..., None]))
        for name in "chain", "draw":
            assert terms.indexes[name].equals(stored["posterior/mu"].indexes[name])
        noise = stored["posterior_predictive/y"] - stored["posterior/mu"]
        assert noise.dims == terms.dims and noise.shape == terms.shape
        assert stats.kstest(noise.to_numpy().ravel(), "norm").statistic < 0.02


def test_a_long_records_replicates_say_which_draws_they_are_of(tmp_path, monkeypatch):
    monkeypatch.setattr(predictive, "MOST_VALUES", 100 * len(Y))
    narrow = {"use": "gaussian", "sigma": 1e-3}
    mean_study(1 + Y / 1000, measures=narrow).run(tmp_path, report=False)
    with xarray.open_datatree(tmp_path / "result.nc") as stored:
        assert "log_likelihood" not in stored
        assert stored["prior_predictive/y"].shape == (1, 100, len(Y))
        noise = stored["posterior_predictive/y"] - stored["posterior/mu"]
        assert 90 * len(Y) <= noise.size <= 100 * len(Y)
        assert noise.std() == pytest.approx(1e-3, rel=0.1)


def test_likelihoods_of_two_periods_fill_one_variable():
    measures = [
        {"use": "gaussian", "sigma": 1, "period": [0, 4], "name": "early"},
        {"use": "gaussian", "sigma": 3, "period": [5, 14], "name": "late"},
    ]
    result = mean_study(measures=measures, time=np.arange(15)).run()
    terms = result.findings["log_likelihood"].arrays["y"][1].reshape(-1, len(Y))
    sigma = np.repeat([1, 3], [5, 10])
    np.testing.assert_allclose(terms, stats.norm.logpdf(Y, result.runs[["mu"]], sigma))


@pytest.mark.parametrize(
    ("prior", "sides"),
    [("uniform(-3, 0.5)", ["high"]), ("uniform(1.5, 9)", ["low"]), ("uniform(-3, 2)", [])],
)
def test_draws_that_press_on_a_priors_end_are_named(prior, sides):
    result = mean_study(prior=prior).run()
    assert [edge["side"] for edge in result.summary["analyses"]["prior_edges"]["edges"]] == sides
    assert ("press on an end of the prior: mu" in str(result)) == bool(sides)


def test_an_informal_likelihood_gets_none_of_these():
    result = mean_study(sampler={"use": "monte-carlo", "runs": 500}, measures="rmse").run()
    assert not {"loo", "log_likelihood", "prior_predictive"} & set(result.findings)


def test_a_sure_non_detects_terms_are_equal_or_differ_by_more_than_rounding():
    measure = {"use": "gaussian", "sigma": 1, "censored_below": "limit"}
    limits = np.r_[9.5, np.full(len(Y) - 1, np.nan)]
    study = mean_study(measures=measure, limit=limits)
    terms = study.run().findings["log_likelihood"].arrays["y"][1][..., 0]
    assert terms.max() == 0
    assert not np.any((terms < 0) & (np.exp(terms) == 1))
