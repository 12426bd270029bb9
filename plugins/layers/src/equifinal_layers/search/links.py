"""Transforms of the output, under which a curve may be a plain sum of terms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from equifinal import Floats

from ..algebra.trees import Node, add, call, multiply, number, power, terms_of
from ..fitting.batches import Target
from ..fitting.curves import Curves

_MOSTLY = 0.98  # of a curve's sum of squares must be on one side of zero


class Link(NamedTuple):
    """y = outer(t), where t = inner(y), and `slope` is dy/dt as a function of y."""

    cost: int
    inner: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    outer: Callable[[Node], Node]

    def suits(self, total: Node) -> bool:
        """A single term under a link is a term of the grammar already."""
        terms = terms_of(total)
        return self is IDENTITY or (len(terms) > 1 and (self is not LOG or terms[0].scalar))

    def signs(self, curves: Curves) -> Floats | None:
        """The sign that each curve's values have; None if the link cannot hold for these curves."""
        if self is IDENTITY or self is SINE:
            within = self is IDENTITY or np.abs(curves.data.y).max() <= np.pi / 2
            return np.ones(len(curves)) if within else None
        signed = curves.data.w**2 * curves.data.y * np.abs(curves.data.y)
        by_curve = curves.totals(signed)
        if self in (LOG, RECIPROCAL):
            signs = np.where(by_curve < 0, -1.0, 1.0)
        else:
            signs = np.full(len(curves), -1.0 if by_curve.sum() < 0 else 1.0)
        return signs if signs @ by_curve >= _MOSTLY * np.abs(signed).sum() else None

    def target(self, curves: Curves, signs: Floats, noise: float) -> Target:
        """The curves as t, weighted so that residuals in t stand for those in y."""
        plain = Target.of_curves(curves, noise)
        if self is IDENTITY:
            return plain
        sign = signs[curves.labels]
        size = plain.y * sign
        t, w = self.inner(size), plain.w * np.abs(self.slope(size))
        usable = np.isfinite(t * w) & ((size > 0) | (self is SINE))
        t = t * sign if self is RECIPROCAL else t
        return plain._replace(y=np.where(usable, t, 0.0), w=np.where(usable, w, 0.0))

    def assemble(self, total: Node, theta: Floats, signs: Floats) -> tuple[Node, Floats]:
        """The formula for y and its constants, from those that were fitted to t."""
        if self is IDENTITY:  # simplifying would merge the factors of a given form, as in a * b * x
            return total, theta
        if self is LOG:  # the constant term leaves the exponential, and can then change sign
            theta = np.column_stack([signs * np.exp(theta[:, 0]), theta[:, 1:]])
        sign = 1 if self in (LOG, RECIPROCAL) else signs[0]
        return multiply(number(sign), self.outer(total)), theta


def _power_link(cost: int, k: float) -> Link:
    """y = t**k"""
    return Link(
        cost,
        lambda y: y ** (1 / k),
        lambda y: k * y ** (1 - 1 / k),
        lambda total: power(total, number(k)),
    )


def _scaled_exponential(total: Node) -> Node:
    return multiply(total.args[0], call("exp", add(*total.args[1:])))


IDENTITY = _power_link(0, 1)
RECIPROCAL = _power_link(1, -1)
LOG = Link(1, np.log, np.abs, _scaled_exponential)
SINE = Link(4, np.sin, lambda y: 1 / np.cos(y), lambda total: call("asin", total))
LINKS = (
    IDENTITY,
    RECIPROCAL,
    LOG,
    _power_link(1, 0.5),  # y²
    _power_link(2, -0.5),  # 1/y²
    _power_link(2, 2),  # √y
    _power_link(2, -2),  # 1/√y
    Link(4, np.exp, lambda y: np.exp(-y), lambda total: call("log", total)),
    SINE,
)
