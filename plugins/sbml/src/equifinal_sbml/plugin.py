"""What this plugin offers, by import path."""

import equifinal

EQUIFINAL_REQUIRES = ("equations", "ode")


@equifinal.hookimpl
def equifinal_models() -> dict[str, str]:
    return {"sbml": "equifinal_sbml.model:SBML"}
