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


@pytest.mark.parametrize(
    "options",
    [
        {"conditions": {"a": {"S": 6}}},
        {"protocols": {"a": [{}, {"at": 1, "set": [{"S": 6}]}]}},
        {"protocols": {"a": {"set": {"S": 6}}}},
        {"events": [{"when": "t > 1", "set": {"S": 6}}]},
        {"doses": {"S": {"amount": 6, "times": [1]}}},
    ],
)
def test_only_the_form_of_a_species_that_is_solved_for_can_be_set(decay, options):
    columns = {"[S]": CONCENTRATION, "e": list("aaaa")}
    with pytest.raises(InputError, match=r'as in "\[S\]" = "VALUE / V"'):
        study(decay, columns, experiments="e", **options).run()


def test_in_a_compartment_that_varies_it_is_the_amount_that_is_set(decay):
    decay.rates(V="1")
    with pytest.raises(InputError, match=r'as in "S" = "VALUE \* V"'):
        decay.run(T, "S", events=[{"when": "t > 1", "set": {"[S]": 6}}])


def test_an_event_on_a_constant_of_the_file_is_refused_with_the_remedy(decay):
    with pytest.raises(InputError, match="Write this event in the file"):
        decay.run(T, "S", events=[{"when": "t > 1", "set": {"k": 6}}])


@pytest.mark.parametrize(
    ("varies", "values", "share"),
    [(False, {}, 1), (False, {"[S]": "`[S]` * V / 8"}, 0.25), (True, {}, 0.25)],
)
def test_a_step_that_resizes_a_compartment_keeps_what_is_solved_for(decay, varies, values, share):
    if varies:
        decay.rates(V="0")
    columns = {"[S]": CONCENTRATION * np.where(T > 1.5, share, 1), "e": list("aaaa")}
    protocols = {"a": [{}, {"at": 1.5, "set": {"V": 8, **values}}]}
    assert best(study(decay, columns, experiments="e", protocols=protocols))[0]["k"] == 0.7


def test_a_misspelt_option_of_one_simulation_is_named(decay):
    with pytest.raises(InputError, match=r'no option "rtoll". Did you mean "rtol"'):
        decay.run(T, "S", rtoll=1)


def test_an_error_counts_the_studys_own_lines(decay):
    with pytest.raises(InputError, match=r'line 2 \(y = x \* kk\): "kk" is not'):
        study(decay, {"y": CONCENTRATION}, equations="x = S\ny = x * kk").run()


def test_outside_a_study_a_constant_called_e_is_a_parameter(m):
    m.parameters(e=5, x=1)
    m.rates(x="e")
    model = SBML(file=m.saved(), outputs=("x",))
    assert [(x.name, x.prior) for x in model.parameters] == [("e", 5)]
    assert model.bind(ModelData(T))(np.array([[2.0]])).values.ravel() == pytest.approx(1 + 2 * T)
