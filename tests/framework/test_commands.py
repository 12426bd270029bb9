import subprocess
import sys
from pathlib import Path

import pytest
import typer

import equifinal
from equifinal._cli.app import OWN_COMMANDS, app
from equifinal._components import CONTRACTS
from equifinal._first_party import FIRST_PARTY
from equifinal._registry import registry

HEAVY = {"numpy", "scipy", "pandas", "numba", "sklearn", "matplotlib"}


@pytest.mark.parametrize("arguments", [["--help"], ["plugins"], ["run", "--help"]])
def test_help_and_listing_import_nothing_heavy(arguments):
    line = [sys.executable, "-X", "importtime", "-m", "equifinal", *arguments]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY


def test_plugins_lists_every_component(command):
    status, printed = command("plugins")
    assert status == 0
    assert "disabled" not in printed
    assert all(listing.name in printed for listing in registry().listings())


@pytest.mark.parametrize(
    "listing",
    [x for x in registry().listings() if x.kind != "report"],
    ids=lambda x: x.qualified_name,
)
def test_every_component_describes_itself(command, listing):
    status, printed = command("describe", listing.name, "--kind", listing.kind)
    assert status == 0
    assert listing.load().__doc__.strip().splitlines()[0] in printed


def test_describe_gives_options_limits_and_default_priors(command):
    assert "shape (a number, above 0" in command("describe", "nse")[1]
    assert "cmax [mm]: uniform(1, 500)" in command("describe", "hymod")[1]
    assert "warmup (a whole number, at least 0; default 0)" in command("describe", "data")[1]


def test_the_host_knows_which_plugin_has_each_of_our_names():
    kinds = {*CONTRACTS, "function", "example", "command", "transform", "study-section"}
    named = (
        x for x in registry().listings() if x.kind in kinds - {"analysis"} and x.name != "data"
    )
    listed = {(x.plugin, x.kind, x.name) for x in named if x.plugin in FIRST_PARTY}
    known = {
        (plugin, kind, name)
        for plugin, kinds in FIRST_PARTY.items()
        for kind, names in kinds.items()
        for name in names.split()
    }
    assert listed == {x for x in known if x[1] not in ("name", "hook", "prior", "analysis")}
    assert all(registry().find(kind, name) for _, kind, name in known if kind == "analysis")
    assert all(getattr(equifinal, name) for _, kind, name in known if kind == "name")
    assert all(hasattr(equifinal.hooks(), name) for _, kind, name in known if kind == "hook")


def test_a_long_study_writes_its_progress_to_a_log(line_folder, command, monkeypatch):
    assert "Sampling" not in command("run", "study.toml")[1]
    monkeypatch.setattr("equifinal._engine.progress._SECONDS_BETWEEN_LINES", 0)
    printed = command("run", "study.toml", "--out", "again")[1]
    best = equifinal.open_result("again").runs["nse"].max()
    assert f"Sampling: 300 of 300. best nse = {best:.5g}\n" in printed


def test_progress_gives_the_best_fit_beside_the_samplers_own_words(line_study, monkeypatch, capsys):
    class Scripted(equifinal.Sampler):
        def sample(self, space, rng, evaluate):
            evaluate.announce("waiting")
            sets = [[1.0, 0]], [[2.0, 1]], [[3.0, 5]]
            return equifinal.Draws([evaluate(each).ids[0] for each in sets])

    monkeypatch.setattr("equifinal._engine.progress._SECONDS_BETWEEN_LINES", 0)
    criteria = {"use": "threshold", "max": 2}
    errors = line_study(sampler=Scripted(), measures="rmse", criteria=criteria).run().runs["rmse"]
    assert capsys.readouterr().err.splitlines()[:3] == [
        f"Sampling: 1. best rmse = {errors[0]:.5g} (rejected); waiting",
        f"Sampling: 2. best rmse = {errors[1]:.5g}; waiting",
        f"Sampling: 3. best rmse = {errors[1]:.5g}; waiting",
    ]


def test_a_dry_run_refuses_the_folders_that_a_run_would_and_changes_none(line_folder, command):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("[!_]*")}

    assert command("run", "study.toml", "--out", "taken")[0] == 0
    before, dry = contents(), ("run", "study.toml", "--dry-run", "--set", "seed=7", "--out")
    assert "holds the result of another study" in command(*dry, "taken")[1]
    assert "it is a file" in command(*dry, "line.csv/result")[1]
    assert command(*dry, "taken", "--overwrite")[0] == command(*dry, "new/result")[0] == 0
    assert contents() == before


def test_the_kit_knows_the_hosts_commands():
    assert set(typer.main.get_command(app).commands) == set(OWN_COMMANDS)


def test_the_reference_explains_a_shared_key_once_and_describe_gives_it_everywhere(command):
    entries = dict(x.split("\n", 1) for x in command("describe", "--all")[1].split("\n### "))
    meaning = "The character between cells"
    assert [name for name, text in entries.items() if meaning in text] == ["The keys of `data`"]
    assert "- As for [`data`](#the-keys-of-data): `columns`, " in entries["`design`"]
    assert meaning in command("describe", "design")[1]
    # It inherits `target`, and has a default of its own for `runs`.
    assert "As for [`optimise`](#optimise): `target`." in entries["`dds`"]
    assert "`runs` (a whole number, at least 1; default 1000)" in entries["`dds`"]
