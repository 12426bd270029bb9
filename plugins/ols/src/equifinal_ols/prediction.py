"""What a fitted line says at a user's new points."""

from typing import Any, get_args

import numpy as np

from equifinal import Bools, Floats, InputError

from . import uncertainty
from .design import Design, as_weights
from .inputs import as_vector
from .line import Estimate, Kind, Line, Points
from .passes import in_parts
from .times import times_of


def predict(design: Design, line: Line, X: Any, weights: Any, steps: Any) -> Floats:
    """In the response's own units."""
    if isinstance(X, np.ndarray) and X.ndim == 1 and len(design.inputs.names) > 1:
        raise InputError("Reshape your data: X needs a row for each point.")
    points = _points(design, line, X, weights, steps)
    centre = line.predict(points)
    _refuse_infinities(design, points, centre)
    return design.response.back(centre)


def standard_error(
    design: Design, line: Line, X: Any, kind: Kind, weights: Any, steps: Any
) -> Floats:
    """On the scale that was fitted."""
    points = _points(design, line, X, weights, steps)
    found = _estimate(line, points, kind)
    _refuse_infinities(design, points, found.centre)
    return found.standard_error


def interval(
    design: Design,
    line: Line,
    X: Any,
    kind: Kind,
    weights: Any,
    steps: Any,
    level: float,
    simultaneous: bool,
) -> Floats:
    """`(points, 2)`. Part by part, since fresh memory for each step costs more than its sums."""
    uncertainty.check_level(level)
    points = _points(design, line, X, weights, steps)
    bounds = np.empty((2, len(points.matrix))).T

    def fill(rows: slice) -> None:
        found = _estimate(line, points[rows], kind)
        if not simultaneous:
            reach = uncertainty.pointwise(level, found.dof)
        elif kind == "estimate":
            reach = uncertainty.whole_line(level, found.dof, line.rank)
        else:
            reach = uncertainty.all_of(level, found.dof, len(bounds))
        with np.errstate(invalid="ignore"):  # An infinite input is named below.
            bounds[rows] = found.bounds(reach)

    list(in_parts(fill, points.matrix))
    _refuse_infinities(design, points, bounds)
    return design.response.back(bounds)


def extrapolated(design: Design, line: Line, X: Any) -> Bools:
    values = design.read(X)
    design.refuse_infinities(values)
    matrix = design.matrix(values)
    undefined = np.isnan(matrix).any(axis=1) & ~np.isnan(values).any(axis=1)
    return design.out_of_range(values) | line.beyond_the_data(matrix) | undefined


def _estimate(line: Line, points: Points, kind: Kind) -> Estimate:
    if kind not in get_args(Kind):
        raise InputError(f'"kind" must be "prediction" or "estimate", not {kind!r}.')
    line.require_spare_rows()
    return line.at(points, kind)


def _points(design: Design, line: Line, X: Any, weights: Any, steps: Any) -> Points:
    matrix = design.matrix(design.read(X))
    if weights is None:
        weights = line.typical_weight
    else:
        weights = np.maximum(as_weights(weights, len(matrix)), 1e-300)
    return Points(matrix, weights, _steps(line, X, steps, len(matrix)))


def _steps(line: Line, X: Any, steps: Any, count: int) -> Floats | None:
    last_row = line.last_row
    if steps is None:
        times = None if last_row is None else times_of(X)
        return None if last_row is None or times is None else last_row.steps_to(times)
    if line.errors != "ar1":
        raise InputError('"steps" applies only to errors = "ar1".')
    steps = as_vector(np.full(count, steps) if np.isscalar(steps) else steps, "steps", count)
    if not (steps > 0).all():
        raise InputError('"steps" counts from the last fitted row, and must be above 0.')
    return None if last_row is None else steps


def _refuse_infinities(design: Design, points: Points, results: Floats) -> None:
    """Searching the inputs for infinities is slow, and needless where no result shows one."""
    if design.terms is None and not np.isfinite(results).all():
        design.refuse_infinities(points.matrix)
