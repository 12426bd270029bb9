import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from equifinal import InputError, Observations, merit
from equifinal_glue import (
    InverseVariance,
    KlingGupta,
    KlingGupta2012,
    LogNashSutcliffe,
    MeanAbsoluteError,
    NashSutcliffe,
    PercentBias,
    RootMeanSquareError,
)

PERFECT = {
    NashSutcliffe: 1,
    LogNashSutcliffe: 1,
    KlingGupta: 1,
    KlingGupta2012: 1,
    RootMeanSquareError: 0,
    MeanAbsoluteError: 0,
    PercentBias: 0,
    InverseVariance: 1e300,
}
FLOWS = np.random.default_rng(0).lognormal(0, 1, 400)

every_measure = pytest.mark.parametrize("kind", PERFECT)


def score(measure, observed, simulated):
    simulated = np.array(simulated, dtype=float, order="F", ndmin=2)
    simulated.flags.writeable = False
    return measure.bind(Observations(np.array(observed, dtype=float)))(simulated)


def noisy(runs, cells):
    rng = np.random.default_rng(1)
    observed = rng.lognormal(0, 1, cells)
    return observed, observed * rng.lognormal(0, 0.3, (runs, cells))


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        (NashSutcliffe(), 1 - 5 / 2),
        (LogNashSutcliffe(epsilon=0), 1 - np.log([2, 5 / 3]) @ np.log([2, 5 / 3]) / 0.6172679753),
        (KlingGupta(), 1 - np.hypot(np.hypot(3**0.5 / 2 - 1, 3**0.5 - 1), 0.5)),
        (KlingGupta2012(), 1 - np.hypot(np.hypot(3**0.5 / 2 - 1, 3**0.5 / 1.5 - 1), 0.5)),
        (RootMeanSquareError(), (5 / 3) ** 0.5),
        (MeanAbsoluteError(), 1),
        (PercentBias(), -50),
        (InverseVariance(), 3 / 5),
    ],
)
def test_scores_match_a_case_worked_by_hand(measure, expected):
    assert_allclose(score(measure, [1, 2, 3], [2, 2, 5]), [expected], rtol=1e-8)


@pytest.mark.parametrize("case", ["hymod_leaf", "hymod_safe_leaf", "gr4j_L0123001"])
def test_scores_match_hydroeval_on_real_catchments(shared_data, case):
    folder = shared_data / "catchments"
    reference = json.loads((folder / "reference" / "scores.json").read_text())[case]
    flows = pd.read_csv(folder / "reference" / f"{case}.csv")
    if "leaf" in case:
        observed = np.loadtxt(folder / "leaf_river.txt", comments="%")[: len(flows), 2]
    else:
        observed = pd.read_csv(folder / "airgr_L0123001.csv")["Qmm"].to_numpy()
    scored = np.isfinite(observed) & (np.arange(len(observed)) >= 366)
    sets = reference["sets"]
    simulated = flows[list(sets)].to_numpy()[scored].T
    names = {"nse": NashSutcliffe, "log_nse": LogNashSutcliffe, "kge": KlingGupta}
    names |= {"kge_prime": KlingGupta2012, "rmse": RootMeanSquareError, "pbias": PercentBias}
    for name, kind in names.items():
        expected = [each["scores"][name] for each in sets.values()]
        assert_allclose(score(kind(), observed[scored], simulated), expected, rtol=0, atol=1e-9)


@every_measure
def test_a_perfect_run_scores_exactly_the_best_and_weighs_the_most(kind):
    scores = score(kind(), FLOWS, [FLOWS, FLOWS * 1.001, FLOWS * 1.1])
    weights = kind().log_likelihood(scores)
    assert scores[0] == PERFECT[kind]
    assert np.inf > weights[0] > weights[1] > weights[2] > -np.inf


@every_measure
def test_wild_runs_score_badly_and_without_warnings(kind):
    signs = np.resize([1, -1], len(FLOWS))
    wild = [FLOWS * 1e200, -FLOWS, signs * 1.7e308, signs * 0 + 1.7e308, signs, FLOWS * 0]
    scores = score(kind(), FLOWS, [FLOWS * 1.1, *wild])
    merits, weights = merit(scores, kind().direction), kind().log_likelihood(scores)
    assert np.isfinite(scores).all()
    assert np.all(merits[1:] < merits[0]) and np.all(weights[1:] < weights[0])


@every_measure
@pytest.mark.parametrize("spoilt", [slice(None), slice(7, 8)])
def test_a_run_with_nan_in_it_gets_no_weight(kind, spoilt):
    simulated = FLOWS.copy()
    simulated[spoilt] = np.nan
    assert kind().log_likelihood(score(kind(), FLOWS, simulated)) == -np.inf


@every_measure
@pytest.mark.parametrize("shape", [0.5, 1, 2, 30])
def test_a_worse_score_never_weighs_more(kind, shape):
    measure = kind(shape=shape)
    scores = np.array([0, 1e-320, 1e-9, 0.3, 1, 7, 1e300, np.inf])
    scores = scores if measure.direction == "lower" else np.concatenate([-scores, scores])
    weights = measure.log_likelihood(scores[np.argsort(merit(scores, measure.direction))])
    assert np.all(weights[:-1] <= weights[1:]) and weights.max() < np.inf
    assert measure.log_likelihood(np.array([np.nan])) == -np.inf


@pytest.mark.parametrize(
    ("measure", "scores", "weights"),
    [
        (NashSutcliffe(), [0.8, 0.4, 0, -3], [0.8, 0.4, 0, 0]),
        (KlingGupta(shape=2), [0.5, -0.5, -3], [0.25, 0, 0]),
        (RootMeanSquareError(shape=2), [0.5, 2], [4, 0.25]),
        (PercentBias(), [-4, 4, 10], [0.25, 0.25, 0.1]),
        (InverseVariance(shape=3), [2, 0.5], [8, 0.125]),
    ],
)
def test_weights_follow_the_stated_formulas(measure, scores, weights):
    assert_allclose(np.exp(measure.log_likelihood(np.array(scores, dtype=float))), weights)


@pytest.mark.parametrize("kind", [KlingGupta, KlingGupta2012])
def test_the_mean_flow_scores_one_minus_root_two(kind):
    assert_allclose(score(kind(), FLOWS, np.full(400, FLOWS.mean())), 1 - 2**0.5)
    assert_allclose(score(kind(), FLOWS, np.zeros(400)), 1 - 3**0.5)


@pytest.mark.parametrize("kind", [NashSutcliffe, KlingGupta])
def test_a_large_offset_costs_no_accuracy(kind):
    observed, simulated = noisy(1, 400)
    simulated += observed.mean() - simulated.mean()
    shifted = score(kind(), observed + 1e8, simulated + 1e8)
    assert_allclose(shifted, score(kind(), observed, simulated), rtol=1e-7)


def test_bias_is_positive_when_the_model_is_too_low_whatever_the_sign_of_the_data():
    assert_allclose(score(PercentBias(), [4, 6], [3, 5]), 20)
    assert_allclose(score(PercentBias(), [-4, -6], [-5, -7]), 20)


def test_log_nse_bears_dry_days_but_not_flows_that_have_no_logarithm():
    scores = score(LogNashSutcliffe(), [0, 1, 2], [[0, 1, 2], [-1e-12, 1, 2], [-0.01, 1, 2]])
    assert_allclose(scores, [1, 1, -1e300])


@pytest.mark.parametrize(
    ("measure", "observed", "message"),
    [
        (NashSutcliffe(), [0.1] * 7, 'use "rmse"'),
        (NashSutcliffe(), [1e200, 2e200], "other units"),
        (LogNashSutcliffe(), [0, 0], 'use "rmse"'),
        (LogNashSutcliffe(), [5, -1, 9], 'observation 2: .*raise "epsilon"'),
        (LogNashSutcliffe(epsilon=0), [5, 9, 0], "observation 3"),
        (KlingGupta(), [3], 'use "rmse"'),
        (KlingGupta2012(), [0.1, 0.2, -0.3], 'Use "nse" or "rmse"'),
        (PercentBias(), [0, 0], 'Use "nse" or "rmse"'),
        (MeanAbsoluteError(), [], "no observations"),
    ],
)
def test_observations_that_leave_a_measure_undefined_are_refused(measure, observed, message):
    with pytest.raises(InputError, match=message):
        measure.bind(Observations(np.array(observed, dtype=float)))


@every_measure
@pytest.mark.parametrize(("runs", "cells"), [(200, 3287), (72, 20_001), (20_000, 3)])
def test_a_score_is_the_same_to_the_bit_in_any_batch_place_or_layout(kind, runs, cells):
    observed, simulated = noisy(runs, cells)
    scorer = kind().bind(Observations(observed))
    expected = scorer(np.asfortranarray(simulated))
    for part in np.s_[5:6], np.s_[3:6], np.s_[1:9], np.s_[7:71], np.s_[::-1], np.s_[:0]:
        for order in "CF":
            assert_array_equal(scorer(np.array(simulated[part], order=order)), expected[part])


@every_measure
def test_threads_that_share_a_scorer_do_not_disturb_each_other(kind):
    observed, simulated = noisy(256, 2000)
    scorer = kind().bind(Observations(observed))
    batches = [np.asfortranarray(batch) for batch in np.split(simulated, 4)] * 10
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(scorer, batches)), list(map(scorer, batches)))


@every_measure
def test_scoring_makes_no_copy_of_the_batch(kind):
    observed, simulated = noisy(64, 3287)
    scorer, simulated = kind().bind(Observations(observed)), np.asfortranarray(simulated)
    peaks = []
    for _ in range(5):  # The least counts, since other tests' threads allocate too.
        tracemalloc.start()
        scorer(simulated)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert min(peaks) < simulated.nbytes / 8
