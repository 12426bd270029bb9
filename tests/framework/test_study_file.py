import itertools

import pandas as pd
import pytest

import equifinal


def test_a_study_file_and_python_give_the_same_result(line_folder, line_study, monkeypatch):
    monkeypatch.chdir(line_folder.parent)
    from_file = equifinal.load_study(line_folder / "study.toml").run()
    assert from_file.runs.equals(line_study().run().runs)
    assert not from_file.runs.equals(line_study(seed=1).run().runs)


def test_a_dataframe_alone_is_enough_when_names_match(line_study, line_data):
    model = {"use": lambda x, slope, intercept: slope * x + intercept, "outputs": "y"}
    assert (
        line_study(data=pd.DataFrame(line_data), model=model)
        .run()
        .runs.equals(line_study().run().runs)
    )


def test_changes_reach_any_key(line_folder):
    changes = {"sampler.runs": 50, "criteria.1.min": 0.1, "parameters.slope": 2, "seed": 4}
    study = equifinal.load_study("study.toml", changes).run().record["study"]
    assert (study["sampler"]["runs"], study["criteria"][0]["min"]) == (50, 0.1)
    assert (study["parameters"]["slope"], study["seed"]) == (2, 4)


def test_constraints_hold_in_every_draw(line_study):
    runs = line_study(constraints="intercept < slope").run().runs
    assert len(runs) == 300
    assert (runs.intercept < runs.slope).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "monte-carlo",
            "monte-carl",
            '[sampler]: no sampler is named "monte-carl". Did you mean "monte-carlo"?',
        ),
        ("runs = 300", "run = 300", '[sampler]: there is no option "run". Did you mean "runs"?'),
        ("runs = 300", 'runs = "many"', '"runs" must be a whole number, not "many"'),
        ("runs = 300", "runs = 2.5", '"runs" must be a whole number, not 2.5'),
        ("runs = 300", "runs = true", '"runs" must be a whole number, not true'),
        ("runs = 300", "runs = 0", '"runs" must be a'),
        ("runs = 300", "runs = ", "not valid TOML"),
        ('use = "monte-carlo"', "", '[sampler]: "use" is missing'),
        ("[sampler]", "[samplers]", 'a study has no "samplers". Did you mean "sampler"?'),
        ("min = 0.8", 'min = 0.8\nlikelihood = ["nse"]', "Move it above the first section"),
        ("min = 0.8", 'min = 0.8\nmeasure = "NSE2"', '[[criteria]]: no score is named "NSE2"'),
        ('use = "nse"', 'use = "nse"\nname = "slope"', 'already has a column "slope"'),
        ('"uniform(1, 3)"', '"unifrom(1, 3)"', "[parameters] slope: "),
        ('"uniform(1, 3)"', "[1, 3]", "[parameters] slope: a list is no prior"),
        ('"uniform(1, 3)"', "nan", "[parameters] slope: a fixed value must be finite"),
        ("line.csv", "lines.csv", "lines.csv"),
        ('y = "y"', 'y = "yy"', '"yy"'),
        ('y = "y" }', 'y = "y" }\nwarmup = 40', "[data]: a warm-up of 40 leaves none"),
        ('y = "y" }', 'y = "y" }\ninputs = { z = "x" }', '[data]: the model has no input "z"'),
        ("model.py:line", "model.py:lime", '[model]: model.py has no "lime". Did you mean "line"?'),
        ("model.py:line", "model.py", "must name a file or module and an object"),
        ("model.py:line", "nothing.py:line", 'there is no file "nothing.py"'),
    ],
)
def test_a_slip_is_named_with_its_place_and_nothing_is_written(
    line_folder, command, old, new, message
):
    study = line_folder / "study.toml"
    study.write_text(study.read_text().replace(old, new))
    status, printed = command("run", "study.toml", "--out", "out")
    assert status == 2
    assert message in printed
    assert not (line_folder / "out").exists()


def test_an_error_in_a_model_file_names_its_line(line_folder, command):
    (line_folder / "model.py").write_text("import math\nmath.log(0)\n")
    status, printed = command("run", "study.toml")
    assert status == 2
    assert "(model.py, line 2)" in printed


@pytest.mark.parametrize(
    ("days", "message"),
    [
        ([1, 2, 2, 3], "2001-01-02 stands twice"),
        ([4, 3, 2, 1], "2001-01-03 comes after 2001-01-04"),
        ([1, 2, 4, 5], "from 2001-01-02 to 2001-01-04"),
    ],
)
def test_a_stepping_model_refuses_doubled_unsorted_or_skipped_days(days, message):
    table = {
        "date": [f"2001-01-0{day}" for day in days],
        "rain": [1.0] * 4,
        "pet": [1.0] * 4,
        "flow": [1.0, 2, 3, 4],
    }
    with pytest.raises(equifinal.InputError, match=message):
        equifinal.Study(data=pd.DataFrame(table), model="hymod", sampler="sobol", measures="nse")


SLIPS = {
    "runs =": ("rnus =", 'there is no option "rnus"'),
    "[data]": ("seed = -1\nconstraints = ['slope <']\n[data]", '"seed" must be at least 0'),
    "uniform(1, 3)": ("uniform(3, 1)", "[parameters] slope"),
    '"nse"': ('"nsee"', 'no measure is named "nsee"'),
    'y = "y"': ('y = "yy"', 'there is no column "yy"'),
    "intercept =": ("intercpt =", '"intercpt"'),
    "min = 0.8": ('min = "high"', '"min" must be a number'),
}


def with_slips(folder, slips):
    study = folder / "study.toml"
    for old, new in slips.items():
        study.write_text(study.read_text().replace(old, new))
    with pytest.raises(equifinal.InputError) as raised:
        equifinal.load_study("study.toml")
    return str(raised.value)


@pytest.mark.parametrize("chosen", [*itertools.combinations(SLIPS, 2), tuple(SLIPS)], ids=" ".join)
def test_no_slip_hides_another(line_folder, chosen):
    message = with_slips(line_folder, {old: SLIPS[old][0] for old in chosen})
    assert [SLIPS[old][1] for old in chosen if SLIPS[old][1] not in message] == []
    assert ("in the constraint" in message) == ("[data]" in chosen)


@pytest.mark.parametrize(
    "slips",
    [
        {"line.csv": "no.csv"},
        {"model.py:line": "model.py:lime"},
        {'"nse"': '"gausian"', "intercept =": 'sigma = "halfnormal(1)"\nintercept ='},
        {"runs = 300": 'file = "no.csv"', "monte-carlo": "design", "slope =": "# slope ="},
        {"uniform(1, 3)": "uniform(3, 1)", "[data]": "constraints = ['slope > 2']\n[data]"},
    ],
)
def test_one_slip_causes_no_complaints_about_what_is_right(line_folder, slips):
    assert "things need mending" not in with_slips(line_folder, slips)


def test_columns_are_checked_though_the_model_is_wrong(line_folder):
    message = with_slips(line_folder, {"model.py:line": "model.py:lime", 'y = "y"': 'y = "yy"'})
    assert "2 things need mending" in message


def test_a_function_of_daily_inputs_refuses_a_skipped_day_unless_told(line_study, line_data):
    table = line_data | {"date": pd.date_range("2020-01-01", periods=41).delete(19)}
    with pytest.raises(equifinal.InputError, match=r"2020-01-19 to 2020-01-21.*uneven = true"):
        line_study(table)
    told = line_study(data={"file": table, "observed": {"y": "y"}, "uneven": True})
    assert told.run().runs.equals(line_study().run().runs)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dat": pd.DataFrame({"y": [1, 2]})}, 'no "dat". Did you mean "data"'),
        ({"constraint": []}, 'Did you mean "constraints"'),
        ({"sampler": ("sobol", "grid")}, "named by text, not by"),
        ({"model": ("hymod", "gr4j")}, "named by text, not by"),
        ({"observations": [{"file": "a.csv", "likelihood": ["nse"]}]}, "above the first section"),
        ({"learners": [{"use": "ols", "constraints": ["a < 1"]}]}, "above the first section"),
        ({"measures": [{"use": "nse", "transform": "lgo"}], "data": 3}, 'Did you mean "log"'),
        ({"parameters": {"slope": "choice([[1, 2], [3]])"}}, "is not allowed here"),
        ({"parameters": {"slope": "choice([1, 2], weights=[[1], [2]])"}}, "is not allowed here"),
        ({"parameters": {"slope": 10**400}}, "must be finite"),
        ({"parameters": {"slope": "normal(0, x1)", "intercept": 0}}, r'\[parameters\]: .*"x1"'),
    ],
)
def test_a_mistake_in_a_script_is_named_with_its_place(line_study, keys, message):
    with pytest.raises(equifinal.InputError, match=message):
        line_study(**keys)
