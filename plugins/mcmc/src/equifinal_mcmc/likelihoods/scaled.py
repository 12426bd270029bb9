"""Errors that have a scale, and are added to the simulation or to its transform."""

import math
from collections.abc import Iterator
from functools import partial, reduce
from typing import Literal

import attrs
import numpy as np

from equifinal import Bools, Floats, InputError, Observations, option

from .base import Likelihood
from .settings import Setting, Source, Values, refuse
from .transforms import TRANSFORMS

SIGMA = 'Error scale: a number or an expression. With no other scale, "sigma".'
RELATIVE = "Error scale as a share of the simulated value: a number or an expression."
SIGMA_COLUMN = "A column that holds each observation's own error scale."

_PARTS = "sigma", "sigma_column", "relative"


@attrs.frozen(slots=False, kw_only=True)
class Scaled(Likelihood):
    """The scale has up to three independent parts, so that their squares add.

    A subclass declares them as options.
    """

    transform: Literal["log", "log10", "box-cox"] | None = option(
        None, "The errors are those of both series so transformed. The score has the Jacobian."
    )
    power: str | float | None = option(
        None, 'Box-Cox\'s lambda: a number or an expression. By default, "lambda".'
    )
    offset: str | float | None = option(
        None, "What is added before the transform: a number or an expression. By default, 0."
    )

    def __attrs_post_init__(self) -> None:
        if self.power is not None and self.transform != "box-cox":
            raise InputError('`power` is the lambda of transform = "box-cox", which is not set.')
        if self.offset is not None and not self.transform:
            raise InputError("`offset` is added before a `transform`, and none is set.")
        if "relative" in self._parts and self.transform:
            raise InputError(
                "transformed errors take no `relative`, since it could be a share of either "
                'series. Write `sigma` with "simulated", which is in the observations\' unit.'
            )

    @property
    def _parts(self) -> dict[str, str | float]:
        given = {name: getattr(self, name) for name in _PARTS if getattr(self, name) is not None}
        return given or {"sigma": "sigma"}

    def written(self) -> Iterator[Setting]:
        for name, given in self._parts.items():
            share = ", as a share of the simulated value" * (name == "relative")
            part = Setting(name, given, f"scale of the errors{share}", may_be_low=True)
            if name == "sigma_column":  # A row without a scale of its own lacks that part.
                sources = {str(given): Source("column", str(given))}
                part = attrs.evolve(part, sources=sources, otherwise=0.0)
            yield part
        if self.transform == "box-cox":
            power = "lambda" if self.power is None else self.power
            yield Setting("power", power, "lambda of the Box-Cox transform", -math.inf)
        if self.transform:
            yield Setting("offset", self.offset or 0.0, "offset of the transform", -math.inf)

    def scale(self, simulated: Floats, values: Values) -> Floats:
        parts = [values[name] for name in ("sigma", "sigma_column") if name in values]
        if "relative" in values:
            parts.append(values["relative"] * np.abs(simulated))
        if len(parts) == 1:
            return parts[0]
        return np.sqrt(reduce(partial(np.add, order="F"), map(np.square, parts)))

    def errors(self, y: Floats, simulated: Floats, values: Values) -> Floats:
        """The observation less the simulation, once both are transformed."""
        transform = TRANSFORMS[self.transform]
        return transform.of_observed(y, values) - transform.of_simulated(simulated, values)

    def in_own_unit(self, log_density: Floats, y: Floats, values: Values) -> Floats:
        """Turns the log-density of the transformed `y` into that of `y`, in place."""
        if self.transform:
            log_density += TRANSFORMS[self.transform].log_slope(y, values)
        return log_density

    def with_errors(self, simulated: Floats, z: Floats, values: Values) -> Floats:
        """What is observed if the errors are `z` times their scale."""
        transform, errors = TRANSFORMS[self.transform], self.scale(simulated, values) * z
        return transform.inverse(transform.of_simulated(simulated, values) + errors, values)

    def check(self, observed: Observations, exact: Bools, fixed: Values) -> None:
        y, parts = observed.values, self._parts
        if parts.keys() <= fixed.keys():
            name, given = next(iter(parts.items()))
            no_scale = self.scale(np.ones(1), fixed) == 0
            problem = f'this observation\'s `{name}` "{given}" must be above 0.'
            refuse(observed, no_scale, f"{problem} With errors of no size, no run is possible.")
        if list(parts) == ["relative"]:
            refuse(
                observed,
                exact & (y == 0),
                "errors that are only `relative` cannot explain an observation of 0. Give the "
                "detection limit as `censored_below`, add `sigma`, or leave the cell empty.",
            )
        if "offset" in fixed:
            # Only a positive power leaves some probability at the very end of the range.
            has_end = self.transform == "box-cox" and fixed.get("power", 1) > 0
            shifted = y + fixed["offset"]
            remedy = "give the detection limit as `censored_below`, " * hasattr(
                self, "censored_below"
            )
            refuse(
                observed,
                (shifted < 0) | ((shifted == 0) & ~(has_end & ~exact)),
                f'for errors in the "{self.transform}" of an observation, it must be above 0 with '
                f"any `offset` added, and this is {{value}}. Raise `offset`, {remedy}or leave the "
                "cell empty.",
            )

    def check_has_residuals(self) -> None:
        super().check_has_residuals()
        if "relative" in self._parts:
            raise InputError(
                "errors with a `relative` scale have no residuals, since their scale changes with "
                'the simulation. Use "lognormal" or `sigma_column`, or a sampler that needs none.'
            )
