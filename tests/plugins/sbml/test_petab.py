"""The import of PEtab problems, against closed forms, PEtab's suite and the petab library."""

import math
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy import stats

import equifinal
from equifinal import Expression
from equifinal_sbml.mathml import Formula
from equifinal_sbml.petab.formulas import translated
from equifinal_sbml.petab.priors import prior_of
from equifinal_sbml.petab.tables import Cell, Row

MANUAL = (Path(__file__).parents[3] / "docs/petab.md").read_text("utf-8")
FILES = dict(re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```$', MANUAL, re.MULTILINE | re.DOTALL))
NOMINAL = {"sampler.use": "design", "sampler.file": "nominal.csv"}
MATH = '<math xmlns="http://www.w3.org/1998/Math/MathML">{}</math>'
#: S decays at the rate k, in a compartment that may grow. `twice` and `t` start as 2 k and S.
GROWING = f"""<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model>
<listOfCompartments><compartment id="V" size="2" constant="false"/></listOfCompartments>
<listOfSpecies><species id="S" compartment="V" initialConcentration="3"/></listOfSpecies>
<listOfParameters><parameter id="k" value="1"/><parameter id="growth" value="0"/>
<parameter id="twice"/><parameter id="t"/></listOfParameters>
<listOfInitialAssignments>
<initialAssignment symbol="t">{MATH.format("<ci>S</ci>")}</initialAssignment>
<initialAssignment symbol="twice">{MATH.format("<apply><plus/><ci>k</ci><ci>k</ci></apply>")}
</initialAssignment></listOfInitialAssignments>
<listOfRules><rateRule variable="V">{MATH.format("<ci>growth</ci>")}</rateRule></listOfRules>
<listOfReactions><reaction id="decay">
<listOfReactants><speciesReference species="S"/></listOfReactants>
<kineticLaw>{MATH.format("<apply><times/><ci>k</ci><ci>S</ci><ci>V</ci></apply>")}</kineticLaw>
</reaction></listOfReactions></model></sbml>"""


def table(*rows):
    return "\n".join(row.replace("|", "\t") for row in rows)


SECOND = {
    "problem.yaml": "format_version: 2.0.0\n"
    "model_files: {m: {location: model.xml, language: sbml}}\n"
    + "".join(
        f"{x}_files: [{x}s.tsv]\n"
        for x in ("condition", "experiment", "mapping", "measurement", "observable", "parameter")
    ),
    "model.xml": GROWING,
    "mappings.tsv": table("petabEntityId|modelEntityId", "volume|V"),
    "conditions.tsv": table(
        "conditionId|targetId|targetValue", "fill|S|5", "fast|k|3 * p", "wide|volume|4 * V"
    ),
    "experiments.tsv": table(
        "experimentId|time|conditionId", "a|0|fill", "a|1|fast", "a|1|wide", "b|0|fast", "b|2|fill"
    ),
    "observables.tsv": table(
        "observableId|observableFormula|noiseFormula|noiseDistribution|noisePlaceholders",
        "amount|S * volume|sd * amount|laplace|sd",
        "kept|twice + 100 * t|p|log-normal",
    ),
    "measurements.tsv": table(
        "observableId|experimentId|time|measurement|noiseParameters",
        *("amount|a|1|14|0.1", "amount|a|2|3|p", "amount|b|2|9|0.2", "amount||1|2|p"),
        *("kept|a|2|500", "kept|b|3|300", "kept|a|inf|400"),
    ),
    "parameters.tsv": table(
        "parameterId|lowerBound|upperBound|nominalValue|estimate", "p|0|1|0.5|true", "q|0|1||true"
    ),
}


@pytest.fixture
def imported(tmp_path, monkeypatch, command):
    """Imports some files into the folder `study`, and gives the status and what was printed."""
    monkeypatch.chdir(tmp_path)

    def run(files, *options):
        for name, text in files.items():
            Path(name).write_text(text, "utf-8")
        return command("import", "problem.yaml", "--out", "study", *options)

    return run


def log_likelihood(folder):
    result = equifinal.load_study(Path(folder, "study.toml"), NOMINAL).run(progress=False)
    return sum(scores[0] for scores in result.ensemble.scores.values())


def test_the_problem_of_the_manual_has_the_likelihood_of_its_closed_form(imported):
    assert imported(FILES)[0] == 0
    rows = pd.read_csv("measurements.tsv", sep="\t")
    on = 0.05 + 0.2 * rows.simulationConditionId.map({"low": 1, "high": 5})
    level = on / (on + 0.5)
    share = level + (0.05 / 0.55 - level) * np.exp(-(on + 0.5) * rows.time)
    median = share * rows.observableParameters.map({"gel1": 8, "gel2": 3})
    expected = stats.lognorm.logpdf(rows.measurement, 0.06, scale=median).sum()
    assert log_likelihood("study") == pytest.approx(expected, abs=1e-3)
    assert (
        re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
        in Path("study/study.toml").read_text()
    )


def test_later_periods_keep_concentrations_and_initial_assignments(imported):
    status, printed = imported(SECOND)
    assert status == 0
    assert "Nothing reads q" in printed
    assert "no value for q" in printed
    Path("study/nominal.csv").write_text("p,q\n0.5,0.1\n")
    amounts = np.array([40 / math.e, 40 * math.exp(-2.5), 10, 6 / math.e])
    expected = stats.laplace.logpdf([14, 3, 9, 2], amounts, [0.1, 0.5, 0.2, 0.5] * amounts).sum()
    expected += stats.lognorm.logpdf([500, 300, 400], 0.5, scale=[502, 303, 502]).sum()
    assert log_likelihood("study") == pytest.approx(expected, abs=1e-4)


def test_in_format_1_a_gap_after_a_pre_equilibration_is_the_models_value(imported):
    conditions = table("conditionId|dose|pA", "rest|7|", "low||", "high|5|0.5")
    assert imported(FILES | {"conditions.tsv": conditions})[0] == 0
    assert tomllib.loads(Path("study/study.toml").read_text())["model"]["conditions"] == {
        "rest": {"dose": 7},
        "low": {"dose": 0},
        "high": {"dose": 5, "pA": 0.5},
    }


@pytest.mark.parametrize(("yes", "no"), [("1.0", "0.0"), ("TRUE", "FALSE")])
def test_estimate_is_read_as_spreadsheets_write_it(imported, yes, no):
    parameters = FILES["parameters.tsv"].replace("0.06\t1", f"0.06\t{no}")
    assert imported(FILES | {"parameters.tsv": parameters.replace("\t1\n", f"\t{yes}\n")})[0] == 0
    assert list(pd.read_csv("study/nominal.csv")) == ["k_basal", "k_dose", "k_off", "gel1", "gel2"]


def test_no_file_is_replaced_unasked_and_no_input_at_all(imported):
    Path("study").mkdir()
    Path("study/nominal.csv").write_text("mine")
    status, printed = imported(FILES)
    assert (status, "--overwrite" in printed) == (2, True)
    assert [(x.name, x.read_text()) for x in Path("study").iterdir()] == [("nominal.csv", "mine")]
    assert imported(FILES, "--overwrite")[0] == 0
    inside = FILES["problem.yaml"].replace("measurements.tsv", "study/measurements.csv")
    files = {"problem.yaml": inside, "study/measurements.csv": FILES["measurements.tsv"]}
    assert "never overwritten" in imported(files, "--overwrite")[1]


@pytest.mark.parametrize(
    ("files", "file", "old", "new", "message"),
    [
        (FILES, "problem.yaml", "version: 1", "version: 3", "must be 1 or 2.0.0"),
        (FILES, "problem.yaml", "[model.xml]", "[model.xml, b.xml]", "several models"),
        (FILES, "problem.yaml", "[model.xml]", "[model.xml", "line 5: this is not valid YAML"),
        (FILES, "problem.yaml", "condition_files", "conditions", 'no key "conditions"'),
        (FILES, "problem.yaml", "[conditions.tsv]", "[c.tsv]", "c.tsv: there is no such file"),
        (FILES, "conditions.tsv", "dose", "k_off", "is in the parameter table"),
        (FILES, "conditions.tsv", "dose", "net", 'the model computes "net"'),
        (FILES, "conditions.tsv", "dose", "dosis", 'nothing reads "dosis"'),
        (FILES, "conditions.tsv", "low\t1", "high\t1", "also defined at conditions.tsv, line 3"),
        (FILES, "conditions.tsv", "low\t1", "low\tA", 'to read "A" here is not supported'),
        (FILES, "measurements.tsv", "\t", ",", "Tabs separate the cells"),
        (FILES, "measurements.tsv", "preequil", "preEquil", "PEtab spells the column"),
        (FILES, "measurements.tsv", "\t0.5\t", "\t0,5\t", 'line 3, column "time": "0,5" is not'),
        (FILES, "measurements.tsv", "\t0.5\t", "\t-1\t", "before the start"),
        (FILES, "measurements.tsv", "gel2", "gel3", '"gel3" is not a number or in the parameter'),
        (FILES, "measurements.tsv", "gel2", "gel2;1", "is 1, and this gives 2"),
        (FILES, "observables.tsv", "* pA", "* pB", '"pB" is in neither'),
        (FILES, "observables.tsv", "* pA", "pA", '"pA" is out of place'),
        (FILES, "observables.tsv", "* pA", "* erf(pA)", 'no function "erf"'),
        (FILES, "observables.tsv", "* pA", "* " + "(" * 999, "nested over 50 deep"),
        (FILES, "parameters.tsv", "0.001", "0", "on a log scale a lower one above 0"),
        (FILES, "parameters.tsv", "k_off", "pA", "no constant parameter"),
        (FILES, "parameters.tsv", "k_off", "k_on", '"k_off" has no value'),
        (SECOND, "problem.yaml", "sbml", "pysb", 'models in "pysb" are not supported'),
        (SECOND, "problem.yaml", "\n", "\nextensions: {sciml: {}}\n", '"sciml" is not supported'),
        (SECOND, "conditions.tsv", "\tk\t", "\tkk\t", '"targetId": nothing reads "kk"'),
        (SECOND, "mappings.tsv", "\tV", "\tdecay.k", "no local parameter"),
        (SECOND, "experiments.tsv", "1\twide", "1\tfast", 'another condition sets "k"'),
        (SECOND, "parameters.tsv", "0\t1\t0.5", "0\tinf\t0.5", "needs finite bounds"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_fault_is_named_and_nothing_is_written(imported, files, file, old, new, message):
    status, printed = imported(files | {file: files[file].replace(old, new)})
    assert (status, message in printed) == (2, True), printed
    assert not Path("study").exists()


@pytest.fixture(scope="module")
def library():
    return pytest.importorskip("petab.v1")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_library_finds_the_problem_of_the_manual_valid(library, imported):
    imported(FILES)
    assert not library.lint_problem(library.Problem.from_yaml("problem.yaml"))


@pytest.mark.parametrize(
    "text",
    [
        "-a^b^c + a^-b - (a - b - c) / a / c * +1.5e-1",
        "piecewise(1, a > b || a < c && b < c, 2, !(a < c), 3) + piecewise(a, true, b)",
        "log(a) + log(b, c) + ln(c) + log2(a) + log10(b) + sqrt(c) + pow(a, b) + sign(-a)",
        "min(a, b) + max(a, c) * abs(-a) + cot(a) + arcsinh(b) + sech(c) + arccoth(b)",
    ],
)
def test_a_formula_has_the_value_that_the_library_gives_it(library, text):
    values = {"a": 0.7, "b": 1.9, "c": 1.2}
    theirs = library.math.sympify_petab(text)
    expected = float(theirs.subs({x: values[x.name] for x in theirs.free_symbols}))
    assert Expression(translated(Cell(text, ""), Formula).text).evaluate(values) == pytest.approx(
        expected
    )


def test_comparisons_go_from_left_to_right():
    assert Expression(translated(Cell("3 > 2 > 1", ""), Formula).text).evaluate() == 0


@pytest.mark.parametrize(
    ("scale", "kind", "numbers", "unbounded", "base"),
    [
        ("lin", "", "", stats.uniform(0, 99), None),
        ("log10", "", "", stats.uniform(-9, 99), 10),
        ("log10", "uniform", "1;99", stats.uniform(1, 98), None),
        ("log10", "parameterScaleUniform", "0;1", stats.uniform(0, 1), 10),
        ("log10", "parameterScaleNormal", "0.5;2", stats.norm(0.5, 2), 10),
        ("log", "parameterScaleLaplace", "1;2", stats.laplace(1, 2), math.e),
        ("lin", "parameterScaleLaplace", "1;2", stats.laplace(1, 2), None),
        ("log10", "normal", "3;2", stats.norm(3, 2), None),
        ("log10", "logNormal", "1;2", stats.norm(1, 2), math.e),
        ("lin", "logLaplace", "1;2", stats.laplace(1, 2), math.e),
    ],
)
def test_a_prior_of_format_1_is_on_its_scale_and_within_its_bounds(
    scale, kind, numbers, unbounded, base
):
    cells = {"parameterScale": scale, "lowerBound": "0.5", "upperBound": "20"}
    row = Row(cells | {"objectivePriorType": kind, "objectivePriorParameters": numbers}, "")
    values = np.array([0.5, 2, 5, 20])
    below = unbounded.cdf(np.log(values) / math.log(base) if base else values)
    expected = (below - below[0]) / (below[-1] - below[0])
    assert_allclose(equifinal.prior(prior_of(row, 1)).cdf(values), expected, atol=1e-12)


def suite_case(shared_data, command, folder, version, number):
    case = shared_data / f"petab/test_suite/v{version}.0.0/{number:04}"
    assert command("import", case / f"_{case.name}.yaml", "--out", folder)[0] == 0
    return yaml.safe_load((case / f"_{case.name}_solution.yaml").read_text())


@pytest.mark.parametrize(("version", "number"), [(1, 7), (1, 18), (2, 16), (2, 22), (2, 23)])
def test_a_case_of_the_suite_has_its_likelihood(shared_data, command, tmp_path, version, number):
    solution = suite_case(shared_data, command, tmp_path, version, number)
    assert log_likelihood(tmp_path) == pytest.approx(solution["llh"], abs=solution["tol_llh"])


@pytest.mark.parametrize("number", [24, 25])
def test_the_priors_of_format_2_have_the_suites_densities(shared_data, command, tmp_path, number):
    expected = suite_case(shared_data, command, tmp_path, 2, number)["log_prior"]
    priors = tomllib.loads((tmp_path / "study.toml").read_text())["parameters"]
    nominal = pd.read_csv(tmp_path / "nominal.csv").iloc[0]
    found = {name: equifinal.prior(priors[name]).log_density(x) for name, x in nominal.items()}
    assert found == pytest.approx(expected)
