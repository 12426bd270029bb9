"""The posterior as one factor for the shared parameters, and one for each group."""

import re
from collections.abc import Iterator

import numpy as np
import scipy

from equifinal import Evaluator, Expression, Floats, InputError, Ints, ParameterSpace

from ..coordinates import Coordinates
from ..likelihoods.base import LOG_ROOT_TWO_PI

_NUMBERS_A_BATCH = 2**21
# What the contract allows a run to change with its batch, and some more for a likelihood's term.
_ROUNDING = 1e-9


class OutOfRuns(Exception):
    """The budget cannot pay for a batch."""


def owners(space: ParameterSpace, declared: Ints) -> Ints:
    """Each parameter's group, or -1. It is shared after all if a constraint names it, or if the
    prior of a parameter outside its group does."""
    group_of = dict(zip(space.names, declared.tolist(), strict=True))
    for name in (name for text in space.constraints for name in Expression(text).names):
        elements = [f"{name}[{k}]" for k in range(space.sizes.get(name, 0))] or [name]
        group_of |= {element: -1 for element in elements if element in group_of}
    links = [(child, x) for child in space.names for x in _parents(space, child) if x in group_of]
    while tied := [x for child, x in links if group_of[x] not in (-1, group_of[child])]:
        group_of |= dict.fromkeys(tied, -1)
    return np.array(list(group_of.values()))


def _parents(space: ParameterSpace, name: str) -> Iterator[str]:
    for parent in space.priors[name].parents:
        yield re.sub(r"^[^\[]+", parent, name) if parent in space.sizes else parent


class Factorisation:
    """Points are in `Coordinates`: `shared` as `(runs, shared)`, `own` as `(runs, groups, own)`.

    Standard normal variables that nothing reads fill up the groups that have fewer parameters.
    """

    def __init__(
        self, space: ParameterSpace, evaluate: Evaluator, owner: Ints, cells: Ints, runs: int
    ) -> None:
        self.space, self.evaluate, self.left, self.failed = space, evaluate, runs, 0
        self.reserve = 0
        """The runs that are kept back for later."""
        self._coordinates, self._cells = Coordinates(space), cells
        groups = max(owner.max(), cells.max()) + 1
        counts = np.bincount(owner + 1, minlength=groups + 1)
        sizes = np.r_[max(counts[0], 1), np.full(groups, counts[1:].max())]
        filled = np.r_[owner, np.repeat(np.arange(-1, groups), sizes - counts)]
        self.shared, own = np.split(np.argsort(filled, kind="stable"), sizes[:1])
        self.own = own.reshape(groups, -1)
        members = np.ones(len(cells)), (cells, np.arange(len(cells)))
        self._sums = scipy.sparse.csr_array(members, shape=(groups, len(cells)))
        self._all_observed = len(np.unique(cells)) == groups
        self.batch = max(_NUMBERS_A_BATCH // max(len(filled), len(cells)), 64)
        """As many runs as take little memory."""

    def spend(self, runs: int) -> None:
        """Points that never run are charged too, so every loop ends."""
        if runs > self.left - self.reserve:
            raise OutOfRuns
        self.left -= runs

    def priors(self, shared: Floats, own: Floats) -> tuple[Floats, Floats, Floats]:
        """The parameter values, the shared log-prior, and each group's."""
        points = np.empty((len(shared), self.shared.size + self.own.size), order="F")
        points[:, self.shared], points[:, self.own] = shared, own
        real, terms = len(self.space.names), -0.5 * points**2 - LOG_ROOT_TWO_PI
        values, terms[:, :real] = self._coordinates.terms(points[:, :real])
        possible = np.isfinite(values).all(axis=1) & np.isfinite(terms).all(axis=1)
        possible &= self.space.allowed(values)
        common = np.where(possible, terms[:, self.shared].sum(axis=1), -np.inf)
        return values, common, terms[:, self.own].sum(axis=2)

    def __call__(
        self, shared: Floats, own: Floats, sound: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The log of the shared factor, and of each group's. Neither is ever NaN.

        A run that fails as a whole has no density in any group. But given `sound` points that do
        not fail with these shared ones, bisection finds the groups that are to blame.
        """
        common, factors = self._factors(shared, own)
        runs = np.flatnonzero(np.isnan(factors).all(axis=1) & (sound is not None))
        groups = np.arange(len(self.own))
        low, high = np.zeros_like(runs), np.full_like(runs, len(groups))
        while sound is not None and len(runs):
            middle = (low + high) // 2
            runs, low, high = np.r_[runs, runs], np.r_[low, middle], np.r_[middle, high]
            tried = (low[:, None] <= groups) & (groups < high[:, None])
            _, found = self._factors(
                shared[runs], np.where(tried[..., None], own[runs], sound[runs])
            )
            halves, columns = np.nonzero(tried)
            factors[runs[halves], columns] = found[halves, columns]
            unclear = np.isnan(found).all(axis=1) & (high - low > 1)
            runs, low, high = runs[unclear], low[unclear], high[unclear]
        return common, np.where(factors < np.inf, factors, -np.inf)

    def _factors(self, shared: Floats, own: Floats) -> tuple[Floats, Floats]:
        self.spend(len(shared))
        common, factors = np.empty(len(own)), np.full(own.shape[:2], np.nan)
        for first in range(0, len(shared), self.batch):
            part = slice(first, first + self.batch)
            values, common[part], log_priors = self.priors(shared[part], own[part])
            ran = common[part] > -np.inf
            fits = np.asarray(self._sums @ self.evaluate.pointwise(values[ran])[1].T).T
            failed = np.isnan(fits).any(axis=1)
            if not self._all_observed:  # A group without observations may have failed too.
                fits[failed] = np.nan
            self.failed += int(failed.sum())
            factors[part][ran] = log_priors[ran] + fits
        return common, factors

    def holds_at(self, shared: Floats, rng: np.random.Generator) -> bool:
        """Whether no group's parameters change another's likelihood, near a point that runs.

        Each bit of the groups' numbers picks half of them to move, and then the other half, so
        that for every two groups some run moves the one and not the other.
        """
        groups = len(self.own)
        bits = np.arange(groups) >> np.arange(groups.bit_length())[:, None] & 1
        moved = np.r_[np.zeros((2, groups)), bits, 1 - bits] > 0
        for step in 1, 1e-1, 1e-3:
            points = step * rng.standard_normal(self.own.shape) * moved[..., None]
            values, common, _ = self.priors(np.tile(shared, (len(moved), 1)), points)
            if (common == -np.inf).any():
                continue
            self.spend(len(moved))
            simulated, terms = self.evaluate.pointwise(values)
            if np.isnan(terms).any():
                continue
            still = ~moved[:, self._cells]
            changed = still & _differs(simulated)
            if changed.any() and not changed[1].any():  # Else it never repeats a run at all.
                raise InputError(
                    f"the model's groups are not independent: the simulation of group "
                    f"{self._cells[changed.any(axis=0).argmax()]} changes with another group's "
                    'parameters. Correct "own" and "groups", or leave them out.'
                )
            return not (changed | still & _differs(terms)).any()
        return False


def _differs(runs: Floats) -> Floats:
    return ~np.isclose(runs, runs[0], _ROUNDING, _ROUNDING * np.median(np.abs(runs[0])))
