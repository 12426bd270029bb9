"""The screened sampler, and what it reports."""

import math
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from equifinal import (
    Draws,
    Evaluator,
    Floats,
    Learner,
    ParameterSpace,
    Sampler,
    component,
    normalised,
    option,
)

from ..evaluations import MAX_RUNS, log_target, plain_runs
from .audit import UNSCREENED
from .stages import Stages

_PILOT_SHARE = 0.03
_FEWEST_RUNS = 64
_GROWTH = 1.5


@attrs.frozen
class Screened(Sampler):
    """Draws from the priors, and runs few of the sets that a learner finds hopeless.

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


def _diagnostics(stages: Stages, log_ratio: Floats) -> dict[str, Any]:
    made, hopeless = len(log_ratio), stages.tiers == 0
    weights = normalised(log_ratio + log_target(stages.runs))
    screened = weights[stages.tiers != UNSCREENED].sum()
    figures = {
        "candidates": stages.candidates,
        "skipped": stages.candidates - made,
        "runs_saved": round(plain_runs(log_ratio, stages.runs)) - made if weights.any() else 0,
        "audited": int(hopeless.sum()),
        "miss_rate": float(weights[hopeless].sum() / screened) if screened else None,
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
            f"{figures['audited']:,} sets that it called hopeless. The weights make up for misses."
        )
    if faults := figures["learner_faults"]:
        yield f"The learner failed in {len(faults)} of the stages, which ran every set. {faults[0]}"
