"""Sparse implicit regression: a short relation `Q * y**k = P` between sums of monomials.

The relation is linear in its coefficients, so no start is needed, and it holds to rounding as soon
as its terms are among those tried. They are found by subspace pursuit (Dai and Milenkovic, 2009):
many neighbours of the present terms are added at once, and all but a few are eliminated again.
Each row is scaled by the size of its own terms, so that neither units nor decades matter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgeqrf, dtrtri

from equifinal import Floats

from ..fitting.budget import Budget
from ..fitting.formulas import by_length
from .monomials import Bases, cheapest, leading_exponents, products

_LIBRARY, _ROUNDS = 2000, 7
_BATCH, _MOST_TERMS, _HIGHEST = 20, 16, 12
ROUNDING = 1e-13
_PER_TERM = 0.6  # the fall in the logarithm of the error that a term must bring


class Relation(NamedTuple):
    """`coefficients @ terms = 0`. A term's first exponent is the target's, and is 0 or 1."""

    exponents: Floats
    coefficients: Floats
    error: float
    length: float


class Pursuit:
    """A term's neighbours are its products with the cheapest monomials of the bases."""

    def __init__(
        self, values: Floats, bases: Bases, inputs: int, attempt: int, budget: Budget
    ) -> None:
        self.inputs, self.attempt, self.budget = inputs, attempt, budget
        self.sizes = np.exp(np.log(np.abs(values)).mean(axis=1))
        self.scaled = values / self.sizes[:, None]
        moves, self.costs = cheapest(list(bases.values()), _LIBRARY)
        self.library, self.moves = products(self.scaled, moves), np.insert(moves, 0, 0, axis=1)
        self.batch = min(_BATCH, values.shape[1] // 5)

    def relations(self, target: Floats) -> list[Relation]:
        """The best with each number of terms, in order of their description lengths."""
        size = np.exp(np.log(np.abs(target)).mean())
        values = np.vstack([target / size, self.scaled])
        bare = np.eye(len(values))[0]
        exponents = np.array([bare, self._leading(target)])
        terms = products(values, exponents)
        start = np.array([1, -np.median(terms[0] / terms[1])])
        found = {2: (kept := _scored(exponents, start, terms))}
        for count in range(3, _ROUNDS + 3):
            best = min(found.values(), key=by_length)
            if (best.error <= ROUNDING and len(best.exponents) <= count + 2) or self.budget.spent:
                break
            exponents, terms = kept.exponents, products(values, kept.exponents)
            weights, signs = _weights(kept, terms, robust=self.attempt % 2 == 0)
            for _ in range(2):
                kept = next(_eliminations(exponents, terms, weights, signs))
                weights, signs = _weights(kept, terms, robust=self.attempt % 2 == 0)
            left = kept.coefficients @ terms
            far = (
                self._leading(left),
                bare + self._leading(left / target),
                *[0 * bare] * (count == 3),
            )
            anchors = exponents = _distinct([*exponents, *far])
            for _ in range(2):
                columns = products(values, exponents) * weights
                near = self._neighbours(anchors, exponents, columns, signs)
                exponents = _distinct([*exponents, *near])[: len(exponents) + self.batch]
            for each in _eliminations(exponents, products(values, exponents), weights, signs):
                kept = each if len(each.exponents) >= min(count, self.batch + 2) else kept
                held = found.get(len(each.exponents), each)
                found[len(each.exponents)] = min(held, each, key=by_length)
        logs = np.log([size, *self.sizes])
        return [
            each._replace(coefficients=each.coefficients / np.exp(each.exponents @ logs))
            for each in sorted(found.values(), key=by_length)
        ]

    def _leading(self, y: Floats) -> Floats:
        inputs, found = self.scaled[: self.inputs], np.zeros(len(self.scaled) + 1)
        step = np.where((inputs > 0).all(axis=1) & (self.attempt % 4 == 3), 0.5, 1)
        found[1 : self.inputs + 1] = (leading_exponents(inputs, y) / step).round() * step
        return found.clip(-_HIGHEST, _HIGHEST)

    def _neighbours(self, anchors: Floats, present: Floats, terms: Floats, signs: Floats) -> Floats:
        """Those that would lower the misfit most if they alone were added, for their cost."""
        terms = _unit_length(terms)
        basis, triangle = np.linalg.qr(terms.T)
        pull = dtrtri(triangle + 1e-30 * np.eye(len(terms)))[0].T @ (
            present[:, 0] * (terms @ signs)
        )
        gains, squares = [], self.library**2
        for side, anchor in zip(anchors[:, 0], terms, strict=False):
            against = np.column_stack([side * signs - basis @ pull, basis]) * anchor[:, None]
            overlaps, whole = self.library @ against, squares @ anchor**2
            new = whole - np.einsum("ij,ij->i", overlaps[:, 1:], overlaps[:, 1:])
            gain = overlaps[:, 0] ** 2 / np.maximum(new, 1e-14 * whole) / (pull @ pull)
            gains.append(np.nan_to_num(np.log1p(gain)) * np.exp(-0.3 * self.costs))
        self.budget.charge(300 + self.library.size * len(anchors) * (len(terms) + 20) / 2e5)
        losses = -np.concatenate(gains)
        best = np.flatnonzero(losses < np.quantile(losses, min(8 * self.batch / len(losses), 1)))
        best = best[np.argsort(losses[best], kind="stable")]
        return anchors[best // len(self.moves)] + self.moves[best % len(self.moves)]


def _distinct(exponents: list[Floats]) -> Floats:
    return np.array(list({(each + 0.0).tobytes(): each for each in exponents}.values()))


def _unit_length(terms: Floats) -> Floats:
    return np.nan_to_num(terms / np.linalg.norm(terms, axis=1, keepdims=True))


def _inverse(triangle: Floats) -> Floats:
    """Of the factor of columns of unit length, which rounding alone keeps independent."""
    ridged = np.vstack([triangle, 1e-15 * np.eye(triangle.shape[1])])
    return dtrtri(dgeqrf(ridged)[0][: triangle.shape[1]])[0] * np.tri(triangle.shape[1]).T


def _weights(relation: Relation, terms: Floats, robust: bool) -> tuple[Floats, Floats]:
    """Each row's weight, and its share in the constraint that keeps `Q` from vanishing."""
    coefficients = relation.coefficients
    weights = 1 / (np.abs(coefficients) @ np.abs(terms))
    misses = np.abs(coefficients @ terms) * weights
    trust = 1 / np.hypot(1, robust * misses / (3 * np.median(misses) + 1e-15))
    return weights * trust, np.sign(coefficients * relation.exponents[:, 0] @ terms) * trust


def _eliminations(
    exponents: Floats, terms: Floats, weights: Floats, signs: Floats
) -> Iterator[Relation]:
    """Backward elimination down to one term a side, with the mean of `Q * target` held fixed."""
    sizes, columns = np.linalg.norm(terms * weights, axis=1), _unit_length(terms * weights)
    sides, kept = exponents[:, 0], np.arange(len(terms))
    triangle, means = np.asarray(np.linalg.qr(columns.T, mode="r")), sides * (columns @ signs)
    while len(kept) > 1:
        inverse = _inverse(triangle[:, kept])
        pull = means[kept] @ inverse
        solved = inverse @ pull
        if len(kept) <= _MOST_TERMS:
            yield _scored(exponents[kept], solved / (pull @ pull) / sizes[kept], terms[kept])
        without = np.sum((pull - (solved / np.sum(inverse**2, axis=1))[:, None] * inverse) ** 2, 1)
        idlest = np.argsort(-without, kind="stable")
        last = [np.flatnonzero(sides[kept][idlest] == side)[-1] for side in (0, 1)]
        idlest = np.delete(idlest, last) if len(kept) > 2 else idlest
        kept = np.delete(kept, idlest[: max(1, (len(kept) - _MOST_TERMS) // 4)])


def _scored(exponents: Floats, coefficients: Floats, terms: Floats) -> Relation:
    """Its error is relative, and is exceeded by a tenth of the rows."""
    misses = np.abs(coefficients @ terms / (coefficients * exponents[:, 0] @ terms))
    error = float(np.sort(np.nan_to_num(misses, nan=np.inf))[int(0.9 * len(misses))])
    length = np.log(max(error, ROUNDING)) + _PER_TERM * len(terms)
    return Relation(exponents, coefficients, error, length if coefficients.any() else np.inf)
