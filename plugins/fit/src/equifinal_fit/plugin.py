"""What this plugin offers, by import path."""

import equifinal


@equifinal.hookimpl
def equifinal_commands() -> dict[str, str]:
    return {"fit": "equifinal_fit.command.options:fit"}


@equifinal.hookimpl
def equifinal_comparison_rows() -> dict[str, str]:
    return {"fits": "equifinal_fit.comparing:coverage_of_fits"}
