"""The mixtures that the adaptive and emcee samplers share."""

import numpy as np
import pytest
from scipy import stats

from equifinal import Mixture
from equifinal_glue import StudentMixture, fit_mixtures

TWO = Mixture(
    np.array([0.3, 0.7]),
    np.array([[0.0, 1], [4, -2]]),
    np.array([[[1, 0], [0.5, 2]], [[0.2, -1], [1, 0.3]]]),
)
POINTS = np.random.default_rng(0).normal(0, 3, (50, 2))


def by_part(mixture):
    parts = zip(mixture.shares, mixture.centres, mixture.factors, strict=True)
    return np.array([x * stats.multivariate_normal(c, f @ f.T).pdf(POINTS) for x, c, f in parts])


def test_a_mixture_has_the_density_and_the_memberships_of_its_normal_parts():
    shares, logs = TWO.memberships(TWO.whitened(POINTS))
    np.testing.assert_allclose(logs - np.log(2 * np.pi), np.log(by_part(TWO).sum(axis=0)))
    np.testing.assert_allclose(shares, by_part(TWO) / by_part(TWO).sum(axis=0), atol=1e-12)


def test_joined_mixtures_share_the_whole_by_their_odds():
    joined = Mixture.joined((1, TWO), (3, Mixture(np.ones(1), np.zeros((1, 2)), np.eye(2)[None])))
    np.testing.assert_allclose(joined.shares, [0.075, 0.175, 0.75])
    np.testing.assert_allclose(by_part(joined)[:2], by_part(TWO) / 4)


def test_a_student_mixture_has_scipys_density_and_draws_from_it():
    tails = [(0.8, 30.0, 1.0), (0.2, 6.0, 2.0)]
    student, expected, covariance = StudentMixture(TWO, tails), 0, 0
    mean = TWO.shares @ TWO.centres
    for share, centre, factor in zip(TWO.shares, TWO.centres, TWO.factors, strict=True):
        for odds, df, width in tails:
            shape = width**2 * factor @ factor.T
            expected += share * odds * stats.multivariate_t(centre, shape, df).pdf(POINTS)
            apart = np.outer(centre - mean, centre - mean)
            covariance += share * odds * (shape * df / (df - 2) + apart)
    np.testing.assert_allclose(student.log_density(POINTS), np.log(expected))
    drawn = student.draw(200_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.cov(drawn.T), covariance, rtol=0.04)


def test_a_fit_finds_two_clusters_and_their_shares():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((3000, 3)) + 8 * (rng.random((3000, 1)) < 0.3)
    fit = fit_mixtures(points, np.ones(3000))[-1]
    assert sorted(fit.shares) == pytest.approx([0.3, 0.7], abs=0.03)
