"""What this plugin offers, by import path."""

import equifinal


@equifinal.hookimpl
def equifinal_models() -> dict[str, str]:
    return {"hymod": "equifinal_hydro.hymod:Hymod", "gr4j": "equifinal_hydro.gr4j:GR4J"}
