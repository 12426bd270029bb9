"""What this plugin offers, by import path."""

import equifinal

EQUIFINAL_REQUIRES = ("ode",)


@equifinal.hookimpl
def equifinal_models() -> dict[str, str]:
    return {}
