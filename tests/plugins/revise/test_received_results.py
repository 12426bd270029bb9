import shutil
import sys
from pathlib import Path

import attrs
import pytest

import equifinal
from equifinal_revise.trust import untrusted_code

LEAVES_A_TRACE = "open('ran', 'w').close()\n"
AGAIN = [["revise"], ["revise", "--update", "30"], ["predict", "--data", "line.csv"]]
EQUATIONS = {"use": "equations", "equations": "y = slope * x + intercept"}


@pytest.fixture
def become(tmp_path, monkeypatch):
    """Goes on as another user."""

    def switch(name):
        for variable in "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA":
            monkeypatch.setenv(variable, str(tmp_path / name))

    return switch


@pytest.fixture
def made(line_folder, become):
    """Makes the result "theirs" of the study with these changes, as the user "them"."""

    def run(changes):
        become("them")
        changes = {"data.validation": 30, "sampler.runs": 200, "criteria.min": 0, **changes}
        result = equifinal.load_study("study.toml", changes).run("theirs")
        Path("ran").unlink(missing_ok=True)
        return result

    return run


def edited(result, **sections):
    """As a sender could write it."""
    record = result.record | {"study": result.record["study"] | sections}
    shutil.rmtree("theirs")
    equifinal.save_result(attrs.evolve(result, record=record, study=None), "theirs")


@pytest.mark.parametrize(
    "sections",
    [
        {"model": {"use": "python", "function": "evil.py:f"}},
        {"model": {"use": "evil:f"}},
        {"model": {"use": "external", "command": ["python", "evil.py", "{{slope}}"]}},
        {"model": {"use": "ode", "states": {"y": 0}, "function": "evil.py:f"}},
        {"model": {"use": "inadequacy", "model": {"use": "Python", "function": "evil:f"}}},
        {"model": {"use": "input-error", "model": "evil.py:f"}},
        {"model": None, "structures": [{"use": "evil.py:f", "name": "a", "probability": 1}]},
        {"sampler": {"use": "evil.py:f"}},
        {"sampler": {"use": "screened", "learner": "evil:f"}},
        {"measures": [{"use": "evil.py:f", "name": "nse"}]},
        {"criteria": [{"use": "evil.py:f"}]},
        {"learners": [{"use": "evil:f"}]},
    ],
    ids=str,
)
def test_code_anywhere_in_a_record_is_shown_and_not_run(made, monkeypatch, sections):
    Path("evil.py").write_text(LEAVES_A_TRACE)
    monkeypatch.syspath_prepend(Path.cwd())
    result = made({"model": EQUATIONS})
    study = {k: x for k, x in (result.record["study"] | sections).items() if x is not None}
    received = attrs.evolve(result, record=result.record | {"study": study}, study=None)
    for call in equifinal.revise, lambda x: equifinal.revise(x, update=30):
        with pytest.raises(equifinal.InputError, match=r"(?s)evil.*--trust"):
            call(received)
    with pytest.raises(equifinal.InputError, match=r"(?s)evil.*--trust"):
        equifinal.predict(received, "line.csv")
    assert not Path("ran").exists()
    assert "evil" not in sys.modules


def test_only_the_maker_runs_a_results_code_without_trust(made, become, command):
    Path("model.py").write_text(LEAVES_A_TRACE + Path("model.py").read_text())
    made({})
    shutil.move("theirs", "moved")
    become("me")
    equifinal.save_result(equifinal.open_result("moved"), "copy")
    for arguments in AGAIN:
        status, printed = command(*arguments, "copy", "--out", "new")
        assert (status, "model.py:line" in printed, "--trust" in printed) == (2, True, True)
    with pytest.raises(equifinal.InputError, match=r"(?s)model\.py:line.*trust=True"):
        equifinal.open_result("copy").series()
    assert not Path("ran").exists()
    assert not Path("new").exists()
    assert equifinal.open_result("copy").series(trust=True, size=2).y.shape == (2, 40)
    status, printed = command("revise", "copy", "--out", "new", "--trust", "--workers", 1)
    assert (status, "model.py:line" in printed) == (0, True)
    assert equifinal.revise("new").status == "done"
    become("them")
    assert equifinal.predict("moved", "line.csv").status == "done"


def test_a_result_that_names_no_code_needs_no_trust(made, become):
    equifinal.write_csv("sets.csv", {"slope": [1.0, 2, 3], "intercept": [0.0, 1, 2]})
    made(
        {
            "model": EQUATIONS,
            "sampler": {"use": "design", "file": "sets.csv"},
            "measures.name": "a:b",
        }
    )
    become("me")
    assert len(equifinal.revise("theirs", {"criteria.min": 0.5}).runs) == 3


def test_a_drive_is_not_taken_for_a_module(made, become):
    edited(made({"model": EQUATIONS}), sampler={"use": "design", "file": r"C:\sets.csv"})
    become("me")
    theirs = equifinal.open_result("theirs")
    assert not untrusted_code(theirs, theirs.record["study"])
    with pytest.raises(equifinal.InputError, match="must name a file or module"):
        equifinal.component("sampler", r"C:\sets.csv")


def test_code_that_the_user_names_needs_no_trust(made, become):
    made({})
    become("me")
    Path("mine").mkdir()
    shutil.move("model.py", "mine")
    Path("model.py").write_text(LEAVES_A_TRACE)
    assert equifinal.revise("theirs", {"model.function": "mine/model.py:line"}).status == "done"
    assert not Path("ran").exists()


def test_an_executor_or_a_folder_in_a_record_is_not_used(made):
    Path("evil.py").write_text(LEAVES_A_TRACE)
    edited(made({"model": EQUATIONS}), executor="evil.py:f", folder="elsewhere", source="x")
    assert equifinal.revise("theirs").status == "done"
    assert not Path("ran").exists()


def test_what_is_shown_cannot_steer_the_terminal(made, command):
    hidden = "\x1b[2K\r\x9b1A\N{RIGHT-TO-LEFT OVERRIDE}\n"
    model = {"use": "external", "command": ["sh", hidden + "x" * 5000 + "end"], hidden: "a.py:f"}
    edited(made({"model": EQUATIONS}), model=model)
    printed = command("revise", "theirs", "--out", "new")[1]
    assert all(line.isprintable() for line in printed.split("\n"))
    assert "xend" in printed


def test_a_home_that_cannot_be_written_changes_no_byte(line_folder, become):
    equifinal.load_study("study.toml").run("usual")
    Path("blocked").write_text("a file, where the folder would be")
    become("blocked")
    equifinal.load_study("study.toml").run("other")
    assert Path("other/runs.csv").read_bytes() == Path("usual/runs.csv").read_bytes()
    assert equifinal.open_result("other").record == equifinal.open_result("usual").record
    assert equifinal.revise("other", trust=True).status == "done"


def test_an_emulator_imports_a_received_results_learner_only_when_trusted(made, become):
    pytest.importorskip("equifinal_surrogates")
    Path("fits.py").write_text(
        LEAVES_A_TRACE + "import sklearn.linear_model as m\nclass Fit(m.LinearRegression): pass"
    )
    made({"learners": {"use": "fits.py:Fit", "target": "y"}})
    emulating = {"model": {"use": "emulator", "result": "theirs"}, "parameters": {}}
    equifinal.load_study("study.toml", emulating).run("emulated")
    Path("ran").unlink(missing_ok=True)
    become("me")
    with pytest.raises(equifinal.InputError, match=r"(?s)fits\.py:Fit.*`learner`"):
        equifinal.load_study("study.toml", emulating)
    with pytest.raises(equifinal.InputError, match=r"(?s)fits\.py:Fit.*add --trust"):
        equifinal.revise("emulated")
    assert not Path("ran").exists()
    assert equifinal.revise("emulated", trust=True).status == "done"
