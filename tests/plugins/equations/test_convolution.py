import numpy as np
import pytest

from equifinal import InputError

RAIN = np.random.default_rng(0).gamma(0.5, 8, 60)


def test_weights_agree_with_numpy_for_each_runs_own_length(simulate):
    lengths = [0.2, 1, 2.5, 7, 100]
    text = "y = convolve(P, length=n, weights=exp(-age / 3))"
    for n, y in zip(lengths, simulate(text, {"n": lengths}, {"P": RAIN}), strict=True):
        expected = np.convolve(RAIN, np.exp(-np.arange(np.ceil(n)) / 3))[:60]
        np.testing.assert_allclose(y, expected, 1e-14)


def test_a_cumulative_shape_is_differenced_and_stops_at_the_length(simulate):
    y = simulate("y = convolve(t == 0, length=n, cumulative=age / n)", {"n": 2.5}, rows=5)
    np.testing.assert_allclose(y[0], [0.4, 0.4, 0.2, 0, 0], 1e-15)


def test_normalised_weights_conserve_water(simulate):
    text = "y = convolve(10 * (t == 1), length=3, weights=age + a, normalise=True)"
    np.testing.assert_allclose(simulate(text, {"a": 1}, rows=5)[0], [0, 10 / 6, 20 / 6, 5, 0])


def test_convolutions_can_follow_each_other_and_feed_a_state(simulate):
    text = "a = convolve(convolve(P, length=2, weights=1), length=n, weights=age)\ny += a"
    expected = np.convolve(np.convolve(RAIN, [1, 1]), [0, 1, 2])[:60].cumsum()
    np.testing.assert_allclose(simulate(text, {"n": 3}, {"P": RAIN}, states={"y": 0})[0], expected)


def test_a_bad_length_or_weight_fails_only_its_own_run(bind):
    text = "y = convolve(P, length=n, weights=1 / (n - 4))"
    simulator, _ = bind(text, ["n"], {"P": RAIN})
    simulation = simulator(np.array([[3, 1e18, 0, -2, np.nan, 4, 5001, 5000]]).T)
    assert sorted(simulation.failures) == [1, 2, 3, 4, 5, 6]
    assert "line 1" in simulation.failures[1]
    assert "at most 5,000" in simulation.failures[6]
    assert '"n" is not finite' in simulation.failures[4]
    assert "a weight is not finite" in simulation.failures[5]
    assert np.isnan(simulation.values[1:7]).all()
    assert simulation.values[0].tobytes() == simulator([[3.0]])[0].tobytes()


def test_a_broken_inflow_spoils_the_same_rows_in_any_batch(simulate):
    text, inputs = "y = convolve(1 / P, length=n, weights=1)", {"P": [1, 0, 1, 1, 1, 1, 1]}
    for lengths in [2], [2, 4]:
        np.testing.assert_array_equal(simulate(text, {"n": lengths}, inputs)[0], [1] + [np.nan] * 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y = convolve(P, 3)", "length=..., weights="),
        ("y = convolve(P, length=3, weights=1, cumulative=1)", "in place of"),
        ("y = convolve(P, length=P, weights=1)", "only on parameters"),
        ("y = convolve(P, length=3, weights=t)", "only on parameters"),
        ("y = convolve(P, length=age, weights=1)", '"age" is not a parameter'),
        ("y = convolve(P, length=3, weights=1) if P else 0", "cannot stand in a branch"),
        ("y = 0\nif P:\n    y = convolve(P, length=3, weights=1)", "cannot stand in a branch"),
        ("age = 2\ny = convolve(P, length=3, weights=age)", 'its own "age"'),
    ],
)
def test_misuse_is_refused(simulate, text, message):
    with pytest.raises(InputError, match=message):
        simulate(text, {}, {"P": RAIN})
