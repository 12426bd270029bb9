import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from equifinal import InputError, ParameterSpace
from equifinal_glue import LatinHypercube, MonteCarlo, Sobol

PRIORS = {"a": "uniform(0, 1)", "b": "uniform(0, 1)", "z": "normal(5, 2)"}
FREE = ParameterSpace(PRIORS)
ORDERED = ParameterSpace(PRIORS, constraints=["a < b"])

every_sampler = pytest.mark.parametrize("kind", [MonteCarlo, LatinHypercube, Sobol])


def slices(shares):
    return np.sort(np.floor(shares * len(shares)))


@every_sampler
@pytest.mark.parametrize("runs", [1, 2, 3, 1000])
def test_exactly_the_runs_asked_for_meet_the_constraints(sampled, kind, runs):
    values = sampled(kind(runs=runs), ORDERED)
    assert values.shape == (runs, 3) and np.all(values[:, 0] < values[:, 1])


@every_sampler
def test_draws_follow_the_constrained_prior(sampled, kind):
    a, b, z = sampled(kind(), ORDERED).T
    for column, expected in (a, stats.beta(1, 2)), (b, stats.beta(2, 1)), (z, stats.norm(5, 2)):
        assert stats.kstest(column, expected.cdf).pvalue > 0.001
    assert np.corrcoef(a, b)[0, 1] == pytest.approx(0.5, abs=0.03)
    assert np.corrcoef(a, z)[0, 1] == pytest.approx(0, abs=0.03)


@every_sampler
def test_the_seed_alone_fixes_the_draws(sampled, kind):
    first, again, other = (sampled(kind(runs=20), ORDERED, seed) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.any(first == other)


@every_sampler
def test_a_study_with_every_parameter_fixed_can_be_sampled(sampled, kind):
    assert sampled(kind(runs=5), ParameterSpace({}, {"a": 1})).shape == (5, 0)


@every_sampler
def test_impossible_constraints_are_refused(sampled, kind):
    with pytest.raises(InputError, match="none of"):
        sampled(kind(), ParameterSpace(PRIORS, constraints=["a > 2"]))


@every_sampler
@pytest.mark.parametrize("runs", [0, 2.5, 10**9])
def test_runs_is_a_whole_number_within_its_limits(kind, runs):
    with pytest.raises(InputError, match='"runs" must be'):
        kind(runs=runs)


@pytest.mark.parametrize("kind", [MonteCarlo, Sobol])
@pytest.mark.parametrize("constraints", [[], ["a < b / 10"]])
def test_a_larger_study_begins_with_the_smaller_one(sampled, kind, constraints):
    peaks = {"m": "mixture(normal(0, 1), uniform(5, 6))"}
    space = ParameterSpace(PRIORS | peaks, constraints=constraints)
    larger = sampled(kind(runs=3000), space)
    for runs in 1, 7, 1000:
        assert_array_equal(sampled(kind(runs=runs), space), larger[:runs])


def test_sobol_points_fill_every_cell_of_a_grid(sampled):
    a, b, _ = sampled(Sobol(runs=2**16), FREE).T
    assert np.all(np.histogram2d(a, b, bins=256, range=[[0, 1], [0, 1]])[0] == 1)


def test_a_latin_hypercube_follows_the_shape_of_each_prior(sampled):
    priors = {"skewed": "lognormal(0, 1)", "peaks": "mixture(normal(0, 1), normal(9, 1))"}
    skewed, peaks, n = sampled(
        LatinHypercube(runs=500), ParameterSpace(priors | {"n": "integer(1, 5)"})
    ).T
    assert_array_equal(slices(stats.lognorm(1).cdf(skewed)), np.arange(500))
    assert_array_equal(slices((stats.norm.cdf(peaks) + stats.norm.cdf(peaks, 9)) / 2), range(500))
    assert_array_equal(np.bincount(n.astype(int)), [0, 100, 100, 100, 100, 100])


def test_a_latin_hypercube_keeps_unconstrained_parameters_stratified(sampled):
    z = sampled(LatinHypercube(runs=500), ORDERED)[:, 2]
    assert_array_equal(slices(stats.norm(5, 2).cdf(z)), np.arange(500))


def test_even_a_tiny_latin_hypercube_is_unbiased_under_constraints():
    space = ParameterSpace({"a": "uniform(0, 1)"}, constraints=["a < 0.75"])
    rng, sampler = np.random.default_rng(0), LatinHypercube(runs=2)
    mean = np.mean([sampler.draw(space, rng) for _ in range(3000)])
    assert mean == pytest.approx(0.375, abs=0.007)


def test_a_latin_hypercube_needs_memory_in_proportion_to_its_size(sampled):
    sampled(LatinHypercube(runs=1), FREE)
    tracemalloc.start()
    values = sampled(LatinHypercube(runs=300_000), FREE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * values.nbytes
