"""The ensemble smoother, against closed forms, quadrature and updates made one by one."""

import os

import numpy as np
import pytest

import equifinal
from equifinal import InputError
from equifinal_surrogates.kalman import cross_validated_update

NORMAL = "normal(0, 1)"


def study(model, y, parameters, sampler=(), **keys):
    return equifinal.Study(
        data={"file": {"y": np.asarray(y, float)}, "observed": {"y": "y"}},
        model=model,
        parameters=parameters,
        sampler={"use": "ensemble-smoother", **dict(sampler)},
        **{"measures": "gaussian", "seed": 1, **keys},
    )


def run(*arguments, **keys):
    return study(*arguments, **keys).run(workers=1)


def linear(size, observations, **sampler):
    """The result, and its means' errors and its sds in units of the exact sds."""
    rng = np.random.default_rng(0)
    slopes = 5 * rng.normal(size=(observations, size)) / size**0.5
    y = rng.normal(slopes @ rng.normal(size=size))
    priors = {"z": {"prior": NORMAL, "size": size}, "sigma": 1}
    summary = run(lambda z: slopes @ z, y, priors, sampler).summary
    covariance = np.linalg.inv(np.eye(size) + slopes.T @ slopes)
    mean, sd = np.transpose([(x["mean"], x["sd"]) for x in summary["parameters"].values()])
    exact = np.diag(covariance) ** 0.5
    return summary, (mean - covariance @ slopes.T @ y) / exact, sd / exact


@pytest.mark.parametrize("observations", [3, 40])
def test_each_member_is_moved_by_the_gain_of_the_others(observations):
    class Noiseless:
        def normal(self, size):
            return np.zeros(size)

    rng = np.random.default_rng(0)
    members, residuals = rng.normal(size=(12, 5)), rng.normal(1, 2, size=(12, observations))
    moved = cross_validated_update(members, residuals, 0.25, Noiseless())[0]
    for i in range(12):
        others = np.delete(np.c_[members, residuals], i, axis=0)
        joint = np.cov(others.T) * 10 / 11
        gain = np.linalg.solve(joint[5:, 5:] + 4 * np.eye(observations), joint[5:, :5])
        assert moved[i] == pytest.approx(members[i] - residuals[i] @ gain)


def test_a_linear_model_of_200_parameters_has_the_closed_form():
    summary, errors, sds = linear(200, 8)
    assert (summary["status"], summary["kind"], summary["runs"]) == ("done", "ensemble", 2000)
    assert np.mean(errors**2) ** 0.5 < 0.25
    assert 1 < sds.mean() < summary["diagnostics"]["excess_spread"] + 0.02 < 1.15
    assert np.sum(1 / np.array(summary["diagnostics"]["inflation"])) == pytest.approx(1)
    assert "approximation" in summary["diagnostics"]["method"][0]


def test_too_few_members_do_not_collapse_and_the_advice_mends_them():
    summary, _, sds = linear(60, 20, runs=400)
    assert summary["status"] == "not converged"
    assert sds.min() > 1
    advised = int(summary["problems"][0].split("runs = ")[1].split(",")[0])
    assert linear(60, 20, runs=advised)[0]["status"] == "done"


def test_fewer_members_than_informed_directions_are_not_converged():
    summary, *_ = linear(60, 100, runs=240)
    assert "too small" in summary["problems"][0]
    assert "do not fit" in summary["problems"][1]


def test_errors_that_are_too_narrow_are_not_converged():
    y = np.random.default_rng(0).normal(0, 2, 100)
    summary = run(lambda a: np.full(100, a), y, {"a": NORMAL, "sigma": 1}, {"runs": 400}).summary
    assert summary["diagnostics"]["misfit"] == pytest.approx(y.std(), rel=0.02)
    assert ["do not fit" in problem for problem in summary["problems"]] == [True]


@pytest.mark.parametrize("measure", ["laplace", "student-t", "poisson"])
def test_other_errors_are_judged_by_their_own_size(measure):
    rng = np.random.default_rng(0)
    y = {
        "laplace": rng.laplace(3, size=400),
        "student-t": 3 + rng.standard_t(4, 400),
        "poisson": rng.poisson(3, 400),
    }[measure]
    priors = {"a": "lognormal(1, 0.2)"} | ({} if measure == "poisson" else {"sigma": 1})
    summary = run(lambda a: np.full(400, a), y, priors, {"runs": 400}, measures=measure).summary
    assert summary["status"] == "done"
    assert summary["diagnostics"]["misfit"] == pytest.approx(1, abs=0.1)


def test_two_modes_are_noticed_among_many_observations_that_fit():
    y = np.r_[1, np.zeros(999)]
    priors = {"a": NORMAL, "sigma": 0.3}
    summary = run(lambda a: y * a**2, y, priors, {"runs": 800}).summary
    assert summary["diagnostics"]["misfit"] < 1
    assert any("several modes" in problem for problem in summary["problems"])


def test_a_hierarchy_has_its_mean_learned_and_its_spread_reported():
    y = [0.1, -0.1, 0.3, 0.0]
    priors = {"mu": "normal(2, 1)", "x": {"prior": "normal(mu, 0.5)", "size": 4}, "sigma": 0.5}
    summary = run(lambda x: x, y, priors).summary
    assert summary["status"] == "done"
    assert summary["parameters"]["mu"]["mean"] == pytest.approx((2 + 2 * sum(y)) / 9, abs=0.07)
    assert summary["parameters"]["mu"]["sd"] == pytest.approx(1 / 3, rel=0.15)
    priors = {"s": "halfnormal(1)", "x": {"prior": "normal(0, s)", "size": 4}, "sigma": 0.5}
    assert 'more of "s"' in run(lambda x: x, y, priors).summary["problems"][0]


def test_every_run_keeps_to_bounds_whole_numbers_and_constraints():
    seen = []

    def model(a, b, n):
        seen.append((a, b, n))
        return np.array([a, b, n])

    priors = {"a": "uniform(0, 1)", "b": "uniform(0, 1)", "n": "integer(1, 6)", "sigma": 0.3}
    run(model, [1.2, 0.6, 4], priors, {"runs": 400}, constraints=["a < b"])
    a, b, n = np.transpose(seen)
    assert ((a > 0) & (a < b) & (b < 1)).all()
    assert set(n) == {1, 2, 3, 4, 5, 6}


def test_failed_runs_and_criteria_are_counted():
    def model(a):
        return np.array([np.nan if int(a * 1e9) % 10 == 0 else a])

    criteria = {"use": "threshold", "min": -0.5}
    result = run(model, [1], {"a": NORMAL, "sigma": 0.5}, criteria=criteria)
    summary, failed = result.summary, int(result.ensemble.failed.sum())
    assert summary["status"] == "done"
    assert summary["failed"] == pytest.approx(summary["runs"] / 10, rel=0.25)
    lost = 250 - len(result.ensemble) + failed
    rejected = 250 - lost - summary["behavioural"]
    assert 25 < lost < 70 and rejected > 50
    assert f"lost {lost} to failed runs and {rejected} to" in summary["diagnostics"]["text"]


def test_a_model_that_mostly_fails_stops_after_one_batch():
    priors = {"a": NORMAL, "sigma": 1}
    summary = run(lambda a: np.array([a if a > 1 else np.nan]), [1], priors, {"runs": 400}).summary
    assert (summary["status"], summary["runs"]) == ("not converged", 50)


def test_data_that_say_nothing_leave_the_prior():
    summary = run(lambda a: np.zeros(2), [0, 0], {"a": NORMAL, "sigma": 1}).summary
    assert summary["status"] == "done"
    assert summary["parameters"]["a"]["sd"] == pytest.approx(1, abs=0.15)


def never(a):
    raise AssertionError("it was run")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"parameters": {"a": NORMAL, "sigma": "halfnormal(1)"}}, 'own "sigma".*a number'),
        ({"parameters": {"a": NORMAL}, "measures": "nse"}, "needs residuals.*gaussian"),
        ({"measures": {"use": "gaussian", "sigma": "sigma", "relative": 0.1}}, "no residuals"),
        ({"model": lambda a, rng: never(a)}, "stochastic.*seed"),
        ({"sampler": {"runs": 100}}, "at least 160"),
        (
            {"model": None, "structures": [{"use": never, "name": x} for x in "pq"]},
            "cannot weigh structures",
        ),
    ],
)
def test_what_it_cannot_do_is_refused_before_any_run(keys, said):
    with pytest.raises(InputError, match=said):
        run(**{"model": never, "y": [1, 2], "parameters": {"a": NORMAL, "sigma": 1}, **keys})


STOPS_ONCE = """
import os, time

def model(a, b):
    os.environ["CALLS"] = str(int(os.environ["CALLS"]) + 1)
    if os.environ["CALLS"] == "250":
        raise KeyboardInterrupt
    time.sleep(1e-3)  # The series of quicker runs are made again.
    return [a + b, a - b / 2]
"""


def test_a_stopped_study_resumes_to_the_same_members(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLS", "0")
    (tmp_path / "stops.py").write_text(STOPS_ONCE)
    priors = {"a": NORMAL, "b": NORMAL, "sigma": 0.5}
    arguments = f"{tmp_path / 'stops.py'}:model", [1, 0], priors, {"runs": 400}
    with pytest.raises(KeyboardInterrupt):
        study(*arguments).run(tmp_path / "out", workers=1, report=False)
    resumed = study(*arguments).run(tmp_path / "out", workers=1, report=False)
    assert int(os.environ["CALLS"]) < 600
    whole = run(*arguments)
    assert np.array_equal(resumed.ensemble.parameters["a"], whole.ensemble.parameters["a"])


@pytest.mark.parametrize("sampler", ["ensemble-smoother", "emcee"])
@pytest.mark.parametrize(
    ("measure", "fixed"),
    [
        ({"use": "gaussian"}, {"sigma": 0}),
        ({"use": "gaussian", "sigma": "2 * s - 1"}, {"s": 0.5}),
        ({"use": "student-t", "sigma": 1, "df": "nu"}, {"nu": 0}),
    ],
)
def test_a_fixed_setting_that_allows_no_run_is_refused_before_any(sampler, measure, fixed):
    calls, priors = [], {"a": NORMAL, **fixed}
    with pytest.raises(InputError, match="must be above 0"):
        run(lambda a: calls.append(a), [1, 2], priors, {"use": sampler}, measures=[measure])
    assert not calls


def test_one_part_of_a_scale_may_be_fixed_at_zero():
    measures = [{"use": "gaussian", "sigma": "s", "relative": 0.1}]
    made = study(
        lambda a: [a, a],
        [1, 2],
        {"a": NORMAL, "s": 0},
        {"use": "monte-carlo", "runs": 20},
        measures=measures,
    )
    assert "a" in made.run(workers=1).summary["parameters"]
