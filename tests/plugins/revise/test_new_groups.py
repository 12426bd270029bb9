import numpy as np
import pandas as pd
import pytest

import equifinal

TIMES = [0.0, 1.0, 2.0]


def fitted(**parameters):
    table = pd.DataFrame({"site": list("aaabbb"), "t": TIMES * 2, "y": [0, 1, 2, 0, 3, 6]})
    model = {"use": "ode", "states": {"y": 0}, "equations": "dy/dt = k"}
    return equifinal.Study(
        data=table,
        model=model | {"experiments": "site", "own": "k"},
        parameters={"k": "uniform(0, 4)"} | parameters,
        sampler={"use": "sobol", "runs": 2**15},
        measures={"use": "rmse"},
        criteria={"use": "threshold", "max": 0.5},
        likelihood=[],
    )


def test_a_new_group_is_predicted_from_the_prior_and_a_known_one_from_its_fit(tmp_path):
    fitted().run(tmp_path)
    table = pd.DataFrame({"site": ["b", "new"], "t": 0.0})
    predicted = equifinal.predict(tmp_path, table, times=[10.0])
    bounds = predicted.bounds.set_index("site")[["q05", "q50", "q95"]]
    np.testing.assert_allclose(bounds.loc["new"], [2, 20, 38], atol=1.5)
    assert 24.5 < bounds.q05["b"] < bounds.q95["b"] < 35.5  # 3 +- sqrt(0.3), times 10
    assert 'each run drew "k_new" from the prior' in str(predicted)


def test_a_new_group_is_drawn_from_each_runs_own_population():
    result = fitted(k="uniform(0, top)", top="choice(1, 4)").run()
    table = pd.DataFrame({"site": ["new"], "t": 0.0})
    bounds = equifinal.predict(result, table, times=[10.0]).bounds
    # The site "b" rules out a top of 1, under which half of the prior lies.
    np.testing.assert_allclose(bounds[["q05", "q50", "q95"]], [[2, 20, 38]], atol=2)


def test_a_new_group_has_no_prior_if_the_known_ones_differ():
    result = fitted(k_a="uniform(0, 2)").run()
    with pytest.raises(equifinal.InputError, match="share one prior"):
        equifinal.predict(result, pd.DataFrame({"site": ["new"], "t": 1.0}))


def test_an_unobserved_output_is_given_at_each_groups_last_row():
    table = pd.DataFrame({"site": list("abab"), "t": [5.0, 0, 0, 2], "y": [5.0, 0, 0, 2]})
    model = {"use": "ode", "states": {"y": 0, "area": 0}, "outputs": "area", "experiments": "site"}
    result = equifinal.Study(
        data={"file": table, "observed": {"y": "y"}},
        model=model | {"equations": "dy/dt = k\ndarea/dt = y"},
        parameters={"k": "uniform(0.999999, 1.000001)"},
        sampler={"use": "sobol", "runs": 64},
        measures="rmse",
    ).run()
    found = {x["experiment"]: x["q50"] for x in result.summary["last_rows"]}
    assert found == pytest.approx({"a": 12.5, "b": 2}, rel=1e-4)
    assert "area in a" in str(result)
