"""The libraries that an install of all plugins leaves to its extra `sbml`."""

import importlib.util

from equifinal import InputError


def require(module: str) -> None:
    """Say what to install, unless `module` ("libsbml" or "yaml") can be imported."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f'"{module}" is not installed. Run `pip install python-libsbml pyyaml`, '
            'or in a checkout `pip install ".[sbml]"`.'
        )
