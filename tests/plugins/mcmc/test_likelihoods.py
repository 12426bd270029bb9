from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, special, stats

import equifinal
from equifinal import InputError, Observations, StudyNames
from equifinal_mcmc import (
    AutoRegressive,
    Gaussian,
    Laplace,
    LogNormal,
    NegativeBinomial,
    Poisson,
    SkewedStudentT,
    StudentT,
)

VALUES = np.array([1.0, 4, 2, 7, 3, 12])
ERRORS = np.array([0.5, 1, 2, 1, 3, 0.2])
SIMULATED = np.asfortranarray(np.random.default_rng(0).uniform(0.5, 9, (3, 6)))
OWN = np.array([0.4, 1.0, 2.5])


def negative_binomial(mean, k):
    return stats.nbinom(k, k / (k + mean))


class TwoPiece(stats.rv_continuous):
    """Two halves of Student's t, of which the upper has skew^2 times the mass of the lower."""

    def _pdf(self, x, df, skew):
        return 2 / (skew + 1 / skew) * stats.t.pdf(x * skew ** -np.sign(x), df)

    def _cdf(self, x, df, skew):
        lower, upper = stats.t.cdf(x.clip(max=0) * skew, df), stats.t.cdf(x.clip(min=0) / skew, df)
        return 2 * (lower + skew**2 * (upper - 0.5)) / (1 + skew**2)

    def _sf(self, x, df, skew):
        return self._cdf(-x, df, 1 / skew)


class Transformed:
    """The distribution of y, if Box-Cox's transform of y + offset has `family` around `median`."""

    dist = None

    def __init__(self, family, median, scale, power, offset=0):
        self.power, self.offset = power, offset
        self.inner = family(self.of(median), scale)

    def of(self, y):
        return special.boxcox(y + self.offset, self.power)

    def logpdf(self, y):
        slope = (self.of(y + 1e-5) - self.of(y - 1e-5)) / 2e-5
        return self.inner.logpdf(self.of(y)) + np.log(slope)

    def __getattr__(self, name):
        return lambda y: getattr(self.inner, name)(self.of(y))


LN10 = np.log(10)
DISTRIBUTIONS = {
    "skewed": (SkewedStudentT, {"sigma": 2}, lambda m, skew: TwoPiece()(4, skew, m, 2)),
    "by-row": (
        SkewedStudentT,
        {"sigma": "e", "df": "2 + t", "skew": "g * e"},
        lambda m, g: TwoPiece()(2 + np.arange(6), g * ERRORS, m, ERRORS),
    ),
    "log10": (Gaussian, {"transform": "log10"}, lambda m, s: stats.lognorm(s * LN10, scale=m)),
    "log-laplace": (
        Laplace,
        {"transform": "log", "offset": 0.5},
        lambda m, s: stats.loglaplace(1 / s, -0.5, m + 0.5),
    ),
    "box-cox": (
        Gaussian,
        {"transform": "box-cox", "power": "p - 1", "offset": "e", "sigma": 3},
        lambda m, p: Transformed(stats.norm, m, 3, p - 1, ERRORS),
    ),
    "dispersion-by-row": (
        NegativeBinomial,
        {"dispersion": "k * e"},
        lambda m, k: negative_binomial(m, k * ERRORS),
    ),
    "gaussian": (Gaussian, {}, stats.norm),
    "proportional": (Gaussian, {"relative": "r"}, lambda m, r: stats.norm(m, r * m)),
    "both": (
        Gaussian,
        {"sigma": 0.7, "relative": "r"},
        lambda m, r: stats.norm(m, np.hypot(0.7, r * m)),
    ),
    "column": (
        Gaussian,
        {"sigma": "s", "sigma_column": "e"},
        lambda m, s: stats.norm(m, np.hypot(s, ERRORS)),
    ),
    "lognormal": (LogNormal, {}, lambda m, s: stats.lognorm(s, scale=m)),
    "student-t": (StudentT, {"sigma": 2, "df": "df"}, lambda m, df: stats.t(df, m, 2)),
    "laplace": (Laplace, {}, stats.laplace),
    "poisson": (Poisson, {}, lambda m, _: stats.poisson(m)),
    "negative-binomial": (NegativeBinomial, {}, negative_binomial),
}
every_distribution = pytest.mark.parametrize(
    ("kind", "options", "exact"), DISTRIBUTIONS.values(), ids=DISTRIBUTIONS
)


def made(kind, options):
    names = StudyNames(parameters=("sigma", "skew", "dispersion", "df", *"rsgpk"), columns=("e",))
    return kind(**options).resolve(names)


def cells(values=VALUES, **more):
    return Observations(np.array(values, dtype=float), **{"columns": {"e": ERRORS}, **more})


def log_density(frozen, values):
    return frozen.logpmf(values) if hasattr(frozen.dist, "pmf") else frozen.logpdf(values)


@every_distribution
def test_terms_and_scores_are_scipys(kind, options, exact):
    measure = made(kind, options)
    own = [OWN] * len(measure.parameters)
    expected = log_density(exact(SIMULATED, OWN[:, None]), VALUES)
    np.testing.assert_allclose(measure.pointwise(cells())(SIMULATED, *own), expected)
    np.testing.assert_allclose(measure.bind(cells())(SIMULATED, *own), expected.sum(axis=1))


@every_distribution
def test_a_censored_value_counts_the_whole_tail_beyond_its_limit(kind, options, exact):
    measure = made(kind, options | {"censored_below": 2, "censored_above": "top"})
    tops = np.array([np.nan, np.nan, 9, 7, 9, 10])
    observed = cells([0, 4, 2, 7, 3, 12], columns={"e": ERRORS, "top": tops})
    frozen = exact(SIMULATED, OWN[:, None])
    expected = log_density(frozen, VALUES)
    expected[:, [0, 2]] = frozen.logcdf(2)[:, [0, 2]]
    expected[:, [3, 5]] = frozen.logsf(tops - 1e-11)[:, [3, 5]]
    scores = measure.bind(observed)(SIMULATED, *[OWN] * len(measure.parameters))
    np.testing.assert_allclose(scores, expected.sum(axis=1))


@every_distribution
def test_noise_follows_the_density(kind, options, exact):
    measure, runs = made(kind, options), 20_000
    own = [np.full(runs, 1.5)] * len(measure.parameters)
    simulated = np.tile(SIMULATED[0], (runs, 1))
    drawn = measure.noise(cells([np.nan] * 6))(simulated, np.random.default_rng(1), *own)
    for value in 1, 4, 8:
        expected = exact(SIMULATED[0], 1.5).cdf(value)
        np.testing.assert_allclose((drawn <= value).mean(axis=0), expected, atol=0.015)


@pytest.mark.parametrize(
    "measure", [*(made(k, o) for k, o, _ in DISTRIBUTIONS.values()), AutoRegressive()]
)
def test_no_prediction_or_setting_gives_nan(measure):
    extremes = [-1e308, -1.0, 0.0, 1e-308, 1.0, 1e308]
    simulated = np.repeat(extremes, 4)[:, None] * np.ones(6)
    own = [np.tile([0, 1e-300, 1, min(p.high, 1e300)], 6) for p in measure.parameters]
    assert (measure.bind(cells([1] * 6))(simulated, *own) < np.inf).all()


WITH_RESIDUALS = {name: each for name, each in DISTRIBUTIONS.items() if "relative" not in each[1]}


@pytest.mark.parametrize("limits", [{}, {"censored_below": 2, "censored_above": 7}], ids=len)
@pytest.mark.parametrize(("kind", "options", "exact"), WITH_RESIDUALS.values(), ids=WITH_RESIDUALS)
def test_residuals_are_signed_roots_of_the_deviance(kind, options, exact, limits):
    measure, frozen = made(kind, options | limits), exact(SIMULATED, OWN[:, None])
    saturated = log_density(exact(VALUES, OWN[:, None]), VALUES)
    signs, deviance = np.sign(SIMULATED - VALUES), 2 * (saturated - log_density(frozen, VALUES))
    if limits:
        signs[:, [0, 2]], deviance[:, [0, 2]] = 1, -2 * frozen.logcdf(2)[:, [0, 2]]
        signs[:, [3, 5]], deviance[:, [3, 5]] = -1, -2 * frozen.logsf(7 - 1e-11)[:, [3, 5]]
    residuals = measure.residuals(cells())(SIMULATED, *[OWN] * len(measure.parameters))
    np.testing.assert_allclose(residuals, signs * np.sqrt(deviance), atol=1e-6)


@pytest.mark.parametrize("measure", [Poisson(), NegativeBinomial(3)])
def test_residuals_of_counts_at_and_below_zero(measure):
    residuals = measure.residuals(cells([0, 0, 2, 2]))(np.array([[0.0, -1, 0, 2]]))
    assert residuals.tolist() == [[0, -np.inf, -np.inf, 0]]


def test_ar1_residuals_are_the_errors_whitened_by_their_cholesky_factor():
    times = np.array([0, 1, 2, 4, 5, 9.0])
    covariance = np.outer(ERRORS, ERRORS) * 0.7 ** np.abs(np.subtract.outer(times, times))
    expected = np.linalg.solve(np.linalg.cholesky(covariance), (SIMULATED - VALUES).T).T
    measure = AutoRegressive(rho=0.7, sigma_column="e", step=1)
    np.testing.assert_allclose(measure.residuals(cells(times=times))(SIMULATED), expected)


@pytest.mark.parametrize("kind", [Gaussian, StudentT, Laplace, AutoRegressive])
def test_a_scale_that_follows_the_simulation_has_no_residuals(kind):
    with pytest.raises(InputError, match="`relative` scale have no residuals"):
        kind(sigma=1, relative=0.1).residuals(cells())


def test_a_setting_that_reads_the_simulation_has_no_residuals():
    with pytest.raises(InputError, match='`df` reads "simulated"'):
        StudentT(df="1 + simulated").residuals(cells())


@pytest.mark.parametrize(
    "measure",
    [
        SkewedStudentT(0.5, df=3, skew=2),
        SkewedStudentT(0.3, df=30, skew=0.6, transform="log10"),
        Laplace(1.5, transform="box-cox", power=0.5, censored_below=0),
    ],
    ids=["skewed", "log10", "box-cox"],
)
def test_the_density_with_any_mass_at_zero_totals_one_and_is_that_of_the_draws(measure):
    def density(y):
        return np.exp(measure.bind(cells([y]))(np.array([[2.0]]))[0])

    drawn = measure.noise(cells([np.nan]))(np.full((100_000, 1), 2.0), np.random.default_rng(0))
    edges = [0 if measure.transform else -np.inf, 1, 2, 4, np.inf]
    masses = [density(0) if measure.censored_below == 0 else 0]
    masses += [integrate.quad(density, *span, epsabs=1e-6)[0] for span in pairwise(edges)]
    assert sum(masses) == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose((drawn <= edges).mean(axis=0), np.cumsum(masses), atol=0.005)


def test_box_cox_takes_a_solvers_zero_for_zero():
    score = Gaussian(1, transform="box-cox", power=0.5).bind(cells([1]))
    assert score(np.array([[-1e-14], [0]])) == pytest.approx([stats.norm.logpdf(2)] * 2)


def test_transformed_ar1_with_a_correlation_for_each_row_is_a_multivariate_normal():
    options = {"sigma": "e / 4", "rho": "0.9 - t / 4", "transform": "box-cox", "power": 0.3}
    measure, sd = made(AutoRegressive, options), ERRORS / 4
    products = np.cumprod(0.9 - np.arange(6) / 4)
    correlation = np.tril(products[:, None] / products, -1)
    covariance = np.outer(sd, sd) * (correlation + correlation.T + np.eye(6))
    y, mean = special.boxcox(VALUES, 0.3), special.boxcox(SIMULATED[0], 0.3)
    expected = stats.multivariate_normal.logpdf(y, mean, covariance) - 0.7 * np.log(VALUES).sum()
    assert measure.bind(cells())(SIMULATED[:1]) == pytest.approx(expected)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), mean - y)
    np.testing.assert_allclose(measure.residuals(cells())(SIMULATED[:1])[0], whitened)
    drawn = measure.noise(cells())(np.tile(SIMULATED[0], (40_000, 1)), np.random.default_rng(0))
    np.testing.assert_allclose(np.cov(special.boxcox(drawn, 0.3).T), covariance, atol=0.01)


@pytest.mark.parametrize("measure", [StudentT(1, df="a - 1"), NegativeBinomial("a - 1")])
def test_a_run_with_an_invalid_setting_has_no_likelihood_and_no_noise(measure):
    a = np.array([0.5, 1, 2])
    assert np.isneginf(measure.bind(cells())(SIMULATED, a)).tolist() == [True, True, False]
    drawn = measure.noise(cells())(SIMULATED, np.random.default_rng(0), a)
    assert np.isnan(drawn).mean(axis=1).tolist() == [1, 1, 0]


def test_a_negative_mean_count_is_impossible_but_a_solvers_zero_is_zero():
    scores = Poisson().bind(cells([0]))(np.array([[-0.1], [-1e-12], [0.0]]))
    assert scores.tolist() == [-np.inf, 0, 0]


def test_a_huge_dispersion_is_poisson():
    scores = NegativeBinomial(1e15).bind(cells())(SIMULATED)
    np.testing.assert_allclose(scores, stats.poisson.logpmf(VALUES, SIMULATED).sum(axis=1))


@pytest.mark.parametrize(
    ("measure", "values", "said"),
    [
        (Poisson(), [1, 2.5, 3], "observation 2: a count must be a whole number.* 2.5"),
        (NegativeBinomial(), [1, 2, -3], "observation 3: a count"),
        (LogNormal(), [0, 2, 0], "observation 1: .*censored_below.*1 more"),
        (Gaussian(sigma_column="e"), [1, 2, 3], 'observation 2: .*"e" must be above 0'),
        (Gaussian(relative=0.1), [1, 0, 3], "observation 2: .*only `relative`"),
        (Gaussian(censored_below=2, censored_above=1), [1, 2, 3], "must be under"),
    ],
)
def test_impossible_observations_are_refused_with_their_place(measure, values, said):
    with pytest.raises(InputError, match=said):
        measure.bind(cells(values, columns={"e": np.array([1.0, 0, 1])}))


@pytest.mark.parametrize(
    ("measure", "parameters"),
    [("gaussian", {"sigma": "normal(0, 1)"}), ("ar1", {"sigma": 1, "rho": "uniform(0, 2)"})],
)
def test_a_prior_that_allows_meaningless_values_is_refused(measure, parameters):
    with pytest.raises(InputError, match="must lie between"):
        equifinal.Study(
            data={"file": {"x": [1.0, 2], "y": [1.0, 2]}, "observed": {"y": "y"}},
            model=lambda x, a: a * x,
            parameters={"a": "normal(0, 1)", **parameters},
            sampler="monte-carlo",
            measures=measure,
        )


SERIES = {
    "gaps": ({"times": [0, 0.5, 1.5, 2, 4, 4.5], "rows": [0, 1, 3, 4, 8, 9]}, {}, 0.5, [0] * 6),
    "uneven": ({"times": [0, 0.3, 1.5, 2, 2.1, 7]}, {"step": 2}, 2, [0] * 6),
    "restart": ({"times": [0, 1, 2, 0, 1, 3]}, {}, 1, [0, 0, 0, 1, 1, 1]),
    "interleaved": ({"times": [0, 0, 1, 1, 2, 4]}, {"series": "well"}, 1, [0, 1] * 3),
}


@pytest.mark.parametrize(("layout", "options", "step", "series"), SERIES.values(), ids=SERIES)
def test_ar1_is_the_multivariate_normal_of_its_times(layout, options, step, series):
    layout = {
        name: np.array(values, float if name == "times" else int) for name, values in layout.items()
    }
    observed = cells(**layout, columns={"well": np.array(series, dtype=float)})
    apart = np.abs(np.subtract.outer(observed.times, observed.times)) / step
    measure = AutoRegressive(relative=0.2, sigma="sigma", **options)
    for rho in (0.7, 0.0) if "step" in options else (0.7, -0.6):
        sd = np.hypot(1.5, 0.2 * SIMULATED[0])
        covariance = np.outer(sd, sd) * rho**apart * np.equal.outer(series, series)
        score = measure.bind(observed)(SIMULATED[:1], np.array([1.5]), np.array([rho]))
        assert score == pytest.approx(
            stats.multivariate_normal.logpdf(VALUES, SIMULATED[0], covariance)
        )
        own = np.full((2, 40_000), [[1.5], [rho]])
        simulated = np.tile(SIMULATED[0], (40_000, 1))
        drawn = measure.noise(observed)(simulated, np.random.default_rng(0), *own)
        np.testing.assert_allclose(np.cov(drawn.T), covariance, atol=0.15)


@pytest.mark.parametrize(
    ("times", "said"), [([0, 1, 1, 2, 3, 4], "observation 3: two"), ([5, 4, 3, 2, 1, 0], "Sort")]
)
def test_ar1_refuses_times_that_it_would_misread(times, said):
    with pytest.raises(InputError, match=said):
        AutoRegressive().bind(cells(times=np.array(times, dtype=float)))


def test_a_limit_in_another_unit_does_not_censor_everything_unseen():
    measure = Gaussian(sigma=1, censored_below=50)
    with pytest.raises(InputError, match="every observation is censored"):
        measure.bind(Observations(np.array([0.05, 2.8, 1.3, 0.4])))
    undetected = measure.bind(Observations(np.array([50.0, 25, 0])))
    assert undetected(np.full((1, 3), 50.0)) == pytest.approx(3 * np.log(0.5))
