"""The hooks that the host declares, and the marks by which plugins declare and implement theirs.

A plugin module may set `EQUIFINAL_CONTRACT` to the version of the contracts that it was written
for, and `EQUIFINAL_REQUIRES` to the names of the plugins that it needs.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import pluggy

PROJECT = "equifinal"
CONTRACT = 1

#: Marks a plugin's function as its implementation of the hook of that name.
hookimpl = pluggy.HookimplMarker(PROJECT)


def hookspec(function: Any = None, *, lists: str | None = None, firstresult: bool = False) -> Any:
    """Declare a hook, in a plugin's module or in a class there. `equifinal.hooks()` calls it.

    One that `lists` a kind of thing takes no arguments, and returns `{name: "module:Object"}`, so
    that listing imports nothing. `equifinal.listed(kind)` then has the objects.
    """

    def declare(function: Any) -> Any:
        function.lists = lists
        return pluggy.HookspecMarker(PROJECT)(function, firstresult=firstresult)

    return declare(function) if function else declare


class Hooks(Protocol):
    @hookspec(lists="sampler")
    def equifinal_samplers(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.Sampler`."""

    @hookspec(lists="model")
    def equifinal_models(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.Model`."""

    @hookspec(lists="measure")
    def equifinal_measures(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.Measure`."""

    @hookspec(lists="criterion")
    def equifinal_criteria(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.Criterion`."""

    @hookspec(lists="learner")
    def equifinal_learners(self) -> Mapping[str, str]:
        """scikit-learn estimator classes."""

    @hookspec(lists="prior")
    def equifinal_priors(self) -> Mapping[str, str]:
        """Families of `equifinal.Prior`, by the name that a study calls them by."""

    @hookspec(lists="transform")
    def equifinal_transforms(self) -> Mapping[str, str]:
        """Functions from `Observations` to those transformed, and the same for `(cells, runs)`."""

    @hookspec(lists="executor")
    def equifinal_executors(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.Executor`."""

    @hookspec(lists="analysis")
    def equifinal_analyses(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.Analysis`, or functions that stand for its `run`."""

    @hookspec(lists="study-section")
    def equifinal_study_sections(self) -> Mapping[str, str]:
        """Classes that follow `equifinal.StudySection`, by their headings in a study file."""

    @hookspec(lists="caution")
    def equifinal_cautions(self) -> Mapping[str, str]:
        """Functions from a result to the sentences that a reader must know before quoting it."""

    @hookspec(lists="report")
    def equifinal_reports(self) -> Mapping[str, str]:
        """Functions `(result, path)` that write a file into each result folder, by its name."""

    @hookspec(lists="result-table")
    def equifinal_result_tables(self) -> Mapping[str, str]:
        """Functions from a result to the columns of its `NAME.csv`, or None if it has none."""

    @hookspec(lists="command")
    def equifinal_commands(self) -> Mapping[str, str]:
        """Functions that typer makes into commands. `equifinal --help` imports them all."""

    @hookspec(lists="example")
    def equifinal_examples(self) -> Mapping[str, str]:
        """Functions that write a demo into a folder, and return its command's arguments."""

    @hookspec(firstresult=True)
    def equifinal_positions_of_rows(self, index: Any, data: Any, output: str) -> Any:
        """Where a pandas index that a Python model returned has each row of the `ModelData`."""

    @hookspec(firstresult=True)
    def equifinal_run_each(
        self, study: Any, table: Any, out: Any, changes: Any, how: Any, dry: bool
    ) -> int | None:
        """The exit status of `run --each`. `how` has the options of `Study.run` or `dry_run`."""
