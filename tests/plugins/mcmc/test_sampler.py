import numpy as np
import pytest
from scipy import stats

import equifinal


def bell(x, mean, sd):
    return -0.5 * ((x - mean) / sd) ** 2 - np.log(sd)


def assert_follows(result, **marginals):
    """With 2,000 effective draws, a Kolmogorov distance of 0.05 has a chance of 1 in 10,000."""
    assert result.status == "done", result
    for name, exact in marginals.items():
        assert stats.kstest(result.ensemble.parameters[name], exact.cdf).statistic < 0.05, name


def test_one_sharp_parameter_is_found_in_a_wide_prior(sampled):
    result = sampled(lambda a: bell(a, 3, 1e-4), {"a": "uniform(-1e4, 1e4)"})
    assert_follows(result, a=stats.norm(3, 1e-4))
    figures = result.summary["parameters"]["a"]
    assert min(figures["ess_bulk"], figures["ess_tail"]) >= 2000
    assert figures["r_hat"] < 1.01
    assert len(set(result.ensemble.weights)) == 1


@pytest.mark.parametrize("prior", ["normal(0, 1)", "mixture([normal(0, 1), normal(-90, 1)])"])
def test_a_posterior_far_out_in_the_priors_tail_is_reached(sampled, prior):
    assert_follows(sampled(lambda a: bell(a, 100, 0.5), {"a": prior}), a=stats.norm(80, 0.2**0.5))


def test_a_posterior_thousands_of_the_priors_widths_away_is_reached(sampled):
    result = sampled(lambda a: bell(a, 5000, 0.5), {"a": "normal(0, 1)"})
    assert_follows(result, a=stats.norm(4000, 0.2**0.5))


def test_with_a_flat_likelihood_every_kind_of_prior_comes_back(sampled):
    priors = {
        "a": "beta(0.3, 0.6)",
        "b": "cauchy(1, 2)",
        "c": "loguniform(1e-8, 1)",
        "d": "normal(0, 1, high=-2)",
        "e": "mixture([uniform(0, 1), uniform(10, 11)], weights=[0.8, 0.2])",
        "f": "choice([1, 5, 20], weights=[0.7, 0.2, 0.1])",
    }
    result = sampled(lambda a, **_: 0 * a, priors)
    assert_follows(
        result,
        a=stats.beta(0.3, 0.6),
        b=stats.cauchy(1, 2),
        c=stats.loguniform(1e-8, 1),
        d=stats.truncnorm(-np.inf, -2),
    )
    assert np.mean(result.runs.e > 5) == pytest.approx(0.2, abs=0.035)
    assert np.mean(result.runs.f == 5) == pytest.approx(0.2, abs=0.035)


def test_a_whole_number_that_the_data_settle_is_no_failure_to_mix(sampled):
    priors = {"n": "integer(1, 1000)", "a": "uniform(0, 20)"}
    result = sampled(lambda n, a: bell(n, 617, 0.1) + bell(a, n / 100, 0.01), priors)
    assert_follows(result, a=stats.norm(6.17, 0.01))
    assert set(result.runs.n) == {617}


def test_a_constraint_cuts_the_prior(sampled):
    priors = dict.fromkeys("ab", "uniform(0, 1)")
    result = sampled(lambda a, b: 0 * a, priors, constraints="a < b")
    assert_follows(result, a=stats.beta(1, 2), b=stats.beta(2, 1))


def test_margins_lead_to_a_region_that_no_prior_draw_is_accepted_in(sampled):
    result = sampled(
        lambda a, b, c: -((a - 3) ** 2 + b**2 + c**2),
        dict.fromkeys("abc", "uniform(-10, 10)"),
        criteria={"use": "threshold", "min": -1e-4},
        likelihood=[],
    )
    assert_follows(result, a=stats.beta(2, 2, 2.99, 0.02))


def test_a_criterion_that_nothing_meets_rejects_every_run(sampled):
    criterion = {"use": "threshold", "min": 1}
    assert sampled(lambda a: -a * a, {"a": "normal(0, 1)"}, criteria=criterion).status == "rejected"


def test_separate_modes_get_their_shares(sampled):
    def two(a, b):
        narrow, broad = bell(a, 4, 0.05) + bell(b, 4, 0.05), bell(a, -4, 0.5) + bell(b, -4, 0.5)
        return np.logaddexp(np.log(0.8) + narrow, np.log(0.2) + broad)

    result = sampled(two, dict.fromkeys("ab", "uniform(-10, 10)"))
    assert result.status == "done"
    assert np.mean(result.runs.a > 0) == pytest.approx(0.8, abs=0.035)


@pytest.mark.slow
def test_more_modes_than_the_search_can_find_end_as_not_converged(sampled):
    def egg_box(**x):
        return sum(200 * np.cos(2 * np.pi * each) for each in x.values())

    options = {"searches": 4, "ess": 200, "runs": 40_000}
    priors = dict.fromkeys("ab", "uniform(-10.5, 10.5)")
    results = [sampled(egg_box, priors, seed, options) for seed in range(3)]
    assert all(result.exit_status == 4 for result in results)
    # For about one seed in three, it is R-hat that objects.
    assert any("may have been missed" in result.summary["problems"][-1] for result in results)


def test_a_banana_is_followed_into_its_tips(sampled):
    def banana(a, b, c, d):
        return bell(a, 0, 10) + bell(b, 10 - 0.1 * a**2, 1) + bell(c, 0, 1) + bell(d, 0, 1)

    result = sampled(banana, dict.fromkeys("abcd", "uniform(-400, 400)"))
    assert_follows(result, a=stats.norm(0, 10))
    assert np.mean(abs(result.runs.a) > 23.26) == pytest.approx(0.02, abs=0.01)


def test_a_funnel_is_followed_into_its_neck(sampled):
    def funnel(v, **x):
        return sum(bell(each, 0, np.exp(v / 2)) for each in x.values())

    result = sampled(funnel, {"v": "normal(0, 3)", **dict.fromkeys("abc", "normal(0, 1000)")})
    assert_follows(result, v=stats.norm(0, 3))
    assert np.mean(result.runs.v < -6) == pytest.approx(0.023, abs=0.012)


@pytest.mark.parametrize(("wall", "status"), [(1.5, "not converged"), (5, "done")])
def test_failed_runs_are_a_problem_only_where_they_could_hide_mass(sampled, wall, status):
    result = sampled(lambda a: np.where(a > wall, np.nan, bell(a, 0, 1)), {"a": "normal(0, 10)"})
    assert result.summary["diagnostics"]["failed_while_sampling"] > 0
    assert result.status == status
    assert all("cut off" in problem for problem in result.summary["problems"])


@pytest.mark.parametrize("runs", [1, 100, 2047, 2048, 2500, 4000])
def test_a_small_budget_holds_and_is_said_to_be_short(sampled, runs):
    priors = dict.fromkeys("ab", "normal(0, 1)")
    result = sampled(lambda a, b: bell(a, b, 0.3), priors, options={"runs": runs})
    assert 0.9 * runs <= result.summary["runs"] <= runs
    assert result.exit_status == 4
    assert "`runs`" in " ".join(result.summary["problems"])


def test_a_study_with_nothing_to_sample_is_refused(sampled):
    with pytest.raises(equifinal.InputError):
        sampled(lambda a: a, {"a": 1.0})


def test_the_seed_fixes_the_draws(sampled):
    first, again, other = (
        sampled(lambda a: -a * a, {"a": "normal(0, 1)"}, seed, {"ess": 100}).runs.a.tolist()
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_population_has_the_spread_that_integrating_out_its_members_gives(sampled):
    means = np.random.default_rng(0).normal(0, 1, 10)
    effects = {f"e{i}": "normal(0, 1)" for i in range(len(means))}

    def log_likelihood(**given):
        members = given["spread"] * np.array([given[name] for name in effects])
        return bell(members, means[:, None], 0.1).sum(axis=0)

    result = sampled(
        log_likelihood, {"spread": "halfnormal(2)", **effects}, options={"searches": 4}
    )
    edges = np.linspace(0, 8, 4001)
    grid = (edges[1:] + edges[:-1]) / 2
    exact = bell(means[:, None], 0, np.hypot(grid, 0.1)).sum(axis=0) + bell(grid, 0, 2)
    assert_follows(result, spread=stats.rv_histogram((np.exp(exact), edges), density=True))
    assert result.summary["runs"] < 100_000


def test_an_interrupted_chain_prints_nothing(sampled, capsys):
    def log_likelihood(a):
        if len(a) == 4 * 11:  # A step of all the walkers.
            raise KeyboardInterrupt
        return bell(a, 0, 1)

    with pytest.raises(KeyboardInterrupt):
        sampled(log_likelihood, {"a": "normal(0, 1)"}, options={"walkers": 11})
    assert capsys.readouterr() == ("", "")


def test_the_walkers_never_run_the_model_at_absurd_values(sampled):
    batches = []

    def log_likelihood(a):
        batches.append(a.copy())
        return 0 * a

    assert_follows(sampled(log_likelihood, {"a": "halfnormal(1)"}), a=stats.halfnorm())
    assert np.concatenate(batches[-15:]).max() < 30


def test_a_narrow_mode_whose_basin_is_a_thousandth_of_the_prior_is_found(sampled):
    def two(**x):
        narrow, broad = (sum(bell(v, *mode) for v in x.values()) for mode in [(3, 0.4), (-3, 1)])
        return np.logaddexp(np.log(0.7) + narrow, np.log(0.3) + broad)

    result = sampled(two, {f"x{i}": "uniform(-10, 10)" for i in range(10)})
    assert result.status == "done"
    assert np.mean(result.runs.x0 > 0) == pytest.approx(0.7, abs=0.04)
    assert result.summary["log_evidence"] == pytest.approx(10 * np.log(2.5066 / 20), abs=0.05)


def test_every_one_of_many_mirrored_modes_is_found(sampled):
    def squares(**x):
        return sum(bell(each**2, 2, 0.2) for each in x.values())

    result = sampled(squares, dict.fromkeys("abcde", "normal(0.3, 1.5)"))
    assert result.status == "done"
    assert len(np.unique(result.runs[list("abcde")] > 0, axis=0)) == 32
