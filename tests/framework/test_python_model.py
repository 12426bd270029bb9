import os
import subprocess
import sys
import threading

import attrs
import numpy as np
import pandas as pd
import pytest

import equifinal
from equifinal import InputError


def test_one_run_at_a_time_and_a_batch_at_a_time_agree(line_study):
    def batch(x, slope, intercept):
        return slope[:, None] * x + intercept[:, None]

    one, many = line_study().run(), line_study(model={"use": batch, "batch": True}).run()
    assert one.runs.equals(many.runs)
    assert one.bounds.equals(many.bounds)


@pytest.mark.parametrize("batch", [False, True])
def test_any_number_of_workers_gives_the_same_result(line_study, batch):
    def noisy(x, slope, intercept, rng):
        return slope * x + intercept + rng.normal(0, 0.1, len(x))

    def by_matrix(x, slope, intercept):
        return np.column_stack([slope, intercept]) @ np.array([x, np.ones_like(x)])

    model = {"use": by_matrix if batch else noisy, "batch": batch}
    study = line_study(model=model, sampler={"use": "sobol", "runs": 1001})
    one, three = study.run(workers=1), study.run(workers=3)
    assert one.runs.equals(three.runs)
    assert one.bounds.equals(three.bounds)
    again = study.simulate(one.best, run=one.summary["best"]["run"])
    observed = one.bounds.observed.to_numpy()
    nse = 1 - np.sum((again.y - observed) ** 2) / np.sum((observed - observed.mean()) ** 2)
    assert nse == pytest.approx(one.runs.nse.max(), rel=1e-12)


def test_a_function_from_a_script_without_a_main_guard_runs_on_other_processes(tmp_path):
    script = """
import os, time
import attrs
import numpy as np
import equifinal

def process_id(a):
    time.sleep(0.02)
    return np.full(2, os.getpid())

runs = equifinal.Study(
    data={"file": {"y": [0.0, 0.0]}, "observed": {"y": "y"}}, model=process_id, measures="mae",
    parameters={"a": "uniform(0, 1)"}, sampler={"use": "monte-carlo", "runs": 40},
).run(workers=2).ensemble.scores["mae"]
print(np.mean(runs != os.getpid()))
"""
    (tmp_path / "script.py").write_text(script)
    assert float(subprocess.check_output([sys.executable, tmp_path / "script.py"])) > 0.9


def test_a_function_that_cannot_be_sent_away_runs_here_and_says_so(line_study):
    lock = threading.Lock()

    def locked(x, slope, intercept):
        with lock:
            return slope * x + intercept

    result = line_study(model=locked).run(workers=2)
    assert result.runs.equals(line_study().run(workers=1).runs)
    assert "One core was used" in str(result)


def test_a_model_that_crashes_its_worker_costs_only_its_own_run(line_study):
    sampler = {"use": "latin-hypercube", "runs": 40}

    def crash(x, slope, intercept):
        return os._exit(1) if slope > 2.95 else slope * x + intercept

    result = line_study(model=crash, sampler=sampler).run(workers=2)
    sound = line_study(sampler=sampler).run().runs
    assert result.summary["failures"] == {"the model crashed its worker process": 1}
    assert result.runs.nse.equals(sound.nse.where(sound.slope <= 2.95))


@pytest.mark.parametrize("batch", [False, True])
def test_an_exception_fails_only_its_own_run(line_study, batch):
    def picky(x, slope, intercept):
        if np.any(slope > 2.8):
            raise ArithmeticError("too steep")
        return np.multiply.outer(slope, x)

    result = line_study(model={"use": picky, "batch": batch}).run()
    assert result.runs.nse.isna().equals(result.runs.slope > 2.8)
    ((reason, count),) = result.summary["failures"].items()
    assert reason.startswith("ArithmeticError: too steep (test_python_model.py, line")
    assert count == (result.runs.slope > 2.8).sum()


@pytest.mark.parametrize("runs", [5, 100_000])
def test_a_function_that_always_raises_stops_the_study_and_shows_why(line_study, runs):
    def misspelt(x, slope, intercept):
        return slop * x  # noqa: F821

    with pytest.raises(InputError, match="NameError: name 'slop' is not defined"):
        line_study(model=misspelt, sampler={"use": "monte-carlo", "runs": runs}).run(workers=1)


def test_a_function_that_edits_its_inputs_spoils_no_other_run(line_study):
    def in_place(x, slope, intercept):
        x *= slope
        x += intercept
        return x

    assert line_study(model=in_place).run().runs.equals(line_study().run().runs)


def test_arguments_are_filled_by_name_and_whole_numbers_are_ints(line_study):
    def model(t, repeats, fixed, spare=7.0):
        return pd.DataFrame({"y": sum(t for _ in range(repeats + fixed)) + spare, "unused": 0})

    study = line_study(model=model, parameters={"repeats": "integer(1, 3)", "fixed": 2})
    assert study.simulate({"repeats": 3}).y.tolist() == [5 * t + 7 for t in range(40)]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, slope, intercpt: x, r'"intercpt" is neither .* Did you mean "intercept"'),
        (lambda x, slope, intercept, y: y, r'"y" is neither'),
        (lambda x, slope: x, r'nothing uses a parameter "intercept"'),
        (lambda x, slope, intercept: x[1:], r"shape \(39,\).*here \(40,\)"),
        (lambda x, slope, intercept: slope, r"shape \(\)"),
        (lambda x, slope, intercept: None, "must return numbers"),
        (lambda x, slope, intercept: {"Y": x}, r'no "y". Did you mean "Y"'),
    ],
)
def test_a_function_that_does_not_fit_the_study_is_refused(line_study, function, message):
    with pytest.raises(InputError, match=message):
        line_study(model=function).run()


def test_a_scripts_class_whose_field_overrides_a_contracts_property_reaches_workers(line_study):
    @attrs.frozen
    class Above(equifinal.Criterion):
        measures: tuple = ("nse",)

        def margin(self, scores, directions):
            return scores[:, 0] - 0.8

    assert line_study(criteria=Above()).run(workers=2).runs.equals(line_study().run().runs)


def test_a_masked_value_is_no_value(line_study):
    runs = (
        line_study(model=lambda x, slope, intercept: np.ma.masked_greater(slope * x, 20)).run().runs
    )
    assert runs.nse.isna().equals(runs.slope > 2)


def test_one_seed_draws_the_same_sets_however_the_model_is_written(line_study):
    typed = line_study(model={"use": "equations", "equations": "y = intercept + slope * x"})
    pd.testing.assert_frame_equal(typed.run().runs, line_study().run().runs)


def _simulated(function, table, **data):
    keys = {"parameters": {"a": "uniform(0, 2)"}, "sampler": "sobol", "measures": "rmse"}
    data = {"file": table | {"y": [1, 2, 3]}, "observed": {"y": "y"}, **data}
    return equifinal.Study(data=data, model=function, **keys).simulate({"a": 1}).y.tolist()


@pytest.mark.parametrize("column", ["air_temp", "AIR_TEMP", "Air Temp (C)", "AirTemp"])
def test_a_column_comes_before_an_arguments_default_however_it_is_spelled(column):
    assert _simulated(lambda a, air_temp=15: a * air_temp, {column: [4, 5, 7]}) == [4, 5, 7]


def test_a_capital_t_is_never_taken_for_the_time_nor_the_time_for_it():
    assert _simulated(lambda t, a, T=10: a * T + t, {"t": [4, 5, 7]}) == [14, 15, 17]
    with pytest.raises(equifinal.InputError, match='time = "T"'):
        _simulated(lambda t, a: a * t, {"T": [4, 5, 7]})
    assert _simulated(lambda t, a: a * t, {"t": [7, 5, 7]}, time=[]) == [7, 5, 7]


def test_a_refused_prior_does_not_make_what_it_names_unused(line_study):
    priors = {"slope": "normal(mu, [1])", "intercept": 0, "mu": "normal(0, 1)"}
    with pytest.raises(equifinal.InputError, match="slope") as refusal:
        line_study(parameters=priors)
    assert "nothing uses" not in str(refusal.value)
