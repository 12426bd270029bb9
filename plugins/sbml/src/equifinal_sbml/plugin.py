"""What this plugin offers, by import path."""

import equifinal

EQUIFINAL_REQUIRES = ("equations", "ode")


@equifinal.hookimpl
def equifinal_models() -> dict[str, str]:
    return {"sbml": "equifinal_sbml.model:SBML"}


@equifinal.hookimpl
def equifinal_commands() -> dict[str, str]:
    return {"import": "equifinal_sbml.petab.command:import_problem"}
