"""Skeletons: formulas that differ only in their constants share one."""

import re

from ..trees import FUNCTIONS, Node, constant, rebuilt
from .rewriting import with_coefficients
from .sites import holds_form, sites_of

_SCALAR = re.compile(r"#[^,)]*")


def skeleton_of(formula: Node) -> str:
    """A key that `x / (1 + z)` shares with `3 * x / (2 + 5 * z)`."""
    return written_skeleton(generalised(formula))


def written_skeleton(formula: Node) -> str:
    """A key that formulas share if they are written alike but for their numbers."""
    return _SCALAR.sub("#", formula.key)


def numbers_freed(formula: Node) -> Node:
    """The formula with its numbers set free again, but for whole exponents."""
    root, sites = sites_of(formula)
    exponents = {node.args[1] for node in root.walk() if node.op == "power"}
    numbers = [site for site in sites if site.op == "number"]
    freed = [each for each in numbers if each not in exponents or each.value % 1]
    return root.replace({each: constant(each.value) for each in freed}).transform()


def generalised(formula: Node) -> Node:
    """With its numbers freed, and a coefficient wherever another of its skeleton might have one."""
    if not holds_form(formula):
        return with_coefficients(numbers_freed(formula).transform(_scaled_inside))
    insides = {node.args[0] for node in formula.walk() if node.op == "named"}
    return formula.replace({each: generalised(each) for each in insides})


def _scaled_inside(node: Node) -> Node:
    if node.op == "add":
        return with_coefficients(node)
    if node.op in FUNCTIONS or (node.op == "power" and node.args[1].inputs):
        return rebuilt(node, (*node.args[:-1], with_coefficients(node.args[-1])))
    return node
