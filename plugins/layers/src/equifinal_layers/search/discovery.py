"""From a table to a finished search for each output."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from equifinal import Floats

from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import residuals_of
from ..fitting.programs import values_of
from .rules import Rules
from .stages import Search

_EXACT = 1e-10  # of the output's spread
_ROUNDING = 2e-15  # of the output's size
_KNEES = np.geomspace(1e-3, 3, 15)
_CONVINCING = 15.0  # nats
_UNEVEN = 3.0  # the ratio of the largest noise to the smallest that is worth a second search


class Discovery(NamedTuple):
    """`data` holds all the rows. Noise is in proportion to hypot(knee, y), if there is a `knee`."""

    search: Search
    data: Data
    knee: float | None


def discoveries(
    x: Floats, outputs: Floats, rules: Rules, budget: Budget, random: np.random.Generator
) -> Iterator[Discovery]:
    """`x` and `outputs` have a row a column. Each output starts from what served before."""
    inputs = tuple(index for index, column in enumerate(x) if np.ptp(column) > 0)
    earlier: list[Search] = []
    for done, y in enumerate(outputs):
        with budget.share(1 / (len(outputs) - done)):
            data = _weighted(x, y, np.ones(len(y)), inputs)
            search = Search(data, rules, budget, random, earlier[-3:])
            with budget.share(0.8):
                search.run()
            knee = _knee(search)
            if knee is not None and search.archive.best:
                fitted = np.nan_to_num(values_of(search.archive.best.formula, x), nan=np.inf)
                data = _weighted(
                    x, y, 1 / np.hypot(knee, np.clip(fitted, y.min(), y.max())), inputs
                )
                search = Search(data, rules, budget, random, [search])
                search.run()
        earlier.append(search)
        yield Discovery(search, data, knee)


def _weighted(x: Floats, y: Floats, w: Floats, inputs: tuple[int, ...]) -> Data:
    """With weights scaled so that a constant leaves residuals of size 1."""
    size = np.abs(y).max() or 1.0
    data = Data(x, y, w / w.max() / size, inputs, _EXACT)
    w = data.w / (data.spread if np.ptp(y) > 0 else 1.0)
    return attrs.evolve(data, w=w, resolution=max(_EXACT, _ROUNDING * float(np.abs(w * y).max())))


def _knee(search: Search) -> float | None:
    """The size of output above which noise grows with it, if it clearly does.

    Differences between neighbouring residuals measure the noise, since they cancel most misfit.
    """
    archive, best = search.archive, search.archive.best
    if best is None or archive.exact or len(search.data) < 30:
        return None
    residuals, pairs = residuals_of(best.formula, search.data), archive.neighbourhood.pairs
    if archive.neighbourhood.correlation(residuals) > 0.3:
        return None
    fitted = values_of(best.formula, search.data.x)
    size = np.abs(fitted).max() or 1.0
    squares = np.diff(residuals[pairs], axis=0)[0] ** 2
    variances = _KNEES[:, None] ** 2 + np.mean((fitted[pairs] / size) ** 2, axis=0)
    surprise = np.log(np.mean(squares / variances, axis=1)) + np.log(variances).mean(axis=1)
    k = int(np.argmin(surprise))
    gain = len(residuals) / 2 * (np.log(squares.mean()) - surprise[k])
    uneven = variances[k].max() > _UNEVEN**2 * variances[k].min()
    return float(_KNEES[k] * size) if gain > _CONVINCING and uneven else None
