"""Each family of prior against SciPy, closed forms, and the promises that all priors make."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from equifinal import prior

CONTINUOUS = {
    "uniform(0.1, 0.99)": stats.uniform(0.1, 0.89),
    "loguniform(1e-3, 10)": stats.loguniform(1e-3, 10),
    "normal(-3, 2)": stats.norm(-3, 2),
    "lognormal(log(10), 0.5)": stats.lognorm(0.5, scale=10),
    "halfnormal(10)": stats.halfnorm(scale=10),
    "halfcauchy(2.5)": stats.halfcauchy(scale=2.5),
    "cauchy(1, 3)": stats.cauchy(1, 3),
    "laplace(1, 3)": stats.laplace(1, 3),
    "student_t(4, 1, 3)": stats.t(4, 1, 3),
    "triangular(1, 2, 5)": stats.triang(0.25, 1, 4),
    "triangular(1, 1, 5)": stats.triang(0, 1, 4),
    "triangular(1, 5, 5)": stats.triang(1, 1, 4),
    "beta(2, 5)": stats.beta(2, 5),
    "beta(0.5, 1)": stats.beta(0.5, 1),
    "gamma(3, rate=4)": stats.gamma(3, scale=0.25),
    "gamma(0.5, scale=4)": stats.gamma(0.5, scale=4),
    "exponential(rate=4)": stats.expon(scale=0.25),
    "normal(1, 2, low=0, high=2)": stats.truncnorm(-0.5, 0.5, 1, 2),
    "normal(0, 1, low=10)": stats.truncnorm(10, np.inf),
    "normal(0, 1, low=30, high=31)": stats.truncnorm(30, 31),
    "normal(0, 1, high=-20)": stats.truncnorm(-np.inf, -20),
    "halfnormal(1, low=12)": stats.truncnorm(12, np.inf),
    "exponential(scale=2, low=500)": stats.expon(500, 2),
    "gamma(1, scale=2, low=500)": stats.expon(500, 2),
    "laplace(0, 2, low=500)": stats.expon(500, 2),
    "halfcauchy(1, low=1e20)": stats.pareto(1, scale=1e20),
    "cauchy(0, 1, low=1e20)": stats.pareto(1, scale=1e20),
    "uniform(0, 10, low=2, high=3)": stats.uniform(2, 1),
    "tabulated([0, 1, 3, 4], density=[0, 7, 7, 0])": stats.trapezoid(0.25, 0.75, 0, 4),
    "tabulated([0, 1, 4], weights=[3, 1])": stats.rv_histogram(([3, 1], [0, 1, 4]), density=False),
    "tabulated([0, 1, 4], cdf=[0, 0.75, 1])": stats.rv_histogram(([9, 1], [0, 1, 4]), density=True),
    "mixture(uniform(0, 1), uniform(2, 3), low=1.5)": stats.uniform(2, 1),
    "mixture(uniform(0, 1), uniform(2, 3), high=1.5)": stats.uniform(0, 1),
    "mixture(normal(0, 1), normal(-50, 1), low=10)": stats.truncnorm(10, np.inf),
    "mixture(normal(0, 1), uniform(7, 8), weights=[1, 0])": stats.norm(),
    "scipy.weibull_min(1.5, scale=2)": stats.weibull_min(1.5, scale=2),
    "scipy.stats.norm(0, 1, low=10)": stats.truncnorm(10, np.inf),
    "scipy.Normal(mu=1, sigma=2)": stats.norm(1, 2),
}
DISCRETE = {
    "integer(-1, 2)": {-1: 0.25, 0: 0.25, 1: 0.25, 2: 0.25},
    "integer(3, 3)": {3: 1},
    "integer(1, 10, low=2.5, high=4)": {3: 0.5, 4: 0.5},
    "choice(5, 0.5)": {0.5: 0.5, 5: 0.5},
    "choice([5, 1, 2, 9, 5], weights=[3, 2, 1, 0, 4])": {1: 0.2, 2: 0.1, 5: 0.7},
    "choice(0.1, 0.2, 0.7, 9, low=0.15, high=5)": {0.2: 0.5, 0.7: 0.5},
    "mixture(integer(1, 2), choice(2, 7), weights=[1, 4])": {1: 0.1, 2: 0.5, 7: 0.4},
    "scipy.binom(2, 0.5)": {0: 0.25, 1: 0.5, 2: 0.25},
    "scipy.poisson(2, low=0.5, high=2)": {1: 0.5, 2: 0.5},
    "scipy.randint(low=1, high=3)": {1: 0.5, 2: 0.5},
}
AWKWARD = [
    "gamma(0.001, rate=0.001)",
    "beta(0.01, 0.01)",
    "student_t(0.1)",
    "lognormal(0, 100)",
    "loguniform(1e-300, 1e300)",
    "normal(1e10, 1e-3)",
    "tabulated([0, 1, 2, 3, 4, 5], density=[0, 0, 1, 0, 0, 1])",
    "mixture(gamma(0.5, rate=1), cauchy(1e6, 1e-3), mixture(uniform(-2, -1), beta(2, 2)))",
]
EVERY = [*CONTINUOUS, *DISCRETE, *AWKWARD]
SHARES = np.array([1e-6, 0.001, 0.1, 0.3, 0.5, 0.62, 0.9, 0.999, 1 - 1e-6])
MIDPOINTS = (np.arange(1000) + 0.5) / 1000


@pytest.mark.parametrize("text", CONTINUOUS)
def test_a_continuous_prior_agrees_with_scipy(text):
    ours, theirs = prior(text), CONTINUOUS[text]
    x = theirs.ppf(SHARES)
    assert_allclose(ours.quantile(SHARES), x, rtol=1e-8, atol=1e-13)
    assert_allclose(ours.cdf(x), SHARES, rtol=1e-5)
    assert_allclose(ours.survival(x), 1 - SHARES, rtol=1e-5)
    assert_allclose(ours.log_density(x), theirs.logpdf(x), rtol=1e-9, atol=1e-9)
    assert_allclose([ours.low, ours.high], theirs.support())
    assert not ours.discrete and not ours.whole


@pytest.mark.parametrize("text", DISCRETE)
def test_a_discrete_prior_gives_each_value_its_share(text):
    ours, masses = prior(text), DISCRETE[text]
    values, counts = np.unique(ours.quantile(MIDPOINTS), return_counts=True)
    assert dict(zip(values, counts / 1000, strict=True)) == masses
    assert_allclose(np.exp(ours.log_density(values)), list(masses.values()))
    assert_allclose(ours.cdf(values + 0.01), np.cumsum(list(masses.values())))
    assert np.all(ours.log_density(values + 0.01) == -np.inf)
    assert (ours.low, ours.high) == (min(masses), max(masses))
    assert ours.discrete and ours.whole == all(value % 1 == 0 for value in masses)


@pytest.mark.parametrize("text", EVERY)
def test_quantiles_rise_and_stay_inside_the_support_to_the_very_ends(text):
    each = prior(text)
    x = each.quantile([0, 1e-300, 1e-17, *SHARES, 1 - 2**-53, 1])
    assert np.isfinite(x).all() and np.all(x[:-1] <= x[1:])
    assert each.low <= x[0] and x[-1] <= each.high
    assert np.isfinite(each.log_density(x)).all()


@pytest.mark.parametrize("text", EVERY)
def test_nothing_lies_outside_the_support(text):
    each = prior(text)
    below, above = np.nextafter([each.low, each.high], [-np.inf, np.inf])
    assert np.all(each.log_density([-np.inf, below, above, np.inf, np.nan]) == -np.inf)
    assert_array_equal(each.cdf([-np.inf, below, above, np.inf]), [0, 0, 1, 1])


@pytest.mark.parametrize("text", EVERY)
def test_the_shape_of_the_argument_is_kept(text):
    each = prior(text)
    for method in each.quantile, each.cdf, each.survival, each.log_density:
        assert isinstance(method(0.5), float)
        assert method(np.full((2, 3), 0.7)).shape == (2, 3)
        assert method([]).shape == (0,)


@pytest.mark.parametrize("text", EVERY)
def test_a_prior_survives_its_text_and_a_pickle_to_the_last_bit(text):
    each = prior(text)
    for copy in prior(str(each)), pickle.loads(pickle.dumps(each)):
        assert copy == each and hash(copy) == hash(each)
        assert_array_equal(copy.quantile(SHARES), each.quantile(SHARES))


def test_a_two_peaked_prior_inverts_its_distribution_exactly():
    peaks = prior("mixture(normal(-4, 0.5), normal(30, 2), weights=[3, 7])")
    left, right = stats.norm(-4, 0.5), stats.norm(30, 2)
    u = np.concatenate([[1e-30, 1e-12], MIDPOINTS, [0.3 - 1e-9, 0.3 + 1e-9]])
    x = peaks.quantile(u)
    assert_allclose(0.3 * left.cdf(x) + 0.7 * right.cdf(x), u, rtol=1e-12)
    assert_allclose(np.exp(peaks.log_density(x)), 0.3 * left.pdf(x) + 0.7 * right.pdf(x))


@pytest.mark.parametrize(
    "text",
    ["mixture(uniform(0, 1), uniform(2, 3))", "tabulated([0, 1, 2, 3], weights=[1, 0, 1])"],
)
def test_no_draw_falls_in_a_gap(text):
    x = prior(text).quantile(MIDPOINTS)
    assert_allclose(x, 2 * MIDPOINTS + (MIDPOINTS > 0.5))
    assert prior(text).log_density(prior(text).quantile(0.5)) == pytest.approx(np.log(0.5))
    assert prior(text).log_density(1.5) == -np.inf


@pytest.mark.parametrize("count", [3, 7, 49, 100, 1001])
def test_an_integer_is_the_quantile_of_its_own_cumulative_probability(count):
    values = np.arange(1.0, count + 1)
    each = prior(f"integer(1, {count})")
    assert_array_equal(each.quantile(each.cdf(values)), values)


@pytest.mark.parametrize(
    ("variable", "twin"),
    [
        (stats.gumbel_r(1 / 3, scale=np.pi), stats.gumbel_r(1 / 3, scale=np.pi)),
        (stats.norm, stats.norm()),
        (stats.Normal(), stats.norm()),
        (stats.Normal(mu=1 / 3, sigma=np.pi), stats.norm(1 / 3, np.pi)),
        (stats.poisson(3), stats.poisson(3)),
        (stats.rv_discrete(values=([1, 4], [0.25, 0.75]))(loc=1), None),
    ],
)
def test_a_scipy_object_has_a_text_that_rebuilds_it(variable, twin):
    expected = (twin or variable).ppf(SHARES)
    assert_allclose(prior(variable).quantile(SHARES), expected)
    assert_array_equal(
        prior(str(prior(variable))).quantile(SHARES), prior(variable).quantile(SHARES)
    )


@pytest.mark.parametrize(
    ("variable", "twin"),
    [
        (2 * stats.Normal(mu=3, sigma=2) + 1, stats.norm(7, 4)),
        (stats.make_distribution(stats.gamma)(a=2), stats.gamma(2)),
        (stats.truncate(stats.Normal(), lb=1), stats.truncnorm(1, np.inf)),
        (stats.Mixture([stats.Uniform(a=0, b=1), stats.Uniform(a=1, b=2)]), stats.uniform(0, 2)),
        (stats.rv_histogram(([1, 1], [0, 1, 2])), stats.uniform(0, 2)),
    ],
)
def test_a_composed_scipy_object_works_but_says_that_text_cannot_rebuild_it(variable, twin):
    each = pickle.loads(pickle.dumps(prior(variable)))
    assert_allclose(each.quantile([0.1, 0.7]), twin.ppf([0.1, 0.7]))
    assert_allclose(each.log_density([1.2, 1.7]), twin.logpdf([1.2, 1.7]))
    assert not each.discrete
    with pytest.raises(ValueError, match="Pass that object in Python"):
        prior(str(each))


@pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="SciPy 1.16 added discrete variables")
def test_a_newer_discrete_variable_is_known_as_such():
    each = prior(stats.Binomial(n=2, p=0.5))
    assert each.discrete and each.whole
    assert_allclose(np.exp(each.log_density([0, 0.5, 1])), [0.25, 0, 0.5])
    assert_allclose(each.cdf(0.5), 0.25)
