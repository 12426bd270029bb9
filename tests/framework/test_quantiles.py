import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from equifinal import weighted_quantiles
from equifinal._results.quantiles import Distributions

SHARES = np.array([0.0503, 0.5007, 0.9501])
ANY_VALUE = st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0, 1 + 2e-16, 1 + 4e-16])


def numpy_quantiles(values, weights):
    return np.quantile(values, SHARES, axis=1, weights=weights, method="inverted_cdf").T


@given(st.data(), st.integers(1, 40))
def test_quantiles_equal_numpys_for_any_values(data, members):
    values = data.draw(arrays(float, (3, members), elements=ANY_VALUE))
    weights = data.draw(arrays(float, members, elements=st.integers(1, 9)))
    np.testing.assert_array_equal(
        weighted_quantiles(values, weights, SHARES), numpy_quantiles(values, weights)
    )


@pytest.mark.parametrize("offset", [0, 1e13, -1e13])
def test_values_that_differ_only_in_their_last_digits_are_still_put_in_order(offset):
    rng = np.random.default_rng(1)
    values, weights = offset + rng.normal(size=(20, 5000)), rng.random(5000)
    np.testing.assert_array_equal(
        weighted_quantiles(values, weights, SHARES), numpy_quantiles(values, weights)
    )


def test_a_cumulative_weight_that_just_reaches_the_probability_counts():
    values = np.arange(100.0)[None] + 1
    found = weighted_quantiles(values, np.full(100, 0.01), np.array([0.05, 0.5, 0.95]))
    assert found.tolist() == [[5, 50, 95]]


def test_members_without_a_value_take_no_part():
    values = np.array([[np.nan, 3, 1, 2], [np.nan] * 4])
    found = weighted_quantiles(values, np.array([97.0, 1, 1, 1]), SHARES)
    np.testing.assert_array_equal(found, [[1, 2, 3], [np.nan] * 3])


@given(st.data(), st.integers(1, 30))
def test_the_crps_is_the_expected_error_less_half_the_expected_spread(data, members):
    numbers = st.floats(-100, 100) | st.sampled_from([0.0, 1.0])
    values = data.draw(arrays(float, (3, members), elements=numbers))
    weights = data.draw(arrays(float, members, elements=st.integers(1, 9)))
    rows, observed = np.array([0, 0, 2]), data.draw(arrays(float, 3, elements=numbers))
    shares, x = weights / weights.sum(), values[rows]
    expected = (
        abs(x - observed[:, None]) @ shares - abs(x[:, None] - x[..., None]) @ shares @ shares / 2
    )
    np.testing.assert_allclose(
        Distributions(values, weights).crps(rows, observed), expected, atol=1e-9
    )
