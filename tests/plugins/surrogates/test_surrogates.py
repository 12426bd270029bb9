import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import equifinal

pytestmark = pytest.mark.usefixtures("no_reports")

T = np.linspace(0, 4, 15)
OBSERVED = 1.5 * np.exp(-0.6 * T) + np.random.default_rng(2).normal(0, 0.1, 15)
LINEAR = "sklearn.linear_model:LinearRegression"


def decay(t, start, rate):
    return start[:, None] * np.exp(-rate[:, None] * t)


def study(runs=512, **keys):
    usual = {
        "data": {"file": {"t": T, "y": OBSERVED}, "observed": {"y": "y"}},
        "model": {"use": decay, "batch": True},
        "parameters": {"start": "uniform(1, 2)", "rate": "uniform(0.1, 1.5)"},
        "sampler": {"use": "sobol", "runs": runs},
        "measures": {"use": "gaussian", "sigma": 0.1},
    }
    return equifinal.Study(**usual | keys)


def test_a_tree_states_the_behavioural_region(line_study, tmp_path):
    def first_only(x, slope, intercept):
        return slope * x + 1

    result = line_study(model=first_only, learners="c45").run(tmp_path)
    found = equifinal.open_result(tmp_path).summary["analyses"]["learner c45 of behavioural"]
    assert found["cross_validated"]["accuracy"] > 0.97 > found["cross_validated"]["baseline"]
    assert "slope" in found["description"]
    assert "intercept" not in found["description"]
    section = equifinal.listed("section")["learners"](result)
    assert found["description"] in section.listing
    assert section.figures[0][1]().axes


@pytest.mark.parametrize(("at", "x"), [("mean", 5), ("max", 10), ("sum", 200), (39, 10), (0, 0)])
def test_a_learner_takes_an_output_at_a_time_or_over_all(line_study, at, x):
    result = line_study(learners={"use": LINEAR, "target": "y", "at": at, "name": "it"}).run()
    arrays = {name: values for name, (_, values) in result.findings["learner it"].arrays.items()}
    np.testing.assert_allclose(
        arrays["target"], arrays["values"] @ [x, 40 if at == "sum" else 1], atol=1e-9
    )
    assert result.findings["learner it"].summary["cross_validated"]["r2"] == pytest.approx(1)


def test_a_learner_that_asks_for_no_folds_is_fitted_once_and_says_so(line_study):
    class Costly(LinearRegression):
        default_folds, fits = 0, 0

        def fit(self, X, y):
            Costly.fits += 1
            return super().fit(X, y)

    result = line_study(learners={"use": Costly(), "target": "y", "at": 0}).run(workers=1)
    assert (Costly.fits, "Not cross-validated" in str(result)) == (1, True)
    assert equifinal.listed("section")["learners"](result).tables[0]["cross-validated"][0] is None


def test_a_learner_that_cannot_be_fitted_leaves_the_result_whole(line_study):
    learners = {"use": LINEAR, "among": "behavioural"}
    result = line_study(learners=learners, criteria={"use": "best-count", "count": 3}).run()
    assert "could not be fitted: it needs 10 runs, and has 3" in str(result)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ({"use": LINEAR, "target": "nsee"}, 'Did you mean "nse"'),
        ({"use": LINEAR, "at": "mean"}, '"nse" has none'),
        ({"use": LINEAR, "target": "y", "at": 99}, "no row lies"),
        ({"use": LINEAR, "fit_intercep": False}, 'Did you mean "fit_intercept"'),
        ({"use": "c45", "target": "y"}, "cannot learn a series"),
    ],
)
def test_a_target_that_cannot_be_learned_is_refused_beforehand(line_study, learner, message):
    with pytest.raises(equifinal.InputError, match=message):
        line_study(learners=learner)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    learner = {"use": "sklearn.svm:SVR", "target": "y", "C": 100.0, "epsilon": 0.01}
    study(learners=learner).run(folder, report=False)
    return folder


@pytest.mark.slow
def test_a_good_emulator_gives_the_models_posterior(trained):
    truth = study(2**13).run().summary["parameters"]
    emulated = study(2**13, model={"use": "emulator", "result": trained}, parameters={}).run()
    for name, found in emulated.summary["parameters"].items():
        assert found["mean"] == pytest.approx(truth[name]["mean"], abs=0.15 * truth[name]["sd"])
        assert found["sd"] == pytest.approx(truth[name]["sd"], rel=0.1)


@pytest.mark.slow
def test_a_poor_emulators_error_widens_its_bounds_until_they_hold_the_model(trained):
    model = {"use": "emulator", "result": trained, "learner": LINEAR}
    parameters = {"start": 1.5, "rate": 0.75}
    bounds = study(400, model=model, parameters=parameters, likelihood=[]).run().bounds[1:]
    truth = 1.5 * np.exp(-0.75 * T[1:])
    assert ((bounds.q05 < truth) & (truth < bounds.q95)).all()
    assert (bounds.q95 - bounds.q05).min() > 0.002


@pytest.mark.slow
def test_an_emulator_is_never_used_outside_what_it_was_trained_on(trained):
    model = {"use": "emulator", "result": trained}
    with pytest.raises(equifinal.InputError, match=r'"rate" must lie between 0\.1 and 1\.5'):
        study(model=model, parameters={"rate": "uniform(0.1, 2)"})
    with pytest.raises(equifinal.InputError, match="the time differs"):
        study(model=model, data={"t": 2 * T, "y": OBSERVED}).run()
    half = study(constraints="rate < start - 0.7", learners={"use": LINEAR, "target": "y"}).run()
    parameters = {"start": "uniform(1.05, 1.9)", "rate": "uniform(0.15, 1.1)"}
    runs = study(model={"use": "emulator", "result": half}, parameters=parameters).run().runs
    beyond = runs.rate - (runs.start - 0.7)
    assert runs.gaussian[beyond > 0.25].isna().all()
    assert runs.gaussian[beyond < 0].notna().all()


def test_a_class_that_is_never_predicted_has_an_undefined_precision(line_study):
    result = line_study(learners="sklearn.dummy:DummyClassifier").run()
    (text,) = (x.text for name, x in result.findings.items() if name.startswith("learner"))
    assert ") undefined" in text and "nan" not in text


@pytest.mark.parametrize(("sigma", "drowned"), [(0.02, True), (5, False)])
def test_an_emulator_says_when_its_error_is_what_makes_the_sample_small(trained, sigma, drowned):
    model = {"use": "emulator", "result": trained, "learner": LINEAR}
    result = study(model=model, measures={"use": "gaussian", "sigma": sigma}).run()
    assert ("That is the cause" in str(result)) == drowned
    assert (result.summary["analyses"]["emulator_error"]["log_likelihood_sd"] > 1) == drowned
