"""The rules for families of priors."""

import contextlib
import inspect
import itertools
from collections.abc import Iterator

import numpy as np

from .. import Prior, prior
from .._registry import registry
from ._arrays import expect_same
from ._rule import Inapplicable, given, only_if
from ._subjects import Subject

_SHARES = 0.02 + 0.96 * (np.arange(1, 200) * np.sqrt(2) % 1)
"""Irrational, so as to miss the corners of a density."""
_STEP = 1e-5


def _members(subject: Subject) -> list[Prior]:
    """Its examples, or else the first that it accepts of a few made-up arguments."""
    family = subject.load()
    if isinstance(family, Prior) or hasattr(family, "examples"):
        return [example.component for example in subject.examples()]
    arguments = inspect.signature(family).parameters.values()
    placed = [x for x in arguments if x.kind is not x.KEYWORD_ONLY]
    endings = [[], *([x] for x in arguments if x.kind is x.KEYWORD_ONLY)]
    for step, ending in itertools.product((0.3, 1.5, 2), endings):
        values = {
            x.name: 2 * place + 3 if x.annotation in (int, "int") else step * place
            for place, x in enumerate(placed + ending, 1)
        }
        with contextlib.suppress(Exception):
            made = family(**values)
            if not any(wrong for wrong, _ in made.faults()):
                return [made]
    raise Inapplicable("it takes none of the kit's arguments, and has no examples()")


def _each(subject: Subject) -> Iterator[tuple[Prior, np.ndarray]]:
    return ((each, each.quantile(_SHARES)) for each in _members(subject))


def quantile_inverts_cdf(subject: Subject) -> None:
    """`quantile` inverts `cdf`, and `raw_upper_quantile` inverts `survival`, to 1e-6."""
    for each, x in _each(subject):
        with given(prior=str(each), x=x):
            before = each.cdf(np.nextafter(x, -np.inf))
            reached = np.clip(_SHARES, before, each.cdf(x))
            expect_same("cdf(quantile(p)) is not p.", reached, _SHARES, 1e-6)
            expect_same("survival is not 1 - cdf.", each.survival(x), 1 - each.cdf(x), 1e-6)
            upper = each.cdf(each.raw_upper_quantile(1 - _SHARES))
            expect_same("The upper quantile is not the quantile.", upper, each.cdf(x), 1e-6)


def density(subject: Subject) -> None:
    """Its density is the slope of its `cdf` to 0.1%, and vanishes beyond its quantiles, so it
    integrates to one."""
    for each, x in _each(subject):
        if each.discrete:
            slope = each.cdf(x) - each.cdf(np.nextafter(x, -np.inf))
        else:
            slope = 2 * _STEP / (each.quantile(_SHARES + _STEP) - each.quantile(_SHARES - _STEP))
        beyond = each.quantile([1e-9, 1 - 1e-9]) + np.array([-1, 1]) * (x.std() + each.discrete)
        with given(prior=str(each), x=x, beyond=beyond):
            ratio = np.exp(each.log_density(x)) / slope
            expect_same("The density over the cdf's slope is not 1.", ratio, np.ones(len(x)), 1e-3)
            outside = np.exp(each.log_density(beyond)) / np.median(slope)
            expect_same("It has density beyond. Set `low` and `high`.", outside, np.zeros(2), 1e-3)


def reads_back(subject: Subject) -> None:
    """Its text, which results record, reads back as the same prior."""
    only_if(registry().listings("prior", subject.name), "no plugin lists it")
    for each, x in _each(subject):
        with given(prior=str(each)):
            expect_same("It reads back as another.", prior(str(each)).quantile(_SHARES), x, 1e-12)
