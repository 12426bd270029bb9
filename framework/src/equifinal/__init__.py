"""Calibrate models and state their uncertainty.

The host's public names are listed in `__init__.pyi`, and those that come from plugins in
`_first_party.py`. Each is imported on first use, so that asking for help loads nothing heavy.
"""

import importlib.util

import lazy_loader

from ._first_party import install_advice, provider

_own, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    plugin = provider("name", name)
    if plugin is None:
        return _own(name)
    if not importlib.util.find_spec(f"equifinal_{plugin}"):
        raise _own("InputError")(f"equifinal.{name} is missing. {install_advice('name', name)}")
    return getattr(importlib.import_module(f"equifinal_{plugin}"), name)
