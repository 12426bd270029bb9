"""Informal measures of fit: efficiencies, which are 1 for a perfect run, and errors."""

from functools import partial

import attrs
import numpy as np

from equifinal import Floats, InputError, Observations, Scorer, option

from .informal import LARGEST_SCORE, Error, Skill, check_mean, finite_scorer, spread_of, values_of
from .sums import by_blocks, minus, run_totals, squared_errors, squares, total


@attrs.frozen
class NashSutcliffe(Skill):
    """Share of the observed variance that a run explains (Nash and Sutcliffe, 1970)."""

    def bind(self, observed: Observations) -> Scorer:
        values = values_of(observed)
        spread = spread_of(values, "NSE")
        return finite_scorer(lambda simulated: 1 - squared_errors(simulated, values) / spread)


@attrs.frozen
class LogNashSutcliffe(Skill):
    """NSE of log(value + epsilon), which stresses low flows (Pushpalatha et al., 2012).

    A run that falls to -epsilon or below has no logarithm, and gets the worst score.
    """

    epsilon: float | None = option(
        None,
        "Added to both series before the logarithm. By default, 1% of the observed mean.",
        at_least=0,
    )

    def bind(self, observed: Observations) -> Scorer:
        values = values_of(observed)
        spread_of(values, "log NSE")
        epsilon = max(values.mean() / 100, 0) if self.epsilon is None else self.epsilon
        if values.min() + epsilon <= 0:
            raise InputError(
                f"log NSE cannot take the logarithm of {values.min():g} plus epsilon "
                f'({epsilon:g}). If it marks a gap, declare it; else raise "epsilon" or use "nse".',
                observed.place(int(values.argmin())),
            )
        logs = np.log(values + epsilon)
        spread = spread_of(logs, "log NSE")

        def log_nse(simulated: Floats, scratch: Floats) -> Floats:
            np.log(np.add(simulated, epsilon, out=scratch), out=scratch)
            return 1 - squares(minus(scratch, logs, scratch)) / spread

        return finite_scorer(partial(by_blocks, log_nse))


@attrs.frozen
class KlingGupta(Skill):
    """Closeness in correlation, standard deviation and mean (Gupta et al., 2009).

    A constant run has no correlation, which counts as 0 (Knoben et al., 2019).
    """

    def _variability(self, sd_ratio: Floats, mean_ratio: Floats) -> Floats:
        return sd_ratio

    def bind(self, observed: Observations) -> Scorer:
        values = values_of(observed)
        spread_of(values, "KGE")
        check_mean(observed, "KGE")
        anomalies = values - values.mean()

        def moments(simulated: Floats, scratch: Floats) -> Floats:
            mean = total(simulated) / len(values)
            centred = np.subtract(simulated, mean, out=scratch)
            return np.array([mean, squares(centred), np.einsum("tr,t->r", centred, anomalies)])

        # Summed as a run's are, so that a perfect run scores exactly 1.
        perfect = by_blocks(moments, values[None])

        def kge(simulated: Floats, scratch: Floats) -> Floats:
            beta, variance_ratio, slope = moments(simulated, scratch) / perfect
            alpha = np.sqrt(variance_ratio)
            r = np.where(alpha == 0, 0, slope / alpha)
            variability = self._variability(alpha, beta)
            return 1 - np.sqrt((r - 1) ** 2 + (variability - 1) ** 2 + (beta - 1) ** 2)

        return finite_scorer(partial(by_blocks, kge))


@attrs.frozen
class KlingGupta2012(KlingGupta):
    """KGE with the coefficient of variation for the standard deviation (Kling et al., 2012)."""

    def _variability(self, sd_ratio: Floats, mean_ratio: Floats) -> Floats:
        return np.where(sd_ratio == 0, 0, sd_ratio / mean_ratio)


@attrs.frozen
class RootMeanSquareError(Error):
    """Root of the mean squared error, in the units of the observations."""

    def bind(self, observed: Observations) -> Scorer:
        values = values_of(observed)
        return finite_scorer(
            lambda x: np.sqrt(squared_errors(x, values) / len(values)), LARGEST_SCORE
        )


@attrs.frozen
class MeanAbsoluteError(Error):
    """Mean size of the errors, in the units of the observations."""

    def bind(self, observed: Observations) -> Scorer:
        values = values_of(observed)

        def mae(simulated: Floats, scratch: Floats) -> Floats:
            return total(np.abs(minus(simulated, values, scratch), out=scratch)) / len(values)

        return finite_scorer(partial(by_blocks, mae), LARGEST_SCORE)


@attrs.frozen
class PercentBias(Error):
    """Shortfall as a percentage of the observed total: positive if too low (Gupta et al., 1999)."""

    direction = 0.0

    def bind(self, observed: Observations) -> Scorer:
        values = values_of(observed)
        check_mean(observed, "percent bias")
        # Summed as a run's is, so that a perfect run scores exactly 0.
        volume = run_totals(values[None])
        return finite_scorer(lambda x: 100 * (volume - run_totals(x)) / abs(volume), LARGEST_SCORE)


@attrs.frozen
class InverseVariance(Skill):
    """One over the error variance, weighed to the power `shape` (Beven and Binley, 1992).

    The variance is taken about zero, so that a constant offset counts as error.
    """

    def bind(self, observed: Observations) -> Scorer:
        values = values_of(observed)
        return finite_scorer(lambda simulated: len(values) / squared_errors(simulated, values), 0.0)
