"""A fitted line with its uncertainty, and what it says at new points."""

import math
from collections.abc import Iterable
from typing import Any, Literal, Self, TypeAlias, get_args

import attrs
import numpy as np
from scipy import special

from equifinal import Bools, Floats, InputError

from .diagnostics import Diagnostics
from .least_squares import COLLINEAR, evaluate
from .passes import line_and_variance
from .times import decayed, in_steps

Kind: TypeAlias = Literal["prediction", "estimate"]
KINDS = get_args(Kind)


@attrs.frozen
class Scenario:
    """One account of the errors, in units of the regression's standard error.

    Errors that are taken as independent have one. A time series has several, because its
    autocorrelation is itself uncertain.
    """

    root: Floats = attrs.field(converter=np.asarray)
    """`root @ root.T` is the covariance of the coefficients."""
    probability: float = 1.0
    noise: float = 1.0
    """The variance of an error of weight 1."""
    rho: float = 0.0
    """The AR(1) coefficient. Files of release 0.1.0 call it "persistence"."""


def pool(
    scenarios: list[Scenario], variances: Iterable[Floats], dof: int
) -> tuple[Floats, Floats | int]:
    """Standard errors and Student-t degrees of freedom, from a variance under each scenario.

    If a variance is known as `s**2` with `v` degrees of freedom, its logarithm has a mean of about
    `log(s**2) + 1 / v` and a variance of about `2 / v`. Matching these two moments turns
    disagreement between scenarios into lost degrees of freedom (after Satterthwaite, 1946).
    """
    if len(scenarios) == 1:
        (variance,) = variances
        return np.sqrt(variance, out=variance), dof
    mean = mean_square = np.zeros(1)
    for scenario, variance in zip(scenarios, variances, strict=True):
        logarithm = np.log(np.maximum(variance, np.finfo(float).tiny))
        mean = mean + scenario.probability * logarithm
        mean_square = mean_square + scenario.probability * logarithm**2
    disagreement = np.maximum(mean_square - mean**2, 0)
    return np.exp((mean - disagreement / 2) / 2), 2 / (disagreement + 2 / dof)


def pointwise(level: float, dof: Floats | int) -> Floats:
    """How many standard errors a two-sided interval reaches."""
    return np.asarray(-special.stdtrit(dof, (1 - level) / 2))


def whole_line(level: float, dof: Floats | int, terms: int) -> Floats:
    """The same for a band that holds the true line everywhere (Working and Hotelling, 1929)."""
    return np.sqrt(terms * special.fdtri(terms, dof, level))


@attrs.frozen
class LastRow:
    """Where a series with AR(1) errors ended, from which it is forecast."""

    terms: Floats = attrs.field(converter=np.asarray)
    residual: float
    weight: float
    time: float
    step: float

    def steps_to(self, times: Floats) -> Floats:
        """Only later times are forecast. For the others the last row is as if long past."""
        return np.where(times > self.time, in_steps(times - self.time, self.step), np.inf)


@attrs.frozen
class Points:
    """New points: their terms, their weights and, for a forecast, how far ahead they lie."""

    matrix: Floats
    weights: Floats | float
    steps: Floats | None

    def __getitem__(self, rows: slice) -> "Points":
        weights = self.weights[rows] if isinstance(self.weights, np.ndarray) else self.weights
        return Points(self.matrix[rows], weights, None if self.steps is None else self.steps[rows])


@attrs.frozen
class Estimate:
    centre: Floats
    standard_error: Floats
    dof: Floats | int
    rounding: Floats | float = 0.0
    """How far rounding may have moved the centre. Unlike a random error, it may not average out."""

    def bounds(self, multiple: Floats | float) -> Floats:
        """`multiple` standard errors either side of the centre, as `(points, 2)`."""
        bounds = np.empty((2, len(self.centre)))
        half_width = np.multiply(self.standard_error, multiple, out=bounds[1])
        if np.ndim(self.rounding):
            half_width += self.rounding
        np.subtract(self.centre, half_width, out=bounds[0])
        bounds[1] += self.centre
        return bounds.T

    def t_and_p(self) -> tuple[Floats, Floats]:
        """The two-sided test of a true value of 0."""
        beyond_rounding = self.centre - np.clip(self.centre, -self.rounding, self.rounding)
        with np.errstate(divide="ignore", invalid="ignore"):  # An exact fit has no error.
            t = beyond_rounding / self.standard_error
        t[(beyond_rounding == 0) & (self.standard_error == 0)] = 0
        return t, 2 * special.stdtr(self.dof, -np.abs(t))


@attrs.frozen
class Line:
    """Arrays run over the terms, the constant first; see `Solution`."""

    coefficients: Floats = attrs.field(converter=np.asarray)
    kept: Bools = attrs.field(converter=np.asarray)
    root: Floats = attrs.field(converter=np.asarray)
    relations: Floats = attrs.field(converter=np.asarray)
    sizes: Floats = attrs.field(converter=np.asarray)
    """Each term's largest magnitude."""
    errors: str
    lags: int | None
    scenarios: list[Scenario]
    last_row: LastRow | None
    sigma: float
    r2: float
    f_statistic: float
    rows: int
    dropped: int
    typical_weight: float
    most_leverage: float
    diagnostics: Diagnostics
    weighted: bool
    rounding: float = 0.0
    log_likelihood: float = np.nan
    groups: int = 0
    lone_directions: int = 0
    """Of clustered errors: how many combinations of terms one group alone determines."""

    @classmethod
    def from_dict(cls, saved: dict[str, Any], terms: int) -> Self:
        """The kernels trust shapes, so these are checked."""
        scenarios = ({"rho": x.pop("persistence", 0.0)} | x for x in saved["scenarios"])
        parts: dict[str, Any] = {
            "weighted": saved.get("weighted", saved["typical_weight"] != 1),  # as in 0.1.0
            "scenarios": [Scenario(**scenario) for scenario in scenarios],
            "last_row": saved["last_row"] and LastRow(**saved["last_row"]),
            "diagnostics": Diagnostics(**saved["diagnostics"]),
        }
        line = cls(**saved | parts)
        roots = [line.root, *(scenario.root for scenario in line.scenarios)]
        if not (
            line.scenarios
            and line.coefficients.shape == line.kept.shape == line.sizes.shape == (terms + 1,)
            and line.relations.shape == (terms + 1, np.sum(~line.kept[1:]))
            and all(root.shape == (terms + 1, line.kept.sum()) for root in roots)
            and all(array.dtype == float for array in [line.coefficients, *roots])
        ):
            raise ValueError("its arrays do not match its terms")
        return line

    @property
    def rank(self) -> int:
        return self.root.shape[1]

    @property
    def dof(self) -> int:
        return self.rows - self.rank

    @property
    def test_dof(self) -> int:
        return self.groups - 1 if self.groups else self.dof

    @property
    def aic_and_bic(self) -> tuple[float, float]:
        deviance = -2 * self.log_likelihood
        return deviance + 2 * self.rank, deviance + math.log(self.rows) * self.rank

    @property
    def rho(self) -> float:
        return sum(scenario.probability * scenario.rho for scenario in self.scenarios)

    @property
    def adjusted_r2(self) -> float:
        return 1 - (1 - self.r2) * (self.rows - self.intercept) / self.dof if self.dof else np.nan

    @property
    def f_p(self) -> float:
        return float(special.fdtrc(self.rank - self.intercept, self.dof, self.f_statistic))

    @property
    def intercept(self) -> bool:
        return bool(self.kept[0])

    def require_spare_rows(self) -> None:
        if self.dof == 0:
            raise InputError(
                "there are no more rows than coefficients, which leaves nothing to judge the "
                "errors by. Add rows, or use fewer terms."
            )

    def of_coefficients(self) -> Estimate:
        # Rows are scaled before they are squared, since a coefficient's units may be extreme.
        units = np.where(self.kept, np.abs(self.root).max(axis=1), np.nan)
        variances = (((s.root / units[:, None]) ** 2).sum(axis=1) for s in self.scenarios)
        spread, dof = pool(self.scenarios, variances, self.test_dof)
        return self._estimate(self.coefficients, units * spread, dof)

    def covariance(self) -> Floats:
        """Of the coefficients, with their standard errors on its diagonal."""
        mean = sum(s.probability * s.root @ s.root.T for s in self.scenarios)
        with np.errstate(invalid="ignore", divide="ignore"):
            units = self.of_coefficients().standard_error / np.sqrt(np.diag(mean))
        return mean * np.outer(units, units)

    def predict(self, points: Points) -> Floats:
        line = evaluate(points.matrix, self.coefficients)
        if self.last_row is None or points.steps is None:
            return line
        return line + self._carried(self.rho, points) * self.last_row.residual

    def at(self, points: Points, kind: Kind) -> Estimate:
        """The true line, or a new observation, at each point."""
        if kind not in KINDS:
            raise InputError(f'"kind" must be "prediction" or "estimate", not {kind!r}.')
        self.require_spare_rows()
        if kind == "prediction" and points.steps is not None:
            centre = self.predict(points)
            variances = (self._forecast_variance(s, points) for s in self.scenarios)
        else:
            centre, first = self._line_and_variance(self.scenarios[0], points, kind)
            variances = (
                self._line_and_variance(scenario, points, kind)[1] if position else first
                for position, scenario in enumerate(self.scenarios)
            )
        spread, dof = pool(self.scenarios, variances, self.test_dof)
        found = self._estimate(centre, spread, dof)
        if self.relations.size:
            found.standard_error[self._undetermined(points.matrix)] = np.inf
        return found

    def error_variance(self, points: Points) -> Floats:
        """Of a new observation about the true line or, in a forecast, about its expected value."""
        shares = (s.probability * self._innovations(s, points) for s in self.scenarios)
        return self.sigma**2 * np.asarray(sum(shares))

    def leverage(self, matrix: Floats) -> Floats:
        """Of points of weight 1."""
        return line_and_variance(matrix, self.coefficients, self.root)[1]

    def beyond_the_data(self, matrix: Floats) -> Bools:
        """Outside the smallest ellipsoid of equal leverage that holds the data (Cook, 1979)."""
        far = self.leverage(matrix) > self.most_leverage * (1 + 1e-9)
        return far | self._undetermined(matrix)

    def _estimate(self, centre: Floats, spread: Floats, dof: Floats | int) -> Estimate:
        """`spread` is the most that errors of length 1 can move the centre (Cauchy-Schwarz)."""
        rounding = self.rounding * spread if self.rounding else 0.0
        return Estimate(centre, np.multiply(spread, self.sigma, out=spread), dof, rounding)

    def _undetermined(self, matrix: Floats) -> Bools:
        """Where collinear terms part company, the data say nothing of the line."""
        magnitudes = np.abs(self.relations)
        rounding = 1e3 * COLLINEAR * (self.sizes @ magnitudes + np.abs(matrix) @ magnitudes[1:])
        return (np.abs(evaluate(matrix, self.relations)) > rounding).any(axis=1)

    def _line_and_variance(
        self, scenario: Scenario, points: Points, kind: Kind
    ) -> tuple[Floats, Floats]:
        line, variance = line_and_variance(points.matrix, self.coefficients, scenario.root)
        if kind == "prediction":
            variance += scenario.noise / points.weights
        return line, variance

    def _carried(self, rho: float, points: Points) -> Floats:
        """The share of the last residual that reaches each point."""
        assert self.last_row is not None and points.steps is not None
        finite = np.isfinite(points.steps)
        carried = finite * decayed(rho, np.where(finite, points.steps, 0))
        return carried * np.sqrt(self.last_row.weight / points.weights)

    def _innovations(self, scenario: Scenario, points: Points) -> Floats | float:
        if self.last_row is None or points.steps is None:
            return scenario.noise / points.weights
        carried = self._carried(scenario.rho, points)
        return scenario.noise * (1 / points.weights - carried**2 / self.last_row.weight)

    def _forecast_variance(self, scenario: Scenario, points: Points) -> Floats:
        """New innovations, the line's own error, and the uncertainty of `rho`."""
        assert self.last_row is not None
        last, carried = self.last_row, self._carried(scenario.rho, points)
        of_line = evaluate(points.matrix, scenario.root)
        of_line -= np.outer(carried, evaluate(last.terms, scenario.root))
        of_rho = (carried - self._carried(self.rho, points)) * last.residual / self.sigma
        return self._innovations(scenario, points) + (of_line**2).sum(axis=1) + of_rho**2
