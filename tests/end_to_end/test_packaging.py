"""The root install is the union of the parts, and imports run one way."""

import ast
import importlib
import tomllib
from pathlib import Path

import pytest

from equifinal._first_party import how_to_install

ROOT = Path(__file__).parents[2]
PARTS = [ROOT / "framework", *sorted(path.parent for path in ROOT.glob("plugins/*/pyproject.toml"))]


def settings(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())


def imports(folder):
    for file in folder.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def packages(requirements):
    return {x.partition(">")[0].replace("-", "_") for x in requirements}


def test_the_root_is_the_union_of_the_parts():
    root, parts = settings(ROOT), [settings(part)["project"] for part in PARTS]
    needs = {need for part in parts for need in part["dependencies"]}
    plugins = [part["entry-points"]["equifinal"] for part in parts if "entry-points" in part]
    points = dict(point for plugin in plugins for point in plugin.items())
    packages = {
        x.parent.relative_to(ROOT).as_posix() for p in PARTS for x in p.glob("src/*/__init__.py")
    }
    extras = root["project"]["optional-dependencies"]
    assert {*root["project"]["dependencies"], *extras["dask"], *extras["sbml"]} == {
        x for x in needs if not x.startswith("equifinal")
    }
    assert root["project"]["entry-points"]["equifinal"] == points
    assert root["project"]["scripts"] == parts[0]["scripts"]
    assert set(root["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]) == packages
    assert {f"{part['version']}+all" for part in parts} == {root["project"]["version"]}


@pytest.mark.parametrize("folder", [ROOT, *PARTS], ids=["all", *(part.name for part in PARTS)])
def test_a_distribution_declares_the_licence_and_its_classifiers(folder):
    project = settings(folder)["project"]
    (text,) = [(folder / name).read_text() for name in project["license-files"]]
    assert project["license"] == "MIT" and text.startswith("MIT License")
    assert text == (ROOT / "framework/LICENSE").read_text()
    assert "Topic :: Scientific/Engineering" in project["classifiers"]


def test_the_host_imports_no_plugin_and_no_methods_library():
    assert not [x for x in imports(PARTS[0]) if x.startswith(("equifinal_", "numba", "emcee"))]


@pytest.mark.parametrize("plugin", PARTS[1:], ids=lambda path: path.name)
def test_a_plugin_uses_only_public_names_of_what_it_declares(plugin):
    project = settings(plugin)["project"]
    required = packages(project["dependencies"])
    declared = required.union(*map(packages, project.get("optional-dependencies", {}).values()))
    ours = {x for x in imports(plugin) if x.startswith("equifinal")}
    foreign = {x for x in ours if x.partition(".")[0] != f"equifinal_{plugin.name}"}
    assert {x.partition(".")[0] for x in foreign} <= declared
    assert not [x for x in foreign if "._" in x]
    needs = {x.removeprefix("equifinal_") for x in required if x.startswith("equifinal_")}
    assert all(f"./plugins/{need}" in how_to_install(plugin.name) for need in needs)
    if "entry-points" in project:
        module = importlib.import_module(f"equifinal_{plugin.name}.plugin")
        assert set(getattr(module, "EQUIFINAL_REQUIRES", ())) == needs - {"kernels"}
