import numpy as np
import pytest

import equifinal

RAIN = np.tile([0.0, 12, 0, 0], 50)
FLOW = np.tile([1.0, 2, 1.5, 1.5], 50)


def finding(warmup=20, model="hymod", **observed):
    data = {"file": {"rain": RAIN, "pet": np.ones(200), **observed}, "warmup": warmup}
    study = equifinal.Study(
        data=data | {"observed": {name: name for name in observed}},
        model=model,
        sampler={"use": "monte-carlo", "runs": 64},
        measures="rmse",
    )
    return study.run().findings["water_balance"]


def test_sound_data_raises_no_doubt():
    found = finding(flow=FLOW)
    assert (found.summary["runoff_ratio"], found.text) == (pytest.approx(0.5), "")


def test_a_discharge_in_cubic_feet_is_doubted():
    model = {"use": "hymod", "km2": 86.4}  # One cubic metre a second is one mm a day.
    assert finding(model=model, discharge=FLOW).summary["runoff_ratio"] == pytest.approx(0.5)
    assert "Check the units" in finding(model=model, discharge=FLOW * 35.3).text


def test_negative_flows_and_a_missing_warm_up_are_named():
    assert "2 of the observed flows are negative" in finding(flow=np.r_[FLOW[2:], -5, -5]).text
    assert "no warm-up" in finding(warmup=0, flow=FLOW).text
