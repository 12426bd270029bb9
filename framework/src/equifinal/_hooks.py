"""The hooks that a plugin implements.

Each returns a mapping from names to import paths (`"package.module:Object"`), so that listing
components imports none of them. A plugin module may set `EQUIFINAL_CONTRACT` to the version of
the contracts that it was written for.
"""

from collections.abc import Mapping
from typing import Protocol

import pluggy

PROJECT = "equifinal"
CONTRACT = 1

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


class Hooks(Protocol):
    @hookspec
    def equifinal_samplers(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.Sampler`."""

    @hookspec
    def equifinal_models(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.Model`."""

    @hookspec
    def equifinal_measures(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.Measure`."""

    @hookspec
    def equifinal_criteria(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.Criterion`."""

    @hookspec
    def equifinal_learners(self) -> Mapping[str, str]:
        """scikit-learn estimator classes."""

    @hookspec
    def equifinal_executors(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.Executor`."""

    @hookspec
    def equifinal_functions(self) -> Mapping[str, str]:
        """Functions for a table's `derived` columns, from arrays `(rows,)` to another.

        The host supplies two keywords to a function that names them: `dates`, and `step`, the
        days that each row of the study's data lasts.
        """

    @hookspec
    def equifinal_table_checks(self) -> Mapping[str, str]:
        """Functions `(equifinal.TableUse)`, called for each table of every study.

        One raises `equifinal.InputError` if the study would misread the table.
        """

    @hookspec
    def equifinal_analyses(self) -> Mapping[str, str]:
        """Functions `(result, workbench) -> equifinal.Finding | None`, called for every result.

        One that finds several things returns a mapping from their names to findings.
        """

    @hookspec
    def equifinal_reports(self) -> Mapping[str, str]:
        """Functions `(result, path)` that write a file into each result folder, by its name."""

    @hookspec
    def equifinal_sections(self) -> Mapping[str, str]:
        """Functions `(result) -> equifinal.Section | None`, which add to the report."""

    @hookspec
    def equifinal_comparisons(self) -> Mapping[str, str]:
        """Functions `(comparison, path)` that write a file for `equifinal compare`, by its name."""

    @hookspec
    def equifinal_comparison_rows(self) -> Mapping[str, str]:
        """Functions that add to the table of `equifinal compare`.

        Each gets what is compared, by name: an `equifinal.Result`, or the path of a folder that
        holds none. It returns `{name: {row: figure}}`, for those that it has figures of.
        """

    @hookspec
    def equifinal_commands(self) -> Mapping[str, str]:
        """Functions that typer makes into commands, with any attribute `context_settings`.

        `equifinal --help` imports them, so each imports what is heavy only when it runs.
        """

    @hookspec
    def equifinal_examples(self) -> Mapping[str, str]:
        """Functions for `equifinal demo`.

        Each takes an empty folder, writes an example into it, and returns the arguments of the
        `equifinal` command that runs it, such as `["run", str(folder / "study.toml"), ...]`,
        or a list of such lists.
        """
