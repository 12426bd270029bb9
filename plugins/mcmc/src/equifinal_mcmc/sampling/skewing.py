"""Drawing in the one long tail of a coordinate, such as the logarithm of a spread that may be 0.

In few dimensions the mixture grows a part for that tail. In many, no further part can be fitted
well enough, and walkers stick there. The map is the sinh-arcsinh of Jones and Pewsey (2009).
"""

import itertools

import attrs
import numpy as np

from equifinal import Floats

from .stages import normal_fit, with_column

_FEWEST_DIMENSIONS = 9
_LEAST_SKEWNESS = 0.5
# In log-density a held-out point.
_WORTH_UNSKEWING = 0.02
_QUANTILES = 1000
_SHIFTS, _POWERS = (0.3, 0.6, 0.9, 1.2), (0.5, 0.7, 1.0)


@attrs.frozen
class Unskewing:
    """Replaces a coordinate by `sinh(power * asinh((x - centre) / width) - shift)`."""

    column: int
    centre: float
    width: float
    shift: float
    power: float

    def forward(self, points: Floats) -> tuple[Floats, Floats]:
        inner = np.arcsinh((points[:, self.column] - self.centre) / self.width)
        outer = self.power * inner - self.shift
        return with_column(points, self.column, np.sinh(outer)), self._log_volume(inner, outer)

    def backward(self, points: Floats) -> tuple[Floats, Floats]:
        outer = np.arcsinh(points[:, self.column])
        inner = (outer + self.shift) / self.power
        plain = self.centre + self.width * np.sinh(inner)
        return with_column(points, self.column, plain), self._log_volume(inner, outer)

    def _log_volume(self, inner: Floats, outer: Floats) -> Floats:
        return np.log(self.width) + _log_stretch(inner, outer, self.power)


def learn_unskewings(points: Floats, held_out: Floats) -> list[Unskewing]:
    """Those that bring the points nearer to one normal, as far as `held_out` bears that out."""
    found: list[Unskewing] = []
    if points.shape[1] < _FEWEST_DIMENSIONS:
        return found
    scores = (points - points.mean(axis=0)) / points.std(axis=0)
    skewness = (scores * scores * scores).mean(axis=0)
    fit = normal_fit(points, held_out)
    for column in np.flatnonzero(np.abs(skewness) > _LEAST_SKEWNESS).tolist():
        unskewing = _fitted(column, points[:, column], float(np.sign(skewness[column])))
        if (its_fit := normal_fit(points, held_out, unskewing)) > fit + _WORTH_UNSKEWING:
            found.append(unskewing)
            (points, _), (held_out, log_volume) = map(unskewing.forward, (points, held_out))
            fit = its_fit + log_volume.mean()
    return found


def _fitted(column: int, values: Floats, side: float) -> Unskewing:
    """The best of a few shapes, judged on evenly spaced quantiles."""
    width, every = float(values.std()), max(len(values) // _QUANTILES, 1)
    centres = float(np.median(values)) - side * width * np.array([0, 0.5, 1])
    shapes = np.array([*itertools.product(centres, side * np.array(_SHIFTS), _POWERS)])
    centre, shift, power = shapes.T[..., None]
    inner = np.arcsinh((np.sort(values)[every // 2 :: every] - centre) / width)
    outer = power * inner - shift
    misfits = np.log(np.sinh(outer).std(axis=1)) + _log_stretch(inner, outer, power).mean(axis=1)
    centre, shift, power = shapes[misfits.argmin()].tolist()
    return Unskewing(column, centre, width, shift, power)


def _log_stretch(inner: Floats, outer: Floats, power: Floats | float) -> Floats:
    """The log of the old length, in widths, in a unit of the new."""
    return np.log(np.cosh(inner) / np.cosh(outer) / power)
