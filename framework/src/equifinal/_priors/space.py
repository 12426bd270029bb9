"""The parameters that a sampler varies, with their priors and the constraints between them."""

import ast
import functools
import graphlib
import itertools
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Bools, Floats
from .._errors import InputError, quoted, shown
from .._expressions import Expression
from .parsing import Conditional, prior
from .prior import Prior

LEAST_ALLOWED_SHARE = 1e-4

_TRIES_BEFORE_REFUSING = 200_000
_BATCH = 2**15


class ParameterSpace:
    """Priors, which may name other parameters, cut down by constraints.

    Arrays of values are `(runs, len(names))`. Fixed parameters have no column. The parameters
    `x[0]`, `x[1]`... are the elements of a vector `x`.
    """

    def __init__(
        self,
        priors: Mapping[str, Prior | str | Any],
        fixed: Mapping[str, float] = {},
        constraints: Sequence[str] = (),
    ) -> None:
        if both := [name for name in priors if name in fixed]:
            raise InputError(f"{quoted(both)} cannot have both a prior and a fixed value.")
        self.names = tuple(priors)
        self._columns = {name: column for column, name in enumerate(priors)}
        self.fixed: Mapping[str, float] = {name: float(value) for name, value in fixed.items()}
        self.constraints = (constraints,) if isinstance(constraints, str) else tuple(constraints)
        self.sizes = vector_sizes({*priors, *fixed})
        self._known = dict.fromkeys([*priors, *fixed, *self.sizes])
        self._rules = [self._rule(text) for text in self.constraints]
        factors: dict[str, _Factor] = {}
        # Neighbours that share a prior are computed together, unless they are of different vectors.
        runs = itertools.groupby(priors, lambda x: (priors[x], x.endswith("]") and vector_of(x)))
        for (spec, _), alike in runs:
            names = list(alike)
            try:
                factors |= dict.fromkeys(names, _Factor(names, prior(spec, self._known), self))
            except InputError as error:
                raise InputError(f'parameter "{vector_of(names[0])}": {error.problem}') from None
        self.priors: Mapping[str, Prior] = {name: each.prior for name, each in factors.items()}
        self._factors = _parents_first(factors)
        self._lows = np.fmax([each.low for each in self.priors.values()], -np.inf)
        self._highs = np.fmin([each.high for each in self.priors.values()], np.inf)
        reads = [factor.parents for factor in self._factors] + [read for _, read in self._rules]
        named = {name for read in reads for columns in read.values() for name in columns.names}
        self.constrained = tuple(x for x in self.names if x in named or self.priors[x].parents)
        """The sampled parameters that a constraint or a prior ties. The others stay independent."""

    def factors(self, values: Floats) -> Iterator[tuple[int | slice, Prior]]:
        """Each column or slice of them, parents first, with its prior given the `values` as they
        then stand. So a caller may fill in `values` as it goes."""
        return ((x.columns, x.given(values)[0]) for x in self._factors)

    def from_unit(self, u: ArrayLike) -> Floats:
        """Map points of the unit cube through the priors' quantiles, whatever the constraints."""
        u = self._checked(u)
        values = np.empty(u.shape)
        for columns, each in self.factors(values):
            values[..., columns] = each.quantile(u[..., columns])
        return values

    def to_unit(self, values: ArrayLike) -> Floats:
        """The inverse of `from_unit`. A discrete value gets the middle of its stretch."""
        values = self._checked(values)
        u = np.empty(values.shape)
        for columns, each in self.factors(values):
            x = values[..., columns]
            mass = np.exp(each.log_density(x)) if each.discrete else 0
            u[..., columns] = each.cdf(x) - mass / 2
        return u

    def allowed(self, values: ArrayLike) -> Bools:
        """Whether each set breaks nothing. The priors' supports play no part."""
        faults = self.broken(values).values()
        return ~functools.reduce(np.logical_or, faults, np.zeros(np.shape(values)[:-1], bool))

    def broken(self, values: ArrayLike) -> dict[str, Bools]:
        """Whether each set breaks each constraint, or makes the arguments of a prior invalid."""
        values = self._checked(values)
        faults = [(x.condition, x.given(values)[1]) for x in self._factors if x.parents]
        faults += [(x.text, x.evaluate(_picked(named, values)) != 1) for x, named in self._rules]
        return {text: np.logical_or.reduce(broken, axis=-1) for text, broken in faults}

    @np.errstate(all="ignore")
    def log_prior(self, values: ArrayLike) -> Floats:
        """The sum of the log-densities, or -inf outside a support or a constraint.

        Under constraints it lacks a constant: minus the log of the share that they allow.
        """
        values = self._checked(values)
        terms = np.empty(values.shape, order="F")
        for each in self._factors:
            # Supports that never move are quicker to test all at once.
            term = each.given(values)[0].log_density if each.parents else each.prior.raw_log_density
            terms[..., each.columns] = term(values[..., each.columns])
        inside = ((values >= self._lows) & (values <= self._highs)).all(axis=-1)
        if self._rules:
            inside &= self.allowed(values)
        total = terms.sum(axis=-1)
        return np.where(inside & np.isfinite(total), total, -np.inf)

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """`n` independent sets that meet the constraints. A larger `n` begins with the same."""
        return self.draw_from(lambda count: rng.random((count, len(self.names))), n)

    def draw_from(self, source: Callable[[int], Floats], n: int) -> Floats:
        """The first `n` sets from `source` that meet the constraints.

        `source(count)` gives the next `(count, len(names))` points of the unit cube. It is called
        as often as needed, and under constraints its last few points may go unused.
        """
        values = np.empty((n, len(self.names)))
        found = tried = 0
        while found < n:
            count = min(math.ceil((n - found) * (tried + 1) / (found + 1)), _BATCH)
            batch = self.from_unit(source(count))
            kept = batch[self.allowed(batch)][: n - found] if self.constrained else batch
            values[found : found + len(kept)] = kept
            found, tried = found + len(kept), tried + count
            if found < min(n, LEAST_ALLOWED_SHARE * tried) and tried >= _TRIES_BEFORE_REFUSING:
                raise self._too_tight(batch, found, tried)
        return values

    def _too_tight(self, batch: Floats, found: int, tried: int) -> InputError:
        shares = {text: 1 - broken.mean() for text, broken in self.broken(batch).items()}
        alone = [text for text, share in shares.items() if share < 2 * LEAST_ALLOWED_SHARE]
        together = " together" if len(shares) > 1 and not alone else ""
        return InputError(
            f"{f'only {found:,}' if found else 'none'} of {tried:,} sets drawn from the priors "
            f"met {quoted(alone or shares)}{together}, and at "
            f"least 1 in {1 / LEAST_ALLOWED_SHARE:,.0f} must. Loosen the constraints, narrow the "
            "priors to where they hold, or compute one parameter from the others in the model."
        )

    def _rule(self, text: str) -> tuple[Expression, dict[str, "Columns"]]:
        rule = constraint(text, self._known)
        if len({self.sizes[name] for name in rule.names if name in self.sizes}) > 1:
            raise InputError(f'the vectors in the constraint "{text}" differ in size.')
        named = {
            name: Columns(element_names(name, self.sizes.get(name)), self) for name in rule.names
        }
        used = [name for each in named.values() for name in each.names]
        holds = np.all(rule.evaluate(_picked(named, np.zeros(len(self.names)))) == 1)
        if not holds and all(name in self.fixed for name in used):
            values = ", ".join(f"{name} = {self.fixed[name]:g}" for name in used)
            cause = f"with the fixed {values}" if values else "for any parameter set"
            raise InputError(f'the constraint "{text}" does not hold {cause}.')
        return rule, named

    def _checked(self, values: ArrayLike) -> Floats:
        values = np.asarray(values, dtype=float)
        if values.shape[-1:] != (len(self.names),):
            wanted = f"one column for each of {quoted(self.names)}"
            raise ValueError(f"expected {wanted}, not shape {values.shape}")
        return values

    def __repr__(self) -> str:
        priors = {name: str(each) for name, each in self.priors.items()}
        return f"ParameterSpace({priors}, fixed={self.fixed}, constraints={self.constraints})"


class Columns:
    """Picks the values of some parameters, sampled or fixed, as `(runs, len(names))`."""

    def __init__(self, names: Sequence[str], space: ParameterSpace) -> None:
        self.names = names
        self._fixed = np.array([space.fixed.get(name, np.nan) for name in names])
        self._to = np.flatnonzero([name not in space.fixed for name in names])
        self._from = np.array([space._columns[x] for x in names if x not in space.fixed], np.intp)

    def __call__(self, values: Floats) -> Floats:
        if len(self._to) == len(self.names):
            return values.take(self._from, axis=-1)
        picked = np.full((*values.shape[:-1], len(self.names)), self._fixed)
        picked[..., self._to] = values[..., self._from]
        return picked


class _Factor:
    """Consecutive columns with one prior. A parent that is a vector goes element by element."""

    def __init__(self, names: Sequence[str], prior: Prior, space: ParameterSpace) -> None:
        first, vector = space._columns[names[0]], vector_of(names[0])
        name, self.prior = names[0] if len(names) == 1 else vector, prior
        single = len(names) == 1 and not prior.parents  # NumPy is quicker on one dimension.
        self.columns = first if single else slice(first, first + len(names))
        self.condition = f"{name} ~ {prior} is defined" if prior.parents else ""
        self.parents: dict[str, Columns] = {}
        for parent in prior.parents:
            size = space.sizes.get(parent)
            if not size and parent not in space._known:
                raise InputError(f'there is no parameter "{parent}".')
            if size not in (None, space.sizes.get(vector)):
                raise InputError(f'"{parent}" has size {size}. Match that, or name {parent}[0].')
            own = [name.replace(vector, parent, 1) for name in names] if size else [parent]
            self.parents[parent] = Columns(own, space)
        if isinstance(prior, Conditional):
            prior.checked(space.fixed)

    def given(self, values: Floats) -> tuple[Prior, Any]:
        if isinstance(self.prior, Conditional):
            return self.prior.given(_picked(self.parents, values))
        return self.prior, False


def _picked(named: Mapping[str, Columns], values: Floats) -> dict[str, Floats]:
    return {name: columns(values) for name, columns in named.items()}


def _parents_first(factors: Mapping[str, _Factor]) -> list[_Factor]:
    graph = {
        each: {
            factors[x]: name
            for name, its in each.parents.items()
            for x in its.names
            if x in factors
        }
        for each in dict.fromkeys(factors.values())
    }
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        named = [graph[child][parent] for child, parent in itertools.pairwise(error.args[1][::-1])]
        circle = " names ".join(f'"{name}"' for name in [named[-1], *named])
        raise InputError(f"the priors form a circle: {circle}. Give one plain numbers.") from None


def element_names(name: str, size: int | None) -> list[str]:
    return [name] if size is None else [f"{name}[{index}]" for index in range(size)]


def vector_of(name: str) -> str:
    return re.sub(r"\[\d+\]$", "", name)


def vector_sizes(names: Collection[str]) -> dict[str, int]:
    """The vectors whose elements, from `x[0]` on, are among these names while `x` is not."""
    vectors = sorted(x[:-3] for x in names if x.endswith("[0]") and x[:-3] not in names)
    return {x: next(n for n in itertools.count() if f"{x}[{n}]" not in names) for x in vectors}


def constraint(text: str, parameters: Iterable[str] | None) -> Expression:
    """A condition that parameter sets must meet, such as `ks < kq`. It holds where it is 1."""
    if not isinstance(text, str):
        raise InputError(f'a constraint is text such as "a < b", not {shown(text)}.')
    try:
        rule = Expression(text, parameters)
        _require_condition(rule.tree)
    except InputError as error:
        raise InputError(f"in the constraint {shown(text)}, {error.problem}") from None
    return rule


def _require_condition(node: ast.expr) -> None:
    if isinstance(node, ast.BoolOp):
        for part in node.values:
            _require_condition(part)
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not | ast.Invert):
        _require_condition(node.operand)
    elif not isinstance(node, ast.Compare):
        number = shown(ast.unparse(node))
        raise InputError(f'{number} is not true or false. Compare it, as in "a + b <= 1".')
