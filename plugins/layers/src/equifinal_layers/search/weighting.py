"""Row weights: the user's, and those of a combined additive and proportional error model."""

import attrs
import numpy as np
from scipy.spatial import KDTree

from equifinal import Floats

from ..fitting.data import Data, Design
from ..fitting.formulas import residuals_of
from ..fitting.programs import values_of
from ..trees import Node
from .archive import Archive
from .exactness import rounding_error
from .noise import neighbour_correlation

_AROUND = 30  # rows
_EXACT = 1e-10  # of the output's spread
_LAST_BITS = 2e-15  # of the output's size
_KNEES = 3 * 3000 ** -(np.arange(50) / 14)  # of the largest output; the first 15 are always tried
_CONVINCING = 15.0  # nats
_UNEVEN = 3.0  # the ratio of the largest noise to the smallest that is worth a second search
_LONG_TAIL = 100.0  # the largest output over the median


def weighted(design: Design, y: Floats, w: Floats) -> Data:
    """With weights scaled so that a constant leaves residuals of size 1."""
    size = np.abs(y).max() or 1.0
    data = Data(design, y, w / w.max() / size, _EXACT)
    w = data.w / (data.spread if np.ptp(y) > 0 else 1.0)
    resolution = max(_EXACT, _LAST_BITS * float(np.abs(w * y).max()), rounding_error(data))
    return attrs.evolve(data, w=w, resolution=resolution)


def relative(data: Data) -> Data:
    """With errors in proportion to each row, or to those around it where it is close to zero."""
    sizes, positions = np.abs(data.y), data.design.positions
    sizes = np.maximum(sizes, 1e-9 * np.quantile(sizes, 0.9) or sizes.max() or 1.0)
    near = KDTree(positions).query(positions, range(1, min(len(data), _AROUND) + 1))[1]
    return weighted(data.design, data.y, 1 / np.hypot(sizes, np.median(sizes[near], axis=1) / 3))


def spans_decades(data: Data) -> bool:
    return bool(
        len(data) >= 30 and np.abs(data.y).max() > _LONG_TAIL * np.median(np.abs(data.y)) > 0
    )


def reweighted(data: Data, archive: Archive) -> tuple[Data, float] | None:
    """For errors in proportion to `hypot(knee, output)`, and that knee, if the search shows them.

    Where a few large rows may have misled it, the rows' own values stand in for the output.
    """
    best, searched = archive.best, archive.data
    if best is None or archive.leaves_rounding(best) or len(searched) < 30:
        return None
    if spans_decades(searched) and not archive.leaves_noise:
        knee: float | None = float(np.median(np.abs(searched.y)))
        output = data.y
    else:
        knee, output = _knee(best.formula, searched), values_of(best.formula, data.x)
    if knee is None:
        return None
    noise = np.hypot(knee, np.nan_to_num(output, nan=np.inf).clip(data.y.min(), data.y.max()))
    return weighted(data.design, data.y, data.w / data.w.max() / noise), knee


def _knee(formula: Node, data: Data) -> float | None:
    """The size of output above which noise grows with it, if it clearly does.

    Differences between neighbouring residuals measure the noise, since they cancel most misfit.
    """
    residuals, pairs = residuals_of(formula, data), data.design.pairs
    if neighbour_correlation(residuals, data.design) > 0.3:
        return None
    fitted = values_of(formula, data.x)
    size = np.abs(fitted).max() or 1.0
    squares = np.diff(residuals[pairs], axis=0)[0] ** 2
    knees = _KNEES[: max(15, np.sum(_KNEES * size > np.quantile(np.abs(fitted), 0.1)))]
    variances = knees[:, None] ** 2 + np.mean((fitted[pairs] / size) ** 2, axis=0)
    deviance = np.log(np.mean(squares / variances, axis=1)) + np.log(variances).mean(axis=1)
    k = int(np.argmin(deviance))
    gain = len(residuals) / 2 * (np.log(squares.mean()) - deviance[k])
    uneven = variances[k].max() > _UNEVEN**2 * variances[k].min()
    return float(knees[k] * size) if gain > _CONVINCING and uneven else None
