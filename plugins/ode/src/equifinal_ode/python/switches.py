"""Finding the switches of a function that is called back, by calling it with dual numbers."""

import contextlib
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from equifinal import Floats

from ..solver.time_dependence import EXP_SHOULDER

_MOST_OFFSETS = 48
_MARGIN = 2.0**-44


def _comparing(comparison: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda self, other: self._compare(other, comparison)


class Dual(float):
    """A dual number: a value that changes at some `rate`. It notes when a comparison or a rounding
    of it would change. That is exact for sums, multiples, absolute values and remainders."""

    rate: float
    waits: list[float]
    """How long until each switch, shared by all that come from one time."""

    def __new__(cls, value: float, rate: float, waits: list[float]) -> "Dual":
        dual = super().__new__(cls, value)
        dual.rate, dual.waits = rate, waits
        return dual

    def _until(self, level: float, rate: float = 0.0) -> None:
        if self.rate != rate and (wait := (level - float(self)) / (self.rate - rate)) >= 0:
            self.waits.append(wait)

    def _until_a_multiple(self, period: float, offset: float = 0.0) -> None:
        below = float(self) - (float(self) - offset) % period
        self._until(below)
        self._until(below + period)

    def _compare(self, other: Any, comparison: Callable[[Any, Any], Any]) -> Any:
        for level in np.ravel(other).tolist() if isinstance(other, np.ndarray) else [other]:
            self._until(float(level), rate_of(level))
        return comparison(float(self), plain(other))

    __lt__, __le__ = _comparing(operator.lt), _comparing(operator.le)
    __gt__, __ge__ = _comparing(operator.gt), _comparing(operator.ge)

    def __add__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return np.add(self, other)
        return self._with(float(self) + plain(other), self.rate + rate_of(other))

    __radd__ = __add__

    def __neg__(self) -> Any:
        return self._with(-float(self), -self.rate)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Dual):
            return self._curved() * other._curved()
        return self._with(float(self) * other, self.rate * other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, Dual):
            return self._curved() / other._curved()
        return self._with(float(self) / other, self.rate / other)

    def __pow__(self, other: Any) -> Any:  # type: ignore[override]
        return self._curved() ** plain(other)

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __mod__(self, period: Any) -> Any:
        self._until_a_multiple(float(period))
        return self._with(float(self) % float(period), self.rate)

    def __floordiv__(self, period: Any) -> Any:
        self._until_a_multiple(float(period))
        return float(self) // float(period)

    def __divmod__(self, period: Any) -> Any:
        return self // period, self % period

    def __floor__(self) -> int:
        return int(self // 1)

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __int__(self) -> int:
        self._until_a_multiple(1)
        return int(float(self))

    __trunc__ = __int__

    def __round__(self, digits: Any = None) -> Any:
        unit = 10.0 ** -(digits or 0)
        self._until_a_multiple(unit, unit / 2)
        return round(float(self), digits)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc in _AS_OPERATORS and method == "__call__" and not options:
            numbers = [x.item() if isinstance(x, np.generic) else x for x in inputs]
            if all(isinstance(x, int | float) for x in numbers):
                result = _AS_OPERATORS[ufunc](*numbers)
                return result if isinstance(result, Dual) else np.asarray(result)[()]
            if ufunc in (np.add, np.subtract):  # As in `t - dose_times`: an array of duals.
                return ufunc(*(np.array(x, dtype=object) for x in inputs))
        if ufunc is np.heaviside:
            self._until(0)
        if ufunc in _COMPARISONS:
            self._compare(inputs[inputs[0] is self], operator.lt)
        if ufunc in _CURVES and method == "__call__" and not options:
            return self._through(ufunc)
        self._curved()
        return getattr(ufunc, method)(*map(plain, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        """NumPy applies `np.exp` to an array of duals by calling their method of that name."""
        if not isinstance(ufunc := getattr(np, name, None), np.ufunc):
            raise AttributeError(name)
        return lambda *others: ufunc(self, *others)

    def __array_function__(self, function: Any, types: Any, given: Any, options: Any) -> Any:
        """The edges of a table, as in `np.interp(t, edges, values)`, are switches."""
        if function is np.clip:
            self._compare(np.array([x for x in given[1:3] if x is not None], float), operator.lt)
        if function in _EDGES and len(given) > _EDGES[function]:
            self._compare(np.asarray(given[_EDGES[function]], float), operator.lt)
        return function(*map(plain, given), **{k: plain(x) for k, x in options.items()})

    def _curved(self) -> float:
        """The plain number, for a function that may turn where this passes zero."""
        self._until(0)
        return float(self)

    def _through(self, curve: Callable[[float], Any]) -> Any:
        """No step may hide a sinusoid's extremum, or the whole fall of an exponential."""
        if curve in (np.sin, np.cos):
            self._until_a_multiple(math.pi / 2)
        if curve is np.exp:
            self._until(EXP_SHOULDER)
        return curve(self._curved())

    def _with(self, value: Any, rate: Any) -> Any:
        return type(self)(value, float(rate), self.waits) if isinstance(value, float) else value


_COMPARISONS = {
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
}
_AS_OPERATORS: dict[Any, Callable[..., Any]] = {
    **_COMPARISONS,
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.negative: operator.neg,
    np.absolute: abs,
    np.fabs: abs,
    np.remainder: operator.mod,
    np.floor_divide: operator.floordiv,
    np.floor: lambda x: x // 1,
    np.ceil: lambda x: -(-x // 1),
    np.rint: lambda x: round(x, 0),
    np.minimum: min,
    np.maximum: max,
    np.sign: lambda x: float(x > 0) - float(x < 0),
}
_CURVES = {np.sin, np.cos, np.exp, np.log, np.log2, np.log10, np.log1p, np.sqrt, np.tanh}
_EDGES = {np.interp: 1, np.digitize: 1, np.searchsorted: 0}


def next_switch(function: Callable[[float], object], time: float) -> float:
    """The first time after `time` at which `function` may take another branch."""
    offset = math.ulp(time)
    for _ in range(_MOST_OFFSETS):
        waits: list[float] = []
        # The solver meets any real error on its next step.
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            function(Dual(time, 1.0, waits))
        if 0 not in waits:
            break
        # Rounding has left it right on a switch, from where the far side cannot be seen.
        time, offset = time + offset, 64 * offset
    return time + min(filter(None, waits), default=math.inf)


def rate_of(number: Any) -> float:
    return number.rate if isinstance(number, Dual) else 0.0


def plain(number: Any) -> Any:
    return float(number) if isinstance(number, Dual) else number


class _StateDual(Dual):
    """A state along the chord of a step. It notes every test, also those that will not change."""

    def _until(self, level: float, rate: float = 0.0) -> None:
        self.waits.append(math.inf)
        super()._until(level, rate)

    def _curved(self) -> float:
        return float(self)

    def _through(self, curve: Callable[..., Any], *others: Any) -> Any:
        """Along the curve's own chord, so that it is exact at both ends of the step."""
        value = curve(float(self), *map(plain, others))
        last = curve(float(self) + self.rate, *(plain(x) + rate_of(x) for x in others))
        return self._with(value, last - value)

    def __pow__(self, other: Any) -> Any:  # type: ignore[override]
        return self._through(np.power, other)

    def __mul__(self, other: Any) -> Any:
        return self._through(operator.mul, other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return self._through(np.divide, other)

    def __rtruediv__(self, other: Any) -> Any:
        return self._through(lambda x, y: np.divide(y, x), other)


def switches_between(
    function: Callable[[Any], object], first: Floats, last: Floats, turns: Floats
) -> tuple[float, float] | None:
    """The shares of the way at which the next two lie, or None if it asks nothing of the states.

    `turns` bounds how far each state goes before it turns back, and is 0 if it does not.
    """
    chord = last - first

    def waits_from(states: Floats, rises: Floats) -> list[float]:
        waits: list[float] = []
        pairs = zip(states.tolist(), rises.tolist(), strict=True)
        # The solver meets any real error on its own calls.
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            function(np.array([_StateDual(state, rise, waits) for state, rise in pairs], object))
        return waits

    if not (waits := waits_from(first, chord)):
        return None
    if (opens := min(waits)) >= 1:
        if turns.any() and min(waits_from(first, np.where(turns, turns, chord)), default=1) < 1:
            return 0.5, 0.5
        return opens, math.inf
    margin = _MARGIN * np.sign(chord) * (np.abs(first) + np.abs(last))
    further = waits_from(first + opens * chord + margin, (1 - opens) * chord)
    closes = opens + (1 - opens) * min(filter(None, further), default=math.inf)
    if closes >= 1:
        # Behind a curve, that point may be past the window. One end of the step sees both edges.
        for edges in waits, [1 - wait for wait in waits_from(last, -chord)]:
            within = [edge for edge in edges if 0 < edge < 1]
            if within and (np.abs(np.ptp(within) * chord) > np.abs(margin)).any():
                return min(within), max(within)
    return opens, closes
