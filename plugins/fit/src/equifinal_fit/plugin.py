"""What this plugin offers, by import path."""

import equifinal

EQUIFINAL_REQUIRES = ("tables",)


@equifinal.hookimpl
def equifinal_commands() -> dict[str, str]:
    return {"fit": "equifinal_fit.command.options:fit"}


@equifinal.hookimpl(optionalhook=True)
def equifinal_comparison_rows() -> dict[str, str]:
    return {"fits": "equifinal_fit.folder:coverage_of_fits"}
