"""Making a demo's data with the model in its own study file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from equifinal import Floats, ModelData, StudyNames

from ..model import ODE


def generate(study: str, truth: Mapping[str, float], times: ArrayLike) -> Floats:
    """The study's one observed output, without noise."""
    sections = tomllib.loads(study)
    del sections["model"]["use"]
    names = StudyNames(parameters=tuple(truth), observed=tuple(sections["data"]["observed"]))
    model, times = ODE(**sections["model"]).resolve(names), np.asarray(times, float)
    # A count reads its own column, only to see which rows are observed.
    simulate = model.bind(ModelData(times, {name: np.ones_like(times) for name in model.inputs}))
    return simulate(np.array([[truth[each.name] for each in model.parameters]])).values.ravel()


def write_study(folder: Path, study: str) -> list[str]:
    """The arguments of the command that runs it."""
    (folder / "study.toml").write_text(study, encoding="utf-8")
    return ["run", str(folder / "study.toml"), "--out", str(folder / "result")]
