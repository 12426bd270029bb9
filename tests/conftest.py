import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import equifinal

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

os.environ.setdefault("MPLBACKEND", "Agg")
# Tests of parallel work ask for their workers; the others need not wait for processes to start.
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")
os.environ.setdefault("EQUIFINAL_CACHE", str(Path(__file__).parents[1] / ".pytest_cache/kernels"))
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def user_data_folder(tmp_path_factory):
    """Each result that is written leaves an entry there, which must not be in the real one."""
    with pytest.MonkeyPatch.context() as patch:
        for variable in "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA":
            patch.setenv(variable, str(tmp_path_factory.mktemp("user")))
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data and reference results, which the repository does not hold."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the reference data is not beside the checkout, in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def command(capsys):
    """Runs `equifinal ARGUMENTS` in this process, and returns its status and its output."""
    from equifinal._cli.app import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code or 0, "".join(capsys.readouterr())

    return run


@pytest.fixture
def no_reports(monkeypatch):
    """Leaves out report.html, which would be most of the time of a small study."""
    from equifinal._registry import Registry

    listings = Registry.listings
    monkeypatch.setattr(
        Registry,
        "listings",
        lambda self, kind=None, *name: [] if kind == "report" else listings(self, kind, *name),
    )


def line(x, slope, intercept):
    return slope * x + intercept


@pytest.fixture
def line_data():
    x = np.linspace(0, 10, 40)
    return {"x": x, "y": 2 * x + 1 + np.random.default_rng(0).normal(0, 1, len(x))}


@pytest.fixture
def line_study(line_data):
    """Makes a small GLUE study of a straight line, with any keys replaced."""

    def make(table=None, warmup=0, **keys):
        usual = {
            "data": {"file": table or line_data, "observed": {"y": "y"}, "warmup": warmup},
            "model": line,
            "parameters": {"slope": "uniform(1, 3)", "intercept": "uniform(-3, 5)"},
            "sampler": {"use": "monte-carlo", "runs": 300},
            "measures": "nse",
            "criteria": {"use": "threshold", "min": 0.8},
        }
        return equifinal.Study(**usual | keys)

    return make


@pytest.fixture
def line_folder(tmp_path, line_data, monkeypatch):
    """The same study as files in the working folder."""
    monkeypatch.chdir(tmp_path)
    equifinal.write_csv(tmp_path / "line.csv", line_data)
    (tmp_path / "model.py").write_text(
        "def line(x, slope, intercept):\n    return slope * x + intercept\n"
    )
    (tmp_path / "study.toml").write_text(
        """
        [data]
        file = "line.csv"
        observed = { y = "y" }

        [model]
        use = "python"
        function = "model.py:line"

        [parameters]
        slope = "uniform(1, 3)"
        intercept = "uniform(-3, 5)"

        [sampler]
        use = "monte-carlo"
        runs = 300

        [[measures]]
        use = "nse"

        [[criteria]]
        use = "threshold"
        min = 0.8
        """
    )
    return tmp_path


def level(x, a):
    return a + 0 * x


@pytest.fixture
def level_study():
    """Makes a study whose 100 runs weigh the same, and are the levels 1 to 100: its band is from 5
    to 95."""

    def make(y, model=level, data=None, **keys):
        usual = {
            "data": {
                "file": {"x": np.arange(len(y)), "y": y},
                "observed": {"y": "y"},
                **(data or {}),
            },
            "model": model,
            "parameters": {"a": "integer(1, 100)"},
            "sampler": {"use": "grid", "levels": 100},
            "measures": "rmse",
            "likelihood": [],
        }
        return equifinal.Study(**{key: x for key, x in (usual | keys).items() if x is not None})

    return make
