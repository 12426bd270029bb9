"""Results side by side: their bounds, how those fare, their parameters and their cost."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from .._arrays import Floats
from .._errors import InputError, survived
from .._registry import registry
from .._study.times import spelled_time
from .._tables.writing import write_csv
from .._text_table import duration, text_table
from .folder import open_result
from .result import Result
from .words import mean_bounds

if TYPE_CHECKING:
    import pandas as pd

_SKILL = {"coverage": "coverage", "width": "mean width", "crps": "CRPS"}


@attrs.frozen(eq=False, repr=False)
class Comparison:
    """Printing it gives the table."""

    results: Mapping[str, Result]
    fits: Mapping[str, Mapping[str, Any]]
    """The figures of learners that `equifinal fit` wrote."""

    def __repr__(self) -> str:
        figures = self.figures
        names = [*self.results, *self.fits]
        rows = [[row, *(by_name.get(name) for name in names)] for row, by_name in figures.items()]
        return "\n\n".join([text_table(["", *names], rows), *self.cautions])

    @property
    def figures(self) -> dict[str, dict[str, Any]]:
        """By row of the table, and then by result."""
        columns = {name: _figures(result) for name, result in self.results.items()}
        for name, figures in _predictive_densities(self.results).items():
            columns[name] |= figures
        columns |= {name: dict(figures) for name, figures in self.fits.items()}
        rows = sorted({row: None for column in columns.values() for row in column}, key=_group)
        return {row: {name: x[row] for name, x in columns.items() if row in x} for row in rows}

    @property
    def cautions(self) -> list[str]:
        cautions = [
            f"{name} is {result.status}, so its figures cannot be trusted."
            for name, result in self.results.items()
            if result.status == "not converged"
        ]
        results = self.results.values()
        cautions += [
            f"They were judged on different observations of {output}."
            for output in dict.fromkeys(x for each in results for x in each.data.observed_outputs)
            if len({_judged(x, output) for x in results if output in x.data.observed_outputs}) > 1
        ]
        periods = [each.data.times[each.data.warmup :] for each in results]
        if len({(spelled_time(times.min()), spelled_time(times.max())) for times in periods}) > 1:
            cautions.append("They cover different periods, so their means cannot be compared.")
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
        folder, drawn = Path(folder), registry().listings("comparison")
        names = ["comparison.csv", "comparison-bounds.csv", *(listing.name for listing in drawn)]
        for name in names:
            if (folder / name).exists() and not overwrite:
                raise InputError("this file is there already. Add --overwrite.", str(folder / name))
        folder.mkdir(parents=True, exist_ok=True)
        figures, bounds = self.figures, self.bounds
        table = {
            x: np.array([row.get(x) for row in figures.values()], object)
            for x in (*self.results, *self.fits)
        }
        write_csv(folder / names[0], {"figure": list(figures), **table})
        write_csv(folder / names[1], {str(x): column.to_numpy() for x, column in bounds.items()})
        for listing in drawn:
            with survived(f'"{listing.name}"'):
                listing.load()(self, folder / listing.name)
        return [name for name in names if (folder / name).exists()]


def compare(results: Mapping[str, Any] | Sequence[Any]) -> Comparison:
    """Each is a result, its folder, or a folder from `equifinal fit`. A mapping names them."""
    if not isinstance(results, Mapping):
        folders = [x.folder if isinstance(x, Result) else Path(x) for x in results]
        names = [folder.resolve().name if folder else "" for folder in folders]
        if len(set(names)) < len(names) or not all(names):
            names = [f"{number} {name}".strip() for number, name in enumerate(names, 1)]
        results = dict(zip(names, results, strict=True))
    fits = {
        name: _fit_figures(Path(each))
        for name, each in results.items()
        if not isinstance(each, Result) and (Path(each) / "fit.json").is_file()
    }
    opened = {
        name: x if isinstance(x, Result) else open_result(x)
        for name, x in results.items()
        if name not in fits
    }
    if len(results) < 2 or not opened:
        raise InputError("a comparison needs two or more folders, one of them a study's result.")
    return Comparison(opened, fits)


def _figures(result: Result) -> dict[str, Any]:
    summary, study = result.summary, result.record["study"]
    figures = {
        "model": ", ".join(result.structure_names),
        "sampler": study["sampler"]["use"].rpartition(":")[2],
        "likelihood": " x ".join(study["likelihood"]) or "equal weights",
        "status": summary["status"],
        "model runs": summary["runs"],
        "model time": duration(summary["runs"] * result.sampling.seconds_a_run),
        "effective size": round(summary["effective_size"] or 0),
        "bounds": "5-95%",
    }
    for output in (
        result.data.cells if summary["status"] != "rejected" and not result.data.labels else ()
    ):
        figures[f"{output}: mean of q50 [q05, q95]"] = mean_bounds(result, output)
    for prefix, skill in ("", summary), ("held out, ", summary.get("validation", {})):
        for key, words in _SKILL.items():
            figures |= {f"{prefix}{x}: {words}": value for x, value in skill.get(key, {}).items()}
    for name, each in summary["parameters"].items():
        if each["mean"] is not None:
            figures[f"parameter {name}"] = "{mean:.4g} [{q05:.4g}, {q95:.4g}]".format(**each)
    return figures


def _judged(result: Result, output: str) -> tuple[bytes, ...]:
    """The scored and the held-out observations, whatever their order."""
    values = result.data.cells[output].values
    return tuple(np.sort(values[result.judged_cells(output, x)]).tobytes() for x in (False, True))


def _predictive_densities(results: Mapping[str, Result]) -> dict[str, dict[str, str]]:
    """Each elpd that an analysis found. The gap to the best has the error of the paired terms."""
    found = {name: x.findings["loo"].arrays for name, x in results.items() if "loo" in x.findings}
    if not found:
        return {}
    terms = {name: arrays["elpd"][1] for name, arrays in found.items()}
    best = max(terms, key=lambda name: terms[name].sum())

    def total(values: Floats) -> str:
        return f"{values.sum():.1f} ({np.sqrt(len(values) * values.var()):.1f})"

    def cells(name: str) -> list[Any]:
        data, arrays = results[name].data, found[name]
        outputs = dict.fromkeys(arrays["output"][1])
        observed = [data.cells[x].values[results[name].judged_cells(x)].tolist() for x in outputs]
        return [arrays["row"][1].tolist(), observed]

    figures = {name: {"LOO: elpd (se)": total(terms[name])} for name in terms}
    if len(terms) > 1 and all(cells(name) == cells(best) for name in terms):
        for name in terms:
            figures[name]["LOO: less the best (se)"] = total(terms[name] - terms[best])
    return figures


def _fit_figures(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / "fit.json").read_bytes())
        figures = {"model": record["learner"], "status": "done"}
        tail, target = 50 * (1 - record["level"]), record["target"]
        for prefix, key in ("", "training"), ("cross-validated, ", "cross_validated"):
            skills = {target: record[key]} if isinstance(target, str) else record[key] or {}
            for name, skill in skills.items():
                if skill and "coverage" in skill:
                    figures["bounds"] = f"{tail:g}-{100 - tail:g}%"
                    figures |= {
                        f"{prefix}{name}: {_SKILL[x]}": skill[x] for x in ("coverage", "width")
                    }
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            "this is not as `equifinal fit` wrote it.", str(folder / "fit.json")
        ) from error
    return figures


def _group(row: str) -> int:
    """The study first, then how its bounds fare, then its parameters."""
    return 2 if row.startswith("parameter ") else int(": " in row)
