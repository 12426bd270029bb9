"""The arithmetic of weighted draws that samplers share."""

import numpy as np
import pytest
from scipy import special, stats

import equifinal
from equifinal import Mixture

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


def test_weights_survive_logarithms_that_would_overflow():
    logs = np.array([1e4, 1e4 - 1, -np.inf])
    np.testing.assert_allclose(equifinal.normalised(logs), special.softmax(logs))
    assert not equifinal.normalised(np.full(3, -np.inf)).any()


@pytest.mark.parametrize(("weights", "size"), [([2, 2, 2, 0], 3), ([3, 1], 1.6), ([0, 0], 0)])
def test_the_effective_size_is_kishs(weights, size):
    assert equifinal.effective_size(np.array(weights, float)) == pytest.approx(size)


@pytest.mark.parametrize("offsets", [0.01, 0.5, np.linspace(0.1, 0.9, 8)])
def test_resampling_gives_each_draw_its_share(offsets):
    picks = equifinal.resampled(np.array([0, 2.0, 0, 5, 1, 0]), 8, offsets)
    assert np.bincount(picks).tolist() == [0, 2, 0, 5, 1]
