"""The parameters that a sampler varies, with their priors and the constraints between them."""

import ast
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Bools, Floats
from .._errors import InputError, located, quoted
from .._expressions import Expression
from .._option_types import shown
from .prior import Prior
from .spelling import prior

LEAST_ALLOWED_SHARE = 1e-4

_TRIES_BEFORE_REFUSING = 200_000
_BATCH = 2**15


class ParameterSpace:
    """Independent priors, cut down by constraints.

    Arrays of values are `(runs, len(names))`, with the columns in the order of `names`. Fixed
    parameters have no column, but constraints may name them.
    """

    def __init__(
        self,
        priors: Mapping[str, Prior | str | Any],
        fixed: Mapping[str, float] = {},
        constraints: Sequence[str] = (),
    ) -> None:
        if both := [name for name in priors if name in fixed]:
            raise InputError(f"{quoted(both)} cannot have both a prior and a fixed value.")
        self.priors: Mapping[str, Prior] = {name: _prior_of(name, p) for name, p in priors.items()}
        self.fixed: Mapping[str, float] = {name: float(value) for name, value in fixed.items()}
        self.names = tuple(self.priors)
        self.constraints = (constraints,) if isinstance(constraints, str) else tuple(constraints)
        self._rules = [constraint(text, [*self.names, *self.fixed]) for text in self.constraints]
        self._lows = np.array([each.low for each in self.priors.values()])
        self._highs = np.array([each.high for each in self.priors.values()])
        self._check_fixed_values()

    @property
    def constrained(self) -> tuple[str, ...]:
        """The sampled parameters that a constraint names. The others stay independent."""
        return tuple(name for name in self.names if any(name in r.names for r in self._rules))

    def from_unit(self, u: ArrayLike) -> Floats:
        """Map points of the unit cube through the priors' quantiles, whatever the constraints."""
        return self._by_column(Prior.quantile, u)

    def to_unit(self, values: ArrayLike) -> Floats:
        """Each value's cumulative probability, which `from_unit` maps back to it.

        A discrete value owns a stretch of the unit line, and gets the middle of that.
        """
        return self._by_column(_unit_position, values)

    @np.errstate(all="ignore")
    def allowed(self, values: ArrayLike) -> Bools:
        """Whether each set meets every constraint. The priors' supports play no part."""
        values = self._checked(values)
        allowed = np.ones(values.shape[:-1], dtype=bool)
        named = self._named(values) if self._rules else {}
        for rule in self._rules:
            allowed &= rule.evaluate(named) == 1
        return allowed

    @np.errstate(all="ignore")
    def broken(self, values: ArrayLike) -> dict[str, Bools]:
        """For each constraint, whether each set breaks it."""
        values = self._checked(values)
        named, every = self._named(values), np.ones(values.shape[:-1], dtype=bool)
        return {rule.text: every & (rule.evaluate(named) != 1) for rule in self._rules}

    @np.errstate(all="ignore")
    def log_prior(self, values: ArrayLike) -> Floats:
        """The sum of the log-densities, or -inf outside a support or a constraint.

        Under constraints it lacks a constant: minus the log of the share that they allow.
        """
        values = self._checked(values)
        total = np.zeros(values.shape[:-1])
        for column, each in enumerate(self.priors.values()):
            total += each._log_density(values[..., column])
        inside = ((values >= self._lows) & (values <= self._highs)).all(axis=-1)
        if self._rules:
            inside &= self.allowed(values)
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
            kept = batch[self.allowed(batch)][: n - found] if self._rules else batch
            values[found : found + len(kept)] = kept
            found, tried = found + len(kept), tried + count
            if found < min(n, LEAST_ALLOWED_SHARE * tried) and tried >= _TRIES_BEFORE_REFUSING:
                raise self._too_tight(batch, found, tried)
        return values

    def _too_tight(self, batch: Floats, found: int, tried: int) -> InputError:
        shares = {text: 1 - broken.mean() for text, broken in self.broken(batch).items()}
        alone = [text for text, share in shares.items() if share < 2 * LEAST_ALLOWED_SHARE]
        culprits = alone or self.constraints
        return InputError(
            f"{f'only {found:,}' if found else 'none'} of {tried:,} sets drawn from the priors "
            f"met {quoted(culprits)}{' together' * (len(culprits) > 1 and not alone)}, and at "
            f"least 1 in {1 / LEAST_ALLOWED_SHARE:,.0f} must. Loosen the constraints, narrow the "
            "priors to where they hold, or compute one parameter from the others in the model."
        )

    @np.errstate(all="ignore")
    def _check_fixed_values(self) -> None:
        for rule in self._rules:
            if self.fixed.keys() >= set(rule.names) and rule.evaluate(self.fixed) != 1:
                values = ", ".join(f"{name} = {self.fixed[name]:g}" for name in rule.names)
                cause = f"with the fixed {values}" if values else "for any parameter set"
                raise InputError(f'the constraint "{rule.text}" does not hold {cause}.')

    def _named(self, values: Floats) -> dict[str, Any]:
        return {name: values[..., i] for i, name in enumerate(self.names)} | dict(self.fixed)

    def _by_column(self, function: Callable[[Prior, Floats], Floats], array: ArrayLike) -> Floats:
        array = self._checked(array)
        mapped = np.empty(array.shape)
        for column, each in enumerate(self.priors.values()):
            mapped[..., column] = function(each, array[..., column])
        return mapped

    def _checked(self, values: ArrayLike) -> Floats:
        values = np.asarray(values, dtype=float)
        if values.shape[-1:] != (len(self.names),):
            raise ValueError(
                f"expected one column for each of {quoted(self.names)}, not shape {values.shape}"
            )
        return values

    def __repr__(self) -> str:
        priors = {name: str(each) for name, each in self.priors.items()}
        return f"ParameterSpace({priors}, fixed={self.fixed}, constraints={self.constraints})"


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


def _prior_of(name: str, spec: Any) -> Prior:
    with located(f'parameter "{name}"'):
        return prior(spec)


def _unit_position(each: Prior, x: Floats) -> Floats:
    share = each.cdf(x)
    return share - np.exp(each.log_density(x)) / 2 if each.discrete else share
