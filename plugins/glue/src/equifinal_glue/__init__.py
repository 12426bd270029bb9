"""GLUE for Equifinal: Monte Carlo samplers, informal measures and rejection criteria."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
