import numpy as np
import pytest
from scipy import stats

import equifinal
from equifinal import InputError, ModelData, PythonModel, SteppingSimulator, StudyNames
from equifinal_equations import Equations
from equifinal_glue import Inadequacy, UncertainInputs
from equifinal_hydro import GR4J, Hymod

TANK = Equations("store += rain\nflow = k * store\nstore -= flow", {"store": 0}, ("flow",))
ECHO = Equations("flow = k * rain", outputs=("flow",))
RAIN = np.tile([3.0, 1, 0, 0, 5, 0, 2, 2, 0, 0], 6)


def tank(rain, k):
    if k > 0.9:
        raise ValueError("too fast")
    return np.convolve(rain, k * (1 - k) ** np.arange(len(rain)))[: len(rain)]


def bound(model, rain=RAIN, first=0, labels=None, levels=()):
    names = StudyNames(("k",), columns=("rain", "pet"), levels=lambda column: levels)
    model, weather = model.resolve(names), {"rain": rain, "pet": np.ones(len(rain))}
    inputs = {name: weather[name] for name in model.inputs}
    times = first + np.arange(len(rain), dtype=float)
    return model.bind(ModelData(times, inputs, labels or {}, start=0.0))


def flows(simulator, *sets):
    returned = simulator(np.array(sets, float))
    return getattr(returned, "values", returned)[..., 0]


def test_a_constant_multiplier_is_the_same_as_scaling_the_data():
    found = flows(bound(UncertainInputs(Hymod(), constant=["rain"])), [9, 1, 0.5, 0.1, 0.5, 1.3])
    assert found == pytest.approx(flows(bound(Hymod(), 1.3 * RAIN), [9, 1, 0.5, 0.1, 0.5]))


def test_a_function_gets_the_multipliers_that_compiled_equations_do_and_fails_alone():
    sets = [0.3, 1.2, 0.3, 0.1], [0.95, 1, 0.1, 0.5], [0.6, 0.8, 0.2, 0.7]
    compiled, plain = (
        bound(UncertainInputs(model, constant=["rain"], per_event=["rain"]))
        for model in (TANK, PythonModel(tank, outputs=["flow"]))
    )
    assert flows(plain, *sets)[[0, 2]] == pytest.approx(flows(compiled, *sets)[[0, 2]])
    assert list(plain(np.array(sets)).failures) == [1]


def test_events_have_independent_lognormal_multipliers_of_mean_one():
    simulator = bound(UncertainInputs(ECHO, per_event=["rain"], gap=2))
    sets = [[1, 0.3, pattern] for pattern in np.linspace(0, 1, 3000)]
    factors = flows(simulator, *sets)[:, RAIN > 0] / RAIN[RAIN > 0]
    assert factors[:, 0] == pytest.approx(factors[:, 1])
    assert factors[:, 2] == pytest.approx(factors[:, 4])
    logs = np.log(factors[:, np.tile([True, False, True, False, False], 6)])
    assert stats.kstest(logs.ravel(), stats.norm(-0.045, 0.3).cdf).pvalue > 0.001
    assert np.abs(np.corrcoef(logs.T) - np.eye(12)).max() < 0.08


def test_an_event_keeps_its_multiplier_in_other_data_and_a_later_one_gets_its_own():
    model, values = UncertainInputs(ECHO, per_event=["rain"]), [1, 0.3, 0.5]
    whole = flows(bound(model), values)[0]
    assert np.array_equal(flows(bound(model, RAIN[20:], first=20), values)[0], whole[20:])
    assert not np.isclose(flows(bound(model, first=60), values)[0], whole)[RAIN > 0].any()


def test_named_events_have_a_parameter_each_and_a_new_name_borrows_one():
    labels = {"storm": np.array(["b", "a", "a", "new"], object)}
    model = UncertainInputs(ECHO, per_event=["rain"], events="storm")
    simulator = bound(model, np.ones(4), labels=labels, levels=("a", "b"))
    sets = np.column_stack([np.ones(400), np.linspace(1, 2, 400), np.full(400, 7)])
    found = flows(simulator, *sets)
    assert np.array_equal(found[:, :3], sets[:, [2, 1, 1]])
    assert ((found[:, 3] == 7) | (found[:, 3] == sets[:, 1])).all()
    assert np.mean(found[:, 3] == 7) == pytest.approx(0.5, abs=0.1)


def test_the_correction_runs_straight_between_its_knots():
    heights, times = [0.2, -0.1, 0.05], np.arange(60)
    cyclic = flows(bound(Inadequacy(ECHO, knots=3, cycle=21)), [1, *heights])[0]
    assert cyclic == pytest.approx(RAIN * (1 + np.interp(times, [0, 7, 14], heights, period=21)))
    model = Inadequacy(ECHO, knots=3, span=59, relative=False, limit=1)
    added = flows(bound(model), [1, *heights])[0]
    assert added == pytest.approx(RAIN + np.interp(times, [0, 29.5, 59], heights))


def test_past_its_span_the_correction_stays_as_large_as_it_was():
    model = Inadequacy(ECHO, knots=3, span=4, relative=False, limit=1)
    later = flows(bound(model, np.zeros(600), first=100), [1, 0.2, -0.1, 0.05])[0]
    heights, counts = np.unique(later[::2], return_counts=True)
    assert heights.tolist() == [-0.1, 0.05, 0.2] and counts.min() > 70


@pytest.mark.parametrize(
    "model",
    [
        UncertainInputs(GR4J(), constant=["pet"], per_event=["rain"]),
        Inadequacy(Hymod(outputs=["soil", "flow"]), output="flow", span=20),
        UncertainInputs(Inadequacy(Hymod(), cycle=9), per_event=["rain"]),
    ],
)
def test_a_compiled_model_stays_compiled_and_can_pause(model):
    resolved = model.resolve(StudyNames())
    space = equifinal.ParameterSpace({each.name: each.prior for each in resolved.parameters})
    sets, simulator = space.draw(70, np.random.default_rng(0)), bound(model)
    assert resolved.compiled and isinstance(simulator, SteppingSimulator)
    advance, whole = simulator.start(sets), simulator(sets)
    parts = np.concatenate([advance(rows).copy() for rows in np.array([1, 14, 0, 45])], axis=1)
    assert np.array_equal(parts, getattr(whole, "values", whole))


def study(model, flow, **keys):
    return equifinal.Study(
        data={"t": np.arange(60), "rain": RAIN, "flow": flow},
        model=model,
        sampler={"use": "sobol", "runs": 16384},
        measures=["rmse"],
        criteria=[{"use": "best-count", "count": 40}],
        **{"parameters": {"k": 0.4}} | keys,
    )


def test_a_study_finds_the_errors_that_were_put_in_and_predicts_with_them(tmp_path):
    wave = np.interp(np.arange(60), [0, 15], [0.2, -0.2], period=30)
    inner = {"use": "input-error", "model": TANK, "constant": ["rain"]}
    model = {"use": "inadequacy", "model": inner, "knots": 2, "cycle": 30, "limit": 0.3}
    truth = tank(1.25 * RAIN, 0.4) * (1 + wave)
    fixed = {"k": 0.4, "flow_correction_1": 0.2}
    result = study(model, truth, parameters=fixed).run(tmp_path, progress=False, report=False)
    output, rain = result.findings["correction"].summary["terms"]
    assert rain["mean"]["q50"] == pytest.approx(0.25, abs=0.02)
    assert output["size"]["q50"] == pytest.approx(0.1, abs=0.01) and output["at_limit"] == 0
    median = result.findings["correction"].arrays["correction"][1][0, :, 1]
    assert median == pytest.approx(wave, abs=0.02)
    later = equifinal.predict(tmp_path, {"t": np.arange(60, 120), "rain": 2 * RAIN}, progress=False)
    assert later.bounds.q50.to_numpy() == pytest.approx(2 * truth, rel=0.03)


def test_a_wrapped_function_runs_in_a_study_with_a_shared_prior():
    model = Inadequacy(PythonModel(tank, outputs=["flow"]), cycle=10, knots=2)
    priors = {"k": 0.4, "flow_correction": "uniform(0, 0.1)"}
    spelled = study(model, RAIN, parameters=priors).space.priors
    assert list(map(str, spelled.values())) == ["uniform(0, 0.1)"] * 2
    with pytest.raises(InputError, match=r"between -0\.25 and 0\.25"):
        study(model, RAIN, parameters={"k": 0.4, "flow_correction": "normal(0, 1)"})


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"use": "input-error"}, "name the uncertain inputs"),
        ({"use": "input-error", "constant": "rian"}, 'no input "rian".*"rain"'),
        ({"use": "inadequacy"}, "not dates"),
        ({"use": "inadequacy", "cycle": 5, "output": "flaw"}, 'no output "flaw"'),
        ({"use": "inadequacy", "cycle": 5, "limit": 20}, "at most 1"),
    ],
)
def test_a_wrapper_that_is_wrongly_spelled_is_refused(keys, words):
    with pytest.raises(InputError, match=words):
        study({**keys, "model": TANK}, RAIN).run(progress=False)
