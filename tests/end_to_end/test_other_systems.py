"""What differs between systems: open files, signals, locales and shells."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import equifinal
from equifinal import _drafts
from equifinal._study.identity import identity

WINDOWS = sys.platform == "win32"
EQUIFINAL = [sys.executable, "-m", "equifinal"]
RUN = ["run", "study.toml", "--out", "out", "--workers", 1, "--no-report", "--overwrite"]
FIT = ["fit", "ols", "line.csv", "--out", "out", "--target"]


def contents(folder):
    files = (x for x in Path(folder).iterdir() if x.is_file() and x.name != "journal.sqlite")
    return {file.name: file.read_bytes() for file in files}


@contextmanager
def held_open(file):
    """Windows then neither moves it nor replaces it. Elsewhere that is imitated."""

    def replace(source, target, replace=Path.replace):
        if file in (source, target):
            raise PermissionError(errno.EACCES, "Permission denied")
        return replace(source, target)

    with file.open("rb"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(_drafts, "sleep", lambda seconds: None)
        if not WINDOWS:
            patch.setattr(Path, "replace", replace)
        yield


@pytest.mark.parametrize(
    ("arguments", "first", "second", "name"),
    [
        ([*RUN, "--set"], "seed=1", "seed=2", "runs.csv"),
        ([*RUN, "--set"], "seed=1", "seed=2", "result.nc"),
        ([*RUN, "--each", "sites.csv", "--set"], "seed=1", "seed=2", "each.csv"),
        pytest.param(FIT, "y", "x", "fitted.csv", marks=pytest.mark.slow),
    ],
)
def test_an_open_file_keeps_all_the_old_files_and_loses_no_new_one(
    line_folder, command, arguments, first, second, name
):
    Path("sites.csv").write_text("name\nonly\n")
    assert command(*arguments, first)[0] == 0
    old = contents("out")
    with held_open(Path("out", name)):
        status, printed = command(*arguments, second)
    assert (status, f'"{name}" cannot be replaced' in printed) == (2, True), printed
    assert contents("out") == old
    new = contents(printed.split('"')[-2])
    assert command(*arguments, second)[0] == 0
    assert contents("out").keys() == new.keys()
    assert contents("out")[name] != old[name]
    assert contents("out")[name] == new[name] or name == "result.nc"  # That holds timings.


@pytest.mark.parametrize("stop_at", range(6))
def test_old_and_new_files_never_stand_together_and_a_stop_puts_the_old_back(
    tmp_path, monkeypatch, stop_at
):
    seen = []

    def replace(source, target, replace=Path.replace):
        seen.append(set(contents(tmp_path).values()))
        if len(seen) == stop_at + 1:
            raise KeyboardInterrupt
        return replace(source, target)

    for name in "abc":
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(KeyboardInterrupt), equifinal.drafted(tmp_path, "abcd") as draft:
        for name in "abd":
            (draft / name).write_text("new")
    assert max(map(len, seen)) == 1
    assert contents(tmp_path) == dict.fromkeys("abc", b"old")
    assert len(list(tmp_path.iterdir())) == 3


def test_a_folder_in_a_files_place_is_not_lost(tmp_path):
    (tmp_path / "a/mine").mkdir(parents=True)
    refused = pytest.raises(equifinal.InputError, match='"a" cannot be replaced')
    with refused, equifinal.drafted(tmp_path, ["a"]) as draft:
        (draft / "a").touch()
    assert (tmp_path / "a/mine").is_dir()


def test_a_journal_that_is_open_elsewhere_does_not_spoil_the_result(line_folder, command):
    model = 'model={ use = "equations", equations = "y = slope * x + intercept" }'
    Path("out").mkdir()
    with Path("out/journal.sqlite").open("ab"):
        assert command(*RUN, "--set", model)[0] == 0
    assert command(*RUN[:-1], "--set", model)[0] == 0


def test_a_journal_opens_by_a_path_like_that_of_a_share(line_folder):
    out = ("\\\\?\\" if WINDOWS else "/") + str(line_folder / "50% of #1, Isère")
    study = equifinal.load_study("study.toml")
    assert [study.run(out, report=False).resumed for _ in range(2)] == [0, 300]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="file names follow the locale only on Linux")
def test_accented_sites_and_files_run_under_an_ascii_locale(line_folder):
    Path("line.csv").rename("Rhône.csv")
    Path("sites.csv").write_text("name,data.file\nIsère,Rhône.csv\n流,Rhône.csv\n", "utf-8")
    ascii = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    each = ["run", "study.toml", "--each", "sites.csv", "--out", "out", "--workers", "2"]
    done = subprocess.run([*EQUIFINAL, *each], env=ascii, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert equifinal.open_result("out/Isère").runs.equals(equifinal.open_result("out/流").runs)


def test_a_script_is_told_that_its_locale_cannot_name_a_site(line_folder, monkeypatch):
    monkeypatch.setattr(sys, "getfilesystemencoding", lambda: "latin-1")
    with pytest.raises(equifinal.InputError, match=r"^[^\n]*row 2.*PYTHONUTF8=1"):
        equifinal.run_each("study.toml", {"name": ["Isère", "流"]}, "out")


def test_a_study_from_windows_is_the_same_study_elsewhere(line_folder):
    record = equifinal.load_study("study.toml").record
    here = json.dumps(f"{line_folder.resolve()}{os.sep}")[1:-1]
    theirs = json.loads(json.dumps(record).replace(here, r"D:\\my work\\"))
    assert theirs != record
    assert identity(theirs) == identity(record)


def test_a_printed_command_runs_in_the_systems_shell(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = "R&D's (new) plugin"
    printed = command("new-plugin", "peak", "--kind", "measure", "--out", folder)[1]
    Path("equifinal.py").write_text("import sys; open(sys.argv[2]).close()")
    line = printed.splitlines()[-1].replace("equifinal", f'"{sys.executable}" -S equifinal.py', 1)
    assert subprocess.run(line, shell=True).returncode == 0


def test_the_command_limits_accelerate_before_numpy_loads(line_folder):
    script = """
import os, sys
def tell(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        os._exit(int(os.environ.get("VECLIB_MAXIMUM_THREADS", 0)) + 10)
sys.addaudithook(tell)
os.environ.pop("VECLIB_MAXIMUM_THREADS", None)
import equifinal.__main__
"""
    assert subprocess.run([sys.executable, "-c", script, "run", "study.toml"]).returncode == 11


@pytest.mark.slow
def test_workers_start_though_few_files_may_be_open():
    pytest.importorskip("resource")
    script = """
import resource, time
from equifinal import LocalProcesses
resource.setrlimit(resource.RLIMIT_NOFILE, (20, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
pool = LocalProcesses(3, b"")
for future in [pool.submit(lambda shared, seconds: time.sleep(seconds), 1) for _ in range(3)]:
    future.result()
pool.close()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


SLOW_TO_STOP = """
import pathlib, time
def line(x, slope, intercept):
    try:
        pathlib.Path("begun").touch()
        time.sleep(60)
    finally:
        pathlib.Path("stopping").touch()
        time.sleep({})
        pathlib.Path("cleaned up").touch()
"""


@pytest.mark.slow
@pytest.mark.skipif(WINDOWS, reason="Windows sends Ctrl-C only to a whole console")
@pytest.mark.parametrize(("clean_up", "pause"), [(0.5, 0), (60, 1.2)])
def test_a_doubled_signal_spares_the_clean_up_and_a_later_one_ends_it(line_folder, clean_up, pause):
    Path("model.py").write_text(SLOW_TO_STOP.format(clean_up))
    with subprocess.Popen([*EQUIFINAL, *map(str, RUN)], stderr=subprocess.DEVNULL) as study:
        for stage, wait in ("begun", 0), ("stopping", pause):
            while not Path(stage).exists() and study.poll() is None:
                time.sleep(0.01)
            time.sleep(wait)
            study.send_signal(signal.SIGTERM)
        assert study.wait(30) == 130
    assert Path("cleaned up").exists() == (not pause)
