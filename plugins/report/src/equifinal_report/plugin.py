"""What this plugin offers, by import path."""

import equifinal


@equifinal.hookimpl
def equifinal_reports() -> dict[str, str]:
    return {"report.html": "equifinal_report.page:write_report"}


@equifinal.hookimpl
def equifinal_comparisons() -> dict[str, str]:
    return {"comparison.png": "equifinal_report.figures.comparison:write_comparison"}
