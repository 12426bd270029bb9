"""Figures and a one-file HTML report for Equifinal results."""

import pkgutil

import lazy_loader

import equifinal

_own, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    """The figures that other plugins bring stand beside our own."""
    for theirs in () if name in __all__ else equifinal.hooks().equifinal_figures():
        if name in theirs:
            return pkgutil.resolve_name(theirs[name])
    return _own(name)
