import os
import re
import subprocess
import sys
import time
from pathlib import Path

import attrs
import psutil
import pytest

import equifinal
from equifinal._engine import costs, pipeline
from equifinal._engine.journal import stored_batches
from equifinal._registry import Plugin, registry
from equifinal._results import folder
from equifinal._study import record

LOGGING_MODEL = """
import os, time

def line(x, slope, intercept):
    time.sleep(float(os.environ.get("PAUSE", 0.001)))
    with open("calls", "ab") as calls:
        calls.write(b".")
        if calls.tell() == int(os.environ.get("STOP_AT", -1)):
            raise KeyboardInterrupt
    return slope * x + intercept
"""


@pytest.fixture
def calls(line_folder):
    (line_folder / "model.py").write_text(LOGGING_MODEL)
    (line_folder / "calls").touch()
    return lambda: (line_folder / "calls").stat().st_size


def same_files(one, other):
    names = ("runs.csv", "bounds.csv", "summary.json")
    return all((one / name).read_bytes() == (other / name).read_bytes() for name in names)


def test_an_interrupted_study_goes_on_to_the_same_result(line_folder, calls, command, monkeypatch):
    monkeypatch.setenv("STOP_AT", "200")
    assert command("run", "study.toml", "--out", "out", "--workers", 1)[0] == 130
    assert not (line_folder / "out/runs.csv").exists()
    assert command("run", "study.toml", "--out", "out", "--set", "seed=5")[0] == 2
    status, printed = command("run", "study.toml", "--out", "out", "--workers", 1)
    assert (status, "were not made again" in printed) == (0, True)
    assert 300 < calls() < 330
    command("run", "study.toml", "--out", "whole")
    assert same_files(line_folder / "out", line_folder / "whole")


@pytest.mark.slow
def test_a_killed_study_leaves_no_worker_and_resumes(line_folder, calls, command):
    arguments = ["run", "study.toml", "--out", "out", "--workers", "2"]
    process = subprocess.Popen(
        [sys.executable, "-m", "equifinal", *arguments],
        env=os.environ | {"PAUSE": "0.05"},
        stderr=subprocess.DEVNULL,
    )
    try:
        while calls() < 70 and process.poll() is None:
            time.sleep(0.05)
        status, printed = command(*arguments)
        workers = psutil.Process(process.pid).children(recursive=True)
    finally:
        process.kill()
        process.wait()
    assert (status, "another process is running" in printed) == (2, True)
    _, alive = psutil.wait_procs(workers, timeout=3)
    assert workers
    assert not [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE]
    assert "were not made again" in command(*arguments)[1]
    command("run", "study.toml", "--out", "whole")
    assert same_files(line_folder / "out", line_folder / "whole")


@pytest.mark.parametrize("sampler", ["monte-carlo", "sobol"])
def test_raising_runs_makes_only_the_new_ones(line_folder, calls, sampler):
    def run(runs, out):
        return equifinal.load_study("study.toml", {"sampler": {"use": sampler, "runs": runs}}).run(
            out, workers=1
        )

    run(100, "out")
    assert (run(160, "out").resumed, calls()) == (100, 161)
    run(160, "whole")
    assert same_files(line_folder / "out", line_folder / "whole")
    with pytest.raises(equifinal.InputError, match="another study"):
        run(100, "out")


def test_an_expensive_run_is_not_made_again_for_a_looser_threshold(calls):
    equifinal.load_study("study.toml").run("out", workers=1)
    assert equifinal.revise("out", {"criteria.min": 0}, workers=1).summary["behavioural"] > 200
    assert calls() == 301  # One is repeated, to show that the model is the same.


@attrs.frozen
class Steering(equifinal.Sampler):
    """Its first half is a search, whose runs are no draws. The second follows from its length."""

    runs: int = equifinal.option(200, "The budget.")
    targeted = True

    def sample(self, space, rng, evaluate):
        evaluate(space.draw(self.runs // 2, rng))
        ids = evaluate(space.draw(self.runs // 2, rng) + 0.01).ids
        return equifinal.Draws(ids, problems=["Raise `runs`."] * (self.runs < 200))


def steered(out, **options):
    changes = {"sampler": Steering(**options), "criteria": []}
    return equifinal.load_study("study.toml", changes).run(out, workers=1)


def stored_series(result):
    batches = stored_batches(result.folder, result.record)
    return sorted(run for runs in batches for ids, _ in runs.series for run in ids)


def test_a_study_that_has_not_converged_goes_on_with_more_runs(line_folder, calls):
    first = steered("out", runs=80)
    assert (first.status, stored_series(first)) == ("not converged", list(range(80)))
    assert steered("out").resumed == 40
    assert steered("out").resumed == 200
    steered("whole")
    assert same_files(line_folder / "out", line_folder / "whole")
    for runs in (80, 400):
        with pytest.raises(equifinal.InputError, match="another study, which differs in `sampler`"):
            steered("out", runs=runs)


def test_the_series_of_a_larger_study_never_pass_for_those_of_the_result(calls, monkeypatch):
    smaller = steered("out", runs=80)
    monkeypatch.setenv("STOP_AT", "180")
    with pytest.raises(KeyboardInterrupt):
        steered("out")
    assert not stored_series(smaller)


def test_a_finished_study_keeps_the_series_of_its_draws_alone(calls):
    result = steered("out")
    assert stored_series(result) == list(range(100, 200))
    assert Path("out/journal.sqlite").stat().st_size < 100 * 40 * 8 + 8 * 16384


def test_a_finished_study_keeps_nothing_that_is_quicker_to_make_again(calls, monkeypatch):
    monkeypatch.setattr(pipeline, "_BYTES_WITH_SERIES", 0)
    monkeypatch.setattr(pipeline, "_BYTES_OF_RUNS", 0)
    monkeypatch.setattr(pipeline, "_BYTES_A_SECOND", 1e9)
    assert stored_series(steered("slow"))
    monkeypatch.setattr(pipeline, "_BYTES_A_SECOND", 0)
    steered("quick")
    assert not Path("quick/journal.sqlite").exists()
    monkeypatch.setattr(pipeline, "_BYTES_OF_RUNS", 1e4)
    assert not stored_series(steered("between"))
    assert steered("between").resumed == 200


def test_a_change_in_a_module_beside_the_model_makes_another_study(line_folder, command):
    (line_folder / "model.py").write_text(
        "def line(x, slope, intercept):\n    from beside import k\n"
        "    return k * slope * x + intercept\n"
    )
    (line_folder / "beside.py").write_text("k = 1")
    assert command("run", "study.toml", "--workers", 2)[0] == 0
    (line_folder / "beside.py").write_text("k = 2")
    assert "another study" in command("run", "study.toml")[1]


def test_a_study_that_was_moved_is_still_the_same(line_folder, command, tmp_path_factory):
    command("run", "study.toml")
    os.chdir(elsewhere := tmp_path_factory.mktemp("elsewhere"))  # Windows moves no working folder.
    moved = line_folder.rename(elsewhere / "moved")
    assert "300 runs were already" in command("run", moved / "study.toml")[1]


def test_a_dry_run_makes_few_runs_and_writes_nothing(line_folder, calls, command, monkeypatch):
    monkeypatch.setenv("PAUSE", "0.1")
    status, printed = command("run", "study.toml", "--dry-run", "--workers", 1)
    assert (status, calls()) == (0, 3)
    assert "300 runs would take about" in printed
    assert not (line_folder / "study-result").exists()


def test_a_study_too_large_for_the_memory_is_refused(line_folder, command, monkeypatch):
    small = psutil.virtual_memory()._replace(total=1e9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: small)
    status, printed = command("run", "study.toml", "--set", "sampler.runs=90000000")
    assert (status, "this machine has 1.0 GB" in printed) == (2, True)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/slurm/job/step", {"slurm/job/step/memory.max": "max", "slurm/job/memory.max": "@"}),
        ("0::/", {"memory.max": "@"}),
        ("4:memory:/docker/a:b\n1:cpu:/", {"memory/memory.limit_in_bytes": "@"}),
        ("4:memory:/job\n0::/", {"memory/job/memory.limit_in_bytes": "@"}),
        ("", {}),
    ],
)
def test_the_memory_check_heeds_the_jobs_limit(
    line_folder, command, monkeypatch, membership, files
):
    resource = pytest.importorskip("resource")
    for name, text in {"membership": membership, **files}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text.replace("@", "500000000\n"))
    monkeypatch.setattr(costs, "_MEMBERSHIPS", Path("membership"))
    monkeypatch.setattr(costs, "_HIERARCHIES", line_folder)
    monkeypatch.setattr(resource, "getrlimit", lambda _: (6e8, resource.RLIM_INFINITY))
    status, printed = command("run", "study.toml", "--set", "sampler.runs=5000000")
    assert status == 2
    assert ("(its cgroup) is 500 MB" if files else ") is 600 MB") in printed


LIMITED_MODEL = """
import attrs, numpy as np, equifinal

@attrs.frozen
class Line(equifinal.Model):
    steepest: float = equifinal.option(2.0, "A steeper run fails.", decides_values=False)
    parameters = (equifinal.Parameter("slope"), equifinal.Parameter("intercept"))
    inputs, outputs, batched = ("x",), ("y",), False

    def bind(self, data):
        def simulate(sets):
            with open("calls", "ab") as calls:
                calls.write(b"." * len(sets))
            failed = np.flatnonzero(sets[:, 0] > self.steepest).tolist()
            lines = sets[:, :1] * data.inputs["x"] + sets[:, 1:]
            lines[failed] = np.nan
            return equifinal.Simulation(lines[..., None], dict.fromkeys(failed, "too steep"))

        return simulate
"""


def limited(steepest, out, **changes):
    model = {"use": "limited.py:Line", "steepest": steepest}
    return equifinal.load_study("study.toml", {"model": model, **changes}).run(out, workers=1)


def test_raising_a_limit_makes_again_only_the_runs_that_failed(line_folder, calls):
    (line_folder / "limited.py").write_text(LIMITED_MODEL)
    failed = limited(2.0, "out").summary["failed"]
    assert limited(2.0, "out").resumed == 300
    assert limited(2.5, "out").resumed == 300 - failed
    assert 100 < failed < 200
    limited(2.5, "whole")
    assert same_files(line_folder / "out", line_folder / "whole")


def test_runs_that_steered_a_sampler_are_not_mixed_with_those_under_another_limit(line_folder):
    (line_folder / "limited.py").write_text(LIMITED_MODEL)
    sampler = {"use": "adaptive", "runs": 1000}
    limited(2.0, "out", sampler=sampler)
    with pytest.raises(equifinal.InputError, match="failed under another limit"):
        limited(2.5, "out", sampler=sampler)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_disk_that_fills_under_the_result_costs_no_run(line_folder, calls, command):
    write = folder.write_result
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folder, "write_result", lambda _, result: write(Path("/dev/full"), result))
        status, printed = command("run", "study.toml", "--out", "out", "--workers", 1)
    assert (status, "out: the disk is full" in printed) == (2, True)
    assert [file.name for file in Path("out").iterdir()] == ["journal.sqlite"]
    assert (command("run", "study.toml", "--out", "out", "--workers", 1)[0], calls()) == (0, 301)


READING_MODEL = """
import numpy as np, pathlib

def line(x, slope, intercept, rng):
    k = float(pathlib.Path("k.txt").read_text())
    return {}
"""


def reading(formula, k):
    Path("model.py").write_text(READING_MODEL.format(formula))
    Path("k.txt").write_text(str(k))


@pytest.mark.parametrize(
    ("formula", "changes"),
    [
        ("k * slope * x + intercept + rng.normal()", {}),
        ("k * slope * x + intercept", {"sampler": {"use": "design", "file": "design.csv"}}),
        ("slope * x + intercept + k * (x > 9)", {"data.time": "x", "data.validation": [8, 10]}),
        ("(k * slope * x + intercept) * (slope < 1.9) + 99", {"criteria": []}),
    ],
    ids=["stochastic", "best at a slope of 0", "only in unscored rows", "best on a plateau"],
)
def test_runs_are_reused_only_while_a_file_that_the_model_reads_is_the_same(
    line_folder, formula, changes
):
    def run(out="out", **options):
        return equifinal.load_study("study.toml", changes).run(out, workers=1, **options)

    Path("design.csv").write_text("slope,intercept\n0,11\n9,1\n8,1\n")
    reading(formula, 1)
    runs = run().summary["runs"]
    assert run().resumed == runs
    reading(formula, 1.001)
    with pytest.raises(equifinal.InputError, match=r"has changed.*--overwrite"):
        run()
    with pytest.raises(equifinal.InputError, match="has changed"):
        equifinal.load_study("study.toml", changes).dry_run("out")
    reading(formula, 1)
    assert run().resumed == runs


def test_failed_runs_are_made_again_once_their_cause_is_gone(line_folder):
    def run(k, out):
        reading("slope * x + intercept if slope < k else 1 / 0", k)
        return equifinal.load_study("study.toml").run(out, workers=1)

    failed = run(2, "out").summary["failed"]
    assert (run(2, "out").resumed, run(3, "out").resumed) == (300, 300 - failed)
    run(3, "whole")
    assert failed > 100
    assert same_files(line_folder / "out", line_folder / "whole")


def test_overwriting_an_unfinished_study_keeps_no_run_that_does_not_repeat(
    line_folder, calls, command, monkeypatch
):
    Path("model.py").write_text(LOGGING_MODEL.replace("intercept\n", "float(os.environ['K'])\n"))
    monkeypatch.setenv("K", "1")
    monkeypatch.setenv("STOP_AT", "100")
    assert command("run", "study.toml", "--out", "out", "--workers", 1)[0] == 130
    monkeypatch.setenv("K", "1.5")
    assert command("run", "study.toml", "--out", "out", "--workers", 1, "--overwrite")[0] == 0
    command("run", "study.toml", "--out", "whole", "--workers", 1)
    assert same_files(line_folder / "out", line_folder / "whole")


@pytest.mark.parametrize(("noise", "advised"), [(1e-13, False), (1e-5, True), (0.1, True)])
def test_a_model_that_never_repeats_is_told_which_tolerance_resumes_it(
    line_folder, command, noise, advised
):
    reading(f"slope * x + intercept + {noise} * np.random.default_rng().normal(size=len(x))", 1)
    run = ("run", "study.toml", "--workers", 1)
    command(*run)
    status, printed = command(*run)
    assert (status, "never gives the same values twice" in printed) == (2 * advised, advised)
    if advised:
        printed = command(*run, "--set", re.search(r"--set (\S+)`", printed)[1])[1]
    assert "300 runs were already" in printed


@pytest.mark.parametrize(("plugin", "used"), [("glue", True), ("c45", False), ("mcmc", False)])
def test_only_a_plugin_in_use_stops_a_study_from_resuming(
    line_folder, command, monkeypatch, plugin, used
):
    command("run", "study.toml", "--workers", 1)
    changed = [
        attrs.evolve(x, version="9.9") if x.name == plugin else x
        for x in registry().plugins
        if x.name != "ols"
    ]
    changed += [Plugin("broken", "1", error="it raised"), Plugin("new", "1")]
    monkeypatch.setattr(
        record, "registry", lambda: attrs.evolve(registry(), plugins=tuple(changed))
    )
    monkeypatch.setattr(record.platform, "python_version", lambda: "4.0")
    printed = command("run", "study.toml", "--workers", 1)[1]
    assert ('differs in the plugin "glue"' if used else "300 runs were already") in printed
