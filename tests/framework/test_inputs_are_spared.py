"""No command overwrites a file that it reads, by whatever path."""

import shutil
import sys
from pathlib import Path

import pytest

import equifinal


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def refused(line_folder, command):
    def check(*arguments):
        before = contents()
        status, printed = command(*arguments, "--overwrite")
        assert (status, "never overwritten" in printed) == (2, True), printed
        assert contents() == before

    Path("out").mkdir()
    return check


@pytest.mark.parametrize(
    "name", ["runs.csv", "failures.csv", "journal.sqlite", "journal.sqlite-wal"]
)
def test_a_run_spares_its_data_also_through_links(refused, name):
    shutil.copy("line.csv", f"out/{name}")
    refused("run", "study.toml", "--out", "out", "--set", f"data.file=out/{name}")
    if sys.platform == "win32":
        pytest.skip("symbolic links need a privilege on Windows")
    Path("link.csv").symlink_to(f"out/{name}")
    Path("alias").symlink_to("out")
    refused("run", "study.toml", "--out", "alias", "--set", "data.file=link.csv", "--dry-run")
    refused("run", "study.toml", "--out", "out/../alias", "--set", "data.file=link.csv")


@pytest.mark.parametrize("file", ["study.toml", "model.py"])
def test_a_run_spares_its_study_file_and_its_model(refused, file):
    Path("out/summary.json").hardlink_to(file)
    refused("run", "study.toml", "--out", "out")


def test_a_design_is_not_replaced_by_its_own_runs(refused):
    Path("out/runs.csv").write_text("slope,intercept\n2,1\n2,0\n")
    design = 'sampler={ use = "design", file = "out/runs.csv" }'
    refused("run", "study.toml", "--out", "out", "--set", design)


def test_what_is_made_from_a_result_spares_it_and_all_its_tables(refused):
    for name in "runs.csv", "comparison.csv":
        Path("out", name).hardlink_to("line.csv")
    result = equifinal.load_study("study.toml").run("first", workers=1)
    refused("revise", "first", "--out", "out", "--set", "criteria.min=0.7")
    refused("predict", "first", "--out", "first", "--data", "line.csv")
    refused("compare", "first", "first", "--out", "out")
    Path("new").mkdir()
    shutil.copy("line.csv", "new/bounds.csv")
    refused("predict", "first", "--out", "new", "--data", "new/bounds.csv")
    for made, folder in (result, "out"), (equifinal.predict(result, "new/bounds.csv"), "new"):
        with pytest.raises(equifinal.InputError, match="never overwritten"):
            equifinal.save_result(made, folder, overwrite=True)
