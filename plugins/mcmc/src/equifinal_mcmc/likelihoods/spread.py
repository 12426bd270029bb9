"""The size of the errors: a constant, a share of the simulation, each observation's own."""

import functools
from collections.abc import Mapping

import numpy as np

from equifinal import Floats, Observations

from .base import Quantity, Settings, refuse

SIGMA = 'Error scale: a parameter or a number. With no other scale, the parameter "sigma".'
RELATIVE = "Error scale as a share of the simulated value: a parameter or a number."
SIGMA_COLUMN = "A column that holds each observation's own error scale."


def spread_quantities(
    sigma: str | float | None, relative: str | float | None, column: str | None
) -> dict[str, Quantity]:
    if sigma is None and relative is None and column is None:
        sigma = "sigma"
    return {
        "sigma": Quantity(sigma, "scale of the errors"),
        "relative": Quantity(relative, "scale of the errors, as a share of the simulated value"),
    }


def spread(
    simulated: Floats, settings: Settings, columns: Mapping[str, Floats], column: str | None
) -> Floats:
    """The parts are independent errors, so their squares add. A row without its own has none."""
    parts = [settings["sigma"]] if "sigma" in settings else []
    if column is not None:
        parts.append(np.nan_to_num(columns[column])[None])
    if "relative" in settings:
        parts.append(settings["relative"] * np.abs(simulated))
    if len(parts) == 1:
        return parts[0]
    return np.sqrt(functools.reduce(np.add, map(np.square, parts)))


def check_column(observed: Observations, column: str | None, alone: bool) -> None:
    """`alone` says that no other part adds to the spread."""
    if column is not None:
        own = observed.columns[column]
        refuse(observed, np.isnan(own), f'this observation has no error in "{column}".')
        wrong, rule = (own <= 0, "above 0") if alone else (own < 0, "0 or more")
        refuse(observed, wrong, f'this observation\'s error in "{column}" must be {rule}.')
