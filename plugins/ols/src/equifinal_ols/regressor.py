"""The scikit-learn estimator."""

import numbers
from typing import TYPE_CHECKING, Any, ClassVar, Self, get_args

import attrs
import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from equifinal import Bools, Floats, InputError, Storable, did_you_mean

from . import uncertainty
from .design import Design, Sample, as_weights
from .diagnostics import Diagnostics, influence
from .fitting import SERIAL, Errors, fit_line
from .inputs import as_table, as_vector
from .least_squares import evaluate
from .line import Estimate, Kind, Line, Points
from .times import times_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ERRORS, _KINDS = get_args(Errors), get_args(Kind)


class OLSRegressor(Storable, RegressorMixin, BaseEstimator):
    """Least squares, with intervals for the true line and for new observations.

    Three standard errors are kept apart (Draper and Smith, 1998): that of the regression,
    `sigma_`; that of the estimate of the true line at a point; and that of the prediction of a new
    observation there. Text columns are categories, dates are days since 1970, and rows with a
    missing value are dropped and counted.

    Parameters
    ----------
    fit_intercept : bool
        Fit a constant term; otherwise the line passes through the origin.
    formula : str
        The terms, as in "log(y) ~ x + I(x**2) + C(site)". By default, every column.
    errors : str
        The model of the errors. "auto" is "classical" (independent, of one variance), or "arma"
        (autocorrelated) for a time series. "HC0" to "HC3" allow any variances, and "newey-west"
        any autocorrelation. "ar1" fits the line by generalised least squares, and forecasts.
    time_series : bool
        The rows are a time series. Their times are a DataFrame's index, if that holds dates or has
        a name; otherwise they are in order and evenly spaced.
    lags : int
        The lags of "newey-west" errors. By default, chosen from the residuals.

    Attributes
    ----------
    coef_, coef_se_, coef_p_ : arrays
        For each of `term_names_`: its coefficient, standard error and two-sided p-value.
    intercept_, intercept_se_, intercept_p_ : float
        The same for the constant.
    collinear_ : list of str
        Terms that those before them determine. They get a coefficient of 0, and no standard error.
    sigma_, r2_, adjusted_r2_, f_statistic_, f_p_, dof_, n_rows_, n_dropped_, rho_, diagnostics_
        See the manual.
    """

    waived_checks: ClassVar[dict[str, str]] = {}
    takes_dates: ClassVar[bool] = True

    def __init__(
        self,
        fit_intercept: bool = True,
        *,
        formula: str | None = None,
        errors: Errors = "auto",
        time_series: bool = False,
        lags: int | None = None,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.formula = formula
        self.errors = errors
        self.time_series = time_series
        self.lags = lags

    @property
    def is_time_series(self) -> bool:
        """Whether the options say, or imply, that the rows are a time series."""
        return bool(self.time_series) or self.errors in SERIAL

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """A weight is a precision: its row's error has the variance `sigma_**2 / weight`."""
        design, _, line = self.fit_parts(as_table(X), y, sample_weight)
        self._adopt(design, line)
        return self

    def fit_parts(
        self, table: Floats | pd.DataFrame, y: Any, sample_weight: Any
    ) -> tuple[Design, Sample, Line]:
        """The stages of a fit, for the coverage simulation. The learner is left as it was."""
        self._check_options()
        design = Design.of(table, y, self.formula, bool(self.fit_intercept))
        sample = design.sample(table, y, sample_weight, self.is_time_series)
        default = "arma" if self.time_series else "classical"
        errors = default if self.errors == "auto" else self.errors
        return design, sample, fit_line(sample, design.intercept, errors, self.lags)

    def predict(self, X: Any, *, sample_weight: Any = None, steps: Any = None) -> Floats:
        """The fitted line; with "ar1" errors, the forecast. NaN where an input is missing."""
        if isinstance(X, np.ndarray) and X.ndim == 1 and len(self._design.inputs.names) > 1:
            raise InputError("Reshape your data: X needs a row for each point.")
        points = self._points(X, sample_weight, steps)
        return self._design.response.back(self._finite(self._line.predict(points), points))

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        kind: Kind = "prediction",
        *,
        sample_weight: Any = None,
        simultaneous: bool = False,
        steps: Any = None,
    ) -> Floats:
        """Student-t intervals, as `(points, 2)`, for a new observation or for the true line.

        `X` may be one point: a number, a list or a mapping. `sample_weight` is that of the new
        observations; by default their variance is the mean of those fitted. A `simultaneous` band
        holds the whole true line, or all these new observations, with probability `level`.
        `steps` says how far past the last row to forecast "ar1" errors, if no index does.
        """
        uncertainty.check_level(level)
        estimate = self._estimate(X, kind, sample_weight, steps)
        if not simultaneous:
            reach = uncertainty.pointwise(level, estimate.dof)
        elif kind == "estimate":
            reach = uncertainty.whole_line(level, estimate.dof, self._line.rank)
        else:
            reach = uncertainty.all_of(level, estimate.dof, len(estimate.centre))
        return self._design.response.back(estimate.bounds(reach))

    def standard_error(
        self, X: Any, kind: Kind = "prediction", *, sample_weight: Any = None, steps: Any = None
    ) -> Floats:
        """Of a new observation or of the true line, on the scale that was fitted."""
        return self._estimate(X, kind, sample_weight, steps).standard_error

    def extrapolated(self, X: Any) -> Bools:
        """Which points lie outside an input's fitted range, or combine inputs as no row did."""
        values = self._design.read(X)
        self._design.refuse_infinities(values)
        matrix = self._design.matrix(values)
        undefined = np.isnan(matrix).any(axis=1) & ~np.isnan(values).any(axis=1)
        return self._design.out_of_range(values) | self._line.beyond_the_data(matrix) | undefined

    def prediction_details(
        self, X: Any, level: float = 0.95, *, sample_weight: Any = None
    ) -> dict[str, Any]:
        """The columns that `equifinal fit` writes beside each prediction and its interval."""
        if self.dof_ == 0:
            return {"extrapolated": self.extrapolated(X)}
        lower, upper = self.predict_interval(X, level, "estimate").T
        return {
            "estimate_lower": lower,
            "estimate_upper": upper,
            "estimate_se": self.standard_error(X, "estimate"),
            "prediction_se": self.standard_error(X, sample_weight=sample_weight),
            "extrapolated": self.extrapolated(X),
        }

    def coefficient_table(self, level: float = 0.95) -> pd.DataFrame:
        """A row a term: `coefficient`, `se`, `t`, `dof`, `p`, `lower` and `upper`."""
        uncertainty.check_level(level)
        found = self._line.of_coefficients()
        lower, upper = found.bounds(uncertainty.pointwise(level, found.dof)).T
        t, p = self._t_and_p()
        columns = {"coefficient": found.centre, "se": found.standard_error, "t": t}
        columns |= {"dof": np.broadcast_to(found.dof, t.shape), "p": p}
        columns |= {"lower": lower, "upper": upper}
        table = pd.DataFrame(columns, index=pd.Index(["intercept", *self.term_names_], name="term"))
        return table if self._design.intercept else table.iloc[1:]

    def influence(self, X: Any, y: Any = None, sample_weight: Any = None) -> pd.DataFrame:
        """For the rows that were fitted: `fitted`, `residual`, `standardised` (over its row's
        standard deviation), `leverage`, `studentised` (left out) and `cooks_distance`."""
        table, line = as_table(X), self._line
        sample = self._design.sample(table, y, sample_weight, self.is_time_series)
        fitted, root_weights = evaluate(sample.matrix, line.coefficients), sample.root_weights()
        residuals = sample.target - fitted
        standardised = residuals * root_weights / (line.sigma or np.nan)
        leverage = line.leverage(sample.matrix) * root_weights**2
        columns = {"fitted": fitted, "residual": residuals, "standardised": standardised}
        columns |= influence(standardised, leverage, line.rank, line.dof)
        index = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(table))
        return pd.DataFrame(columns, index=index[sample.positions])

    def describe(self) -> str:
        """The coefficients, the fit, and what the residuals say of the assumptions."""
        from .summary import summarise

        return summarise(self, self._design, self._line)

    def plot(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, level: float = 0.95
    ) -> "Figure":
        """The data with the line and its bands, above the residuals."""
        from .figure import draw

        table = as_table(X)
        sample = self._design.sample(table, y, sample_weight, self.is_time_series)
        rows = self.influence(X, y, sample_weight)
        inputs = self._design.inputs.read(table)[sample.positions]
        return draw(self._design, self._line, sample, inputs, rows, level)

    @property
    def coef_se_(self) -> Floats:
        return self._line.of_coefficients().standard_error[1:]

    @property
    def intercept_se_(self) -> float:
        return float(self._line.of_coefficients().standard_error[0])

    @property
    def coef_p_(self) -> Floats:
        return self._t_and_p()[1][1:]

    @property
    def intercept_p_(self) -> float:
        return float(self._t_and_p()[1][0])

    @property
    def covariance_(self) -> Floats:
        """Of the intercept, if there is one, and then the coefficients."""
        first = int(not self._design.intercept)
        return self._line.covariance()[first:, first:]

    @property
    def adjusted_r2_(self) -> float:
        total_dof = self.n_rows_ - self._design.intercept
        return 1 - (1 - self.r2_) * total_dof / self.dof_ if self.dof_ else np.nan

    @property
    def f_p_(self) -> float:
        slopes = self._line.rank - self._design.intercept
        return float(special.fdtrc(slopes, self.dof_, self.f_statistic_))

    def to_dict(self) -> dict[str, Any]:
        return {"design": self._design.to_dict(), "line": attrs.asdict(self._line)}

    def restore(self, fitted: dict[str, Any]) -> None:
        self._check_options()
        design = Design.from_dict(fitted["design"], self.formula, bool(self.fit_intercept))
        self._adopt(design, Line.from_dict(fitted["line"], len(design.names)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    @property
    def _design(self) -> Design:
        return self._fitted()[0]

    @property
    def _line(self) -> Line:
        return self._fitted()[1]

    def _fitted(self) -> tuple[Design, Line]:
        if not hasattr(self, "_state"):
            raise NotFittedError("This OLSRegressor is not fitted yet. Call `fit` first.")
        return self._state

    def _adopt(self, design: Design, line: Line) -> None:
        self._state = design, line
        self.n_features_in_ = len(design.inputs.names)
        self.__dict__.pop("feature_names_in_", None)
        if design.inputs.named:
            self.feature_names_in_ = np.array(design.inputs.names, dtype=object)
        self.term_names_ = design.names
        self.intercept_, self.coef_ = float(line.coefficients[0]), line.coefficients[1:]
        self.collinear_ = [design.names[term] for term in np.flatnonzero(~line.kept[1:])]
        self.sigma_, self.r2_, self.f_statistic_ = line.sigma, line.r2, line.f_statistic
        self.dof_, self.n_rows_, self.n_dropped_ = line.dof, line.rows, line.dropped
        self.rho_ = line.persistence if line.errors in ("arma", "ar1") else np.nan
        self.diagnostics_: Diagnostics = line.diagnostics

    def _check_options(self) -> None:
        for name in ("fit_intercept", "time_series"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise InputError(f'"{name}" must be true or false, not {getattr(self, name)!r}.')
        if not isinstance(self.formula, str | None):
            raise InputError(f'"formula" must be text, not {self.formula!r}.')
        if self.errors not in _ERRORS:
            hint = did_you_mean(str(self.errors), _ERRORS)
            raise InputError(f'no errors are named "{self.errors}". {hint}')
        if self.lags is not None and self.errors != "newey-west":
            raise InputError('"lags" applies only to errors = "newey-west".')
        if self.lags is not None and not (
            isinstance(self.lags, numbers.Integral) and self.lags >= 0
        ):
            raise InputError(f'"lags" must be a whole number, 0 or more, not {self.lags!r}.')

    def _points(self, X: Any, weights: Any, steps: Any) -> Points:
        design, line = self._fitted()
        matrix = design.matrix(design.read(X))
        if weights is None:
            weights = line.typical_weight
        else:
            weights = np.maximum(as_weights(weights, len(matrix)), 1e-300)
        return Points(matrix, weights, self._steps(X, steps, len(matrix)))

    def _steps(self, X: Any, steps: Any, count: int) -> Floats | None:
        last_row = self._line.last_row
        if steps is None:
            times = None if last_row is None else times_of(X)
            return None if last_row is None or times is None else last_row.steps_to(times)
        if self._line.errors != "ar1":
            raise InputError('"steps" applies only to errors = "ar1".')
        steps = as_vector(np.full(count, steps) if np.isscalar(steps) else steps, "steps", count)
        if not (steps > 0).all():
            raise InputError('"steps" counts from the last fitted row, and must be above 0.')
        return None if last_row is None else steps

    def _estimate(self, X: Any, kind: Kind, weights: Any, steps: Any) -> Estimate:
        if kind not in _KINDS:
            raise InputError(f'"kind" must be "prediction" or "estimate", not {kind!r}.')
        line, points = self._line, self._points(X, weights, steps)
        line.require_spare_rows()
        estimate = line.at(points, kind)
        self._finite(estimate.centre, points)
        return estimate

    def _finite(self, values: Floats, points: Points) -> Floats:
        """Searching the inputs for infinities is slow, and needless where no result shows one."""
        if self._design.terms is None and not np.isfinite(values).all():
            self._design.refuse_infinities(points.matrix)
        return values

    def _t_and_p(self) -> tuple[Floats, Floats]:
        found = self._line.of_coefficients()
        with np.errstate(divide="ignore", invalid="ignore"):  # An exact fit has no error.
            t = found.centre / found.standard_error
        return t, uncertainty.two_sided_p(t, found.dof)
