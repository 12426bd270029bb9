"""What this plugin offers, by import path."""

import equifinal

EQUIFINAL_REQUIRES = ("tables",)


@equifinal.hookimpl
def equifinal_models() -> dict[str, str]:
    return {"external": "equifinal_external.model:External"}


@equifinal.hookimpl
def equifinal_examples() -> dict[str, str]:
    return {"external": "equifinal_external.demo:write_example"}


@equifinal.hookimpl
def equifinal_analyses() -> dict[str, str]:
    return {"rounding": "equifinal_external.rounding:rounding"}
