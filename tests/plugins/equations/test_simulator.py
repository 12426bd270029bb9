from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from equifinal import SteppingSimulator

TEXT = """
if P > 0:
    S += P ** b
out = k * S
S -= out
y = convolve(out, length=n, weights=exp(-age * k), normalise=True) + sin(n ** 6 * t)
"""
RANDOM = np.random.default_rng(3)
RAIN = RANDOM.gamma(0.5, 8, 90) * (RANDOM.random(90) < 0.5)
SETS = RANDOM.uniform([0.5, 0.01, 0.5], [1.5, 0.9, 25], (200, 3))


@pytest.fixture
def simulator(bind):
    return bind(TEXT, ["b", "k", "n"], {"P": RAIN}, outputs=("y", "S"), states={"S": "n"})[0]


@pytest.mark.parametrize("runs", [0, 1, 7, 63, 64, 65, 129])
def test_a_runs_values_do_not_depend_on_its_batch_or_place(simulator, runs):
    chosen = np.random.default_rng(runs).permutation(len(SETS))[:runs]
    values = simulator(SETS[chosen])
    assert values.shape == (runs, 90, 2)
    assert values.tobytes() == simulator(SETS)[chosen].tobytes()


def test_whole_blocks_are_time_major_without_a_copy(simulator):
    assert simulator(SETS[:128]).transpose(2, 1, 0).flags.c_contiguous


@pytest.mark.parametrize("runs", [0, 1, 200])
def test_pausing_changes_nothing(simulator, runs):
    assert isinstance(simulator, SteppingSimulator)
    advance = simulator.start(SETS[:runs])
    windows = [advance(rows) for rows in (0, 1, 8, 0, 50, 31)]
    assert np.concatenate(windows, axis=1).tobytes() == simulator(SETS[:runs]).tobytes()
    with pytest.raises(ValueError, match="0 are left"):
        advance(1)


def test_threads_can_share_a_simulator(simulator):
    batches = [np.roll(SETS, shift, axis=0) for shift in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for batch, values in zip(batches, pool.map(simulator, batches), strict=True):
            np.testing.assert_array_equal(values, simulator(batch))


def test_parameters_may_be_laid_out_in_any_way_but_must_fit(simulator):
    np.testing.assert_array_equal(simulator(np.asfortranarray(SETS)[::2]), simulator(SETS)[::2])
    with pytest.raises(ValueError, match=r"\(runs, 3\)"):
        simulator(SETS[:, :2])


def test_a_failed_run_is_nan_and_has_a_reason(bind):
    simulator, _ = bind("y = sqrt(a - t) if a < 100 else 0", ["a"], rows=3)
    sets = np.array([[4, np.inf, -1, 1]]).T
    simulation = simulator(sets)
    assert simulation.failures == {
        1: 'the parameter "a" is not finite',
        2: "the equations give NaN on every row",
    }
    expected = [[2, 3**0.5, 2**0.5], [np.nan] * 3, [np.nan] * 3, [1, 0, np.nan]]
    np.testing.assert_array_equal(simulation.values[:, :, 0], expected)
    np.testing.assert_array_equal(simulator.start(sets)(3), simulation.values)
