"""Figures and a one-file HTML report for Equifinal results."""

import lazy_loader

import equifinal

_own, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    """The figures that other plugins list stand beside our own."""
    theirs = {} if name in __all__ else equifinal.listed("figure")
    return theirs[name] if name in list(theirs) else _own(name)
