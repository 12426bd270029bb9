"""What this plugin offers, by import path."""

import equifinal


@equifinal.hookimpl
def equifinal_priors() -> dict[str, str]:
    return {}
