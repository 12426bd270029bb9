"""What this plugin offers, by import path."""

import equifinal

EQUIFINAL_REQUIRES = ("equations", "tables")


@equifinal.hookimpl
def equifinal_models() -> dict[str, str]:
    return {"ode": "equifinal_ode.model:ODE"}


@equifinal.hookimpl
def equifinal_table_checks() -> dict[str, str]:
    return {"nonmem": "equifinal_ode.nonmem.table_check:check_records"}


@equifinal.hookimpl
def equifinal_examples() -> dict[str, str]:
    return {
        "spring": "equifinal_ode.demos:write_spring",
        "sir": "equifinal_ode.demos:write_sir",
    }
