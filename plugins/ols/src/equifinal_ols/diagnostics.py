"""Tests of what classical intervals assume of the errors."""

import math
from typing import Self

import attrs
import numpy as np
from scipy import special

from equifinal import Floats

from .passes import residual_sums
from .sandwich import LEAST_FREE

SIGNIFICANT = 0.01


@attrs.frozen
class Diagnostics:
    """Statistics of the weighted residuals, in row order. Under AR(1), of their innovations.

    A small p-value is evidence against normal errors (Jarque and Bera, 1980), a constant variance
    (Breusch and Pagan, 1979, as studentised by Koenker, 1981), or independence (Ljung and Box,
    1978, at lag 1).
    """

    skew: float
    kurtosis: float
    durbin_watson: float
    autocorrelation: float
    normality_p: float
    constant_variance_p: float
    independence_p: float

    @classmethod
    def of(cls, residuals: Floats, explained_squares: float, slopes: int) -> Self:
        """`explained_squares`: what `slopes` terms explain of the squared residuals' variation."""
        rows = len(residuals)
        mean, m2, m3, m4, products, differences = (s / rows for s in residual_sums(residuals))
        variance = m2 - mean**2
        if variance <= 1e-12 * m2:
            return cls(*[math.nan] * 7)
        skew = (m3 - 3 * mean * m2 + 2 * mean**3) / variance**1.5
        kurtosis = (m4 - 4 * mean * m3 + 6 * mean**2 * m2 - 3 * mean**4) / variance**2
        jarque_bera = rows * (skew**2 / 6 + (kurtosis - 3) ** 2 / 24)
        testable = slopes > 0 and m4 - m2**2 > 1e-12 * m4
        koenker = explained_squares / (m4 - m2**2) if testable else math.nan
        autocorrelation = products / m2
        ljung_box = rows * (rows + 2) / (rows - 1) * autocorrelation**2
        p_values = special.chdtrc((2, slopes, 1), (jarque_bera, koenker, ljung_box))
        return cls(skew, kurtosis, differences / m2, autocorrelation, *p_values.tolist())


def influence(residuals: Floats, leverage: Floats, rank: int, dof: int) -> dict[str, Floats]:
    """How far each row stands out, from residuals in units of their standard deviation."""
    with np.errstate(divide="ignore", invalid="ignore"):  # Undefined at a leverage of 1.
        free = np.where(leverage < 1 - LEAST_FREE, 1 - leverage, np.nan)
        standardised = residuals / np.sqrt(free)
        return {
            "leverage": leverage,
            "studentised": standardised * np.sqrt((dof - 1) / (dof - standardised**2)),
            "cooks_distance": standardised**2 * leverage / (free * rank),
        }
