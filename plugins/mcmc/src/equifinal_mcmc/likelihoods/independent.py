"""Likelihoods of independent observations, any of which may be censored."""

from abc import abstractmethod
from collections.abc import Callable

import attrs
import numpy as np

from equifinal import Bools, Floats, Observations, option

from .base import Likelihood, or_impossible
from .settings import BoundSettings, Values, in_cells, refuse


@attrs.frozen(kw_only=True)
class Independent(Likelihood):
    """A subclass gives the distribution of observations `y` around `(runs, cells)` simulations."""

    censored_below: float | str | None = option(
        None, "A limit, or a column of limits: a value at or under it means only 'no more'."
    )
    censored_above: float | str | None = option(
        None, "A limit, or a column of limits: a value at or over it means only 'no less'."
    )

    @property
    def columns(self) -> list[str]:
        limits = [x for x in (self.censored_below, self.censored_above) if isinstance(x, str)]
        return list(dict.fromkeys([*limits, *super().columns]))

    @abstractmethod
    def check(self, observed: Observations, exact: Bools, fixed: Values) -> None:
        """Refuse observations that no run could explain. Censored ones stand at their limits.
        `fixed` has the settings that are the same in every run."""

    @abstractmethod
    def log_density(self, y: Floats, simulated: Floats, values: Values) -> Floats: ...

    @abstractmethod
    def log_tail(self, y: Floats, simulated: Floats, values: Values, side: int) -> Floats:
        """The log-probability of at most `y` if `side` is -1, and of at least `y` if it is 1."""

    @abstractmethod
    def deviance(self, y: Floats, simulated: Floats, values: Values) -> Floats:
        """Twice the fall in log-density from a simulation that equals `y`."""

    @abstractmethod
    def draw(self, simulated: Floats, values: Values, rng: np.random.Generator) -> Floats: ...

    def pointwise(self, observed: Observations) -> Callable[..., Floats]:
        terms = self._by_cell(observed, self.log_density, self.log_tail)
        return lambda simulated, *own: or_impossible(terms(simulated, *own))

    def standardised(self, observed: Observations) -> Callable[..., Floats] | None:
        """Deviance residuals (McCullagh and Nelder, 1989). A tail's best probability is 1."""

        def measured(y: Floats, simulated: Floats, values: Values) -> Floats:
            deviance = -or_impossible(-self.deviance(y, simulated, values))
            return np.copysign(np.sqrt(np.maximum(deviance, 0)), simulated - y)

        def censored(y: Floats, simulated: Floats, values: Values, side: int) -> Floats:
            return -side * np.sqrt(-2 * or_impossible(self.log_tail(y, simulated, values, side)))

        return self._by_cell(observed, measured, censored)

    def _by_cell(
        self, observed: Observations, measured: Callable[..., Floats], tail: Callable[..., Floats]
    ) -> Callable[..., Floats]:
        """Check the observations, and apply `tail` to the censored and `measured` to the rest."""
        floor, ceiling = self.recordable(observed)
        refuse(observed, floor >= ceiling, "`censored_below` must be under `censored_above`.")
        y = np.clip(observed.values, floor, ceiling)
        low, high = y == floor, y == ceiling
        if (low | high).all() and len(np.unique(observed.values[observed.values != y])) > 2:
            problem = "every observation is censored. Give the limit in the observations' unit."
            refuse(observed, observed.values != y, problem)
        settings = BoundSettings(self.settings, observed)
        settings.check()
        self.check(attrs.evolve(observed, values=y), ~(low | high), settings.fixed)
        tails = [(cells, side) for cells, side in ((low, -1), (high, 1)) if cells.any()]

        @np.errstate(all="ignore")
        def by_cell(simulated: Floats, *own: Floats) -> Floats:
            values = settings(simulated, *own)
            each = measured(y, simulated, values)
            for cells, side in tails:
                each[:, cells] = tail(y[cells], simulated[:, cells], in_cells(values, cells), side)
            return each

        return by_cell

    def noise(self, cells: Observations) -> Callable[..., Floats]:
        noise, (floor, ceiling) = self.noise_by(self.draw, cells), self.recordable(cells)
        return lambda *arguments: np.clip(noise(*arguments), floor, ceiling)

    def recordable(self, cells: Observations) -> tuple[Floats, Floats]:
        floor = _limit(self.censored_below, cells, -np.inf)
        ceiling = _limit(self.censored_above, cells, np.inf)
        return (
            np.where(cells.censored < 0, np.fmax(floor, cells.values), floor),
            np.where(cells.censored > 0, np.fmin(ceiling, cells.values), ceiling),
        )


def _limit(given: float | str | None, cells: Observations, none: float) -> Floats:
    if isinstance(given, str):
        return np.where(np.isnan(cells.columns[given]), none, cells.columns[given])
    return np.full(len(cells.values), none if given is None else given)
