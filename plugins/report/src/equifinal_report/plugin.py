"""What this plugin offers, by import path."""

from collections.abc import Mapping
from typing import Protocol

import equifinal


class Hooks(Protocol):
    @equifinal.hookspec(lists="section")
    def equifinal_sections(self) -> Mapping[str, str]:
        """Functions `(result) -> equifinal.Section | None`, which add to the report."""


@equifinal.hookimpl
def equifinal_reports() -> dict[str, str]:
    return {"report.html": "equifinal_report.page:write_report"}


@equifinal.hookimpl(optionalhook=True)
def equifinal_comparisons() -> dict[str, str]:
    return {"comparison.png": "equifinal_report.figures.comparison:write_comparison"}
