import sys
import textwrap

import pytest

import equifinal
from equifinal._registry import registry


@pytest.fixture(autouse=True)
def quick(no_reports):
    """The host's tests write hundreds of results."""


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


MEASURE = """
import numpy as np
import equifinal

class Flat(equifinal.Measure):
    direction = "higher"

    def bind(self, observed):
        return lambda simulated: np.full(len(simulated), {score})

    def log_likelihood(self, scores):
        return 0 * scores
"""


LISTS_FLAT = """
import equifinal

@equifinal.hookimpl
def equifinal_measures():
    return {"flat": "MODULE_parts:Flat"}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out a plugin's distribution as pip does."""
    site, modules = tmp_path / "site", []
    site.mkdir()

    def add(name, source=None, module=None, score=1):
        module = module or f"trial_{name}"
        metadata = site / f"trial{len(modules)}-2.5.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: trial{len(modules)}\nVersion: 2.5\n")
        (metadata / "entry_points.txt").write_text(f"[equifinal]\n{name} = {module}\n")
        source = textwrap.dedent(LISTS_FLAT if source is None else source)
        (site / f"{module}.py").write_text(source.replace("MODULE", module))
        (site / f"{module}_parts.py").write_text(MEASURE.format(score=score))
        modules.extend([module, f"{module}_parts"])
        monkeypatch.syspath_prepend(site)
        registry.cache_clear()

    yield add
    registry.cache_clear()
    for module in modules:
        sys.modules.pop(module, None)
