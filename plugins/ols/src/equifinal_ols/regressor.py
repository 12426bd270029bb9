"""The scikit-learn estimator."""

import warnings
from typing import TYPE_CHECKING, Any, ClassVar, Self

import attrs
import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from equifinal import Bools, Floats
from equifinal_fit import Storable

from . import prediction, uncertainty
from .design import Design, Sample
from .diagnostics import SIGNIFICANT, Diagnostics, influence
from .fitting import FEWEST_SERIAL_DOF, fit_line
from .inputs import as_table
from .least_squares import evaluate
from .line import Kind, Line
from .options import SERIAL, Errors, check_options
from .summary import collinear_terms, summarise
from .times import is_dated

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class CollinearityWarning(UserWarning):
    """A term is left out, because those before it determine it."""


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
        (autocorrelated) for a time series, and for dated rows whose residuals are not independent.
        "HC0" to "HC3" allow any variances, and "newey-west" any autocorrelation. "ar1" fits the
        line by generalised least squares, and forecasts.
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
        design, sample, line = self.fit_parts(as_table(X), y, sample_weight)
        undecided = self.errors == "auto" and not self.time_series and sample.times is not None
        dependent = line.diagnostics.independence_p < SIGNIFICANT and line.dof >= FEWEST_SERIAL_DOF
        if undecided and dependent:
            line = fit_line(sample, design.intercept, "arma", None)
        self._adopt(design, line)
        for left_out in collinear_terms(design, line):
            warnings.warn(left_out, CollinearityWarning, stacklevel=2)
        return self

    def named_inputs(self, columns: list[str]) -> list[str]:
        """Those of the columns that the formula names. "." names none."""
        check_options(self)
        if self.formula is None:
            return []
        from .formulas import named_columns

        return named_columns(self.formula, columns)

    def fit_parts(
        self, table: Floats | pd.DataFrame, y: Any, sample_weight: Any
    ) -> tuple[Design, Sample, Line]:
        """The stages of a fit, for the coverage simulation. The learner is left as it was."""
        check_options(self)
        design = Design.of(table, y, self.formula, bool(self.fit_intercept))
        timed = self.is_time_series or (self.errors == "auto" and is_dated(table))
        sample = design.sample(table, y, sample_weight, timed)
        default = "arma" if self.time_series else "classical"
        errors = default if self.errors == "auto" else self.errors
        return design, sample, fit_line(sample, design.intercept, errors, self.lags)

    def predict(self, X: Any, *, sample_weight: Any = None, steps: Any = None) -> Floats:
        """The fitted line; with "ar1" errors, the forecast. NaN where an input is missing."""
        return prediction.predict(*self._fitted(), X, sample_weight, steps)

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
        design, line = self._fitted()
        return prediction.interval(design, line, X, kind, sample_weight, steps, level, simultaneous)

    def standard_error(
        self, X: Any, kind: Kind = "prediction", *, sample_weight: Any = None, steps: Any = None
    ) -> Floats:
        """Of a new observation or of the true line, on the scale that was fitted."""
        return prediction.standard_error(*self._fitted(), X, kind, sample_weight, steps)

    def extrapolated(self, X: Any) -> Bools:
        """Which points lie outside an input's fitted range, or combine inputs as no row did."""
        return prediction.extrapolated(*self._fitted(), X)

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
        t, p = found.t_and_p()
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
        standardised = (
            residuals * root_weights / (np.nan if line.rounding else line.sigma or np.nan)
        )
        leverage = line.leverage(sample.matrix) * root_weights**2
        columns = {"fitted": fitted, "residual": residuals, "standardised": standardised}
        columns |= influence(standardised, leverage, line.rank, line.dof)
        index = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(table))
        return pd.DataFrame(columns, index=index[sample.positions])

    def describe(self) -> str:
        """The coefficients, the fit, and what the residuals say of the assumptions."""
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
        check_options(self)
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
