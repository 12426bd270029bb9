"""The surrogate sampler, and what it reports."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from equifinal import (
    Draws,
    Evaluator,
    Floats,
    InputError,
    Learner,
    ParameterSpace,
    Sampler,
    component,
    option,
)
from equifinal_glue import (
    Evidence,
    allowed_share,
    pareto_k,
)

from .archive import Archive
from .ascent import cost_of_step
from .checks import problems_of
from .rounds import Round, Sample, sample_in_rounds
from .search import Search

MOST_PARAMETERS, MOST_RUNS = 50, 10_000
_FEWEST_STEPS = 15
_RAN_OUT = 'The search for modes had not ended within its share of the runs. Raise "runs".'


@attrs.frozen
class SurrogateSampler(Sampler):
    """For slow models: learns the simulations, and runs the model where the weight then lies.

    Its draws are real runs with importance weights, so a poor emulator costs efficiency and does
    not bias the answer.
    """

    runs: int = option(
        1000, "How many model runs to make, the search included.", at_least=1, at_most=MOST_RUNS
    )
    learner: Learner = option(
        "gaussian-process",
        "A regressor: a name, an import path, or a table with `use` and options.",
    )

    targeted = evidence = True
    needs = ("series",)

    def __attrs_post_init__(self) -> None:
        from sklearn.base import is_classifier

        object.__setattr__(self, "learner", component("learner", self.learner))
        if is_classifier(self.learner):
            raise InputError("the `learner` is a classifier, and simulations need a regressor.")

    @classmethod
    def examples(cls) -> list["SurrogateSampler"]:
        return [cls(800, component("learner", {"use": "polynomial", "degree": 2}))]

    def sample(self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator) -> Draws:
        from equifinal_fit import seeded

        self._refuse_unsuitable(space, evaluate)
        archive = Archive(space, evaluate, self.runs)
        search = Search(archive, rng)
        problems = [_RAN_OUT] * search.unfinished
        told: dict[str, Any] = {"search_runs": len(archive.ids), "ascents": len(search.ascents)}
        if not search.modes:
            told["text"] = f"None of {len(search.ascents)} ascents found weight, so it stopped."
            return Draws(archive.ids, problems=problems, diagnostics=told, log_evidence=-np.inf)
        learner = seeded(self.learner, int(rng.integers(2**32)))
        rounds = sample_in_rounds(archive, search.modes, learner, rng)
        counted, shares = _shares(rounds)
        real = _pooled([each.real for each in counted], shares)
        emulated = _pooled([each.emulated for each in counted], shares)
        problems += problems_of(space.names, real, emulated, self.runs)
        if not real.weights.any():  # The search's runs show that the model is not to be rejected.
            unknown: Any = {"log_evidence": search.modes[0].height, "log_evidence_error": math.inf}
            return Draws(archive.ids, problems=problems, diagnostics=told, **unknown)
        log_ratio = np.full(len(archive.ids), -np.inf)
        log_ratio[np.concatenate([each.rows for each in counted])] = real.log_ratio
        estimate = _evidence([real, emulated], *allowed_share(space, rng))
        told |= {
            "prior_draws": search.prior_draws,
            "batches": archive.batches,
            "efficiencies": [each.real.efficiency for each in rounds],
            "pareto_k": pareto_k(real.weights),
            **estimate,
            "text": _text(search, told["search_runs"], rounds),
        }
        return Draws(archive.ids, log_ratio, problems=problems, diagnostics=told, **estimate)

    def _refuse_unsuitable(self, space: ParameterSpace, evaluate: Evaluator) -> None:
        count = int(evaluate.of_model.sum())
        if evaluate.stochastic:
            raise InputError(
                'the surrogate sampler cannot emulate a stochastic model. Use "adaptive".'
            )
        priors = (space.priors[name] for name in np.array(space.names)[evaluate.of_model])
        if chosen := next((x for x in priors if str(x).startswith("choice(")), None):
            raise InputError(
                f"the surrogate sampler needs simulations that change gradually, which those of a "
                f"{chosen} need not. Give each value one of the [[structures]]."
            )
        if not count:
            raise InputError(
                "none of the model's parameters is sampled, so there is nothing to learn."
            )
        if len(space.names) > MOST_PARAMETERS:
            raise InputError(
                f"it takes at most {MOST_PARAMETERS} parameters, and the study has "
                f'{len(space.names):,}. Use "ensemble-smoother".'
            )
        if self.runs < (fewest := _FEWEST_STEPS * cost_of_step(count)):
            raise InputError(
                f'for {count} of the model\'s parameters, "runs" must be at least {fewest}.'
            )


def _shares(rounds: Sequence[Round]) -> tuple[Sequence[Round], Floats]:
    """A round counts by how the one before it did. To judge it by its own weights would favour
    the rounds that happened to miss the heavy ones."""
    pairs = itertools.pairwise(rounds)
    shares = np.array([len(b.rows) * (a.real.efficiency**2 + 1e-6) for a, b in pairs] or [1.0])
    return rounds[-len(shares) :], shares / shares.sum()


def _pooled(samples: Sequence[Sample], shares: Floats) -> Sample:
    return Sample(
        np.concatenate([each.points for each in samples]),
        np.concatenate([x.log_ratio + np.log(s) for x, s in zip(samples, shares, strict=True)]),
        np.concatenate([each.log_target for each in samples]),
        [region for each in samples for region in each.regions],
    )


def _evidence(stages: Sequence[Sample], allowed: float, allowed_error: float) -> dict[str, Any]:
    """That of the runs, with the errors of both stages."""
    each = [Evidence.of(x.log_ratio + x.log_target) for x in stages if x.weights.any()]
    return {
        "log_evidence": each[0].log + math.log(len(stages[0].points) / allowed),
        "log_evidence_error": math.hypot(allowed_error, *(x.error for x in each)),
    }


def _text(search: Search, searched: int, rounds: Sequence[Round]) -> str:
    arrivals = sum(region.arrivals for region in set(rounds[-1].emulated.regions))
    return (
        f"The search took {searched:,} runs, which have no weight. Of its {len(search.ascents)} "
        f"ascents, {arrivals} ended where the emulator was then fitted. In the last of "
        f"{len(rounds)} rounds, a run was worth {rounds[-1].real.efficiency:.2f} of an "
        "independent draw."
    )
