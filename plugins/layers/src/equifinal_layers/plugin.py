"""What this plugin offers, by import path."""

import equifinal

EQUIFINAL_REQUIRES = ("fit", "report", "tables")


@equifinal.hookimpl
def equifinal_learners() -> dict[str, str]:
    return {"layers": "equifinal_layers.regressor:LayeredRegressor"}


@equifinal.hookimpl
def equifinal_examples() -> dict[str, str]:
    return {"curves": "equifinal_layers.demo:example"}
