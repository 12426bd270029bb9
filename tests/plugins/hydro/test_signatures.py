import numpy as np
import pytest
from scipy import signal

import equifinal
from equifinal import InputError, Observations
from equifinal_hydro import (
    BaseflowIndex,
    FlowDurationSlope,
    PeakFlow,
    RunoffRatio,
    generate_catchment,
)

FLOW = generate_catchment()["Q"][:1000]


def signature(measure, flow, rows=None):
    cells = Observations(flow, np.arange(len(flow)) if rows is None else rows)
    return measure.signature(cells)(flow[None])[0]


def baseflow(flow):
    base = np.pad(flow, 30, mode="reflect")
    for _ in range(3):
        start = [base[0] - flow.min() - 0.9625 * base[0]]
        quick = signal.lfilter([0.9625, -0.9625], [1, -0.925], base, zi=start)[0]
        base = (base - quick.clip(min=0))[::-1]
    return base[30:-30].sum()


def test_the_baseflow_index_is_that_of_the_linear_filter():
    assert signature(BaseflowIndex(), FLOW) == pytest.approx(baseflow(FLOW) / FLOW.sum())


def test_the_filter_never_runs_across_a_gap():
    rows = np.r_[0:400, 450:455, 500:512, 600:1000]
    parts = FLOW[:400], FLOW[500:512], FLOW[600:]
    expected = sum(map(baseflow, parts)) / sum(map(np.sum, parts))
    assert signature(BaseflowIndex(), FLOW[rows], rows) == pytest.approx(expected)
    steady = np.repeat([1.0, 50.0], 12)
    assert signature(BaseflowIndex(), steady, np.r_[0:12, 40:52]) == 1


def test_the_slope_and_the_peaks_of_known_curves():
    curve = np.random.default_rng(0).permutation(np.exp(3 * np.linspace(0, 1, 101)))
    assert signature(FlowDurationSlope(), curve) == pytest.approx(3)
    assert signature(PeakFlow(), np.arange(200.0)[::-1]) == 197.5


def test_a_score_is_the_error_in_percent_or_the_place_in_a_range():
    runs, cells = np.array([[1.0, 8], [1, 10], [1, 13]]), Observations(np.array([1.0, 10]))
    assert PeakFlow().bind(cells)(runs) == pytest.approx([20, 0, -30])
    assert PeakFlow(range=(8, 12)).bind(cells)(runs) == pytest.approx([0, 1, -0.5])


def share_of_rain(data, measure, **keys):
    return equifinal.Study(
        data=data,
        model={"use": "equations", "equations": "flow = share * rain", "outputs": ["flow"]},
        parameters={"share": "uniform(0, 1)"},
        sampler={"use": "sobol", "runs": 256},
        measures=[measure],
        **keys,
    ).run(progress=False)


def test_the_runoff_ratio_counts_only_the_rain_of_rows_with_a_flow():
    result = share_of_rain({"rain": [4, 900, 6], "flow": [3, np.nan, 1]}, RunoffRatio())
    expected = 100 * (1 - result.runs.share / 0.4)
    assert result.runs["runoff-ratio"].to_numpy() == pytest.approx(expected.to_numpy())


def test_an_ungauged_basin_keeps_the_runs_in_the_range():
    criteria = [{"use": "limits", "measures": ["runoff-ratio"]}]
    result = share_of_rain({"rain": [4, 0, 6]}, RunoffRatio((0.3, 0.5)), criteria=criteria)
    assert np.array_equal(result.ensemble.behavioural, result.runs.share.between(0.3, 0.5))


@pytest.mark.parametrize(
    ("measure", "flow", "words"),
    [
        (FlowDurationSlope(), [0, 0, 0, 1, 2], "not above zero"),
        (FlowDurationSlope(), [2, 2, 2], "is 0"),
        (BaseflowIndex(), [1, 2, 3], "10 rows"),
    ],
)
def test_observations_without_the_signature_are_refused(measure, flow, words):
    with pytest.raises(InputError, match=words):
        measure.bind(Observations(np.array(flow, float)))
