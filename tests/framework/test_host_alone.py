"""With no tables plugin, the host takes DataFrames and arrays, and gives the same results."""

import importlib.metadata
import importlib.util

import attrs
import numpy as np
import pandas as pd
import pytest

import equifinal
from equifinal._registry import registry


@pytest.fixture
def alone(monkeypatch):
    def switch(plugins=("distributions", "glue")):
        points = importlib.metadata.entry_points(group="equifinal")
        kept = [point for point in points if point.name in ("equifinal", *plugins)]
        monkeypatch.setattr(importlib.metadata, "entry_points", lambda group: kept)
        registry.cache_clear()

    yield switch
    registry.cache_clear()


DAYS = pd.date_range("2020-01-01", periods=40)


@pytest.mark.parametrize(
    ("times", "keys"),
    [
        ({}, {"warmup": 3}),
        ({"date": DAYS}, {"validation": "2020-02"}),
        ({"hours": np.arange(40) ** 2}, {"time": "hours"}),
    ],
)
def test_arrays_give_the_result_that_the_tables_plugin_does(
    alone, line_study, line_data, times, keys, tmp_path
):
    table = pd.DataFrame({**times, "X": line_data["x"], "Y": line_data["y"], "note": "a"})
    table.loc[7, "Y"] = np.nan
    data = {"file": table, "inputs": {"x": "X"}, "observed": {"y": "Y"}, **keys}
    expected = line_study(data=data).run()
    alone()
    line_study(data=data).run(tmp_path)
    result = equifinal.open_result(tmp_path)
    assert result.runs.equals(expected.runs)
    pd.testing.assert_frame_equal(result.bounds, expected.bounds, check_dtype=False)


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({}, {"file": "line.csv"}, r"pip install \./plugins/tables"),
        ({}, {"observed": {"y": "yy"}}, 'column "yy"'),
        ({}, {"inputs": {"z": "x"}}, 'input of the model "z"'),
        ({"x": np.full(40, np.nan)}, {}, "x is missing"),
        ({"x": ["1"] * 40}, {}, 'no suitable column "x"'),
        ({"x": [1.0]}, {}, "of one length"),
        ({"x": [], "y": []}, {}, "not empty"),
        ({}, {"file": np.ones((40, 2))}, "a DataFrame or a dict of arrays"),
        ({"y": np.r_[np.ones(39), np.inf]}, {}, '"y", row 40: this value is infinite'),
        ({"date": DAYS[::-1]}, {}, "times that rise"),
        ({"date": DAYS.delete(5).append(DAYS[-1:].shift(1))}, {}, "rise evenly"),
        ({"date": DAYS.astype(str)}, {}, "datetime64"),
        ({"date": DAYS.tz_localize("Asia/Tokyo")}, {}, "datetime64"),
    ],
)
def test_what_the_host_cannot_read_is_refused(alone, line_study, line_data, columns, keys, message):
    alone()
    with pytest.raises(equifinal.InputError, match=message):
        line_study(data={"file": line_data | columns, "observed": {"y": "y"}, **keys})


def test_what_comes_from_an_absent_plugin_says_what_to_install(
    alone, line_study, monkeypatch, command
):
    alone()
    with pytest.raises(equifinal.InputError, match=r"\./plugins/surrogates"):
        line_study(learners=["ols"])
    assert "./plugins/revise ./plugins/tables" in command("revise", "result")[1]
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(equifinal.InputError, match=r"\./plugins/tables"):
        _ = equifinal.read_table


def test_a_results_study_runs_on_its_draws_and_on_other_data(line_folder, line_study):
    first = equifinal.load_study("study.toml").run("first")
    stricter = {"use": "threshold", "min": 0.9}
    again = equifinal.Study.of(equifinal.open_result("first"), criteria=stricter).run_on(first)
    assert again.runs.equals(line_study(criteria=stricter).run().runs)
    with pytest.raises(TypeError, match="positional"):
        equifinal.Study.of(first, {"sampler.runs": 16})
    study = equifinal.Study.of(first)
    at_zero = attrs.evolve(first.data, inputs={"x": np.zeros(40)})
    median = equifinal.weighted_quantiles(first.runs.intercept, first.runs.weight, [0.5])
    assert (study.with_data(at_zero).run_on(first).bounds.q50 == median[0]).all()
    strangers = attrs.evolve(first, study=None, record=first.record | {"checksums": {}})
    with pytest.raises(equifinal.InputError, match="not made by this user"):
        equifinal.Study.of(strangers)


@pytest.mark.parametrize("text", ["Student_T(3)", "scipy.norm()", "normal(mu, 1, low=0)"])
def test_a_rarer_prior_says_what_to_install(alone, text):
    alone(plugins=())
    assert equifinal.prior("normal(0, 1, low=0)").low == 0
    with pytest.raises(equifinal.InputError, match=r"pip install \./plugins/distributions"):
        equifinal.prior(text, ["mu"])


def test_draws_serve_only_the_priors_and_the_target_that_they_came_from(line_study, tmp_path):
    first = line_study().run()
    wider = {"slope": "uniform(0, 9)", "intercept": "uniform(-3, 5)"}
    with pytest.raises(equifinal.InputError, match='"parameters" differs'):
        equifinal.Study.of(first, parameters=wider).run_on(first)
    steered = line_study(sampler={"use": "adaptive", "runs": 1000}).run()
    with pytest.raises(equifinal.InputError, match='"criteria" differs'):
        equifinal.Study.of(steered, criteria=[]).run_on(steered)


def test_one_scenario_does_not_replace_another_unasked(line_study, tmp_path):
    first = line_study().run()
    one, other = (attrs.evolve(first.data, inputs={"x": np.full(40, x)}) for x in (1.0, 2.0))
    first.study.with_data(one).run_on(first, tmp_path)
    first.study.with_data(one).run_on(first, tmp_path)
    with pytest.raises(equifinal.InputError, match="another study"):
        first.study.with_data(other).run_on(first, tmp_path)


def test_a_results_study_finds_its_files_from_another_folder(line_folder, monkeypatch):
    first = equifinal.load_study("study.toml").run()
    monkeypatch.chdir(line_folder.parent)
    assert equifinal.Study.of(first).run_on(first).runs.equals(first.runs)


def test_a_study_on_other_data_keeps_it_when_its_code_is_edited(line_folder):
    study = equifinal.load_study("study.toml")
    other = study.with_data(attrs.evolve(study.dataset, inputs={"x": np.zeros(40)}))
    for file in line_folder.glob("*.py"):
        file.write_text(file.read_text() + "\n# Edited.\n")
    assert (other.simulate({"slope": 2, "intercept": 1}).y == 1).all()
    with pytest.raises(equifinal.InputError, match="this study predicts"):
        other.dry_run()


def test_a_results_study_reads_the_table_that_replaces_its_own(line_study):
    first = line_study().run()
    columns = {"x": first.data.inputs["x"], "y": first.data.cells["y"].values + 1}
    table = {"file": columns, "observed": {"y": "y"}}
    again = equifinal.Study.of(first, data=table).run_on(first)
    assert again.runs.equals(line_study(data=table).run().runs)
    assert not again.runs.equals(first.runs)


def test_slips_in_working_from_a_result_are_refused(line_study):
    first = line_study().run()
    study, x = first.study, first.data.inputs["x"]
    for slip, advice in [
        (lambda: equifinal.Study.of("first"), "open_result"),
        (lambda: study.run_on("first"), "open_result"),
        (lambda: study.run_on(first, kept=["nse"]), "`kept` is a dict"),
        (lambda: study.with_data(pd.DataFrame({"x": x})), "equifinal.predict"),
        (lambda: study.with_data(attrs.evolve(first.data, inputs={"x": x, "X": x})), "inputs"),
        (lambda: study.with_data(attrs.evolve(first.data, inputs={"x": x[1:]})), "value a row"),
    ]:
        with pytest.raises(equifinal.InputError, match=advice):
            slip()
