import html
import re

import attrs
import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import equifinal
import equifinal_report
from equifinal_report.privacy import without_folders


@pytest.fixture(scope="module")
def page(read, glue):
    return read(glue)


@pytest.fixture
def add_sections(monkeypatch):
    listed = equifinal.listed

    def add(sections):
        ours = {"section": {**listed("section"), **sections}}
        monkeypatch.setattr(equifinal, "listed", lambda kind: ours.get(kind) or listed(kind))

    return add


def test_the_finding_comes_first_and_the_record_last(page, glue):
    table = glue.bounds
    held = ((table.q05 <= table.observed) & (table.observed <= table.q95)).mean()
    kept = (glue.runs.nse >= 0.9).sum()
    assert page.within("h1") == [
        f"{kept} of 600 runs are behavioural, and their bounds hold {held:.0%} of the observations"
    ]
    titles = [text for text in page.within("h2") if not text.isdigit()]
    assert (titles[0], titles[-1]) == ("Prediction bounds", "The record of choices")


def test_the_table_has_the_weighted_mean(page, glue):
    runs = glue.runs
    assert page.row("slope")[0] == f"{np.average(runs.slope, weights=runs.weight):.2f}"


def test_the_record_has_every_choice(page):
    record = page.text.rpartition("The record of choices")[2]
    for choice in ("uniform(-3, 5)", "monte-carlo: runs = 600", "min = 0.9", "Seed 0", "shape = 1"):
        assert choice in record
    assert f"numpy {np.__version__}" in record


def test_the_page_fetches_nothing_and_its_links_resolve(page):
    assert not {"script", "link", "iframe", "img"} & set(page.tags)
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    links += re.findall(r"url\((.*?)\)", page.html)
    assert links
    assert set(links) <= {f"#{each}" for each in ids}


def test_a_folder_and_its_reopened_result_give_the_same_bytes(page, glue, tmp_path):
    equifinal.save_result(glue, tmp_path)
    assert (tmp_path / "report.html").read_bytes() == page.html.encode()
    with matplotlib.rc_context({"font.size": 20, "axes.grid": True, "text.usetex": True}):
        assert equifinal_report.report(equifinal.open_result(tmp_path)).html == page.html
        assert matplotlib.rcParams["font.size"] == 20


def test_a_notebook_gets_the_page_in_a_frame(page):
    frame = equifinal_report.Report(page.html)._repr_html_()
    inner = re.fullmatch(r'<iframe [^<>]*srcdoc="([^"<>]*)"></iframe>', frame)[1]
    assert html.unescape(inner).endswith(page.html.partition("<head>")[2])


def test_names_in_any_script_stay_text(read, study):
    names = ["<script>alert(1)</script>", "$a_{", "透水係数", "معامل", "प्रवाह"]

    class Odd(equifinal.Model):
        parameters = tuple(equifinal.Parameter(name, "uniform(0, 1)", unit="<i>") for name in names)
        inputs, outputs = ("x",), ("$</text>$",)

        def bind(self, data):
            return lambda values, *_: (values.sum(axis=1)[:, None] * data.inputs["x"])[:, :, None]

    page = read(study(model=Odd(), parameters=None, data={"observed": {"$</text>$": "y"}}).run())
    assert not {"script", "i"} & set(page.tags)
    assert {*names, "$</text>$"} <= set(page.within("text"))
    assert page.row("<script>alert(1)</script> [<i>]")


def test_no_folder_is_named(read, study, tmp_path):
    folder = tmp_path / "secret project"
    folder.mkdir()
    equifinal.write_csv(folder / "line.csv", {"x": np.arange(9.0), "y": np.arange(9.0)})
    (folder / "model.py").write_text(
        "def line(x, slope, intercept):\n"
        "    if slope > 2.9:\n"
        "        open(__file__ + '.missing')\n"
        "    return slope * x + intercept\n"
    )
    model = {"use": "python", "function": f"{folder / 'model.py'}:line"}
    page = read(study(table=folder / "line.csv", model=model, criteria=None).run(workers=1))
    for name in ("line.csv", "model.py:line", "model.py.missing"):
        assert name in page.text
    for part in ("secret", "project", tmp_path.name):
        assert part not in page.html


@pytest.mark.parametrize("folder", [r"C:\Users\me\my work", r"\\server\my share", "D:/my work"])
def test_no_folder_of_windows_is_named(folder):
    path = folder + r"\rain.csv"
    assert (
        without_folders(f'no "{path}", and no {path!r}') == """no "rain.csv", and no 'rain.csv'"""
    )


def test_plugins_add_sections_and_a_fault_costs_only_its_own(read, glue, add_sections):
    def drawing():
        figure = Figure()
        figure.subplots().set_title("their figure")
        return figure

    def sound(result):
        table = {"name": ["<b>"], "count": [np.int64(12345)], "share": [1 / 3]}
        figures = [("fails", lambda: 1 / 0), ("works", drawing)]
        return equifinal.Section("<Theirs>", ["a < b"], [table], figures, "if x:\n  y")

    sections = {"broken": lambda result: {}["key"], "sound": sound, "silent": lambda result: None}
    add_sections(sections)
    with pytest.warns(UserWarning, match="left out") as warned:
        page = read(attrs.evolve(glue, findings={"theirs": equifinal.Finding(text="Mind this.")}))
    assert len(warned) == 2
    assert 'The section "broken" is left out of the report: it raised KeyError' in page.text
    assert page.row("<b>") == ["12,345", "0.3333"]
    for text in ("<Theirs>", "a < b", "their figure", "Mind this.", "The record of choices"):
        assert text in page.text
    assert "<pre>if x:\n  y</pre>" in page.html


def test_a_section_says_where_it_stands_and_what_it_stands_for(read, glue, add_sections):
    @equifinal_report.section("Scores and criteria", order=1, finding="absent")
    def absent(result):
        yield "Never said."

    def theirs(title, text, **keys):
        return lambda result: equifinal.Section(title, [text], **keys)

    needless = ["prediction-bounds", "estimates", "correlations"]
    sections = {"usual": theirs("Usual", "Fourth.", findings=["ours"], replaces=needless)}
    sections["joined"] = theirs("Early", "Third.", order=16)
    sections["early"] = theirs("Early", "Second.", order=15)
    add_sections(sections | {"opening": theirs("", "First.", order=3), "absent": absent})
    page = read(attrs.evolve(glue, findings={"ours": equifinal.Finding(text="Never said.")}))
    titles = [text for text in page.within("h2") if not text.isdigit()]
    assert titles == ["Early", "Usual", "The record of choices"]
    assert re.search("First.*<nav.*Second.*Third.*Fourth", page.html, re.DOTALL)
    assert "Never said." not in page.text


@pytest.mark.slow
def test_a_million_runs_of_thirty_parameters_stay_small(read, glue):
    rng, count = np.random.default_rng(1), 1_000_000
    parameters = {f"p{index}": rng.random(count) for index in range(30)}
    scores = 1 - parameters["p0"] * rng.random(count)
    ensemble = equifinal.Ensemble(
        np.arange(count),
        np.zeros(count, dtype=np.int64),
        parameters,
        {"nse": scores},
        scores[:, None] - 0.995,
        np.zeros(count),
        np.log(scores),
    )
    priors = {"parameters": dict.fromkeys(parameters, "uniform(0, 1)")}
    record = {**glue.record, "study": glue.record["study"] | priors}
    page = read(attrs.evolve(glue, ensemble=ensemble, record=record, findings={}))
    assert "p29" in page.within("text")
    assert len(page.html.encode()) < 2_000_000
