"""An iterative ensemble smoother, in the priors' normal scores."""

import copy
from typing import Any, Self

import attrs
import numpy as np
from scipy.special import ndtr

import equifinal
from equifinal import Bools, Draws, Floats, InputError, ParameterSpace, option, quoted

from .kalman import cross_validated_update
from .smoother_checks import Checks, error_size

_LEAST_MEMBERS = 20
_FURTHEST_SCORE = 8.0  # Beyond it, a normal probability rounds to 1.
_HALVINGS = 10
_METHOD = (
    "The draws are the members of an ensemble smoother with multiple data assimilation, each "
    "updated from the others, in the priors' normal scores. That is an approximation, exact only "
    "for a large ensemble, normal errors and a model that is linear in those scores."
)


@attrs.frozen(slots=False)
class EnsembleSmoother(equifinal.Sampler):
    """An approximate posterior for slow models with hundreds of parameters.

    It is the ensemble smoother with multiple data assimilation (Emerick and Reynolds, 2013), in the
    priors' normal scores. Each member is updated from the others, against collapse.
    """

    runs: int = option(2000, "How many runs to make, in steps + 1 equal batches.", at_least=1)
    steps: int = option(
        7, "How many updates: 1 for a linear model, and more the less linear it is.", at_least=1
    )
    needs = ("residuals",)
    ratio = "none"
    targeted = True
    _error_size = 1.0

    def __attrs_post_init__(self) -> None:
        if self.runs < (least := _LEAST_MEMBERS * (self.steps + 1)):
            raise InputError(
                f'"runs" must be at least {least:,}, for {self.steps + 1:,} batches of '
                f"{_LEAST_MEMBERS} members, not {self.runs:,}. Raise it, or lower `steps`."
            )

    def resolve(self, study: Any) -> Self:
        if len(study.problems) > 1:
            raise InputError("an ensemble cannot weigh structures. Run a study for each.")
        problem = study.problems[0]
        if problem.model.component.stochastic:
            raise InputError(
                "the ensemble smoother would take a stochastic model's noise for information. Fix "
                'its seed, make its random inputs parameters, or use the "adaptive" sampler.'
            )
        scores = [problem.judge.scores[column] for column in problem.judge.likelihood]
        own = {name for score in scores for x in score.measure.parameters for name in x.columns}
        if sampled := [name for name in problem.space.names if name in own]:
            raise InputError(
                f"the ensemble smoother cannot estimate the likelihood's own {quoted(sampled)}: it "
                "would shrink the residuals by widening the errors. Give each a number under "
                '[parameters], or use the "emcee" sampler.'
            )
        resolved = copy.copy(self)
        object.__setattr__(resolved, "_error_size", error_size(scores, problem))
        return resolved

    def sample(
        self, space: ParameterSpace, rng: np.random.Generator, evaluate: equifinal.Evaluator
    ) -> Draws:
        size = self.runs // (self.steps + 1)
        members = _from_priors(space, size, rng)
        first = evaluate(_values(space, members))
        ran, residuals = _usable(first)
        if len(members := members[ran]) < _LEAST_MEMBERS:
            problem = f"{_too_few(len(members), size)} No update was made."
            return Draws(first.ids, kind="ensemble", problems=[problem])

        powers: list[float] = []
        log_ratios, shifts = np.zeros(len(space.names)), np.zeros(members.shape)
        for left in range(self.steps, 0, -1):
            powers.append(_next_power(residuals, sum(powers), left))
            evaluate.announce(f"step {len(powers)} of {self.steps}")
            moved, ratios, left_out = cross_validated_update(members, residuals, powers[-1], rng)
            log_ratios += np.log(ratios)
            # An update shrinks an earlier error in the mean as it does the variance.
            shifts = shifts * (moved.var(axis=0) / members.var(axis=0)).clip(max=1) + left_out
            shifts_in_sds = shifts / moved.std(axis=0)
            moved = _within_constraints(space, members, moved)
            runs = evaluate(_values(space, moved), keep=left == 1)
            ran, latest = _usable(runs)
            members[ran], residuals[ran] = moved[ran], latest  # The others stay where they were.

        kept = int((ran & runs.accepted).sum())
        text = (
            f"The ensemble smoother updated {size:,} members in {self.steps} "
            f"step{'s' * (self.steps > 1)}. It lost {size - ran.sum():,} to failed runs and "
            f"{ran.sum() - kept:,} to criteria."
        )
        found: dict[str, Any] = {"members": size, "inflation": 1 / np.array(powers)}
        problems = [_too_few(kept, size)] * (kept < _LEAST_MEMBERS)
        if ran.sum() >= _LEAST_MEMBERS:
            checks = Checks.of(space.names, latest / self._error_size, log_ratios, shifts_in_sds)
            found |= attrs.asdict(checks)
            problems += checks.problems(self.runs, latest.shape[1])
            text += f" Their residuals are {checks.misfit:.3g} times the size of the errors."
            if not problems:
                # The excess in the members' variance stands for the error in their mean.
                error = (checks.excess_spread**2 - 1 + 1 / kept) ** 0.5
                text += (
                    " The ensemble's size widens a standard deviation by up to about "
                    f"{checks.excess_spread - 1:.0%}, and gives a mean a standard error of up to "
                    f"about {error:.2f} standard deviations."
                )
        found |= {"text": text, "method": [_METHOD, text]}
        return Draws(runs.ids, kind="ensemble", problems=problems, diagnostics=found)


def _too_few(left: int, size: int) -> str:
    return (
        f"Only {left} of the {size:,} members are left, and bounds need {_LEAST_MEMBERS}. "
        "Make more runs, relax any criteria, or narrow the priors to where the model runs."
    )


def _values(space: ParameterSpace, members: Floats) -> Floats:
    return space.from_unit(ndtr(members))


def _from_priors(space: ParameterSpace, size: int, rng: np.random.Generator) -> Floats:
    """Normal scores. Those of drawn values would not do: a discrete value has a whole stretch."""
    space.draw(size, rng)  # It refuses constraints that leave too little.
    members, wanted = np.empty((size, len(space.names))), np.arange(size)
    while len(wanted):
        members[wanted] = rng.normal(size=members[wanted].shape)
        wanted = wanted[~space.allowed(_values(space, members[wanted]))]
    return members


def _within_constraints(space: ParameterSpace, members: Floats, moved: Floats) -> Floats:
    """A move that breaks a constraint is halved until it does not, or else is not made."""
    moved = moved.clip(-_FURTHEST_SCORE, _FURTHEST_SCORE)
    for _ in range(_HALVINGS):
        if not (broken := ~space.allowed(_values(space, moved))).any():
            return moved
        moved[broken] = (members[broken] + moved[broken]) / 2
    return np.where(broken[:, None], members, moved)


def _usable(runs: equifinal.Evaluation) -> tuple[Bools, Floats]:
    """Which runs have a likelihood, and their residuals."""
    assert runs.residuals is not None
    ran = np.isfinite(runs.log_likelihood)
    return ran, runs.residuals if ran.all() else runs.residuals[ran]


def _next_power(residuals: Floats, done: float, steps: int) -> float:
    """The likelihood's power in the next of the steps that are left. All of them sum to 1.

    The first widens the errors to the size of a typical member's residuals, as in the discrepancy
    principle. From there the sum rises geometrically.
    """
    if steps == 1:
        return 1 - done
    if done:
        return float(done ** (1 - 1 / steps) - done)
    squares = np.einsum("ij,ij->i", residuals, residuals) / residuals.shape[1]
    return 1 / max(float(np.median(squares)), steps)
