"""Whether an ensemble smoother's members may stand for the posterior."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import attrs
import numpy as np
from scipy.special import chdtri, ndtri

import equifinal
from equifinal import Floats

from .kalman import principal_components

_MOST_RATIO = 1.25
"""The factor by which a spread, or the size of the residuals, may exceed what it should be."""
_MOST_SHIFT = 0.5  # In standard deviations.
_FALSE_ALARMS = 1e-3
_NOISE_DRAWS = 10_000


@attrs.frozen
class Checks:
    """What became of the method's assumptions. `shift` should be 0, and the others at most 1."""

    excess_spread: float
    """The most by which the ensemble's size widens a parameter's standard deviation."""
    misfit: float
    """The size of the residuals over that of the errors."""
    scatter: float
    """The residuals' largest spread along any direction, over what a normal posterior's can be."""
    shift: float
    """The largest shift of a mean that the updates left out, beyond chance, in its sds."""
    shifted: str

    @classmethod
    def of(
        cls, names: Sequence[str], residuals: Floats, log_ratios: Floats, shifts: Floats
    ) -> "Checks":
        """The residuals are in units of the errors, and the members' shifts in those of the sds."""
        count = len(residuals)
        variances = principal_components(residuals)[1] ** 2 / (count - 1)
        # In a normal posterior each is below 1. A sample's reach the Marchenko-Pastur edge.
        edge = 1 + math.sqrt(variances.clip(max=1).sum() / count)
        errors = shifts.std(axis=0) / math.sqrt(len(shifts))
        beyond = abs(shifts.mean(axis=0)) + ndtri(_FALSE_ALARMS / 2 / len(names)) * errors
        return cls(
            # To first order, the usual update's variance is too small by the factor by which the
            # cross-validated one's is too large. So an sd errs by the fourth root of their ratio.
            excess_spread=math.exp(max(log_ratios.max(), 0) / 4),
            misfit=math.sqrt(np.vdot(residuals, residuals) / residuals.size),
            scatter=math.sqrt(variances.max(initial=0)) / edge,
            shift=max(beyond.max(), 0),
            shifted=names[beyond.argmax()],
        )

    def problems(self, runs: int, observations: int) -> Iterator[str]:
        if self.excess_spread > _MOST_RATIO:
            # Its logarithm falls as 1 / members. The advice aims a little inside the limit.
            wanted = 1.2 * runs * math.log(self.excess_spread, _MOST_RATIO)
            yield (
                "The ensemble is too small for all that the data determine, or some members lie "
                "far from the rest, so its spread is not the posterior's. Try runs = "
                f"{float(f'{wanted:.2g}'):.0f}, or fewer `steps` if the model is nearly linear."
            )
        by_chance = math.sqrt(chdtri(observations, _FALSE_ALARMS) / observations)
        if self.misfit > _MOST_RATIO * by_chance:
            yield (
                f"The members do not fit the data: their residuals are {self.misfit:.3g} times "
                "the size of the errors. If more `runs` and `steps` do not lower that, the errors "
                "or the priors are too narrow, or the model is too far from linear for a smoother."
            )
        if self.scatter > _MOST_RATIO:
            yield (
                f"The members' simulations differ {self.scatter:.3g} times as much as the errors "
                "allow. Raise `runs` and `steps`. If that fails, the model is too far from linear "
                'or has several modes, and needs the "emcee" sampler.'
            )
        if self.shift > _MOST_SHIFT:
            yield (
                f'The data say more of "{self.shifted}" than a linear update can use, as they do '
                f"of a prior's spread: its mean is off by about {self.shift:.2g} standard "
                'deviations or more. Give it a number, or use the "emcee" sampler.'
            )


@np.errstate(all="ignore")
def error_size(scores: Sequence[equifinal.Score], problem: equifinal.Problem) -> float:
    """The root mean square of the residuals that the likelihood's own noise leaves.

    It is 1 for normal errors, and more for the deviance residuals of heavier tails.
    """
    rng, squares = np.random.default_rng(0), []
    for score in scores:
        measure = cast(equifinal.FormalMeasure, score.measure)
        cells, _ = score.cells(problem.dataset)
        if not measure.formal or measure.further_outputs or not (of := measure.residuals(cells)):
            return 1.0  # The host refuses it, and names the measures that would serve.
        runs, own = math.ceil(_NOISE_DRAWS / len(cells.values)), []
        for parameter in measure.parameters:
            values = np.tile([problem.space.fixed[name] for name in parameter.columns], (runs, 1))
            own.append(values if parameter.size else values[:, 0])
        noisy = measure.noise(cells)(np.tile(cells.values, (runs, 1)), rng, *own)
        squares += list(np.nan_to_num(of(noisy, *own) ** 2, nan=1, posinf=1).mean(axis=0))
    return math.sqrt(max(np.mean(squares or 1), 1))
