import json
import shutil
import sys
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest

import equifinal


@attrs.frozen
class Seeking(equifinal.Sampler):
    """Stands for any sampler that steers towards its target."""

    targeted = True

    def sample(self, space, rng, evaluate):
        evaluation = evaluate(space.draw(600, rng))
        return equifinal.Draws(evaluation.ids[evaluation.accepted])


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.runs, other.runs, rtol=1e-12)
    pd.testing.assert_frame_equal(one.bounds, other.bounds, check_exact=True)


@pytest.mark.parametrize(
    ("settings", "runs_again"),
    [
        (["criteria.min=0.5"], False),
        (["measures.shape=4"], False),
        (["criteria=[{use='best-count', count=40}]", "likelihood=[]"], False),
        (["measures.2.use=mae", "criteria.measure=nse", "likelihood=mae"], True),
        (["data.warmup=10"], True),
    ],
)
def test_a_revision_equals_a_new_run_even_without_the_data_file(
    line_folder, command, settings, runs_again
):
    settings = [word for setting in settings for word in ("--set", setting)]
    command("run", "study.toml", "--out", "first")
    command("run", "study.toml", "--out", "fresh", *settings)
    (line_folder / "line.csv").unlink()
    status, printed = command("revise", "first", "--out", "revised", *settings)
    assert status == 0, printed
    assert ("need the model again: 300 runs" in printed) == runs_again
    assert_same(equifinal.open_result("revised"), equifinal.open_result("fresh"))


def test_a_revision_can_come_from_the_edited_study_file(line_folder, command):
    command("run", "study.toml", "--out", "first")
    study = line_folder / "study.toml"
    study.write_text(study.read_text().replace("min = 0.8", "min = 0.7"))
    assert "model again" not in command("revise", "first", "--study", study, "--out", "revised")[1]
    assert_same(equifinal.open_result("revised"), equifinal.load_study(study).run())


@pytest.mark.parametrize(
    "setting", ["parameters.slope=uniform(1, 2)", "seed=2", "sampler.runs=400"]
)
def test_what_the_draws_came_from_cannot_be_revised(line_folder, command, setting):
    command("run", "study.toml", "--out", "first")
    status, printed = command("revise", "first", "--out", "revised", "--set", setting)
    assert status == 2
    assert "Only a new run" in printed


AGAIN = [["revise"], ["revise", "--study", "study.toml"], ["predict", "--data", "line.csv"]]


@pytest.mark.parametrize("file", ["model.py", "slopes.py"])
def test_a_changed_model_is_refused_before_it_is_run(line_folder, command, file):
    Path("slopes.py").write_text("")
    Path("model.py").write_text("import slopes\n" + Path("model.py").read_text())
    command("run", "study.toml", "--out", "first")
    Path(file).write_text("open('ran', 'w').close()\n" + Path(file).read_text())
    for arguments in AGAIN:
        assert "have changed since" in command(*arguments, "first", "--out", "new")[1]
    assert not Path("ran").exists()


def test_a_changed_module_that_a_script_imported_is_not_run(line_folder, monkeypatch):
    Path("lines").mkdir()
    Path("model.py").rename("lines/straight.py")
    monkeypatch.syspath_prepend(line_folder)
    equifinal.load_study("study.toml", {"model.function": "lines.straight:line"}).run("first")
    del sys.modules["lines"], sys.modules["lines.straight"]
    Path("lines/straight.py").write_text("open('ran', 'w').close()")
    with pytest.raises(equifinal.InputError, match="have changed since"):
        equifinal.revise("first")
    assert not Path("ran").exists()


def test_a_change_in_a_file_that_the_model_reads_is_noticed(line_folder, command):
    Path("k.txt").write_text("1")
    factor = f"float(__import__('pathlib').Path({str(line_folder / 'k.txt')!r}).read_text())"
    Path("model.py").write_text(Path("model.py").read_text().replace("* x", f"* x * {factor}"))
    command("run", "study.toml", "--out", "first", "--workers", 1)
    Path("k.txt").write_text("1.001")
    added = {"measures.2.use": "mae", "likelihood": "nse", "criteria.measure": "nse"}
    for changes in {}, added:
        with pytest.raises(equifinal.InputError, match="has changed"):
            equifinal.revise("first", changes)
    with pytest.raises(equifinal.InputError, match="has changed"):
        equifinal.predict("first", "line.csv")
    assert equifinal.predict("first", "line.csv", repeat_tolerance=0.01).status == "done"


@attrs.frozen
class Power(equifinal.Measure):
    shape: float = equifinal.option(1.0)
    rate: float = equifinal.option(1.0, changes_score=False)
    direction = "lower"

    def bind(self, observed):
        return lambda run: (np.abs(run - observed.values) ** self.shape).mean(axis=1)

    def log_likelihood(self, scores):
        return -self.rate * scores


@pytest.mark.parametrize(("option", "runs_again"), [("shape", True), ("rate", False)])
def test_scores_are_kept_only_for_an_option_declared_to_leave_them(line_study, option, runs_again):
    said, result = [], line_study(measures=Power, criteria=[]).run()
    revised = equifinal.revise(result, {f"measures.{option}": 3}, say=said.append)
    assert bool(said) == runs_again
    assert_same(revised, line_study(measures=Power(**{option: 3}), criteria=[]).run())


def test_a_run_that_failed_only_on_a_dropped_score_comes_back(line_study):
    measures = ["rmse", {"use": "rmse", "transform": "sqrt"}]
    table = {"x": np.arange(5.0), "y": 2 * np.arange(5.0) + 1}
    result = line_study(table, measures=measures, likelihood="rmse", criteria=[]).run()
    assert result.summary["failed"] > 50
    revised = equifinal.revise(result, {"measures": "rmse"})
    assert_same(revised, line_study(table, measures="rmse", criteria=[]).run())


def test_a_measure_cannot_have_an_option_that_its_section_takes(line_study):
    seasonal = attrs.make_class("Seasonal", {"period": attrs.field(default=12)}, (Power,))
    with pytest.raises(equifinal.InputError, match='has an option "period"'):
        line_study(measures={"use": seasonal, "period": 7})


@attrs.frozen
class Below(equifinal.Criterion):
    limit: float = equifinal.option(1.5)

    def margin(self, scores, directions):
        return self.limit - scores.max(axis=1)


@attrs.frozen
class WithOtherMeanings(Below):
    measure: str = equifinal.option("absolute")


@attrs.frozen
class Named(Below):
    by: tuple[str, ...] = equifinal.option(("rmse",))

    @property
    def measures(self):
        return self.by


@pytest.mark.parametrize("criterion", [Below, WithOtherMeanings, Named])
def test_any_criterion_is_applied_to_each_new_period(line_study, line_data, criterion, tmp_path):
    tables = [{name: x[:rows] for name, x in line_data.items()} for rows in (15, 28, 40)]
    result = line_study(tables[0], measures="rmse", criteria=criterion).run()
    for table in tables[1:]:
        result = equifinal.revise(result, data=table)
    runs = result.runs
    kept = (runs[["rmse", "rmse@15", "rmse@28"]] <= 1.5).all(axis=1)
    assert 0 < kept.sum() < (runs.rmse <= 1.5).sum()
    assert (runs.weight > 0).tolist() == kept.tolist()
    assert len(result.record["study"]["criteria"]) == 3


@pytest.mark.parametrize(
    ("criterion", "key"), [(Below, "measure"), (WithOtherMeanings, "applies-to")]
)
def test_the_advice_on_naming_a_criterions_score_works(line_study, criterion, key):
    keys = {"measures": ["nse", "rmse"], "likelihood": "rmse"}
    with pytest.raises(equifinal.InputError, match=f"set `{key}` to"):
        line_study(**keys, criteria=criterion)
    runs = line_study(**keys, criteria={"use": criterion, key: "rmse"}).run().runs
    assert (runs.weight > 0).tolist() == (runs.rmse <= 1.5).tolist()


def errors_of(result, data, rows):
    """Each run's root mean square error over these rows."""
    runs = result.runs
    series = np.outer(runs.slope, data["x"]) + runs.intercept.to_numpy()[:, None]
    return np.sqrt(((series - data["y"])[:, rows] ** 2).mean(axis=1))


@pytest.mark.parametrize(
    ("validation", "update", "new", "left"),
    [
        ([10, 19], None, range(30, 40), range(10, 20)),
        ([20, 29], None, range(30, 40), range(20, 30)),
        ([20], None, range(30, 40), range(20, 30)),
        ([20, 34], None, range(35, 40), range(20, 35)),
        ([10, 19], [10, 19], range(10, 20), []),
        ([10, 19], [15, 19], range(15, 20), range(10, 15)),
        ([20], [20, 24], range(20, 25), range(25, 40)),
    ],
)
def test_an_update_scores_each_row_once_and_keeps_the_validation_period(
    line_study, line_data, validation, update, new, left
):
    table = {name: x[:30] for name, x in line_data.items()}
    data = {"file": table, "observed": {"y": "y"}, "validation": validation}
    result = line_study(data=data, measures="rmse", criteria=[]).run()
    revised = equifinal.revise(result, update=update, data=line_data)
    old = np.flatnonzero(~result.data.held_out)
    np.testing.assert_allclose(revised.runs.rmse, errors_of(result, line_data, old))
    np.testing.assert_allclose(revised.runs[f"rmse@{new[0]}"], errors_of(result, line_data, new))
    assert np.flatnonzero(revised.data.held_out).tolist() == list(left)
    assert ("validation period" in str(revised)) == (update is not None or len(validation) == 1)


def test_a_stored_period_that_encloses_the_validation_period_is_revised(line_study, line_data):
    data = {"file": line_data, "observed": {"y": "y"}, "validation": [10, 19]}
    result = line_study(data=data, measures="rmse", criteria=[]).run()
    result.record["study"]["measures"][0]["period"] = [0, 39]  # As format 1 allowed.
    revised = equifinal.revise(attrs.evolve(result, study=None), trust=True)
    np.testing.assert_allclose(revised.runs.rmse, errors_of(result, line_data, np.r_[:10, 20:40]))


def test_an_update_does_not_cut_the_validation_period_in_two(line_study, line_data):
    result = line_study(data={"file": line_data, "observed": {"y": "y"}, "validation": 20}).run()
    with pytest.raises(equifinal.InputError, match="in two"):
        equifinal.revise(result, update=[25, 30])


def test_an_update_that_follows_midnight_takes_every_later_row(line_study, line_data):
    table = line_data | {"date": pd.date_range("2001-01-01", periods=40, freq="6h")}
    result = line_study({k: x[:21] for k, x in table.items()}, measures="rmse", criteria=[]).run()
    runs = equifinal.revise(result, data=table).runs
    np.testing.assert_allclose(runs.iloc[:, -2], errors_of(result, line_data, range(21, 40)))


def test_periods_that_are_weighed_differently_do_not_both_count_a_new_one(line_study):
    measures = [{"use": "rmse", "period": [0, 9]}, {"use": "mae", "period": [10, 19]}]
    result = line_study(measures=measures, likelihood=["rmse", "mae"], criteria=[]).run()
    with pytest.raises(equifinal.InputError, match="both would count"):
        equifinal.revise(result, update=20)


def test_an_appended_subject_is_named_with_a_remedy_that_works():
    table = pd.DataFrame({"id": list("aabb"), "t": [0, 1.0] * 2, "y": [0, 1, 0, 1.5]})
    model = {"use": "ode", "states": {"y": 0}, "equations": "dy/dt = k", "experiments": "id"}
    keys = {"parameters": {"k": "uniform(0, 4)"}, "sampler": {"use": "sobol", "runs": 64}}
    result = equifinal.Study(data=table[:2], model=model, measures="mae", **keys).run()
    with pytest.raises(equifinal.InputError, match=r'adds "y" at time 0 of id "b".*data\.file'):
        equifinal.revise(result, data=table)
    runs = equifinal.revise(result, {"data.file": table}).runs
    np.testing.assert_allclose(runs.mae, (abs(runs.k - 1) + abs(runs.k - 1.5)) / 4)


@pytest.mark.parametrize("measure", ["nse", {"use": "gaussian", "sigma": 3}])
@pytest.mark.parametrize("longer_table", [False, True])
def test_updating_in_steps_equals_one_step_with_every_measure(
    line_study, line_data, measure, longer_table
):
    measure = {"use": measure} if isinstance(measure, str) else measure
    criterion = {"use": "threshold", "min": -45 if "sigma" in measure else 0.05}
    keys = {"measures": {**measure, "name": "fit"}, "criteria": criterion}
    if longer_table:
        tables = [{name: x[:rows] for name, x in line_data.items()} for rows in (15, 28, 40)]
        result = line_study(tables[0], **keys).run()
        for table in tables[1:]:
            result = equifinal.revise(result, data=table)
    else:
        result = line_study(
            data={"file": line_data, "observed": {"y": "y"}, "validation": 15}, **keys
        ).run()
        result = equifinal.revise(result, update=[15, 27])
        assert result.bounds.held_out.sum() == 12
        result = equifinal.revise(result, update=28)
    periods = {"fit": [0, 14], "fit@15": [15, 27], "fit@28": [28, 39]}
    at_once = line_study(
        measures=[{**measure, "name": name, "period": period} for name, period in periods.items()],
        criteria=[{**criterion, "measure": name} for name in periods],
        likelihood=list(periods),
    ).run()
    assert at_once.summary["behavioural"] > 20
    assert_same(result, at_once)


def test_a_table_to_update_with_must_hold_the_old_rows_unchanged(line_study, line_data):
    result = line_study({name: x[:20] for name, x in line_data.items()}).run()
    with pytest.raises(equifinal.InputError, match="must begin with the rows"):
        equifinal.revise(result, data={name: x[5:] for name, x in line_data.items()})


def test_no_observation_is_counted_twice(line_study):
    with pytest.raises(equifinal.InputError, match="already scored 30 to 39"):
        equifinal.revise(line_study().run(), update=[30, 39])


@pytest.mark.parametrize(
    "changes",
    [
        {"criteria.min": 0.7999},
        {"criteria": []},
        {"likelihood": []},
        {"measures.shape": 0.5},
        {"data.warmup": 5},
    ],
)
def test_a_targeted_result_cannot_be_loosened(line_study, changes):
    with pytest.raises(equifinal.InputError, match="sought out"):
        equifinal.revise(line_study(sampler=Seeking()).run(), changes)


def test_a_targeted_result_can_be_tightened(line_study):
    result = line_study(sampler=Seeking()).run()
    runs = equifinal.revise(result, {"criteria.min": 0.9, "measures.shape": 2}).runs
    weights = runs.nse**2 * (runs.nse >= 0.9)
    np.testing.assert_allclose(runs.weight, weights / weights.sum())


def test_a_prediction_needs_no_observations_and_keeps_the_weights(line_folder, command):
    command("run", "study.toml", "--out", "first")
    shutil.move("first", "moved")
    (line_folder / "new.csv").write_text("X;note\n20;a\n-3,5;b\n")
    status, printed = command("predict", "moved", "--data", "new.csv", "--out", "new")
    assert status == 0, printed
    runs = equifinal.open_result("moved").runs
    series = np.outer(runs.slope, [20, -3.5]) + runs.intercept.to_numpy()[:, None]
    expected = np.quantile(
        series, [0.05, 0.5, 0.95], axis=0, weights=runs.weight, method="inverted_cdf"
    )
    np.testing.assert_array_equal(
        equifinal.open_result("new").bounds[["q05", "q50", "q95"]].T, expected
    )
    assert json.loads((line_folder / "new/summary.json").read_text())["coverage"] == {}
    assert "is a prediction" in command("revise", "new", "--out", "again")[1]


def test_only_observations_that_were_not_scored_are_judged_as_held_out(line_study, line_data):
    line_data["y"][3] = np.nan
    result = line_study({name: column[:25] for name, column in line_data.items()}).run()
    whole = equifinal.predict(result, line_data)
    assert whole.bounds.held_out.tolist() == [0] * 25 + [1] * 15
    assert whole.summary["crps"] == pytest.approx(result.summary["crps"], rel=1e-12)
    assert "15 held-out observations" in str(whole)
    other = equifinal.predict(result, line_data | {"y": line_data["y"] + 0.1})
    assert other.bounds.held_out.all()


def test_a_scenario_is_named_and_not_judged_against_what_really_happened(line_study, line_data):
    scenario = equifinal.predict(line_study().run(), {"file": line_data, "derived.x": "0.8 * x"})
    assert scenario.bounds.observed.isna().all()
    assert "read with derived.x = 0.8 * x" in str(scenario)
    assert "This is a scenario" in str(scenario)


def test_a_small_overlap_is_known(line_study, line_data):
    table = line_data | {"t": np.arange(40)}
    result = line_study({name: column[:25] for name, column in table.items()}).run()
    later = {name: x[20:] for name, x in table.items()}
    assert equifinal.predict(result, later).bounds.held_out.tolist() == [0] * 5 + [1] * 15
    scenario = equifinal.predict(result, later | {"x": (1 + 1e-9) * later["x"]})
    assert scenario.bounds.observed.isna().all()
    assert '"x" differs at time 20' in str(scenario)


@pytest.mark.parametrize("level", [0, 1e9])
def test_a_precise_replicate_is_held_out(line_study, line_data, level):
    y, again = level + 2 * line_data["x"] + np.random.default_rng(0).normal(0, 0.01, (2, 40))
    result = line_study(line_data | {"y": y}, measures="rmse", criteria=[]).run()
    predicted = equifinal.predict(result, line_data | {"y": again})
    assert predicted.bounds.held_out.all()
    assert "count as a replicate" in str(predicted)


@pytest.mark.parametrize("doubt", ["counts", "corrected", "rounded"])
def test_observations_that_agree_in_part_are_refused_until_the_user_says(
    line_study, line_data, doubt
):
    y = line_data["y"]
    y, other = {
        "counts": np.random.default_rng(0).poisson(1 + 2 * line_data["x"], (2, 40)),
        "corrected": (y, y + (np.arange(40) > 4)),
        "rounded": (y, y.round(2)),
    }[doubt]
    result, table = line_study(line_data | {"y": y}, criteria=[]).run(), line_data | {"y": other}
    with pytest.raises(equifinal.InputError, match=r"agree only in part.*--no-replicate"):
        equifinal.predict(result, table)
    assert equifinal.predict(result, table, replicate=True).bounds.held_out.all()
    assert not equifinal.predict(result, table, replicate=False).data.held_out.any()


@pytest.mark.parametrize("rows", [np.arange(10, 30), np.arange(25)[::-1]])
def test_scored_rows_without_times_are_known_where_they_have_moved(line_study, line_data, rows):
    result = line_study({name: x[:25] for name, x in line_data.items()}).run()
    predicted = equifinal.predict(result, {name: x[rows] for name, x in line_data.items()})
    assert predicted.data.held_out.tolist() == (rows >= 25).tolist()


def test_another_record_that_shares_only_its_zeros_is_held_out(line_study):
    x = np.zeros((2, 40))
    x[0, ::9], x[1, 4::9] = [3, 5, 1, 7, 2], [4, 6, 2, 8]
    result = line_study({"x": x[0], "y": 2 * x[0]}, criteria=[]).run()
    other = equifinal.predict(result, {"x": x[1], "y": 2 * x[1]}).bounds
    assert other.held_out.all()
    assert other.observed.tolist() == (2 * x[1]).tolist()


def test_altering_an_input_is_a_scenario_on_any_rows_and_converting_one_is_not(line_study):
    result, table = line_study().run(), {"x": [11.0, 12], "y": [23.0, 25]}

    def judged(table, **derived):
        changes = {f"derived.{name}": formula for name, formula in derived.items()}
        return equifinal.predict(result, {"file": table, **changes}).bounds.observed.notna().all()

    assert not judged(table, x="1.5 * x")
    assert judged(table, y="y / 2")
    assert judged({"cm": [110.0, 120], "y": table["y"]}, x="cm / 10")


@pytest.mark.parametrize(("amount", "judged"), [(np.nan, True), (4.0, False)])
def test_a_further_dose_is_a_scenario_and_a_further_row_is_not(amount, judged):
    table = {"t": [0, 1, 3, 5], "amt": [9, *[np.nan] * 3], "y": [np.nan, 8, 6, 5]}
    doses = {"y": {"amount": "amt"}}
    result = equifinal.Study(
        data=table,
        model={"use": "ode", "states": {"y": 0}, "equations": "dy/dt = -k * y", "doses": doses},
        parameters={"k": "uniform(0, 1)"},
        sampler={"use": "monte-carlo", "runs": 64},
        measures="rmse",
    ).run()
    added = {"t": 2, "amt": amount, "y": np.nan}
    longer = {name: np.insert(np.array(x, float), 2, added[name]) for name, x in table.items()}
    assert equifinal.predict(result, longer).bounds.observed.notna().any() == judged


def test_a_revision_drops_what_the_sampler_said_of_the_old_weights(line_study):
    result = line_study(sampler={"use": "adaptive", "runs": 2000}).run()
    assert equifinal.revise(result).summary["diagnostics"] == result.summary["diagnostics"] != {}
    assert equifinal.revise(result, {"criteria.min": 0.95}).summary["diagnostics"] == {}


def test_a_prediction_at_later_dates_keeps_the_origin_of_time(
    line_study, line_data, tmp_path, command
):
    table = {"date": pd.date_range("2001-01-01", periods=40), "y": 2 * np.arange(40.0)}
    model = {"use": "equations", "equations": "y = slope * t + intercept"}
    result = line_study(table, model=model).run(tmp_path / "fit")
    grid = ["--times", "2001-01-31..2001-02-02", "--step", 0.5]
    assert command("predict", tmp_path / "fit", *grid, "--out", tmp_path / "grid")[0] == 0
    on_table = equifinal.predict(result, {"date": table["date"][30:33]})
    expected = result.bounds.q50[30:33].tolist()
    assert equifinal.open_result(tmp_path / "grid").bounds.q50[::2].tolist() == expected
    assert on_table.bounds.q50.tolist() == expected


def test_a_model_that_needs_its_rows_cannot_predict_on_a_grid(line_study):
    with pytest.raises(equifinal.InputError, match="only on the rows of a table"):
        equifinal.predict(line_study().run(), times=[0, 0.5])
