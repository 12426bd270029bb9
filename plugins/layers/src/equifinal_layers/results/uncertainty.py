"""The uncertainty of a formula's constants, with those that were snapped to simple values."""

import math

import numpy as np

from equifinal import Floats

from ..algebra.sites import holds_form
from ..algebra.trees import Node, constant, verbatim
from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import covariance_root, residuals_of
from ..fitting.programs import slopes_of, values_of


def unsnapped(formula: Node, x: Floats) -> Node:
    """The same values, with a constant for each number, and for each 1 that is not written.

    Those are the terms' coefficients and the powers of their inputs. A given form stays as it is.
    """

    def is_positive(node: Node) -> bool:
        return bool((values_of(node, x) > 0).all())

    def term(node: Node, outermost: bool) -> Node:
        if node.op == "add":
            return verbatim(node, tuple(term(arg, outermost) for arg in node.args))
        factors = node.args if node.op == "multiply" else (node,)
        return Node("multiply", (constant(1), *(factor(each, outermost) for each in factors)))

    def factor(node: Node, outermost: bool) -> Node:
        if node.op == "input" and outermost and is_positive(node):
            return Node("power", (node, constant(1)))
        if not node.args:
            return constant(node.value) if node.op == "number" else node
        if node.op == "add":
            return term(node, outermost)
        if node.op == "power" and node.args[1].scalar:
            base, exponent = node.args
            return verbatim(
                node,
                (factor(base, False), factor(exponent, False) if is_positive(base) else exponent),
            )
        return verbatim(node, tuple(term(arg, False) for arg in node.args))

    done: dict[Node, Node] = {}  # a form may repeat a parameter

    def parameter(node: Node) -> Node:
        return form(node) if holds_form(node) else term(node, True)

    def form(node: Node) -> Node:
        if node.args and node not in done:
            inside = parameter if node.op == "named" else form
            done[node] = verbatim(node, tuple(map(inside, node.args)))
        return done.get(node, node)

    return parameter(formula)


def error_root(formula: Node, data: Data, noise: float) -> Floats:
    """A root `L` of the constants' mean square error `L @ L.T`.

    Its last column is the step to their best values, which is the bias that snapping brought.
    """
    root = covariance_root(formula, data, Budget(math.inf))[0]
    step = root @ (root.T @ (slopes_of(formula, data.x) @ (data.w * residuals_of(formula, data))))
    return np.column_stack([noise * root, np.nan_to_num(step)])
