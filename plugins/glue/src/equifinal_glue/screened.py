"""The `screened` sampler: prior draws, thinned by what a learner predicts of them.

Each set falls in a tier from 0 (unpromising) up, and each tier has its chance of being run.
"""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from equifinal import (
    Direction,
    Draws,
    Evaluation,
    Evaluator,
    Floats,
    Ints,
    Learner,
    ParameterSpace,
    Sampler,
    component,
    normalised,
    option,
)

from .evaluations import MAX_RUNS, joined, log_target, plain_runs, shortfalls

_PILOT_SHARE = 0.03
_FEWEST_RUNS = 64
_GROWTH = 1.5

_MOST_AT_ONCE = 2**15

Classify = Callable[[Floats], Ints]

_WIDENINGS = np.array([1, 2, 4, 8])
TIERS = len(_WIDENINGS) + 1

_SEED = re.compile("(^|__)(random_state|seed)$")
_FEWEST_GOOD = 12
_MOST_EXAMPLES = 20_000

UNSCREENED = -1

_LEAST_CHANCE = 0.01


@attrs.frozen
class Screened(Sampler):
    """Draws from the priors, and runs few of the sets that a learner expects to be rejected.

    A set that had a chance p of being run weighs 1/p (Horvitz and Thompson, 1952), so a bad
    learner costs efficiency and does not bias the answer.
    """

    learner: Learner = option(
        "sklearn.ensemble:HistGradientBoostingRegressor",
        "A classifier or regressor: a name, an import path, or a table with `use` and options.",
    )
    runs: int = option(
        10_000, "How many model runs to make, the pilot included.", at_least=1, at_most=MAX_RUNS
    )

    targeted = True

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "learner", component("learner", self.learner))

    @classmethod
    def examples(cls) -> list["Screened"]:
        trees = ("DecisionTreeClassifier", "DecisionTreeRegressor")
        return [cls(component("learner", f"sklearn.tree:{name}"), runs=3000) for name in trees]

    def sample(self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator) -> Draws:
        pilot, *later = _batches(self.runs) if space.names else [self.runs]
        stages = Stages(space, rng, evaluate, pilot)
        for count in later:
            stages.advance(self.learner, count)
            evaluate.announce(f"{stages.candidates:,} sets screened")
        # The sets that were skipped count in the mean, as draws of no weight.
        log_ratio = np.log(stages.ratios * self.runs / stages.candidates)
        return Draws(stages.runs.ids, log_ratio, diagnostics=_diagnostics(stages, log_ratio))


def _batches(budget: int) -> Iterator[int]:
    """A pilot, a first audit of the same size, and then ever larger stages."""
    first, spent = max(math.ceil(_PILOT_SHARE * budget), _FEWEST_RUNS), 0
    while left := budget - spent:
        batch = max(first, math.ceil((_GROWTH - 1) * spent))
        batch = left if left < 1.5 * batch else batch
        yield batch
        spent += batch


class Stages:
    """Every array has one entry or row a run."""

    def __init__(
        self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator, pilot: int
    ) -> None:
        self._space, self._rng, self._evaluate = space, rng, evaluate
        self._values = space.draw(pilot, rng)
        self.runs = evaluate(self._values)
        self.tiers = np.full(pilot, UNSCREENED)
        self.ratios = np.ones(pilot)
        """The inverse of the chance that each had of being run."""
        self.candidates = pilot
        """How many sets were drawn from the prior, run or not."""
        self.faults: list[str] = []

    def advance(self, learner: Learner, count: int) -> None:
        """Make `count` more runs."""
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                values, tiers, chances, seen = self._screened(self._train(learner), count)
        except Exception as error:  # Whatever a learner does, the runs so far must not be lost.
            self.faults.append(" ".join(f"{type(error).__name__}: {error}".split())[:200])
            values, seen = self._space.draw(count, self._rng), count
            tiers, chances = np.full(count, UNSCREENED), np.ones(count)
        self.runs = joined(self.runs, self._evaluate(values))
        self._values = np.concatenate([self._values, values])
        self.tiers, self.ratios = np.append(self.tiers, tiers), np.append(self.ratios, 1 / chances)
        self.candidates += seen

    def _train(self, learner: Learner) -> Classify:
        rank = prior_ranks(self.runs, self.ratios, self._evaluate.directions)
        cuts, seed = cuts_for(self.runs, self.ratios, rank), int(self._rng.integers(2**31))
        units = self._space.to_unit(self._values)
        return trained(learner, units, self.ratios, rank, cuts, seed)

    def _screened(self, screen: Classify, count: int) -> tuple[Floats, Ints, Floats, int]:
        """`count` sets to run, with their tiers and chances, and how many were looked at."""
        chances = chances_by_tier(self.tiers, log_target(self.runs))
        values, tiers, found, seen = [], [], 0, 0
        while found < count:
            size = min(math.ceil(1.1 * (count - found) * (seen + 1) / (found + 1)), _MOST_AT_ONCE)
            drawn = self._space.draw(size, self._rng)
            predicted = screen(self._space.to_unit(drawn))
            kept = np.flatnonzero(self._rng.random(size) < chances[predicted])[: count - found]
            values.append(drawn[kept])
            tiers.append(predicted[kept])
            found += len(kept)
            seen += int(kept[-1]) + 1 if found == count else size
        return np.concatenate(values), np.concatenate(tiers), chances[np.concatenate(tiers)], seen


def prior_ranks(runs: Evaluation, ratios: Floats, directions: Mapping[str, Direction]) -> Floats:
    """For each run, the share of the prior that does at least as well."""
    ranks = [_share_up_to(x, ratios * (x > 0)) for x in shortfalls(runs, directions).T]
    distance = np.where(runs.failed, np.inf, np.max(ranks, axis=0))
    misfit = _share_up_to(-log_target(runs), ratios)
    return _share_up_to(np.where(distance > 0, distance, misfit - misfit.max()), ratios)


def _share_up_to(costs: Floats, weights: Floats) -> Floats:
    _, places = np.unique(costs, return_inverse=True)
    return np.bincount(places, weights).cumsum()[places] / max(weights.sum(), 1)


def cuts_for(runs: Evaluation, ratios: Floats, rank: Floats) -> Floats:
    """Nested shares of the prior, the least of which holds nearly all the weight.

    A learner that is shown only the few behavioural runs draws its line too close to them.
    """
    order = np.argsort(rank, kind="stable")
    weights = normalised(np.log(ratios) + log_target(runs))[order]
    needed = np.searchsorted(weights.cumsum(), 0.95) if weights.any() else 0
    core = rank[order[min(max(needed, _FEWEST_GOOD), len(order) - 1)]]
    return np.minimum(core * _WIDENINGS, max(core, 0.5))


def trained(
    learner: Learner, units: Floats, ratios: Floats, rank: Floats, cuts: Floats, seed: int
) -> Classify:
    """A set's tier is the number of cuts that it is predicted to make."""
    from sklearn.base import clone, is_classifier

    unset = [key for key, x in learner.get_params().items() if x is None and _SEED.search(key)]
    seeded = clone(learner).set_params(**dict.fromkeys(unset, seed))
    units, ratios, rank = (x[-_MOST_EXAMPLES:] for x in (units, ratios, rank))
    if is_classifier(learner):
        labels = [(rank <= cut).astype(int) for cut in cuts]
        classifiers = [clone(seeded).fit(units, y) for y in labels if y.min() < y.max()]
        always_met = len(cuts) - len(classifiers)
        return lambda x: sum(
            (_predicted(v, x) == 1 for v in classifiers), np.full(len(x), always_met)
        )
    # The logarithm spends a regressor's effort on the best runs, and ranks tame wild scores.
    merits = -np.log(np.maximum(rank, cuts[0] / 2))
    fitted = seeded.fit(units, merits)
    lines = np.quantile(_predicted(fitted, units), 1 - cuts, weights=ratios, method="inverted_cdf")
    return lambda x: (_predicted(fitted, x)[:, None] >= lines).sum(axis=1)


def _predicted(fitted: Any, units: Floats) -> Floats:
    return np.asarray(fitted.predict(units), dtype=float).reshape(len(units))


def chances_by_tier(tiers: Ints, log_target: Floats) -> Floats:
    """The chance of being run that gives the most effective draws a run (Neyman, 1934).

    It goes as the root mean square of likelihood x accepted. Each tier was predicted before its
    runs were made, so a learner is trusted only as far as it has been right.
    """
    audited = tiers != UNSCREENED
    tiers, log_target = tiers[audited], log_target[audited]
    if not (log_target > -np.inf).any():
        return np.ones(TIERS)
    likelihoods = np.exp(log_target - log_target.max())
    squares = (likelihoods * likelihoods.sum() / np.sum(likelihoods**2)) ** 2
    hits, counts = np.bincount(tiers, squares, TIERS), np.bincount(tiers, minlength=TIERS)
    # Half a hit keeps a tier without any from being written off.
    rates = (hits + 0.5) / (counts + 1)
    typical = np.average(rates, weights=hits)
    return np.sqrt(rates / typical).clip(_LEAST_CHANCE, 1)


def _diagnostics(stages: Stages, log_ratio: Floats) -> dict[str, Any]:
    made, lowest = len(log_ratio), stages.tiers == 0
    weights = normalised(log_ratio + log_target(stages.runs))
    screened = weights[stages.tiers != UNSCREENED].sum()
    figures = {
        "candidates": stages.candidates,
        "skipped": stages.candidates - made,
        "runs_saved": round(plain_runs(log_ratio, stages.runs)) - made if weights.any() else 0,
        "audited": int(lowest.sum()),
        "miss_rate": float(weights[lowest].sum() / screened) if screened else None,
        "learner_faults": stages.faults,
    }
    return figures | {"text": " ".join(_sentences(made, figures))}


def _sentences(made: int, figures: dict[str, Any]) -> Iterator[str]:
    yield f"Screening ran {made:,} of {figures['candidates']:,} sets."
    if saved := figures["runs_saved"]:
        verb = "saved" if saved > 0 else "cost"
        yield f"For this effective size, that {verb} about {abs(saved):,} runs."
    if figures["audited"] and figures["miss_rate"] is not None:
        yield (
            f"The learner's miss rate is {figures['miss_rate']:.1%} of the weight, by an audit of "
            f"{figures['audited']:,} sets in its lowest tier. The weights make up for misses."
        )
    if faults := figures["learner_faults"]:
        yield f"The learner failed in {len(faults)} of the stages, which ran every set. {faults[0]}"
