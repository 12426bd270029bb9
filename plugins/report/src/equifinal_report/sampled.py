"""Each sampled parameter, with its draws, its weights and its prior."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

import equifinal
from equifinal import Floats, InputError, Ints, Result

from .spans import Span, suits_log
from .terms import chosen, qualified, structures
from .wording import counted, round_number, to_precision

_MOST_LEVELS = 40
_MOST_PANELS = 40


@attrs.frozen(eq=False)
class Sampled:
    """One parameter of one structure: the same name may mean something else in another."""

    result: Result
    name: str
    structure: int
    draws: Ints
    """All of its structure's."""
    kept: Ints
    """Those with weight."""

    @property
    def title(self) -> str:
        return qualified(self.result, self.name, self.result.structure_names[self.structure])

    @property
    def values(self) -> Floats:
        """One a draw of the whole result."""
        return self.result.ensemble.parameters[self.name]

    @property
    def weights(self) -> Floats:
        """Of the kept draws, summing to 1."""
        weights = self.result.ensemble.weights[self.kept]
        return weights / weights.sum() if len(weights) else weights

    @property
    def summary(self) -> Mapping[str, Any]:
        summary = self.result.summary
        if "structures" in summary:
            summary = summary["structures"][self.result.structure_names[self.structure]]
        return summary["parameters"].get(self.name, {})

    def formatted(self, value: float | None) -> str:
        """One of its values, with as many digits as its spread makes meaningful."""
        if value is not None and self.levels is not None and value in self.levels:
            return round_number(value)
        # A heavy tail swells the standard deviation.
        summary = self.summary
        spreads = [summary["sd"], summary["q95"] - summary["q05"]] if summary.get("sd") else []
        return to_precision(value, min(filter(None, spreads), default=None))

    def formatted_in(self, run: Mapping[str, Any]) -> str:
        """Its value in a run as a summary gives it, which may be of another structure."""
        own = run["structure"] == self.result.structure_names[self.structure]
        return self.formatted(run["parameters"][self.name] if own else None)

    @functools.cached_property
    def prior(self) -> equifinal.Prior | None:
        """None for a design's parameter, a user's own distribution, or one that names others."""
        priors = structures(self.result)[self.structure]["parameters"]
        text = str(priors.get(self.name, ""))
        try:
            prior = equifinal.prior(text, [x for x in re.findall(r"\w+", text) if x in priors])
        except InputError:
            return None
        return None if prior.parents else prior

    @functools.cached_property
    def levels(self) -> Floats | None:
        """Its values, if it takes only a few."""
        if self.prior and not self.prior.discrete:
            return None
        levels = np.unique(self.values[self.draws])
        if self.prior and self.prior.whole and np.ptp(levels) < _MOST_LEVELS:
            return np.arange(levels[0], levels[-1] + 1)
        repeated = self.prior or 3 * len(levels) <= len(self.draws)
        return levels if len(levels) <= _MOST_LEVELS and repeated else None

    @functools.cached_property
    def searched(self) -> Span:
        """Where the runs were made, but for far tails."""
        values = self.values[self.draws[:50_000]]
        return self._span(values, np.ones(len(values)), whole_prior=True)

    @functools.cached_property
    def supported(self) -> Span:
        """Where the weight lies, and the rest of the prior unless that would dwarf it."""
        if not len(self.kept):
            return self.searched
        span = self._span(self.values[self.kept], self.weights, whole_prior=False)
        if self.result.has_chains:
            return span
        wide = self.searched
        ends = wide.place(np.array([span.low, span.high]))
        return wide if ends[0] > -0.1 and ends[1] < 1.1 and ends[1] - ends[0] > 0.25 else span

    def _span(self, values: Floats, weights: Floats, whole_prior: bool) -> Span:
        if self.levels is not None:
            span = Span.around(self.levels, margin=0.6 / max(len(self.levels) - 1, 1))
            return attrs.evolve(span, whole=bool((self.levels % 1 == 0).all()))
        tails = [0.001, 0.01, 0.25, 0.5, 0.75, 0.99, 0.999]
        far_low, low, q1, middle, q3, high, far_high = equifinal.weighted_quantiles(
            values, weights, tails
        )
        ends = (self.prior.low, self.prior.high) if self.prior else (-np.inf, np.inf)
        log = suits_log(far_low, middle, far_high)
        if not log:
            # A heavy tail would leave the bulk no room.
            far_low = far_low if q1 - far_low < 10 * (q3 - q1) else low
            far_high = far_high if far_high - q3 < 10 * (q3 - q1) else high
        span = Span.around(np.array([far_low, far_high]), log, margin=0.06)
        if whole_prior and not self.prior and not self.result.is_probability_sample:
            return Span.around(values, log, margin=0.02)
        low, high = max(span.low, min(ends[0], far_low)), min(span.high, max(ends[1], far_high))
        return Span(low, high, log) if low < high else span


def sampled(result: Result, names: Sequence[str] | None = None) -> list[Sampled]:
    """Every sampled parameter of every structure, or those with these names."""
    ensemble, every = result.ensemble, []
    # Vectors come last, so that a long one cannot crowd the others off the page.
    known = sorted(ensemble.parameters, key=lambda name: name.endswith("]"))
    names = [names] if isinstance(names, str) else names
    names = known if names is None else [chosen(x, known, "sampled parameter") for x in names]
    for structure in range(len(result.structure_names)):
        if len(draws := np.flatnonzero(ensemble.structures == structure)):
            kept = draws[ensemble.weights[draws] > 0]
            own = (name for name in names if not np.isnan(ensemble.parameters[name][draws[0]]))
            every += [Sampled(result, name, structure, draws, kept) for name in own]
    return every


def chosen_parameters(result: Result, names: Sequence[str] | None) -> list[Sampled]:
    if not (every := sampled(result, names)):
        raise InputError("no parameter was sampled, so there is none to draw.")
    return every


def drawn_parameters(result: Result) -> tuple[list[str], str]:
    """The names that get a panel in the report, and a sentence on the rest."""
    every = [each.name for each in sampled(result)]
    names = list(dict.fromkeys(every[:_MOST_PANELS]))
    left = sum(name not in names for name in every)
    rest = f" {counted(left, 'more parameter is', 'more parameters are')} not drawn."
    return names, rest if left else ""
