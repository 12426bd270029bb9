"""An iterative ensemble smoother, and the checks that say whether to believe it."""

import copy
import math
from collections.abc import Iterator
from typing import Any, Self, cast

import attrs
import numpy as np
from scipy.special import chdtri, ndtr

import equifinal
from equifinal import Bools, Draws, Floats, InputError, ParameterSpace, option, quoted

from .kalman import cross_validated_update, principal_components

_LEAST_MEMBERS = 20
_TOLERANCE = 1.25
"""The factor by which a spread, or the size of the residuals, may exceed what it should be."""
_FALSE_ALARMS = 1e-3
_FURTHEST_SCORE = 8.0  # Beyond it, a normal probability rounds to 1.
_HALVINGS = 10
_NOISE_DRAWS = 10_000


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
    _expected_square = 1.0  # Of a residual, if the errors are as the likelihood says.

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
        object.__setattr__(resolved, "_expected_square", _expected_square(scores, problem))
        return resolved

    def sample(
        self, space: ParameterSpace, rng: np.random.Generator, evaluate: equifinal.Evaluator
    ) -> Draws:
        size = self.runs // (self.steps + 1)
        members = _from_priors(space, size, rng)
        powers: list[float] = []
        log_ratios = np.zeros(len(space.names))
        for step in range(self.steps):
            evaluate.announce(f"step {step + 1} of {self.steps}")
            ran, residuals = _usable(evaluate(_values(space, members), keep=False))
            members = members[ran] if ran.any() else members[:1]
            if len(members) < _LEAST_MEMBERS / 2:
                break
            powers.append(_next_power(residuals, sum(powers), self.steps - step))
            moved, ratios = cross_validated_update(members, residuals, powers[-1], rng)
            members = _within_constraints(space, members, moved)
            log_ratios += np.log(ratios)

        final = evaluate(_values(space, members))
        ran, residuals = _usable(final)
        kept = int((ran & final.accepted).sum())
        text = (
            f"The ensemble smoother made {len(powers)} of {self.steps} updates. Of its {size:,} "
            f"members, {size - ran.sum():,} were lost to failed runs and {ran.sum() - kept:,} to criteria."
        )
        found: dict[str, Any] = {"members": size, "kept": kept, "inflation": 1 / np.array(powers)}
        if kept < _LEAST_MEMBERS:
            problems = [
                f"Only {kept} of the {size:,} members are left, and bounds need {_LEAST_MEMBERS}. "
                "Make more runs, relax any criteria, or narrow the priors to where the model runs."
            ]
        else:
            # To first order, the usual update's variance is too small by the factor by which this
            # one's is too large. So the fourth root of their ratio is the error in an sd.
            found["excess_spread"] = math.exp(log_ratios.max() / 4)
            found |= _misfit(residuals, self._expected_square)
            problems = list(self._problems(found, residuals.shape[1]))
            text += (
                f" Their residuals are {found['misfit']:.3g} times the size of the errors."
                f" The ensemble's size widens a standard deviation by up to about "
                f"{max(found['excess_spread'] - 1, 0):.0%}."
            )
        method = (
            "The draws are the members of an ensemble smoother with multiple data assimilation, "
            "each updated from the others, in the priors' normal scores. That is exact only for a "
            "large ensemble, normal errors and a model that is linear in those scores."
        )
        found |= {"text": text, "method": [method, text]}
        return Draws(final.ids, kind="ensemble", problems=problems, diagnostics=found)

    def _problems(self, found: dict[str, Any], observations: int) -> Iterator[str]:
        if (excess := found["excess_spread"]) > _TOLERANCE:
            wanted = 1.2 * self.runs * math.log(excess) / math.log(_TOLERANCE)
            yield (
                f"{found['members']:,} members are too few for all that the data determine, or "
                f"some lie far from the rest: updated from the others, they spread {excess**2:.3g} "
                f"times as widely as if each took part, and {_TOLERANCE**2:.3g} is the limit. Try "
                f"runs = {float(f'{wanted:.2g}'):.0f}, or fewer `steps` if the model is nearly linear."
            )
        if found["misfit"] > _TOLERANCE * math.sqrt(
            chdtri(observations, _FALSE_ALARMS) / observations
        ):
            yield (
                f"The members do not fit the data: their residuals are {found['misfit']:.3g} times "
                "the size of the errors. If more `runs` and `steps` do not lower that, the errors "
                "or the priors are too narrow, or the model is too far from linear for a smoother."
            )
        if found["scatter"] > _TOLERANCE:
            yield (
                f"The members' simulations differ {found['scatter']:.3g} times as much as the "
                "errors allow. Raise `steps` and `runs`. If that fails, the model is too far from "
                'linear, or there are several modes: use the "emcee" sampler.'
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


@np.errstate(over="ignore")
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


def _misfit(residuals: Floats, expected_square: float) -> dict[str, float]:
    """The size of the residuals, and their largest spread along any direction, over what is due.

    A normal posterior's residuals have an sd below 1 along every direction. The largest in a sample
    reaches 1 + the root of directions / members (the Marchenko-Pastur edge).
    """
    count, spreads = len(residuals), principal_components(residuals)[1]
    variances = spreads**2 / (count - 1) / expected_square
    edge = 1 + math.sqrt(variances.clip(max=1).sum() / count)
    return {
        "misfit": math.sqrt(np.vdot(residuals, residuals) / residuals.size / expected_square),
        "scatter": math.sqrt(variances.max(initial=0)) / edge,
    }


@np.errstate(all="ignore")
def _expected_square(scores: list[equifinal.Score], problem: equifinal.Problem) -> float:
    """It is 1 for normal errors, and more for the deviance residuals of heavier tails."""
    rng, total, count = np.random.default_rng(0), 0.0, 0
    for score in scores:
        measure, cells = (
            cast(equifinal.FormalMeasure, score.measure),
            score.cells(problem.dataset)[0],
        )
        if not measure.formal or measure.further_outputs or not (of := measure.residuals(cells)):
            return 1.0  # The host refuses it, and names the measures that would serve.
        runs = math.ceil(_NOISE_DRAWS / len(cells.values))
        own = [_fixed(problem.space, x, runs) for x in measure.parameters]
        noisy = measure.noise(cells)(np.tile(cells.values, (runs, 1)), rng, *own)
        total += np.nan_to_num(of(noisy, *own) ** 2, nan=1, posinf=1).sum() / runs
        count += len(cells.values)
    return max(total / max(count, 1), 1.0)


def _fixed(space: ParameterSpace, parameter: equifinal.Parameter, runs: int) -> Floats:
    values = np.tile([space.fixed[name] for name in parameter.columns], (runs, 1))
    return values[:, 0] if parameter.size is None else values
