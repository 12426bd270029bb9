import sys
import textwrap

import pytest

from equifinal._registry import registry


@pytest.fixture(autouse=True)
def quick(no_reports):
    """The host's tests write hundreds of results."""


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
