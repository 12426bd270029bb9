import json
import shutil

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


def test_a_changed_model_is_refused(line_folder, command):
    command("run", "study.toml", "--out", "first")
    (line_folder / "model.py").write_text("def line(x, slope, intercept):\n    return slope * x\n")
    for arguments in ["revise"], ["predict", "--data", "line.csv"]:
        assert "have changed since" in command(*arguments, "first", "--out", "new")[1]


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
    with pytest.raises(equifinal.InputError, match="already scored 0 to 39"):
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


@pytest.mark.parametrize("rounded", [False, True])
def test_a_small_overlap_is_known_even_if_digits_were_lost(line_study, line_data, rounded):
    table = line_data | {"t": np.arange(40)}
    result = line_study({name: column[:25] for name, column in table.items()}).run()
    later = {name: x[20:].round(3) if rounded else x[20:] for name, x in table.items()}
    assert equifinal.predict(result, later).bounds.held_out.tolist() == [0] * 5 + [1] * 15
    assert equifinal.predict(result, later | {"x": 1.2 * later["x"]}).bounds.observed.isna().all()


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
