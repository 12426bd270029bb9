"""What the likelihoods share: settings that are numbers or parameters, and the errors' scale."""

import math
from collections.abc import Callable
from typing import TypeAlias

import attrs
import numpy as np

from equifinal import Bools, Floats, FormalMeasure, InputError, Observations, Parameter, Scorer

Settings: TypeAlias = dict[str, Floats]
"""Each option's value, shaped so that it broadcasts to `(runs, cells)`."""

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)

SIGMA = 'Error scale: a parameter or a number. With no other scale, the parameter "sigma".'
RELATIVE = "Error scale as a share of the simulated value: a parameter or a number."
SIGMA_COLUMN = "A column that holds each observation's own error scale."


@attrs.frozen
class Quantity:
    """An option that is either a number or the name of a parameter."""

    value: str | float | None
    meaning: str
    low: float = 0.0
    high: float = math.inf


class Likelihood(FormalMeasure):
    @property
    def quantities(self) -> dict[str, Quantity]:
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

    def settings(
        self, own: tuple[Floats, ...], cells: Observations, which: Bools | slice = slice(None)
    ) -> Settings:
        """The quantities that are set, given the values of `parameters`, for some of the cells."""
        sampled = iter(own)
        return {
            name: np.reshape(next(sampled) if isinstance(each.value, str) else each.value, (-1, 1))
            for name, each in self.quantities.items()
            if each.value is not None
        }


class Scaled(Likelihood):
    """Errors whose scale has up to three independent parts, so that their squares add."""

    sigma: str | float | None
    relative: str | float | None
    sigma_column: str | None

    @property
    def quantities(self) -> dict[str, Quantity]:
        unset = self.sigma is None and self.relative is None and self.sigma_column is None
        share = "scale of the errors, as a share of the simulated value"
        return {
            "sigma": Quantity("sigma" if unset else self.sigma, "scale of the errors"),
            "relative": Quantity(self.relative, share),
        }

    @property
    def columns(self) -> list[str]:
        return [*super().columns, *filter(None, [self.sigma_column])]

    def settings(
        self, own: tuple[Floats, ...], cells: Observations, which: Bools | slice = slice(None)
    ) -> Settings:
        settings = super().settings(own, cells)
        if self.sigma_column is not None:  # A row without a scale of its own lacks that part.
            settings["column"] = np.nan_to_num(cells.columns[self.sigma_column][None, which])
        return settings

    def scale(self, simulated: Floats, settings: Settings) -> Floats:
        parts = [settings[name] for name in ("sigma", "column") if name in settings]
        if "relative" in settings:
            parts.append(settings["relative"] * np.abs(simulated))
        return np.sqrt(sum(map(np.square, parts[1:]), parts[0] ** 2)) if parts[1:] else parts[0]

    def check_column(self, observed: Observations) -> None:
        if (column := self.sigma_column) is not None:
            own, alone = observed.columns[column], self.sigma is None and self.relative is None
            refuse(observed, np.isnan(own), f'this observation has no error in "{column}".')
            wrong, rule = (own <= 0, "above 0") if alone else (own < 0, "0 or more")
            refuse(observed, wrong, f'this observation\'s error in "{column}" must be {rule}.')

    def residuals(self, observed: Observations) -> Callable[..., Floats] | None:
        if self.relative is not None:
            raise InputError(
                "errors with a `relative` scale have no residuals, since their scale changes with "
                'the simulation. Use "lognormal" or `sigma_column`, or a sampler that needs none.'
            )
        return super().residuals(observed)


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
