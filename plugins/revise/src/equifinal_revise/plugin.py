"""What this plugin offers, and the hooks by which others extend it."""

from collections.abc import Mapping
from typing import Protocol

import equifinal

EQUIFINAL_REQUIRES = ("tables",)


class Hooks(Protocol):
    @equifinal.hookspec(lists="comparison")
    def equifinal_comparisons(self) -> Mapping[str, str]:
        """Functions `(comparison, path)` that write a file for `equifinal compare`, by its name."""

    @equifinal.hookspec(lists="comparison-rows")
    def equifinal_comparison_rows(self) -> Mapping[str, str]:
        """Functions that add to the table of `equifinal compare`.

        Each gets what is compared, by name: an `equifinal.Result`, or the path of a folder that
        holds none. It returns `{name: {row: figure}}`, for those that it has figures of.
        """


@equifinal.hookimpl
def equifinal_commands() -> dict[str, str]:
    return {name: f"equifinal_revise.commands:{name}" for name in ("revise", "predict", "compare")}
