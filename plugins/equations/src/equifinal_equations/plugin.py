"""What this plugin offers, by import path."""

import equifinal


@equifinal.hookimpl
def equifinal_models() -> dict[str, str]:
    return {"equations": "equifinal_equations.equations:Equations"}
