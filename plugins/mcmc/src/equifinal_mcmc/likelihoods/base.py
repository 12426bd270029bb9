"""What every likelihood shares: settings that are numbers or parameters, and no NaN."""

import math
from collections.abc import Mapping
from typing import TypeAlias

import attrs
import numpy as np

from equifinal import Bools, Floats, FormalMeasure, InputError, Observations, Parameter, Scorer

Settings: TypeAlias = Mapping[str, Floats]
"""Each option's value as a column, `(runs, 1)` or `(1, 1)`, so that it broadcasts over cells."""


@attrs.frozen
class Quantity:
    """An option that is either a number or the name of a parameter."""

    value: str | float | None
    meaning: str
    low: float = 0.0
    high: float = math.inf


class Likelihood(FormalMeasure):
    @property
    def quantities(self) -> Mapping[str, Quantity]:
        return {}

    @property
    def parameters(self) -> list[Parameter]:
        return [
            Parameter(each.value, meaning=each.meaning, low=each.low, high=each.high)
            for each in self.quantities.values()
            if isinstance(each.value, str)
        ]

    def bind(self, observed: Observations) -> Scorer:
        return np.errstate(over="ignore")(super().bind(observed))

    def settings(self, own: tuple[Floats, ...]) -> Settings:
        """The quantities that are set, given the values of `parameters`."""
        sampled = iter(own)
        return {
            name: np.reshape(next(sampled) if isinstance(each.value, str) else each.value, (-1, 1))
            for name, each in self.quantities.items()
            if each.value is not None
        }


def or_impossible(log_density: Floats) -> Floats:
    """-inf wherever there is no density: a spread of zero, an overflow, a negative mean count."""
    if (defined := log_density < np.inf).all():
        return log_density
    return np.where(defined, log_density, -np.inf)


def refuse(observed: Observations, wrong: Bools, problem: str) -> None:
    """Name the first `wrong` cell. `problem` may show its `{value}`."""
    if wrong.any():
        cell = int(wrong.argmax())
        others = f" The same goes for {wrong.sum() - 1:,} more." if wrong.sum() > 1 else ""
        said = problem.replace("{value}", f"{observed.values[cell]:.10g}")
        raise InputError(said + others, observed.place(cell))
