"""What this plugin offers, by import path."""

import equifinal


@equifinal.hookimpl
def equifinal_models() -> dict[str, str]:
    return {"ode": "equifinal_ode.model:ODE"}
