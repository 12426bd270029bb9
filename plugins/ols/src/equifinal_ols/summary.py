"""A fitted line as text."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from equifinal import Floats, text_table

from .anova import anova_table
from .design import Design
from .diagnostics import SIGNIFICANT
from .line import Line, pointwise

FEW_GROUPS = 50
_HEADINGS = ["term", "coefficient", "std. error", "t", "p", "95% from", "to"]


def summarise(design: Design, line: Line) -> str:
    dropped = f", {line.dropped:,} dropped" if line.dropped else ""
    method = "Generalised least squares" if line.errors == "ar1" else "Least squares"
    paragraphs = [
        [f"{method} for {design.response}: {line.rows:,} rows{dropped}", _error_model(line)],
        _coefficients(design, line),
        list(_fit(design, line)),
        list(_residuals(line)),
        list(_notes(design, line)),
        _anova(design, line),
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _error_model(line: Line) -> str:
    if line.groups:
        return f"Errors: clustered in {line.groups:,} groups ({line.errors}), {line.test_dof:,} df"
    rho = f"coefficient {line.rho:.3g} a step"
    described = {
        "classical": "independent",
        "newey-west": f"Newey-West, {line.lags or 0} lags",
        "arma": f"autocorrelated, ARMA(1, 1) with AR {rho}",
        "ar1": f"AR(1) with {rho}",
    }
    return "Errors: " + described.get(line.errors, f"independent, of any variances ({line.errors})")


def coefficient_table(design: Design, line: Line, level: float) -> pd.DataFrame:
    found = line.of_coefficients()
    lower, upper = found.bounds(pointwise(level, found.dof)).T
    t, p = found.t_and_p()
    columns = {"coefficient": found.centre, "se": found.standard_error, "t": t, "dof": found.dof}
    terms = pd.Index(["intercept", *design.names], name="term")
    table = pd.DataFrame(columns | {"p": p, "lower": lower, "upper": upper}, index=terms)
    return table if design.intercept else table.iloc[1:]


def _coefficients(design: Design, line: Line) -> list[str]:
    table, rows = coefficient_table(design, line, 0.95), []
    table["kept"] = line.kept[-len(table) :]
    for term, value, error, t, _, p, lower, upper, kept in table.itertuples():
        cells = [f"{value:.6g}", f"{error:.4g}", f"{t:.3g}", _p(p), f"{lower:.6g}", f"{upper:.6g}"]
        rows.append([term, *(_cells(*cells) if kept else ["collinear", *"-----"])])
    return text_table(_HEADINGS, rows).splitlines()


def _anova(design: Design, line: Line) -> list[str]:
    if not (design.names and np.isfinite(line.log_likelihood)):
        return []
    kind = 1 if line.relations.size else 2
    rows = [
        [term, *_cells(f"{squares:.6g}", f"{dof:,}", f"{mean:.6g}", f"{f:.5g}", _p(p))]
        for term, squares, dof, mean, f, p in anova_table(design, line, kind).itertuples()
    ]
    title = f"ANOVA, type {'I' * kind}" + ", with robust tests" * (line.errors != "classical")
    return [title, text_table(["term", "sum of squares", "df", "mean square", "F", "p"], rows)]


def _cells(*cells: str) -> list[str]:
    return ["-" if cell == "nan" else cell for cell in cells]


def _fit(design: Design, line: Line) -> Iterator[str]:
    if line.dof == 0:
        yield "The line passes through every row, so nothing is known of its errors."
        return
    if line.rounding:
        yield "The residuals are within rounding error, for which the tests and intervals allow."
    weighted = " at a weight of 1" if line.typical_weight != 1 else ""
    yield (
        f"Standard error of the regression: {line.sigma:.6g}{weighted}, "
        f"on {line.dof:,} degrees of freedom"
    )
    if np.isfinite(line.r2):
        about = "" if design.intercept else " (about 0, as there is no intercept)"
        test = f"; F {line.f_statistic:.5g}, p {_p(line.f_p)}" if line.f_statistic >= 0 else ""
        yield f"R²{about}: {line.r2:.4f}, adjusted {line.adjusted_r2:.4f}{test}"
    if np.isfinite(line.log_likelihood):
        criteria = "AIC {:.2f}, BIC {:.2f}".format(*line.aic_and_bic)
        yield f"Log-likelihood of {design.response}: {line.log_likelihood:.2f}; {criteria}"


def _residuals(line: Line) -> Iterator[str]:
    found = line.diagnostics
    if np.isnan(found.skew):
        return
    yield "Innovations" if line.errors == "ar1" else "Residuals"
    shape = f"skew {found.skew:.2f}, kurtosis {found.kurtosis:.2f}"
    order = (
        f"lag-1 correlation {found.autocorrelation:.2f}, Durbin-Watson {found.durbin_watson:.2f}"
    )
    yield f"  normal?             p {_p(found.normality_p):8} {shape}"
    if not np.isnan(found.constant_variance_p):
        yield f"  constant variance?  p {_p(found.constant_variance_p)}"
    yield f"  independent?        p {_p(found.independence_p):8} {order}"


def collinear_terms(design: Design, line: Line) -> Iterator[str]:
    names = ["intercept", *design.names]
    left_out = np.flatnonzero(~line.kept[1:]) + 1
    for term, relation in zip(left_out, line.relations.T, strict=True):
        yield f'"{names[term]}" is left out: {_cause(names, int(term), relation, line)}.'


def _notes(design: Design, line: Line) -> Iterator[str]:
    yield from collinear_terms(design, line)
    for name in design.inputs.dated:
        yield f'"{name}" counts days since 1970-01-01.'
    if design.response.transform:
        yield f"Predictions are turned back from {design.response}, so they are medians, not means."
    if 0 < line.groups < FEW_GROUPS and line.errors != "HC3":
        yield 'With so few groups these intervals run narrow. errors = "HC3" is safer.'
    if line.lone_directions:
        yield (
            "Some terms rest on one group alone, as a level for each group does. Their standard "
            "errors take its rows as independent, and say nothing of other groups."
        )
    if line.typical_weight != 1:
        yield f"A new observation with no weight of its own gets {line.typical_weight:.4g}."
    found = line.diagnostics
    if (
        not line.groups
        and found.independence_p < SIGNIFICANT
        and line.errors not in ("arma", "newey-west")
    ):
        remedy = "If the rows are a time series or in groups, say so; or a term may be missing."
        remedy = 'Try errors = "arma".' if line.errors == "ar1" else remedy
        yield f"Neighbouring residuals are correlated, so the intervals may mislead. {remedy}"
    if found.constant_variance_p < SIGNIFICANT and line.errors == "classical":
        yield 'The variance changes with the inputs. Give weights, or set errors = "HC3".'
    if found.normality_p < SIGNIFICANT:
        yield "The residuals are not normal, which prediction intervals assume."


def _cause(names: list[str], term: int, relation: Floats, line: Line) -> str:
    """The terms that make up a collinear one, less those that are there only by rounding."""
    shares = np.abs(relation) * line.sizes
    parts = [names[i] for i in np.flatnonzero(shares > 1e-9 * shares.max()) if i != term]
    if not parts or not line.sizes[term]:
        return "it is 0 on every row"
    if parts == ["intercept"]:
        return "it is constant"
    more = f" and {len(parts) - 8} more" if len(parts) > 8 else ""
    return "it is collinear with " + ", ".join(f'"{part}"' for part in parts[:8]) + more


def _p(value: float) -> str:
    return "< 1e-15" if value < 1e-15 else f"{value:.2g}"
