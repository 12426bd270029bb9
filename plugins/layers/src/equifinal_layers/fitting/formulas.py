"""One formula fitted to all the rows, and its description length (Rissanen, 1978)."""

import math
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from equifinal import Floats
from equifinal_report import uncollected

from ..algebra.snapping import cost_of
from ..trees import Node, constant
from .budget import OPERATIONS, Budget
from .data import Data, Design
from .kernels.interpreter import UNCHECKED
from .programs import Batch, Effort, Target, jacobian_of, separable_program, values_of

# Nats to state a node. Sums and products are the commonest, and so the cheapest.
_NODE_COSTS = {"add": 2.0, "multiply": 1.0, "power": 1.5, "input": 2.0, "named": 0.0, "exp": 3.0}
_NODE_COSTS["level"] = _NODE_COSTS["input"]
_FUNCTION_COST, _THRIFT = 4.5, 3.0
_UNDETERMINED = 1e-10
_USUAL = Effort()


class Fit(NamedTuple):
    """`length` is the description length of the formula and of the data given it, in nats."""

    formula: Node
    rss: float
    length: float


by_length = attrgetter("length")


def complexity(formula: Node, rows: float, thrift: float = _THRIFT) -> float:
    """Nats to state a formula. A constant needs more digits the more rows pin it down.

    The search adds `thrift` to each, which keeps its formulas short and their numbers simple.
    """
    total, per_constant = 0.0, thrift + 0.5 * math.log(rows)
    for node in formula.walk():
        if node.op == "constant":
            total += per_constant
        elif node.op == "number":
            total += min(cost_of(node.value), per_constant - 0.5)
        else:
            total += _NODE_COSTS.get(node.op, _FUNCTION_COST)
    return total


def misfit(mean_square: Floats | float, resolution: float) -> Any:
    """Nats a row to state Gaussian residuals, whose scale is fitted but at least `resolution`."""
    ratio = mean_square / resolution**2
    return 0.5 * (np.minimum(ratio, 1) + np.log(np.maximum(ratio, 1)))


def scored_fit(formula: Node, rss: float, data: Data) -> Fit:
    rows = len(data)
    length = rows * float(misfit(rss / rows, data.resolution)) + complexity(formula, rows)
    return Fit(formula, rss, length)


def fit_formula(
    formula: Node, data: Data, budget: Budget, effort: Effort = _USUAL, reach: float = math.inf
) -> Fit:
    """Refit the constants, from their present values where they have any."""
    compiled = separable_program(formula)
    edges, alone = np.array([0, len(data)]), np.array([-1])
    target = Target(data.x, data.y, data.w, edges, alone, reach, data.resolution**2)
    theta, rss = Batch.of([compiled]).fit(target, effort, budget)
    budget.charge(formula.size)
    if rss[0, 0] == reach == math.inf and np.isfinite(values_of(formula, data.x)).all():
        return fit_formula(formula, data, budget, effort, UNCHECKED)  # it came with its poles
    if rss[0, 0] == math.inf:
        return Fit(formula, math.inf, math.inf)
    fitted = dict(zip(compiled.constants, map(constant, theta[0, 0].tolist()), strict=False))
    return scored_fit(formula.substitute(fitted), float(rss[0, 0]), data)


def flat_fit(data: Data) -> Fit:
    return scored_fit(constant(data.mean), len(data) * data.spread**2, data)


def residuals_of(formula: Node, data: Data) -> Floats:
    return data.w * (data.y - values_of(formula, data.x))


def covariance_root(formula: Node, data: Data, budget: Budget) -> tuple[Floats, Floats]:
    """A root `L` of the constants' covariance `L @ L.T` at unit noise, by the Jacobian's rank.

    Also, for each constant, the share of it that lies in the Jacobian's null space: above 0 it is
    redundant, since the others can make up for a change in it.
    """
    if not formula.free:
        return np.zeros((0, 0)), np.zeros(0)
    jacobian = np.nan_to_num(jacobian_of(formula, data.x) * data.w, posinf=0, neginf=0)
    budget.charge(30 + 2 * len(data) * formula.size / OPERATIONS)
    sizes = np.abs(jacobian).max(axis=1)
    sizes[sizes == 0] = 1
    triangle = np.linalg.qr((jacobian / sizes[:, None]).T, mode="r")
    _, singular, directions = np.linalg.svd(triangle)
    rank = np.count_nonzero(singular > _UNDETERMINED * singular[0])
    root = directions[:rank].T / singular[:rank] / sizes[:, None]
    return root, np.sum(directions[rank:] ** 2, axis=0)


@cache
def load_kernels() -> None:
    """Called before a search's clock starts, so that compiling takes none of its time."""
    one = np.ones(1)
    with uncollected():
        fit_formula(constant(), Data(Design(np.ones((1, 1)), ()), one, one, 1.0), Budget(1))
