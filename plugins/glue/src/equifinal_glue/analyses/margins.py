"""The criteria that a run must pass to have weight, and its margin on each."""

import decimal
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from equifinal import Bools, Floats, Ints, Result, Workbench

from ..limits import LimitsOfAcceptability
from .recorded import short_name
from .samples import largest

_SHARE_EXAMINED = 0.02


@attrs.frozen(eq=False)
class Margins:
    label: str
    values: Floats
    """One a draw: zero or more passes, and NaN means that it did not judge the draw."""
    relaxed_by: Callable[[float], str]
    """The setting that would let through a margin so far below zero."""

    @property
    def removes(self) -> Bools:
        return self.values < 0


def margins_of(result: Result, workbench: Workbench) -> list[Margins]:
    """The criteria, and any likelihood that leaves a behavioural run without weight."""
    ensemble, criteria = result.ensemble, []
    for criterion, keys, margins in zip(
        workbench.criteria, result.record["study"]["criteria"], ensemble.margins.T, strict=True
    ):
        if short_name(keys) == "limits":
            names = keys["measures"] or ensemble.scores
            criteria += [_own_limits(result, workbench, name, f'"{name}"') for name in names]
            continue
        unjudged = ensemble.failed | (criterion.population & (margins == -np.inf))
        criteria.append(
            Margins(_label(keys), np.where(unjudged, np.nan, margins), _relaxation(keys))
        )
    return [*criteria, *_likelihoods(result, workbench)]


def _label(keys: Mapping[str, Any]) -> str:
    options = ", ".join(f"{key} = {value}" for key, value in keys.items() if key != "use")
    return f"{short_name(keys)} ({options})" if options else short_name(keys)


def _relaxation(keys: Mapping[str, Any]) -> Callable[[float], str]:
    if short_name(keys) != "threshold":
        return lambda by: f"a margin of {_outward(-by, -1)}"
    ends = {key: sign for key, sign in (("min", -1), ("max", 1)) if key in keys}
    return lambda by: " and ".join(
        f"{key} = {_outward(keys[key] + sign * by, sign)}" for key, sign in ends.items()
    )


def _outward(value: float, sign: int) -> str:
    """To four digits, rounded so that the setting does keep the runs that it is said to."""
    rounding = decimal.ROUND_CEILING if sign > 0 else decimal.ROUND_FLOOR
    return f"{float(decimal.Context(4, rounding).create_decimal(float(value))):g}"


def _own_limits(result: Result, workbench: Workbench, name: str, label: str) -> Margins:
    def relaxed_by(by: float) -> str:
        if isinstance(workbench.measures[name], LimitsOfAcceptability):
            return f"limits {_outward(1 + by, 1)} times as wide"
        return f"a score of {_outward(-by, -1)}"

    return Margins(label, result.ensemble.scores[name], relaxed_by)


def _likelihoods(result: Result, workbench: Workbench) -> Iterator[Margins]:
    ensemble, sound = result.ensemble, ~result.ensemble.failed
    for name in result.record["study"]["likelihood"] if ensemble.behavioural.any() else ():
        scores, weightless = ensemble.scores[name], np.zeros(len(ensemble), dtype=bool)
        with np.errstate(all="ignore"):
            weightless[sound] = workbench.measures[name].log_likelihood(scores[sound]) == -np.inf
        if not (weightless & ensemble.behavioural).any():
            continue
        label = f'a likelihood of zero by "{name}"'
        criterion = _own_limits(result, workbench, name, label)
        # Where the score's sign decides, it also says how near a run is to having weight.
        signed = (weightless == (scores < 0))[sound & (scores != 0)].all()
        inside, outside = (scores, np.minimum(scores, -1e-300)) if signed else (0.0, -np.inf)
        margins = np.where(sound, np.where(weightless, outside, inside), np.nan)
        yield attrs.evolve(criterion, values=margins)


@np.errstate(all="ignore")
def closeness(criteria: list[Margins], draws: Ints) -> Floats:
    """Each draw's worst margin, in units of the distance from a middling margin to the best."""
    worst = np.full(len(draws), np.inf)
    for criterion in criteria:
        margins = criterion.values[draws]
        finite = margins[np.isfinite(margins)]
        scale = finite.max() - np.median(finite) if len(finite) else 0
        worst = np.fmin(worst, margins / (scale or 1))
    return worst


def nearest_draws(result: Result, workbench: Workbench, criteria: list[Margins]) -> Ints:
    """Those nearest to passing, nearest first, and as many as it is cheap to simulate again."""
    sound = np.flatnonzero(~result.ensemble.failed)
    least, most = (20, 500) if workbench.cheap else (3, 100)
    count = min(max(int(_SHARE_EXAMINED * len(sound)), least), most)
    return sound[largest(closeness(criteria, sound), count)]
