"""The draws of a study, the one rule that weighs them, and what the sampler said of them."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from .._arrays import Bools, Floats, Ints
from .._contracts.measure import Direction, merit
from .._contracts.sampler import DrawKind


def normalised(log_weights: Floats) -> Floats:
    """Weights that sum to 1, or all 0 if there is none."""
    if (largest := log_weights.max(initial=-np.inf)) == -np.inf:
        return np.zeros(len(log_weights))
    weights = np.exp(log_weights - largest)
    return weights / weights.sum()


def effective_size(weights: Floats) -> float:
    """How many equal, independent draws these weights are worth (Kish, 1965)."""
    return float(weights.sum() ** 2 / np.sum(weights**2)) if weights.any() else 0.0


def resampled(weights: Floats, count: int, offsets: Floats | float = 0.5) -> Ints:
    """The positions of `count` draws of equal weight, in order, with repeats.

    Each is picked from its own equal share of the total, at an offset from 0 to 1 within it. One
    offset for all is systematic resampling, and one for each is stratified.
    """
    reached = np.cumsum(weights)
    return reached[:-1].searchsorted((np.arange(count) + offsets) / count * reached[-1])


@attrs.frozen(eq=False)
class Ensemble:
    """A result's draws, scores and weights. Each array has one entry a draw, in sampling order."""

    run_ids: Ints
    structures: Ints
    """Each draw's structure, by its number from 0. Each structure numbers its own runs."""
    parameters: Mapping[str, Floats]
    """The sampled ones, NaN in a structure that lacks them. Fixed ones stand in the record."""
    scores: Mapping[str, Floats]
    margins: Floats
    """One column a criterion: zero or more is accepted."""
    log_ratio: Floats
    """The sampler's, plus a constant for each structure that gives it its share."""
    log_likelihood: Floats
    chains: int = 0
    """If the draws are Markov chains laid end to end, how many."""
    kind: DrawKind = "sample"
    ranked: bool = False
    """Whether the sampler has put them in order, the best first."""

    def __len__(self) -> int:
        return len(self.run_ids)

    @property
    def shows_uncertainty(self) -> bool:
        """The spread of optima, or of a design, says nothing of what is known."""
        return self.kind in ("sample", "ensemble")

    @functools.cached_property
    def failed(self) -> Bools:
        """Whether each draw failed, which makes a score NaN."""
        return np.any([np.isnan(scores) for scores in self.scores.values()], axis=0)

    @functools.cached_property
    def behavioural(self) -> Bools:
        """Whether each draw met every criterion, and did not fail."""
        return ~self.failed & (self.margins >= 0).all(axis=1)

    @functools.cached_property
    @np.errstate(invalid="ignore")
    def log_weights(self) -> Floats:
        """The log of exp(log_ratio) x likelihood x accepted. Only a sample has the likelihood."""
        logs = self.log_ratio + self.log_likelihood if self.kind == "sample" else self.log_ratio
        return np.where(self.behavioural & (logs > -np.inf), logs, -np.inf)

    @functools.cached_property
    def has_weight(self) -> Bools:
        """Any weight at all, even one too small for a float."""
        return self.log_weights > -np.inf

    @functools.cached_property
    def weights(self) -> Floats:
        """They sum to 1, or are all 0 if no draw has any."""
        log_weights = self.log_weights
        # In chains the ratio cancels the likelihood, and all that it leaves is rounding.
        if self.chains and np.isfinite(log_weights).all():
            rounding = 4 * np.spacing(np.abs([self.log_ratio, log_weights]).max(initial=0))
            log_weights = log_weights * (np.ptp(log_weights) > rounding)
        return normalised(log_weights)

    @functools.cached_property
    def weighted_runs(self) -> tuple[Ints, Floats]:
        """One draw of each run that carries weight, in run order, and that run's whole weight."""
        draws = np.flatnonzero(self.weights)
        distinct, places = self.distinct(draws)
        return distinct, np.bincount(places, self.weights[draws]).astype(float)

    @property
    def kish_size(self) -> float:
        """The weights' effective size, in which repeats count as one run."""
        return effective_size(self.weighted_runs[1])

    def distinct(self, draws: Ints) -> tuple[Ints, Ints]:
        """One of these draws for each run, in run order, and each draw's place among those."""
        keys = self.structures[draws] << 48 | self.run_ids[draws]
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        return np.asarray(draws)[first], places

    def values(self, draws: Ints, names: Sequence[str]) -> Floats:
        """These parameters of these draws, as `(draws, parameters)`."""
        columns = [self.parameters[name][draws] for name in names]
        return np.array(columns).reshape(len(columns), len(draws)).T.copy()

    def best(self, score: str, direction: Direction) -> int:
        """Of the behavioural draws, or else of those that ran: the first if they are ranked, and
        otherwise the likeliest. `score` breaks ties."""
        draws = np.flatnonzero(self.behavioural if self.behavioural.any() else ~self.failed)
        if self.ranked:
            return draws[0]
        draws = draws[self.log_likelihood[draws] == self.log_likelihood[draws].max()]
        return draws[merit(self.scores[score][draws], direction).argmax()]


@attrs.frozen
class SamplingReport:
    """How the sampling went: its cost, its failures, and the sampler's diagnostics."""

    runs: int
    """Model evaluations, whether or not they became draws."""
    failures: Mapping[str, int]
    """How many of them failed, by reason."""
    effective_size: float | None
    problems: Sequence[str]
    diagnostics: Mapping[str, Any]
    parameter_diagnostics: Mapping[str, Mapping[str, float]]
    seconds_a_run: float
    """Roughly, on one core."""
    notes: Sequence[str] = ()
    failed_runs: Sequence[Mapping[str, Any]] = ()
    """The first of those that failed: each one's `structure`, `run`, `reason` and `details`."""
    evidence: Mapping[str, Sequence[float | None]] = attrs.field(factory=dict)
    """By structure, the log evidence that the sampler gave, and its error or None."""
    chained: Mapping[str, Mapping[str, Any]] = attrs.field(factory=dict)
    """Of several structures, each one's `chains`, `effective_size` and `parameter_diagnostics`."""

    def size_of(self, ensemble: Ensemble) -> float:
        """The effective size: the sampler's for chains, and otherwise Kish's."""
        return ensemble.kish_size if self.effective_size is None else self.effective_size
