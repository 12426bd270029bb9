"""Sums of stages and LU factorisation, vectorised across runs."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import reduce
from operator import add

from equifinal_equations import Array, Index, Value, equal


def weighted(weights: Sequence[float], stages: Sequence[Array], i: Index) -> Value:
    """The sum over the first stages, for one state."""
    pairs = zip(weights, stages, strict=False)
    return reduce(add, (stage[i] * float(weight) for weight, stage in pairs if weight))


def factorise(matrix: Array, among: Callable[[Index], Value] | None = None) -> None:
    """Factorise in place, all or the part `among` some states, with 1 / pivot on the diagonal.

    Rows are not exchanged, so the states' scales do not matter.
    """
    code, size = matrix.routine, matrix.shape[0]
    for k in code.range(size):
        with code.when(among(k)) if among else nullcontext():
            matrix[k, k] = 1 / matrix[k, k]
            for i in code.range(size, after=k):
                with code.when(~equal(matrix[i, k], 0)):
                    factor = matrix[i, k] = code.keep(matrix[i, k] * matrix[k, k])
                    for j in code.range(size, after=k):
                        matrix[i, j] -= factor * matrix[k, j]
