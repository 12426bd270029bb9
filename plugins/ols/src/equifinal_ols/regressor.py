"""The scikit-learn estimator."""

import numbers
import re
import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args

import attrs
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from equifinal import Bools, Floats, InputError, did_you_mean
from equifinal_fit import Storable, as_weights, check_aligned, check_level, set_inputs

from .anova import anova_table
from .design import Design, Sample
from .diagnostics import SIGNIFICANT, Diagnostics, influence
from .fitting import FEWEST_SERIAL_DOF, SERIAL, fit_line
from .inputs import as_table, as_vector
from .inverse import invert
from .least_squares import evaluate
from .line import Kind, Line, Points, pointwise, whole_line
from .passes import in_parts
from .summary import coefficient_table, collinear_terms, summarise
from .times import is_dated, times_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Errors = Literal["auto", "classical", "HC0", "HC1", "HC2", "HC3", "newey-west", "arma", "ar1"]


class CollinearityWarning(UserWarning):
    """A term is left out, because those before it determine it."""


@dataclass(eq=False, repr=False)
class OLSRegressor(Storable, RegressorMixin, BaseEstimator):
    """Least squares, with intervals for the true line and for new observations.

    Three standard errors are kept apart (Draper and Smith, 1998): that of the regression,
    `sigma_`; that of the estimate of the true line at a point; and that of the prediction of a new
    observation there. Text columns are categories, dates are days since 1970, and rows with a
    missing value are dropped and counted. The manual lists the results, such as `coef_se_`.

    Parameters
    ----------
    fit_intercept : bool
        Fit a constant term; otherwise the line passes through the origin.
    formula : str
        The terms, as in "log(y) ~ x + I(x**2) + C(site)". By default, every column.
    errors : str
        The model of the errors. "auto" is "classical" (independent, of one variance); "HC1" for
        rows in groups; or else "arma" (autocorrelated) for a time series, and for dated rows whose
        residuals are not independent. "HC0" to "HC3" allow any variances, and any correlation
        within a group; "newey-west" any autocorrelation. "ar1" fits the line by generalised least
        squares, and forecasts.
    time_series : bool
        The rows are a time series. Their times are a DataFrame's index, if that holds dates or has
        a name; otherwise they are in order and evenly spaced.
    lags : int
        The lags of "newey-west" errors. By default, chosen from the residuals.
    """

    takes_dates: ClassVar[bool] = True

    fit_intercept: bool = True
    _: KW_ONLY
    formula: str | None = None
    errors: Errors = "auto"
    time_series: bool = False
    lags: int | None = None

    @property
    def is_time_series(self) -> bool:
        """Whether the options say, or imply, that the rows are a time series."""
        return bool(self.time_series) or self.errors in SERIAL

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """A weight is a precision: its row's error has the variance `sigma_**2 / weight`.
        Rows that have the same label in `groups` may have correlated errors."""
        design, sample, line = self.fit_parts(as_table(X), y, sample_weight, groups)
        undecided = self.errors == "auto" and line.errors == "classical"
        dependent = line.diagnostics.independence_p < SIGNIFICANT and line.dof >= FEWEST_SERIAL_DOF
        if undecided and dependent and sample.times is not None:
            line = fit_line(sample, design.intercept, "arma", None)
        self._adopt(design, line)
        for left_out in collinear_terms(design, line) if self.collinear_ else ():
            warnings.warn(left_out, CollinearityWarning, stacklevel=2)
        return self

    def named_inputs(self, columns: list[str]) -> list[str]:
        """Those of the columns that the formula names. "." names none."""
        self._check_options()
        if self.formula is None:
            return []
        from .formulas import named_columns

        return named_columns(self.formula, columns)

    def nominal_inputs(self, columns: list[str]) -> list[str]:
        """Those of the columns that the formula puts in `C(...)`."""
        if self.formula is None:
            return []
        from .formulas import named_columns

        found = re.findall(r"\bC\(\s*(`[^`]+`|[\w.]+)\s*[,)]", self.formula)
        return [name for term in found for name in named_columns(term, columns)]

    def fit_parts(
        self, table: Floats | pd.DataFrame, y: Any, sample_weight: Any, groups: Any = None
    ) -> tuple[Design, Sample, Line]:
        """The stages of a fit, for the coverage simulation. The learner is left as it was."""
        self._check_options()
        design = Design.of(table, y, self.formula, bool(self.fit_intercept))
        timed = self.is_time_series or (self.errors == "auto" and is_dated(table))
        default = "HC1" if groups is not None else "arma" if self.time_series else "classical"
        errors = default if self.errors == "auto" else self.errors
        groups = groups if errors.startswith("HC") else None
        sample = design.sample(table, y, sample_weight, groups, timed)
        return design, sample, fit_line(sample, design.intercept, errors, self.lags)

    def predict(self, X: Any, *, sample_weight: Any = None, steps: Any = None) -> Floats:
        """The fitted line; with "ar1" errors, the forecast. NaN where an input is missing."""
        if isinstance(X, np.ndarray) and X.ndim == 1 and len(self._design.inputs.names) > 1:
            raise InputError("Reshape your data: X needs a row for each point.")
        points = self._points(X, sample_weight, steps)
        return self._design.response.back(self._checked(self._line.predict(points), points))

    def predict_mean(self, X: Any, *, sample_weight: Any = None, steps: Any = None) -> Floats:
        """The mean of a transformed response in its own units, where `predict` gives the median."""
        if self._design.response.transform:
            self._require_weight(sample_weight, f"the mean of {self._design.response.name or 'y'}")
        points, line = self._points(X, sample_weight, steps), self._line
        centre = self._checked(line.predict(points), points)
        return self._design.response.mean(centre, line.error_variance(points))

    def predict_inverse(
        self,
        y: Any,
        level: float = 0.95,
        *,
        given: Any = None,
        replicates: Any = 1,
        sample_weight: Any = None,
    ) -> pd.DataFrame:
        """The input at which each `y` was observed, as the mean of so many `replicates`.

        `given` holds all the other inputs by name, for each `y` or for all. A row has the
        `estimate`; the `shape` of the confidence set, which is "interval", "unbounded", "disjoint"
        or "empty"; its `pieces`; and its least and greatest values, `lower` and `upper`.
        """
        check_level(level)
        others = given if isinstance(given, Mapping) else {"given": given}
        check_aligned({**others, "y": y, "replicates": replicates, "sample_weight": sample_weight})
        self._require_weight(
            sample_weight,
            "inverse prediction",
            " For weights such as 1/x^2, predict once with any weight, which leaves `estimate` "
            "as it is, and work out the true weight from that.",
        )
        given = as_table({} if given is None else given)
        y = as_vector(y if np.ndim(y) else [y], "y", np.size(y))
        counts = _for_each(replicates, "replicates", len(y))
        weights = as_weights(1 if sample_weight is None else sample_weight, len(y), missing=True)
        return invert(self._design, self._line, y, given, counts, weights, level)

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
        check_level(level)
        points = self._points(X, sample_weight, steps)
        bounds = np.empty((2, len(points.matrix))).T
        if simultaneous and kind == "prediction":
            level **= 1 / max(len(bounds), 1)  # Šidák (1967)

        def fill(rows: slice) -> None:
            found = self._line.at(points[rows], kind)
            if simultaneous and kind == "estimate":
                multiple = whole_line(level, found.dof, self._line.rank)
            else:
                multiple = pointwise(level, found.dof)
            with np.errstate(invalid="ignore"):  # An infinite input is named below.
                bounds[rows] = found.bounds(multiple)

        list(in_parts(fill, points.matrix))  # Fresh memory for each step costs more than its sums.
        return self._design.response.back(self._checked(bounds, points))

    def standard_error(
        self, X: Any, kind: Kind = "prediction", *, sample_weight: Any = None, steps: Any = None
    ) -> Floats:
        """Of a new observation or of the true line, on the scale that was fitted."""
        points = self._points(X, sample_weight, steps)
        found = self._line.at(points, kind)
        self._checked(found.centre, points)
        return found.standard_error

    def extrapolated(self, X: Any) -> Bools:
        """Which points lie outside an input's fitted range, or combine inputs as no row did."""
        values = self._design.read(X)
        self._design.refuse_infinities(values)
        matrix = self._design.matrix(values)
        return self._design.out_of_range(values, matrix) | self._line.beyond_the_data(matrix)

    def prediction_details(
        self, X: Any, level: float = 0.95, *, sample_weight: Any = None
    ) -> dict[str, Any]:
        """The columns that `equifinal fit` writes beside each prediction and its interval."""
        if self.dof_ == 0:
            return {"extrapolated": self.extrapolated(X)}
        lower, upper = self.predict_interval(X, level, "estimate").T
        centres = {}
        if self._design.response.transform:
            centres["median"] = self.predict(X, sample_weight=sample_weight)
            try:
                centres["mean"] = self.predict_mean(X, sample_weight=sample_weight)
            except InputError as error:  # It took these rows, so only their weights are lacking.
                warnings.warn(f"No mean: {error}", stacklevel=2)
        return {
            **centres,
            "estimate_lower": lower,
            "estimate_upper": upper,
            "estimate_se": self.standard_error(X, "estimate"),
            "prediction_se": self.standard_error(X, sample_weight=sample_weight),
            "extrapolated": self.extrapolated(X),
        }

    def coefficient_table(self, level: float = 0.95) -> pd.DataFrame:
        """A row a term: `coefficient`, `se`, `t`, `dof`, `p`, `lower` and `upper`."""
        check_level(level)
        return coefficient_table(self._design, self._line, level)

    def anova_table(self, type: int = 2) -> pd.DataFrame:
        """A row a term: `sum_sq`, `dof`, `mean_sq`, `F` and `p`. Type 1 adjusts a term for those
        before it, type 2 for all that do not contain it, and type 3 for all."""
        return anova_table(self._design, self._line, type)

    def influence(self, X: Any, y: Any = None, sample_weight: Any = None) -> pd.DataFrame:
        """For the rows that were fitted: `fitted`, `residual`, `standardised` (over its row's
        standard deviation), `leverage`, `studentised` (left out) and `cooks_distance`."""
        table, line = as_table(X), self._line
        sample = self._design.sample(table, y, sample_weight, None, self.is_time_series)
        fitted, root_weights = evaluate(sample.matrix, line.coefficients), sample.root_weights()
        residuals = sample.target - fitted
        sigma = np.nan if line.rounding else line.sigma or np.nan
        standardised = residuals * root_weights / sigma
        leverage = line.leverage(sample.matrix) * root_weights**2
        columns = {"fitted": fitted, "residual": residuals, "standardised": standardised}
        columns |= influence(standardised, leverage, line.rank, line.dof)
        index = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(table))
        return pd.DataFrame(columns, index=index[sample.positions])

    def describe(self) -> str:
        """The coefficients, the fit, and what the residuals say of the assumptions."""
        return summarise(self._design, self._line)

    def plot(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, level: float = 0.95
    ) -> "Figure":
        """The data with the line and its bands, above the residuals."""
        from .figure import draw

        table = as_table(X)
        sample = self._design.sample(table, y, sample_weight, None, self.is_time_series)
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
        return self._line.of_coefficients().t_and_p()[1][1:]

    @property
    def intercept_p_(self) -> float:
        return float(self._line.of_coefficients().t_and_p()[1][0])

    @property
    def covariance_(self) -> Floats:
        """Of the intercept, if there is one, and then the coefficients."""
        first = int(not self._design.intercept)
        return self._line.covariance()[first:, first:]

    @property
    def f_p_(self) -> float:
        return self._line.f_p

    def to_dict(self) -> dict[str, Any]:
        return {"design": self._design.to_dict(), "line": attrs.asdict(self._line), "language": 2}

    def restore(self, fitted: dict[str, Any]) -> None:
        self._check_options()
        saved = fitted["design"]
        if self.formula is not None and "language" not in fitted:
            from .old_formulas import upgraded

            self.formula, saved = upgraded(self.formula, saved)
        design = Design.from_dict(saved, self.formula, bool(self.fit_intercept))
        self._adopt(design, Line.from_dict(fitted["line"], len(design.names)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    def _check_options(self) -> None:
        for name in ("fit_intercept", "time_series"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise InputError(f'"{name}" must be true or false, not {getattr(self, name)!r}.')
        errors, lags = self.errors, self.lags
        if not isinstance(self.formula, str | None):
            raise InputError(f'"formula" must be text, not {self.formula!r}.')
        if errors not in get_args(Errors):
            hint = did_you_mean(str(errors), get_args(Errors))
            raise InputError(f'no errors are named "{errors}". {hint}')
        if lags is not None and errors != "newey-west":
            raise InputError('"lags" applies only to errors = "newey-west".')
        if lags is not None and not (isinstance(lags, numbers.Integral) and int(lags) >= 0):
            raise InputError(f'"lags" must be a whole number, 0 or more, not {lags!r}.')

    def _require_weight(self, weight: Any, purpose: str, advice: str = "") -> None:
        if weight is None and self._line.weighted:
            raise InputError(
                f"the fit was weighted, so {purpose} needs each new row's weight. Give their "
                f"table the column of weights, or pass `sample_weight`.{advice}"
            )

    def _points(self, X: Any, weights: Any, steps: Any) -> Points:
        design, line = self._design, self._line
        matrix = design.matrix(design.read(X, sample_weight=weights, steps=steps))
        if weights is not None:
            weights = np.maximum(as_weights(weights, len(matrix), missing=True), 1e-300)
        if steps is not None:
            if line.errors != "ar1":
                raise InputError('"steps" applies only to errors = "ar1".')
            if not ((steps := _for_each(steps, "steps", len(matrix))) > 0).all():
                raise InputError('"steps" counts from the last fitted row, and must be above 0.')
        elif line.last_row and (times := times_of(X)) is not None:
            steps = line.last_row.steps_to(times)
        weights = line.typical_weight if weights is None else weights
        return Points(matrix, weights, steps if line.last_row else None)

    def _checked(self, results: Floats, points: Points) -> Floats:
        """Searching the inputs for infinities is slow, and needless where no result shows one."""
        if self._design.terms is None and not np.isfinite(results).all():
            self._design.refuse_infinities(points.matrix)
        return results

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
        self._state, names = (design, line), design.inputs.names
        set_inputs(self, names if design.inputs.named else len(names))
        self.adjusted_r2_, self.n_groups_ = line.adjusted_r2, line.groups
        self.log_likelihood_, (self.aic_, self.bic_) = line.log_likelihood, line.aic_and_bic
        self.term_names_ = design.names
        self.intercept_, self.coef_ = float(line.coefficients[0]), line.coefficients[1:]
        self.collinear_ = [design.names[term] for term in np.flatnonzero(~line.kept[1:])]
        self.sigma_, self.r2_, self.f_statistic_ = line.sigma, line.r2, line.f_statistic
        self.dof_, self.n_rows_, self.n_dropped_ = line.dof, line.rows, line.dropped
        self.rho_ = line.rho if line.errors in ("arma", "ar1") else np.nan
        self.diagnostics_: Diagnostics = line.diagnostics


def _for_each(values: Any, name: str, rows: int) -> Floats:
    return as_vector(np.full(rows, values) if np.isscalar(values) else values, name, rows)
