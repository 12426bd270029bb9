"""Any one-dimensional scipy.stats distribution as a prior."""

import io
import math
import pickle
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from equifinal import Floats, InputError, Prior, did_you_mean, prior

from .families import refuse_stretching


def from_scipy(distribution: Any, values: Sequence[Any] = (), keys: Sequence[str] = ()) -> Prior:
    """Any distribution of scipy.stats: the object, or `scipy.NAME(...)` with SciPy's arguments."""
    if not isinstance(distribution, str):
        return _from_object(distribution)
    placed = values[: len(values) - len(keys)]
    named = dict(zip(keys, values[len(placed) :], strict=True))
    if len(named) < len(keys):
        raise InputError(f"an argument of scipy.{distribution} is given twice.")
    # Among SciPy's distributions, only this one has arguments named low and high.
    own = ("low", "high")[len(placed) :] if distribution.casefold() == "randint" else ()
    low, high = (
        default if key in own else named.pop(key, default)
        for key, default in (("low", -math.inf), ("high", math.inf))
    )
    if list in (type(low), type(high)):
        raise InputError("low and high are numbers, not lists.")
    base = _from_name(distribution, placed, named)
    refuse_stretching(base, low, high)
    return base.truncated(low, high)


class ScipyPrior(Prior):
    """Wraps a frozen distribution, or one of the newer random variables."""

    # Further out, many of SciPy's quantiles are infinite, or their search fails.
    reach = (1e-12, 1 - 1e-12)

    def __init__(self, variable: Any, text: str) -> None:
        self._variable, self._text = variable, text
        ends = np.array(variable.support(), dtype=float)
        if ends.shape != (2,):
            raise InputError("a prior is for one parameter, so its arguments are single numbers.")
        if np.isnan(ends).any():
            raise InputError(f"the arguments of {text} are outside what SciPy allows.")
        self.low, self.high = ends.tolist()
        typical = self.raw_quantile(np.array([0.3, 0.5, 0.8]))
        if not np.isfinite(typical).all():
            raise InputError(f"SciPy cannot compute the quantiles of {text}.")
        # A discrete distribution has no density if it is frozen, and an infinite one if newer.
        self.discrete = not hasattr(variable, "pdf") or bool(np.isinf(variable.pdf(typical)).all())
        self.whole = self.discrete and bool(np.all(typical % 1 == 0))

    def _method(self, frozen: str, newer: str) -> Any:
        return getattr(self._variable, frozen if hasattr(self._variable, "ppf") else newer)

    def raw_quantile(self, p: Floats) -> Floats:
        return self._method("ppf", "icdf")(p)

    def raw_upper_quantile(self, q: Floats) -> Floats:
        return self._method("isf", "iccdf")(q)

    def raw_cdf(self, x: Floats) -> Floats:
        return self._variable.cdf(self._step_below(x))

    def raw_survival(self, x: Floats) -> Floats:
        return self._method("sf", "ccdf")(self._step_below(x))

    def _step_below(self, x: Floats) -> Floats:
        """Some discrete distributions interpolate between their values if asked there."""
        return np.floor(x) if self.whole else x

    def raw_log_density(self, x: Floats) -> Floats:
        return self._variable.logpmf(x) if self.discrete else self._variable.logpdf(x)

    def __str__(self) -> str:
        return self._text

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (_pickled(self._variable), self._text)


def _pickled(variable: Any) -> bytes:
    """SciPy's own pickle of any `Normal`, even inside another variable, loads as a standard one."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, thing: Any) -> Any:
            if type(thing) is scipy.stats.Normal:
                return object.__new__, (type(thing),), vars(thing)
            return super().reducer_override(thing)

    Pickler(file := io.BytesIO()).dump(variable)
    return file.getvalue()


def _unpickled(variable: bytes, text: str) -> ScipyPrior:
    return ScipyPrior(pickle.loads(variable), text)


def _is_distribution(thing: object) -> bool:
    return hasattr(thing, "support") and (hasattr(thing, "ppf") or hasattr(thing, "icdf"))


@np.errstate(all="ignore")
def _from_object(variable: Any) -> Prior:
    """A prior from an object. One that no text can rebuild is written `scipy.custom(...)`."""
    if not _is_distribution(variable):
        raise InputError(f"{variable!r} is not a distribution of scipy.stats.")
    if isinstance(variable, type):
        raise InputError(f"{variable.__name__} needs its arguments: call it first.")
    if isinstance(variable, scipy.stats.rv_continuous | scipy.stats.rv_discrete):
        if variable.shapes:
            raise InputError(f"scipy.stats.{variable.name} needs its arguments: {variable.shapes}.")
        variable = variable()
    if not hasattr(variable, "dist"):
        return ScipyPrior(variable, _variable_text(variable))
    family: Any = variable.dist
    if hasattr(family, "xk"):
        values = family.xk + (variable.support()[0] - family.xk[0])
        return prior(Prior.format("choice", values, weights=family.pk))
    name = family.name
    if type(getattr(scipy.stats, name, None)) is type(family):
        return ScipyPrior(variable, Prior.format(f"scipy.{name}", *variable.args, **variable.kwds))
    return ScipyPrior(variable, _custom_text(variable))


def _variable_text(variable: Any) -> str:
    kind = scipy.stats.Normal if isinstance(variable, scipy.stats.Normal) else type(variable)
    names = re.findall(r"(\w+)=", repr(variable))
    if getattr(scipy.stats, kind.__name__, None) is kind and kind is not scipy.stats.Mixture:
        arguments = {name: getattr(variable, name).tolist() for name in names}
        return Prior.format(f"scipy.{kind.__name__}", **arguments)
    return _custom_text(variable)


def _custom_text(variable: Any) -> str:
    """Its deciles tell it from another prior in a record, but cannot rebuild it."""
    quantile = variable.ppf if hasattr(variable, "ppf") else variable.icdf
    if np.ndim(variable.support()[0]):
        return "scipy.custom()"
    return Prior.format("scipy.custom", deciles=quantile(np.arange(1, 10) / 10))


def _from_name(name: str, arguments: Sequence[Any], named: dict[str, Any]) -> Prior:
    """A prior from the name of a distribution in scipy.stats. Nothing else there can be called."""
    if name == "custom":
        raise InputError(
            "this prior was a SciPy object that text cannot rebuild. Pass that object in Python."
        )
    families = {key: value for key, value in vars(scipy.stats).items() if _is_family(value)}
    folded = {key.replace("_", "").casefold(): key for key in sorted(families)}
    found = name if name in families else folded.get(name.replace("_", "").casefold())
    if found is None:
        raise InputError(
            f'scipy.stats has no distribution "{name}". {did_you_mean(name, families)}'
        )
    try:
        return _from_object(families[found](*arguments, **named))
    except InputError:
        raise
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"scipy.{found} {_takes(families[found], error)}") from None


def _is_family(thing: object) -> bool:
    return _is_distribution(thing) and thing not in (
        scipy.stats.rv_continuous,
        scipy.stats.rv_discrete,
        scipy.stats.rv_histogram,
        scipy.stats.Mixture,
    )


def _takes(family: Any, error: Exception) -> str:
    if isinstance(family, type):
        return f"refused its arguments: {error}"
    scale = "scale=1" if isinstance(family, scipy.stats.rv_continuous) else None
    return f"takes the numbers ({', '.join(filter(None, [family.shapes, 'loc=0', scale]))})."
