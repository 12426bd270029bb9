"""The analysis of variance by term (Fox, 2016).

A term's sum of squares is what its columns add to a Wald statistic of the columns that it is not
adjusted for. With robust errors, F is the same under their covariance.
"""

import functools
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special

from equifinal import Floats, InputError

from .design import Design
from .line import Line

# A robust standard error below this share of the classical one is the rounding of a 0.
SINGULAR = 1e-6


def anova_table(design: Design, line: Line, kind: int) -> pd.DataFrame:
    if kind not in (1, 2, 3):
        raise InputError(f'"type" must be 1, 2 or 3, not {kind!r}.')
    if line.errors in ("arma", "ar1"):
        raise InputError(f'"{line.errors}" errors have no F tests. Use `coefficient_table`.')
    if kind != 1 and line.relations.size:
        raise InputError("with collinear terms, only type 1 is defined. Use it, or leave them out.")
    line.require_spare_rows()
    plain: Any = {(name,): [column] for column, name in enumerate(design.names, 1)}
    spans = design.terms.spans if design.terms else plain
    spans = {("intercept",): [0]} | spans if kind == 3 and line.intercept else spans
    whitened, rows = functools.cache(functools.partial(_whitened, line)), []
    backwards = tuple(np.flatnonzero(line.kept)[::-1])
    for term, columns in spans.items():
        containing = (x for other in spans if set(term) < set(other) for x in spans[other])
        order = backwards if kind == 1 else (*(containing if kind == 2 else ()), *columns)
        classical, robust = whitened(order)[:, np.isin(order, columns)] ** 2
        rows.append((classical.sum(), len(classical), robust.sum()))
    rows.append((line.dof * line.sigma**2, line.dof, np.nan))
    names = pd.Index([*map(":".join, spans), "residual"], name="term")
    table = pd.DataFrame(rows, names, ["sum_sq", "dof", "F"])
    table.insert(2, "mean_sq", table["sum_sq"] / table["dof"])
    table["F"] /= table["dof"] * (np.nan if line.rounding else line.sigma**2)
    return table.assign(p=special.fdtrc(table["dof"], line.test_dof, table["F"]))


def _whitened(line: Line, order: tuple[int, ...]) -> Floats:
    """Each coefficient, less what those before it predict, over its classical and its stated
    standard error at a sigma of 1. It is NaN from where the covariance is singular, as with more
    coefficients than groups."""
    found, rows = np.full((2, len(order)), np.nan), list(order)
    estimates = line.coefficients[rows]
    factors = [linalg.qr(x[rows].T, mode="r")[0].T for x in (line.root, line.scenarios[0].root)]
    for values, factor in zip(found, factors, strict=True):
        n = np.cumprod(abs(factor.diagonal()) > SINGULAR * abs(factors[0].diagonal())).sum()
        values[:n] = linalg.solve_triangular(factor[:n, :n], estimates[:n], lower=True)
    return found
