"""The scaffold, short of installing it, which tests/installs does."""

import ast
import sys
import tomllib
from pathlib import Path

import pytest

from equifinal._registry import registry


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def put_on_path(monkeypatch):
    """Makes a package and its entry point visible, as an editable install would."""

    def put(folder):
        points = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["entry-points"]
        ((name, module),) = points["equifinal"].items()
        metadata = folder / "src" / "trial-1.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Name: trial\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[equifinal]\n{name} = {module}\n")
        monkeypatch.syspath_prepend(folder.resolve() / "src")
        registry.cache_clear()

    yield put
    registry.cache_clear()
    for name in [name for name in sys.modules if name.startswith("equifinal_my_")]:
        del sys.modules[name]


@pytest.mark.parametrize("kind", ["model", "measure", "criterion", "sampler", "learner"])
def test_a_new_plugin_passes_its_checks_and_runs_in_its_study(kind, command, put_on_path):
    name = f"my-{kind}"
    status, printed = command("new-plugin", name, "--kind", kind)
    assert status == 0
    assert f"pip install -e ./{name}" in printed
    put_on_path(Path(name))
    for arguments in ["check", name], ["describe", name], ["run", f"{name}/example/study.toml"]:
        status, printed = command(*arguments)
        assert status == 0, printed
    assert f'use = "{name}"' in Path(name, "example/study.toml").read_text()


def test_a_measure_takes_about_twenty_lines(command):
    command("new-plugin", "short", "--kind", "measure")
    assert len(Path("short/src/equifinal_short/measure.py").read_text().splitlines()) <= 22


@pytest.mark.parametrize(
    ("name", "package"),
    [("Peak_Error", "peak_error"), ("equifinal-x2", "x2"), ("none", "none"), ("class", "class")],
)
def test_any_allowed_name_gives_valid_code(command, name, package):
    assert command("new-plugin", name, "--kind", "model")[0] == 0
    sources = list(Path(name, "src", f"equifinal_{package}").glob("*.py"))
    assert len(sources) == 3
    for source in sources:
        ast.parse(source.read_text())


@pytest.mark.parametrize(
    ("name", "kind", "said"),
    [
        ("../up", "model", "cannot name a package"),
        ('a"b', "model", "cannot name a package"),
        ("2fast", "model", "cannot name a package"),
        ("a" * 41, "model", "up to 40"),
        ("glue", "model", 'a plugin "glue" already'),
        ("nse", "measure", 'has a measure "nse" already'),
        ("mine", "criteria", 'Did you mean "criterion"?'),
    ],
)
def test_a_bad_name_or_kind_is_refused_and_writes_nothing(command, name, kind, said):
    status, printed = command("new-plugin", name, "--kind", kind)
    assert status == 2
    assert said in printed
    assert not list(Path().iterdir())


def test_existing_work_is_never_overwritten(command):
    Path("mine").mkdir()
    Path("mine/README.md").write_text("notes")
    assert command("new-plugin", "mine", "--kind", "model")[0] == 2
    assert [path.read_text() for path in Path("mine").iterdir()] == ["notes"]
    status, printed = command("new-plugin", "mine", "--kind", "model", "--out", "other place")
    assert status == 0
    assert "pip install -e './other place'" in printed.replace('"', "'")
