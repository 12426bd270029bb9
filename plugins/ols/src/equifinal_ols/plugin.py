"""What this plugin offers, by import path."""

import equifinal

EQUIFINAL_REQUIRES = ("fit", "report")


@equifinal.hookimpl
def equifinal_learners() -> dict[str, str]:
    return {"ols": "equifinal_ols.regressor:OLSRegressor"}


@equifinal.hookimpl
def equifinal_examples() -> dict[str, str]:
    return {"intervals": "equifinal_ols.demo:intervals"}
