"""Calibrate models and state their uncertainty.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that listing
plugins or asking for help loads nothing heavy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
