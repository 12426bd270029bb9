"""Monomials: products of powers of some bases, which are inputs or functions of them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from equifinal import Floats

from ..fitting.data import Data
from ..fitting.programs import values_of
from ..trees import Node, constant, multiply, number, power, variable

Bases = Mapping[Node, Mapping[int, float]]
"""What monomials are made of, with the cost of each exponent. The inputs come first."""

WHOLE = {1: 1.0, -1: 1.0, 2: 1.5, -2: 1.5, 3: 2.5, -3: 2.5, 4: 3.0, -4: 3.0}
_REWEIGHTINGS = 10
_DOMINATED = 0.25  # the share of the rows that a term's plane is judged on


def cheapest(choices: Sequence[Mapping[int, float]], count: int) -> tuple[Floats, Floats]:
    """The exponents and costs of `count` monomials, given those that each base may have."""
    exponents, costs = np.zeros((1, len(choices)), np.int8), np.zeros(1)
    for base, choice in enumerate(choices):
        totals = np.add.outer([0, *choice.values()], costs)
        kept = np.argsort(totals, axis=None, kind="stable")[:count]
        exponents, costs = exponents[kept % len(costs)], totals.ravel()[kept]
        exponents[:, base] = np.array([0, *choice])[kept // totals.shape[1]]
    return exponents.astype(float), costs


def products(values: Floats, exponents: Floats) -> Floats:
    """A row for each row of `exponents`. No value may be zero."""
    signs = 1 - 2 * ((exponents @ (values < 0)).astype(int) & 1)
    return signs * np.exp(exponents @ np.log(np.abs(values)))


def monomial(bases: Sequence[Node], exponents: Floats) -> Node:
    powers = (number(each) if each % 0.5 == 0 else constant(each) for each in exponents)
    return multiply(*map(power, bases, powers))


def usable(bases: Sequence[Node], data: Data, most: int, seed: int) -> tuple[Floats, Floats]:
    """The bases and the output on some random rows, where none is zero or overflows if squared."""
    rows = data.take(np.random.default_rng(seed).permutation(len(data))[: 5 * most])
    values = np.array([rows.y, *(values_of(base, rows.x) for base in bases)])
    values = values[:, (np.abs(np.log10(np.abs(values))) < 150).all(axis=0)][:, :most]
    return values[1:].copy(), values[0].copy()  # contiguous, as the kernels are compiled for


def leading_exponents(values: Floats, y: Floats) -> Floats:
    """Of the monomial that is in proportion to some of the rows most closely.

    On logarithms, each term of a sum is a plane through the rows that it dominates. Robust
    regression finds one, from starts that each favour the rows at one end of one base.
    """
    logs, heights = np.log(np.abs(values)), np.nan_to_num(np.log(np.abs(y)), neginf=0, posinf=0)
    design = np.vstack([np.ones(len(y)), logs - logs.mean(axis=1, keepdims=True)]).T
    ranks = np.argsort(np.argsort(np.vstack([logs, -logs]))) / len(y)
    weights = np.vstack([np.ones(len(y)), ranks**6])
    for _ in range(_REWEIGHTINGS):
        planes = regressions(design, heights, weights * (y != 0))
        misses = np.abs(heights - planes @ design.T)
        scales = np.sort(misses)[:, [int(_DOMINATED * len(y))]] + 1e-12
        weights = 1 / (1 + (misses / scales) ** 2) ** 2
    return planes[np.argmin(scales), 1:]


def regressions(designs: Floats, heights: Floats, weights: Floats) -> Floats:
    """Weighted least squares for each row of `weights`. Columns may depend on one another."""
    ridge = 1e-12 * np.eye(designs.shape[-1])
    weighted = designs.swapaxes(-1, -2) * weights[:, None]
    normal = weighted @ designs * (1 + ridge) + ridge
    return np.linalg.solve(normal, weighted @ heights[..., None])[..., 0].astype(float)


def power_law(data: Data) -> Iterator[Node]:
    """With any exponents, but whole ones for inputs that are ever negative."""
    inputs = [variable(index) for index in data.inputs]
    values, y = usable(inputs, data, 300, 0)
    if len(y) > len(inputs) + 1:
        exponents = leading_exponents(values, y)
        exponents = np.where((values > 0).all(axis=1), exponents, exponents.round())
        yield multiply(constant(1), monomial(inputs, exponents))
