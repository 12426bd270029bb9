import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import equifinal
from equifinal_external import watchdog

WINDOWS = sys.platform == "win32"
RAIN = np.tile([5.0, 0, 0, 12, 1, 0], 5)
TANK_IN_C = r"""
#include <stdio.h>
int main(void) {
    double runoff, release, t, rain, store = 0;
    FILE *settings = fopen("tank.in", "r"), *inputs = fopen("inputs.csv", "r");
    if (fscanf(settings, "%lf %lf", &runoff, &release) != 2) return 1;
    if (fscanf(inputs, "%*s") != 0) return 2;
    puts("t flow");
    while (fscanf(inputs, "%lf,%lf", &t, &rain) == 2) {
        store += runoff * rain;
        printf("%g %.17g\n", t, release * store);
        store -= release * store;
    }
}
"""


def tank(rain, runoff, release):
    store, flow = 0.0, []
    for depth in rain:
        store += runoff * depth
        flow.append(release * store)
        store -= release * store
    return flow


def study(model, runs=40, **keys):
    if WINDOWS and isinstance(model, dict) and model["command"][0] == "sh":
        pytest.skip("its program is a POSIX shell script")
    table = {"t": np.arange(30) / 2, "rain": RAIN, "flow": tank(RAIN, 0.5, 0.3)}
    usual = {
        "data": {"file": table, "observed": {"flow": "flow"}},
        "parameters": {"runoff": "uniform(0, 1)", "release": "uniform(0, 1)"},
        "sampler": {"use": "latin-hypercube", "runs": runs},
        "measures": "rmse",
    }
    return equifinal.Study(model=model, **usual | keys)


def script(text, *arguments, **options):
    command = ["sh", "-c", text, "sh", "{{runoff}}", "{{release:.3f}}", *arguments]
    return {"use": "external", "command": command, **options}


def python(text, *arguments, **options):
    command = ["python", "-S", "-c", text, "{{runoff}}", "{{release:.3f}}", *map(str, arguments)]
    return {"use": "external", "command": command, **options}


def printing(text, **options):
    Path("printed.txt").write_bytes(text.encode())
    return python(COPY_OUT, copy=["printed.txt"], **options)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def soon(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


COPY_OUT = "import sys; sys.stdout.buffer.write(open('printed.txt', 'rb').read())"
# Its grandchild has no parent left, and holds the run's folder.
LEAVES_AN_ORPHAN = """
import os, subprocess, sys, time
sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(60)"]
parent = f"import subprocess as s; print(s.Popen({sleeper}, stdout=s.DEVNULL).pid)"
orphan = int(subprocess.check_output([sys.executable, "-S", "-c", parent]))
with open(sys.argv[3], "w") as seen:
    print(orphan, os.getcwd(), sep="\\n", file=seen)
print("flow", *[1] * 30, sep="\\n")
time.sleep(float(sys.argv[4]))
"""
ONES = "echo flow; yes 1 | head -n 30"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def compiled_tank(tmp_path):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    subprocess.run(
        ["cc", "-ffp-contract=off", "-xc", "-", "-o", "tank"], input=TANK_IN_C.encode(), check=True
    )
    (tmp_path / "tank.template").write_text("{{runoff}}\r\n{{ release }}\r\n")
    return {
        "use": "external",
        "command": "./tank",
        "templates": {"tank.in": "tank.template"},
        "inputs": "rain",
    }


@pytest.mark.parametrize("workers", [1, 2, "dask"])
def test_a_c_program_gives_the_result_of_its_python_twin(compiled_tank, workers, request):
    if workers == "dask":
        executor = {"use": "dask", "address": request.getfixturevalue("cluster").scheduler_address}
        result = study(compiled_tank, executor=executor).run()
    else:
        result = study(compiled_tank).run(workers=workers)
    twin = study(tank).run(workers=1)
    assert result.runs.equals(twin.runs)
    assert result.bounds.equals(twin.bounds)


def test_a_changed_template_or_program_is_another_study(compiled_tank, tmp_path):
    study(compiled_tank, 3).run("out", report=False)
    assert study(compiled_tank, 3).run("out", report=False).resumed == 3
    for name in "tank" + ".exe" * WINDOWS, "tank.template":
        with (tmp_path / name).open("ab") as file:
            file.write(b"\n")
        with pytest.raises(equifinal.InputError, match="another study"):
            study(compiled_tank, 3).run("out")
        study(compiled_tank, 3).run("out", overwrite=True, report=False)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("exit 3", "the program ended with status 3"),
        ("kill -SEGV $$", "the program died: Segmentation fault"),
        ("echo flow; echo 1", "it has 1 rows, not 30"),
        ("echo t flow; echo 0 1; echo 0.5 1", "it has no row for the time 1.0"),
        ("echo flow; yes 1 | head -n 29; echo diverged", "printed, line 31"),
        (
            "echo flow; yes 1 | head -n 28; echo '********'; echo 1",
            'printed, line 30, column "flow": the number did not fit its field',
        ),
        ("echo t flow; seq 0 0.5 15 | sed 's/$/ 1/'; echo 3 2", "line 33: this time is above too"),
    ],
)
def test_a_fault_fails_its_run_and_its_standard_error_is_kept(fault, reason):
    model = script(f'case $2 in 0.[01]*) echo "=too dry" >&2; {fault};; *) {ONES};; esac')
    result = study(model, 10).run("out", report=False)
    assert result.runs.rmse.isna().equals(result.runs.release.round(3) < 0.2)
    failures = pd.read_csv("out/failures.csv")
    assert failures.run.tolist() == result.runs.index[result.runs.rmse.isna()].tolist()
    assert all(reason in why for why in failures.reason)
    assert {details.splitlines()[0] for details in failures.details} == {"'=too dry"}


def test_a_complaint_that_is_printed_is_shown_though_the_status_is_0():
    model = script("seq 100; echo ' ERROR: no soil'", output="tank.out")
    with pytest.raises(equifinal.InputError, match=r'wrote no "tank.out"\s+97\n(?s:.*)no soil'):
        study(model, 2).run()


def nothing_is_left():
    orphan, folder = Path("seen").read_text().splitlines()
    return has_ended(int(orphan)) and not Path(folder).exists()


def test_a_program_that_ends_leaves_no_process_and_no_folder(tmp_path):
    made = study(python(LEAVES_AN_ORPHAN, tmp_path / "seen", 0))
    assert (made.simulate({"runoff": 0.5, "release": 0.5}).flow == 1).all()
    assert soon(nothing_is_left)


@pytest.mark.slow
def test_a_time_limit_ends_all_that_the_program_started(tmp_path):
    model = python(LEAVES_AN_ORPHAN, tmp_path / "seen", 60, timeout=5)
    with pytest.raises(equifinal.InputError, match=r"failed on each .* stopped after 5 s"):
        study(model, 1).run()
    assert soon(nothing_is_left)


def test_a_time_limit_fails_the_run():
    with pytest.raises(equifinal.InputError, match=r"failed on each .* stopped after 0\.1 s"):
        study(python("import time; time.sleep(60)", timeout=0.1), 1).run()


def test_a_study_that_is_killed_outright_leaves_no_program_and_no_folder(tmp_path):
    (tmp_path / "y.csv").write_text("y\n1\n2\n")
    command = python(LEAVES_AN_ORPHAN, tmp_path / "seen", 60)
    (tmp_path / "study.toml").write_text(
        f"""data = {{ file = "y.csv", observed = {{ y = "y" }} }}
        parameters = {{ runoff = "uniform(0, 1)", release = 1 }}
        sampler = "sobol"
        measures = "rmse"
        model = {{ use = "external", command = {json.dumps(command["command"])} }}
        """
    )
    run = [sys.executable, "-m", "equifinal", "run", "study.toml", "--workers", "1"]
    seen = tmp_path / "seen"
    with subprocess.Popen(run) as process:
        while not (seen.exists() and seen.read_text()) and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert soon(nothing_is_left)


def test_a_group_that_macos_will_not_signal_counts_as_ended(monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    Path("folder").mkdir()
    monkeypatch.setattr(os, "killpg", refuse, raising=False)
    monkeypatch.setattr(sys, "stdin", ['["folder", 1]'])
    watchdog._watch()
    assert not Path("folder").exists()


@pytest.mark.skipif(not WINDOWS, reason="only Windows knows a program by its suffix")
def test_a_program_is_found_without_its_suffix():
    model = {"use": "external", "command": ["./tank", "/c", "exit", "{{n}}"]}
    parameters = {"n": "integer(3, 4)"}
    Path("tank").write_text("built for another system")
    with pytest.raises(equifinal.InputError, match="Build it for Windows"):
        study(model, parameters=parameters)
    shutil.copy(os.environ["COMSPEC"], "tank.exe")
    with pytest.raises(equifinal.InputError, match="ended with status 3"):
        study(model, parameters=parameters).simulate({"n": 3})


@pytest.mark.skipif(not WINDOWS, reason="other systems name a signal")
def test_a_crash_on_windows_is_given_by_its_code():
    model = python("import os; os._exit(0xC0000005 - 2**32)")
    with pytest.raises(equifinal.InputError, match="died: exception 0xC0000005"):
        study(model, 1).run()


def test_each_run_has_a_fresh_folder_with_no_stale_output(tmp_path):
    (tmp_path / "out.txt").write_text("flow\n" + "1\n" * 30)
    (tmp_path / "notes.txt").write_text("mine")
    model = script(
        'test ! -e seen && touch seen && echo spoilt > "$4"',
        "out.txt",
        "notes.txt",
        output="out.txt",
    )
    with pytest.raises(equifinal.InputError, match=r'first 3 runs.*wrote no "out\.txt"'):
        study(model, 3).run()
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_output_is_matched_by_date_whatever_its_order_and_extent():
    dates = pd.date_range("2001-01-01", periods=4)
    rows = "05.01.2001 9\n04.01.2001 4\n02.01.2001 2\n03.01.2001 3\n"
    model = printing(f"Date Q\n{rows}", outputs={"flow": "Q"}, dayfirst=True)
    data = {
        "file": {"date": dates, "flow": [1.0, 2, 3, 4]},
        "observed": {"flow": "flow"},
        "warmup": 1,
    }
    assert study(model, 2, data=data).run().runs.rmse.tolist() == [0, 0]


def test_repeated_times_that_are_the_studys_own_keep_their_order():
    data = {"file": {"t": [1.0, 1, 2], "flow": [3.0, 4, 5]}, "observed": {"flow": "flow"}}
    model = script("printf 't flow\\n1 3\\n1 4\\n2.001 5\\n'")
    assert study(model, 2, data=data).run(report=False).runs.rmse.tolist() == [0, 0]


def test_fortran_numbers_are_read_and_only_an_overflow_in_use_fails_a_run():
    data = {
        "file": {"t": [1, 2, 3], "flow": [1e-3, 1.234e-105, -0.5]},
        "observed": {"flow": "flow"},
    }
    rows = "0 ***** 1\\n1 1.0D-03 *****\\n2 1.234-105 1\\n3 -.5000E+00 1\\n"
    model = script(f"printf 't flow store\\n{rows}'")
    assert study(model, 2, data=data).run(report=False).runs.rmse.tolist() == [0, 0]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_listing_with_rules_and_touching_fields_is_read_by_its_widths(end):
    lines = [" TANK MODEL", "=" * 17, "  t  store   flow", "      (mm)   (mm)", " -- ------ ------"]
    lines += ["  1 1.2000 3.0000", "  2*******14.5000", "  312.3456-5.2500", "-" * 17, " TOTAL 12"]
    data = {"file": {"t": [1, 2, 3], "flow": [3, 14.5, -5.25]}, "observed": {"flow": "flow"}}
    model = printing(end.join(lines), rows=3)
    with pytest.raises(equifinal.InputError, match='"widths"'):
        study(model, 2, data=data).run()
    result = study(model | {"widths": [3, 7, 7]}, 2, data=data).run(report=False)
    assert result.runs.rmse.tolist() == [0, 0]


def test_a_value_too_wide_for_its_field_fails_the_run_and_seeds_differ():
    model = script('echo flow; yes "$4" | head -n 30', "{{n:2d}}", "{{seed}}")
    parameters = {"runoff": 0.5, "release": 0.5, "n": "integer(90, 109)"}
    runs = study(model, 20, parameters=parameters).run().runs
    assert runs.rmse.isna().equals(runs.n > 99)
    assert runs.rmse.nunique() == 10


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            script(ONES, "{{runof}}"),
            'the command, line 1: "runof" is not a parameter. Did you mean "runoff"',
        ),
        (script(ONES, "{{runoff:F10.3}}"), "is no format"),
        (script(ONES, inputs=""), r'\[model\].*"inputs" has an empty name'),
        (script(ONES, "{{runoff}"), "a placeholder reads"),
        (script(ONES, widths=[0]), "at least 1"),
        (python("", output="/tmp/out.txt"), "inside the run's folder"),
        (script(ONES, templates={"in": "absent"}), "there is no template"),
        ({"use": "external", "command": "tank {{runoff}}"}, "There is no shell"),
    ],
)
def test_a_slip_is_refused_before_any_run(model, message):
    with pytest.raises(equifinal.InputError, match=message):
        study(model)


@pytest.mark.slow
def test_the_demo_needs_no_compiler(command):
    status, printed = command("demo", "external")
    assert status == 0, printed
    rate = equifinal.open_result("equifinal-demo/result").summary["parameters"]["release"]
    assert rate["q05"] < 0.25 < rate["q95"]


def test_a_file_that_changes_mid_study_stops_it_and_taints_no_run(tmp_path):
    (level := tmp_path / "level").write_text("1")
    (rebuild := tmp_path / "rebuild").touch()
    text = f'case $2 in 0.[01]*) rm "{rebuild}" && printf 2 > "{level}";; esac'
    model = script(f"{text}; echo flow; yes $(cat level) | head -n 30", copy=[level])
    with pytest.raises(equifinal.InputError, match="level: this changed while the study ran"):
        study(model, 20).run("out", workers=1, report=False)
    level.write_text("1")
    resumed = study(model, 20).run("out", workers=1, report=False)
    assert resumed.resumed > 0
    assert resumed.runs.rmse.nunique() == 1


@pytest.mark.parametrize(
    ("prior", "coarse"), [("uniform(0, 1)", False), ("uniform(0, 1e-3)", True)]
)
def test_a_format_that_rounds_a_parameter_away_is_pointed_out(prior, coarse):
    result = study(script(ONES), 20, parameters={"runoff": 1, "release": prior}).run(workers=1)
    assert ("too coarse for release" in str(result)) == coarse


def test_all_the_faults_of_a_model_come_at_once():
    model = {"use": "external", "command": ["./tnak", "{{runof}}"], "inputs": ["rian"]}
    with pytest.raises(equifinal.InputError, match=r"(?s)runof.*rian.*tnak"):
        study(model)


def matched(printed, table, keys=None, **options):
    """What the study takes from this output, for each of its rows."""
    table = table | {"flow": np.arange(len(next(iter(table.values())))) + 1.0}
    data = {"file": table, "observed": {"flow": "flow"}, **(keys or {})}
    made = study(printing(printed, **options), data=data)
    return made.simulate({"runoff": 0.5, "release": 0.5}).flow.tolist()


DAYS, MONTHS = ["2001-01-01", "2001-01-02"], ["2001-01", "2001-02"]
HALF_DAYS = "date,flow\n2001-01-01 00:00,1\n2001-01-01 12:00,5\n2001-01-02 00:00,2"
BERLIN = {"date": ["2001-01-01T01:00+01:00", "2001-01-01T02:00+01:00"]}
HOURS = "date,flow\n2001-01-01T00:00{0},1\n2001-01-01T01:00{0},2\n2001-01-01T02:00{0},3"


@pytest.mark.parametrize(
    ("printed", "table", "keys"),
    [
        ("Day,flow\n2,2\n1,1\n0,9", {"day": [1, 2]}, {"time": "day"}),
        ("step,flow\n0,1\n1,2", {"t": [10, 20]}, None),
        ("t,flow\n5,1\n6,2", {"rain": [0, 0]}, None),
        (HOURS.format("Z"), BERLIN, None),
        (HALF_DAYS, {"date": DAYS}, {"interval": "instant"}),
    ],
)
def test_rows_are_matched_by_the_times_that_a_program_gives(printed, table, keys):
    assert matched(printed, table, keys) == [1, 2]


@pytest.mark.parametrize(
    ("printed", "table", "message"),
    [
        ("age,flow\n2,2\n1,1", {"t": [1, 2]}, "the study's times in another order"),
        ("t,flow\n2,2\n1,1", {"rain": [0, 0]}, "its times go back"),
        ("t,flow\n0,1\n100,2", {"t": [0, 0.5]}, "no row for the time 0.5"),
        (HOURS.format(""), BERLIN, "these have none"),
        (HOURS.format("Z"), {"date": ["2001-01-01T01:00", "2001-01-01T02:00"]}, "`timezone`"),
        (HALF_DAYS, {"date": DAYS}, "a whole day"),
        ("date,flow\n2001-01-01,1\n2001-01-02,5\n2001-02-01,2", {"date": MONTHS}, "a whole month"),
    ],
)
def test_rows_that_could_be_matched_in_two_ways_are_refused(printed, table, message):
    with pytest.raises(equifinal.InputError, match=message):
        matched(printed, table)


def test_a_change_in_a_copied_folder_is_another_study_and_no_result_is_written_into_it(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/soil").write_text("clay")
    study(script(ONES, copy=["tables"]), 2).run("out", report=False)
    (tmp_path / "tables/soil").write_text("sand")
    with pytest.raises(equifinal.InputError, match='differs in "tables"'):
        study(script(ONES, copy=["tables"]), 2).run("out")
    with pytest.raises(equifinal.InputError, match="never overwritten"):
        study(script(ONES, copy=["tables"]), 2).run("tables/out", overwrite=True)
