"""Results side by side: their bounds, how those fare, their parameters and their cost."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import attrs
import numpy as np

from equifinal import (
    InputError,
    PluginError,
    Result,
    drafted,
    duration,
    files_behind,
    listings,
    open_result,
    spelled_time,
    survived,
    text_table,
    write_csv,
)

if TYPE_CHECKING:
    import pandas as pd

_SKILL = {
    "coverage": "coverage",
    "below": "below",
    "above": "above",
    "width": "mean width",
    "crps": "CRPS",
}


class Estimate(str):
    """A figure as the table prints it, such as "2 [1, 3]". In `comparison.csv`, each of its
    `numbers` has a row, whose name ends in that number's."""

    numbers: Mapping[str, float | None]

    def __new__(cls, text: str, **numbers: float | None) -> Self:
        estimate = super().__new__(cls, text)
        estimate.numbers = numbers
        return estimate


@attrs.frozen(eq=False, repr=False)
class Comparison:
    """Several results side by side, as `compare` returns them. Printing it gives the table."""

    results: Mapping[str, Result]
    added: Mapping[str, Mapping[str, Any]]
    """The figures that plugins add, by result or other folder, and then by row."""

    @property
    def names(self) -> list[str]:
        return list({**self.results, **self.added})

    def __repr__(self) -> str:
        rows = [[row, *map(by_name.get, self.names)] for row, by_name in self.figures.items()]
        return "\n\n".join([text_table(["", *self.names], rows), *self.cautions])

    @property
    def figures(self) -> dict[str, dict[str, Any]]:
        """By row of the table, and then by result."""
        columns = {name: _figures(result) for name, result in self.results.items()}
        columns |= {name: {**columns.get(name, {}), **rows} for name, rows in self.added.items()}
        rows = sorted({row: None for column in columns.values() for row in column}, key=_group)
        return {row: {name: x[row] for name, x in columns.items() if row in x} for row in rows}

    @property
    def numbers(self) -> dict[str, dict[str, float]]:
        """Like `figures`, without the rows of words, and with one for each number of the others."""
        rows: dict[str, dict[str, float]] = {}
        for row, by_name in self.figures.items():
            for name, figure in by_name.items():
                for part, number in getattr(figure, "numbers", {"": figure}).items():
                    if isinstance(number, Real):
                        rows.setdefault(f"{row}: {part}" if part else row, {})[name] = float(number)
        return rows

    @property
    def cautions(self) -> list[str]:
        cautions = [
            f"{name} is {result.status}, so its figures cannot be trusted."
            for name, result in self.results.items()
            if result.status == "not converged"
        ]
        cautions += [
            f"{name}: {caution}"
            for name, result in self.results.items()
            for caution in result.summary["cautions"]
        ]
        results = self.results.values()
        cautions += [
            f"They were judged on different observations of {output}."
            for output in dict.fromkeys(x for each in results for x in each.data.observed_outputs)
            if len({_judged(x, output) for x in results if output in x.data.observed_outputs}) > 1
        ]
        periods = [each.data.times[each.data.warmup :] for each in results]
        if len({(spelled_time(times.min()), spelled_time(times.max())) for times in periods}) > 1:
            cautions.append("They cover different periods, so their statistics cannot be compared.")
        if len({bool(result.bands.noise_free) for result in results}) > 1:
            cautions.append("Only the bounds from a formal likelihood include the noise.")
        return cautions

    @property
    def bounds(self) -> pd.DataFrame:
        """Every result's bounds, one under another, with its name in the column `result`."""
        import pandas as pd

        frames = {name: result.bounds for name, result in self.results.items()}
        return pd.concat(frames, names=["result"]).reset_index(level=0).reset_index(drop=True)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> list[str]:
        """Write the table, the bounds and any figure, and return the files' names."""
        folder, drawn = Path(folder), listings("comparison")
        names = ["comparison.csv", "comparison-bounds.csv", *(listing.name for listing in drawn)]
        for name in names:
            if (folder / name).exists() and not overwrite:
                raise InputError("this file is there already. Add --overwrite.", str(folder / name))
        figures, bounds = self.numbers, self.bounds
        table = {x: [row.get(x, np.nan) for row in figures.values()] for x in self.names}
        inputs = [file for result in self.results.values() for file in files_behind(result)]
        with drafted(folder, names, inputs) as draft:
            write_csv(draft / names[0], {"figure": list(figures), **table})
            write_csv(draft / names[1], {str(x): column.to_numpy() for x, column in bounds.items()})
            for listing in drawn:
                with survived(f'"{listing.name}"'):
                    listing.load()(self, draft / listing.name)
        return [name for name in names if (folder / name).exists()]


def compare(results: Mapping[str, Any] | Sequence[Any]) -> Comparison:
    """Sets results side by side: their cost, coverage, scores and parameters.

    Each is a result, its folder, or a folder from `equifinal fit`. A mapping names them.
    """
    if not isinstance(results, Mapping):
        folders = [x.folder if isinstance(x, Result) else Path(x) for x in results]
        names = [folder.resolve().name if folder else "" for folder in folders]
        if len(set(names)) < len(names) or not all(names):
            names = [f"{number} {name}".strip() for number, name in enumerate(names, 1)]
        results = dict(zip(names, results, strict=True))
    compared = {name: _opened(each) for name, each in results.items()}
    added = _added(compared)
    opened = {name: x for name, x in compared.items() if isinstance(x, Result)}
    for name in compared.keys() - opened.keys() - added.keys():
        opened[name] = open_result(results[name])  # That says what is wrong with it.
    if len(results) < 2 or not opened:
        raise InputError("a comparison needs two or more folders, one of them a study's result.")
    return Comparison(opened, added)


def _opened(given: Result | str | os.PathLike[str]) -> Result | Path:
    if isinstance(given, Result):
        return given
    path = Path(given)
    return path if path.is_dir() and not (path / "result.nc").exists() else open_result(path)


def _added(compared: Mapping[str, Result | Path]) -> dict[str, dict[str, Any]]:
    """A row that is taken already is marked with its plugin's name."""
    added: dict[str, dict[str, Any]] = {name: {} for name in compared}
    ours = {name: _figures(x) if isinstance(x, Result) else {} for name, x in compared.items()}
    for listing in listings("comparison-rows"):
        with survived(f'"{listing.qualified_name}"', but=InputError):
            for name, rows in _checked_rows(listing.load()(compared), compared).items():
                for row, figure in rows.items():
                    taken = row in ours[name] or row in added[name]
                    added[name][f"{row} ({listing.plugin})" if taken else str(row)] = figure
    return {name: rows for name, rows in added.items() if rows}


def _checked_rows(given: Any, names: Collection[str]) -> Mapping[str, Mapping[Any, Any]]:
    if not isinstance(given, Mapping) or not all(
        name in names and isinstance(rows, Mapping) for name, rows in given.items()
    ):
        raise PluginError(f"it must return {{name: {{row: figure}}}}, not {given!r:.80}")
    return given


def _figures(result: Result) -> dict[str, Any]:
    summary, study = result.summary, result.record["study"]
    seconds = summary["runs"] * result.sampling.seconds_a_run
    figures = {
        "model": ", ".join(result.structure_names),
        "sampler": study["sampler"]["use"].rpartition(":")[2],
        "likelihood": " x ".join(study["likelihood"]) or "equal weights",
        "status": Estimate(summary["status"], code=result.exit_status),
        "model runs": summary["runs"],
        "model time": Estimate(duration(seconds), seconds=seconds),
        "effective size": summary["effective_size"] and round(summary["effective_size"]),
        "bounds": "5-95%",
    }
    for prefix, skill in ("", summary), ("held out, ", summary.get("validation", {})):
        for key, words in _SKILL.items():
            figures |= {f"{prefix}{x}: {words}": value for x, value in skill.get(key, {}).items()}
    best = (summary.get("best") or {}).get("parameters", {})
    for name, each in summary["parameters"].items():
        if each["mean"] is not None:
            numbers = {key: each[key] for key in ("mean", "q05", "q95")}
            text = "{mean:.4g} [{q05:.4g}, {q95:.4g}]".format(**numbers)
            figures[f"parameter {name}"] = Estimate(text, **numbers)
        elif name in best:
            figures[f"parameter {name}"] = Estimate(f"{best[name]:.4g}", best=best[name])
    return figures


def _judged(result: Result, output: str) -> tuple[bytes, ...]:
    """The scored and the held-out observations, whatever their order."""
    values = result.data.cells[output].values
    return tuple(np.sort(values[result.judged_cells(output, x)]).tobytes() for x in (False, True))


def _group(row: str) -> int:
    """The study first, then how its bounds fare, then its parameters."""
    return 2 if row.startswith("parameter ") else int(": " in row)
