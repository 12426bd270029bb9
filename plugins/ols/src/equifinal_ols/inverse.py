"""Inverse prediction: the values of an input whose prediction interval holds an observed response.

For a straight line this set is Fieller's (1954). It may be unbounded, or in pieces, so the line and
its two bounds are followed over all the floats, and each crossing is found by bisection.
"""

import functools
from typing import Any

import numpy as np
import pandas as pd

from equifinal import Bools, Floats, InputError, Ints, quoted

from .design import Design
from .fitting import SERIAL
from .line import Line, Points, pointwise

# One grid is finest among the data, in half ranges; the other spans the decades about 0.
NEAR = np.sinh(np.linspace(-8, 8, 1001))
DECADES = 10 ** np.sinh(np.linspace(-6.4, 6.4, 801))
HALVINGS = 60
SIDES = np.array([[-1], [1], [1]])


@np.errstate(all="ignore")
def invert(
    design: Design, line: Line, y: Floats, given: Any, counts: Floats, weights: Floats, level: float
) -> pd.DataFrame:
    if not ((counts >= 1) & (counts % 1 == 0)).all():
        raise InputError('"replicates" must be a whole number, 1 or more.')
    if (counts > 1).any() and (line.groups or line.errors in SERIAL):
        raise InputError("with groups or a time series, replicates are not independent. Give one.")
    if line.relations.size:
        raise InputError("a line with collinear terms cannot be inverted. Leave them out.")
    known, column = _known_inputs(design, given, len(y))
    y, settings = design.response.forward(y), np.column_stack([known, counts * weights])
    assert design.ranges is not None
    low, high = design.ranges[:, column]
    grid = np.unique([*((low + high + NEAR * (high - low)) / 2), *DECADES, *-DECADES, 0])

    def curves(x: Floats, at: Floats) -> Floats:
        """The lower bound, the upper bound and the line; NaN where any is undefined."""
        at[:, column] = x
        found = line.at(Points(design.matrix(at[:, :-1]), at[:, -1], None), "prediction")
        values = np.vstack([found.bounds(pointwise(level, found.dof)).T, found.centre])
        return np.where(np.isfinite(values).all(axis=0), values, np.nan)

    def holds(values: Floats, rows: Ints | int) -> Any:
        return SIDES * (values - y[rows]) >= 0

    on_grid = functools.lru_cache(64)(lambda at: curves(grid, np.tile(at, (len(grid), 1))))
    brackets: list[Any] = []
    for row, at in enumerate(settings):
        curve, cell = np.nonzero(np.diff(holds(on_grid(tuple(at)), row)))
        brackets += [(row, k, i, i + 1) for k, i in zip(curve, cell, strict=True)]
        brackets += [(row, 0, 0, 0), (row, 0, -1, -1)]  # the grid's own ends
    rows, curve, *cells = np.transpose(brackets)
    ends, each = grid[cells], np.arange(len(rows))
    first = holds(curves(ends[0], settings[rows]), rows)[curve, each]
    for _ in range(HALVINGS):
        middle = ends.mean(axis=0)
        crossed = holds(curves(middle, settings[rows]), rows)[curve, each] != first
        ends[crossed.astype(int), each] = middle

    rows, x, roots = rows.repeat(2), ends.T.ravel(), curve.repeat(2) == 2
    values = curves(x, settings[rows])
    inside, widths = holds(values, rows)[:2].all(axis=0), values[1] - values[0]
    roots &= (inside[::2] & inside[1::2]).repeat(2) & (np.arange(len(x)) % 2 == 0)
    by_row = np.split(np.lexsort((x, rows)), np.flatnonzero(np.diff(rows)) + 1)
    found = [_set(x[i], inside[i], widths[i], roots[i], low, high) for i in by_row]
    table = pd.DataFrame(found, columns=["estimate", "lower", "upper", "shape", "pieces"])
    table["extrapolated"] = (table["estimate"] < low) | (table["estimate"] > high)
    table.loc[~(np.isfinite(settings).all(axis=1) & np.isfinite(y) & (weights > 0)), "shape"] = None
    return table


def _known_inputs(design: Design, given: Any, rows: int) -> tuple[Floats, int]:
    """A row of inputs for each response, and the column of the one that is sought."""
    names, table = design.inputs.names, pd.DataFrame(given)
    sought = [name for name in names if name not in table]
    if len(sought) != 1 or sought[0] in (*design.inputs.levels, *design.inputs.dated):
        raise InputError(f"give all of {quoted(names)} but the one to find, which must be numeric.")
    if len(table) not in (1, rows):
        raise InputError(f'"given" has {len(table):,} rows, but y has {rows:,}.')
    known = design.read(table.assign(**{sought[0]: 0.0})[names])
    return np.broadcast_to(known, (rows, len(names))), names.index(sought[0])


def _set(x: Floats, inside: Bools, widths: Floats, roots: Bools, low: float, high: float) -> Any:
    """From both sides of every crossing, in order. A piece that no bound closes is unbounded."""
    start, stop = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2).T
    beyond = np.pad(np.isnan(widths), 1, constant_values=True)
    ends, unclosed = x[[start, stop - 1]], beyond[[start, stop + 1]]
    # Terms and their variances overflow long before the floats end.
    far = abs(ends) / max(abs(low), abs(high))
    overflows = unclosed & ((far > 1e16) | ((far > 1) & (widths[[start, stop - 1]] > 1e100)))
    ends = np.where(overflows, np.copysign(np.inf, ends), np.where(abs(ends) > 1e-300, ends, 0))
    pieces = list(zip(*ends.tolist(), strict=True))
    among = x[roots & (low <= x) & (x <= high)]
    estimates = among if len(among) else x[roots]
    shape = ("empty", "unbounded" if unclosed.any() else "interval", "disjoint")[
        min(len(pieces), 2)
    ]
    hull = (pieces[0][0], pieces[-1][1]) if pieces else (np.nan, np.nan)
    return estimates[0] if len(estimates) == 1 else np.nan, *hull, shape, pieces
