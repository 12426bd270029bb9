"""A path of ever sharper targets that leads from the prior to the behavioural region."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import logsumexp

from equifinal import Direction, Evaluation, Floats, effective_size

from ..evaluations import log_target, shortfalls
from .proposal import truncated

_LOG_STEPS = (-6.0, 30.0)
_HALVINGS = 12
_SOFTENINGS = np.geomspace(1.25, 40, 16)
_LARGEST = 1e300
_LARGEST_HEIGHT = 1e50
"""Past this, the squares of slopes might overflow."""


class Tempering:
    """The target is exp(-rates . costs), where the costs are the shortfalls and -log-likelihood.

    The rates only rise, and the likelihood's stops at 1. Each rises in inverse proportion to the
    spread of its cost, so that the scales of the criteria play no part.
    """

    def __init__(self, directions: Mapping[str, Direction], pilot: Evaluation) -> None:
        self.arrived = False
        """Whether the real target has had enough draws to take over."""
        self._directions = directions
        self._rates = np.zeros(pilot.margins.shape[1] + len(directions) + 1)

    def log_weights(self, runs: Evaluation, log_ratio: Floats) -> Floats:
        """For the target as it stands."""
        return log_ratio + (log_target(runs) if self.arrived else self._log_tempered(runs))

    @np.errstate(over="ignore")
    def heights(self, runs: Evaluation) -> Floats:
        """The log-likelihood, less the latest penalty for falling short of the criteria."""
        missed = (-runs.margins).clip(0, _LARGEST)
        heights = runs.log_likelihood - missed @ self._rates[: missed.shape[1]]
        return np.where(np.abs(heights) < _LARGEST_HEIGHT, heights, -np.inf)

    def softened(self, runs: Evaluation, log_ratio: Floats, volume: float) -> Floats:
        """Log-weights for the search's latest target, flattened to `volume` times its volume.

        Near misses show where a thin ridge goes on, past the last run that hit it.
        """
        tempered = self._log_tempered(runs)
        relative = tempered - tempered.max(initial=-_LARGEST)
        wanted = logsumexp(log_ratio + relative) + math.log(volume)
        for factor in _SOFTENINGS:
            if logsumexp(log_weights := log_ratio + relative / factor) >= wanted:
                break
        return log_weights

    @np.errstate(over="ignore")
    def _log_tempered(self, runs: Evaluation) -> Floats:
        """The log of the search's latest target."""
        if runs.failed.all():
            return np.full(len(runs.ids), -np.inf)
        return np.where(runs.failed, -np.inf, -(self._costs(runs) @ self._rates))

    @np.errstate(over="ignore")
    def sharpen(self, runs: Evaluation, log_ratio: Floats, size: int) -> None:
        """Move to the sharpest target for which these runs keep the effective `size`."""
        self.arrived = self.arrived or truncated_size(log_ratio + log_target(runs), size) >= size
        if self.arrived or runs.failed.all():
            return
        costs, start = self._costs(runs), np.where(runs.failed, -np.inf, log_ratio)
        weights = truncated(start - costs @ self._rates, size)
        direction = np.array([1 / _spread(column, weights) for column in costs.T])
        limits = np.append(np.full(len(direction) - 1, _LARGEST), 1)

        def rates_at(log_step: float) -> Floats:
            return np.minimum(self._rates + math.exp(log_step) * direction, limits)

        low, high = _LOG_STEPS
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            enough = truncated_size(start - costs @ rates_at(middle), size) >= size
            low, high = (middle, high) if enough else (low, middle)
        self._rates = rates_at(low)

    def _costs(self, runs: Evaluation) -> Floats:
        likely = runs.log_likelihood > -np.inf
        worst = runs.log_likelihood[likely].min() if likely.any() else 0.0
        misfit = -np.where(likely, runs.log_likelihood, worst).clip(-_LARGEST, _LARGEST)
        costs = np.column_stack([shortfalls(runs, self._directions), misfit])
        return np.where(runs.failed[:, None], 0, costs - costs[~runs.failed].min(axis=0))


def truncated_size(log_weights: Floats, size: int) -> float:
    """An effective size near `size`, which a few heavy draws cannot bring down."""
    return effective_size(truncated(log_weights, size))


def _spread(costs: Floats, weights: Floats) -> float:
    """The median excess over the lowest tenth, which ties and wild values leave sound."""
    costs, weights = costs[weights > 1e-12], weights[weights > 1e-12]
    if not costs.any():
        return math.inf
    excess = costs - np.quantile(costs, 0.1, weights=weights, method="inverted_cdf")
    if not (above := excess > 1 / _LARGEST).any():
        return math.inf
    return float(np.quantile(excess[above], 0.5, weights=weights[above], method="inverted_cdf"))
