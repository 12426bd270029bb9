"""Weighted least squares, by the normal equations in 30-digit arithmetic.

The normal equations need one pass over the data, but lose twice as many digits as QR does. With
twice as many to start from, they lose no more than rounding the data to floats already has.
"""

import math

import attrs
import numpy as np

from equifinal import Bools, Floats

from . import passes
from .cholesky import COLLINEAR, regress_in_turn


@attrs.frozen
class Solution:
    """Every array runs over the terms: the constant first, then the matrix's columns.

    A collinear term is not `kept`, and nor is the constant of a line through the origin. Their
    coefficients are 0.
    """

    coefficients: Floats
    kept: Bools
    root: Floats
    """`root @ root.T` is the inverse of `X'WX`, and `sqrt(W) X @ root` is orthonormal."""
    relations: Floats
    """A column for each collinear term: a combination of terms that is 0 on every row."""
    sizes: Floats
    """Each term's largest magnitude."""
    residual_length: float
    explained_length: float
    """Of the fitted values about their mean; about 0 for a line through the origin."""
    exact: bool
    """The residuals are nothing but rounding."""
    target_varies: bool


def solve(
    matrix: Floats, target: Floats, root_weights: Floats, intercept: bool, ranges: Floats
) -> Solution:
    """`ranges` holds the least and the greatest value of each column of the matrix."""
    # Powers of two bring every column near 1 without rounding, so that no square overflows.
    largest = np.concatenate(
        ([1.0], np.abs(ranges).max(axis=0), [max(target.max(), -target.min())])
    )
    scale = np.ldexp(1.0, -np.frexp(largest * root_weights.max())[1].clip(-1000, 1000))
    scale[0] *= intercept
    factor = passes.cross_products(matrix, target, root_weights, scale)
    slopes, unexplained, kept = regress_in_turn(factor)

    term_scale, target_scale, kept, exact = scale[:-1], scale[-1], kept[:-1], not kept[-1]
    residual_makers = (np.eye(len(kept)) - slopes[:-1, :-1]).T * term_scale[:, None]
    level, along_terms = factor[-1, 0, 0], factor[-1, 1:-1, 0]
    explained = math.sqrt(along_terms @ along_terms)
    return Solution(
        coefficients=slopes[-1, :-1] * term_scale / target_scale,
        kept=kept,
        root=residual_makers[:, kept] / unexplained[:-1][kept],
        relations=residual_makers[:, 1:][:, ~kept[1:]],
        sizes=largest[:-1],
        residual_length=unexplained[-1] / target_scale,
        explained_length=explained / target_scale,
        exact=exact,
        target_varies=not exact or explained > COLLINEAR * abs(level),
    )


def evaluate(matrix: Floats, forms: Floats) -> Floats:
    """`[1, matrix] @ forms`."""
    values = matrix @ forms[1:]
    values += forms[0]
    return values
