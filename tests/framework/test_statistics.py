"""The arithmetic of weighted draws that samplers share."""

import numpy as np
import pytest
from scipy import special

import equifinal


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
