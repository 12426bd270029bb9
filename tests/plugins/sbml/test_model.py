"""`use = "sbml"` in a study."""

import numpy as np
import pytest

import equifinal
from equifinal import InputError, ModelData
from equifinal_sbml import SBML

T = np.array([0.5, 1, 2, 4])
CONCENTRATION = 3 * np.exp(-0.7 * T)


def study(m, columns, parameters=None, data=None, **options):
    return equifinal.Study(
        data={"file": {"t": T, **columns}, **(data or {})},
        model={"use": "sbml", "file": m.saved(), **options},
        parameters=parameters or {"k": "choice(0.5, 0.7, 0.9)"},
        sampler={"use": "grid", "levels": 3},
        measures="rmse",
        criteria={"use": "threshold", "max": 1e-4},
    )


def best(study):
    result = study.run(workers=1, progress=False)
    assert result.summary["behavioural"] == 1
    return result.summary["best"]["parameters"], result


def test_a_concentration_is_observed_and_other_constants_keep_their_values(decay):
    found, result = best(study(decay, {"[S]": CONCENTRATION}))
    assert found["k"] == 0.7
    assert "is an amount" not in str(result)


def test_a_column_that_may_hold_either_is_refused_until_it_is_declared(decay):
    with pytest.raises(InputError, match="amounts or concentrations"):
        study(decay, {"S": CONCENTRATION}).run()
    found, result = best(study(decay, {"S": 2 * CONCENTRATION}, data={"observed": {"S": "S"}}))
    assert found["k"] == 0.7
    assert "is an amount" in str(result)


def test_each_experiment_has_its_initial_value_and_the_files_value_of_its_own_constant(decay):
    columns = {"site": list("aabb"), "dose": [2, 2, 8, 8]}
    columns["y"] = np.array(columns["dose"]) / 2 * np.exp(-np.array([0.5, 0.5, 0.9, 0.9]) * T) + 1
    options = {"initial": {"S": "dose"}, "experiments": "site", "own": ["k"]}
    priors = {"k_b": "choice(0.5, 0.7, 0.9)"}
    found, _ = best(study(decay, columns, priors, equations="y = `[S]` + 1", **options))
    assert found["k_b"] == 0.9


def test_a_prior_for_a_state_is_refused_with_the_remedy(decay):
    with pytest.raises(InputError, match=r'initial = \{ "S" ='):
        study(decay, {"[S]": CONCENTRATION}, {"S": "uniform(0, 1)"}).run()


def test_an_error_counts_the_studys_own_lines(decay):
    with pytest.raises(InputError, match=r'line 2 \(y = x \* kk\): "kk" is not'):
        study(decay, {"y": CONCENTRATION}, equations="x = S\ny = x * kk").run()


def test_outside_a_study_a_constant_called_e_is_a_parameter(m):
    m.parameters(e=5, x=1)
    m.rates(x="e")
    model = SBML(file=m.saved(), outputs=("x",))
    assert [(x.name, x.prior) for x in model.parameters] == [("e", 5)]
    assert model.bind(ModelData(T))(np.array([[2.0]])).values.ravel() == pytest.approx(1 + 2 * T)
