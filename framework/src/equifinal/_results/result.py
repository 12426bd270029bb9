"""What a study found."""

from __future__ import annotations

import datetime
import functools
import html
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from .._arrays import Bools, Ints
from .._contracts.analysis import Finding
from .._contracts.measure import Direction, merit
from .._study.dataset import Dataset
from .._study.sections import Structure
from .bounds import Bounds, quantile_name
from .ensemble import Ensemble, SamplingReport
from .summary import EXIT_STATUS, summarise
from .words import in_words

if TYPE_CHECKING:
    import pandas as pd


@attrs.frozen(eq=False, repr=False)
class Result:
    """Plain data: printing it gives the findings, and `summary`, `runs` and `bounds` hold what
    the files of the same names do."""

    record: Mapping[str, Any]
    """The resolved `study`, `checksums`, `versions`, and the `target` that was sampled."""
    data: Dataset
    ensemble: Ensemble
    sampling: SamplingReport
    bands: Bounds
    """The bounds as arrays."""
    findings: Mapping[str, Finding] = attrs.field(factory=dict)
    """What each analysis found, by its name."""
    seconds: dict[str, float] = attrs.field(factory=dict)
    """How long each stage took. This is not stored."""
    study: Any = None
    """The study that made it, if that was in this process. This is not stored."""
    folder: Path | None = None
    """Where it was written or read."""
    resumed: int = 0
    """How many of its runs were found in that folder, and not made again."""

    def __repr__(self) -> str:
        return in_words(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(in_words(self))}</pre>"

    @functools.cached_property
    def summary(self) -> dict[str, Any]:
        return summarise(self)

    @property
    def status(self) -> str:
        """One of "done", "rejected" and "not converged"."""
        return self.summary["status"]

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.status]

    @property
    def best(self) -> dict[str, float]:
        """The best run's sampled parameters; empty if every run failed."""
        return dict(self.summary["best"]["parameters"]) if self.summary["best"] else {}

    @property
    def runs(self) -> pd.DataFrame:
        """A row a draw: parameters, scores and `weight`."""
        return _frame(self.run_columns())

    @property
    def bounds(self) -> pd.DataFrame:
        """A row a time and output, after the warm-up: `observed`, `q05`, `q50`, `q95`."""
        return _frame(self.bound_columns())

    @property
    def structure_names(self) -> list[str]:
        study = self.record["study"]
        if "structures" in study:
            return [structure["name"] for structure in study["structures"]]
        return [study["model"]["use"].rpartition(":")[2]]

    @property
    def models(self) -> list[dict[str, Any]]:
        """Each structure's model as it was recorded: `use`, and its options."""
        study, own = self.record["study"], attrs.fields_dict(Structure)
        if "structures" not in study:
            return [study["model"]]
        return [{key: x[key] for key in x if key not in own} for x in study["structures"]]

    @property
    def is_prediction(self) -> bool:
        """Whether its rows are other than those that weighed its runs."""
        return self.record.get("origin", {}).get("kind") == "prediction"

    @property
    def leading_score(self) -> str:
        """The first that weighs the runs, or else the first of all."""
        return next(iter(self.record["study"]["likelihood"] or self.ensemble.scores))

    def best_score(self, name: str) -> float:
        """Of any run that did not fail."""
        scores = self.ensemble.scores[name]
        return float(scores[np.nanargmax(merit(scores, self.direction(name)))])

    def described(self, draw: int) -> dict[str, Any]:
        """One draw, as summaries give it."""
        ensemble = self.ensemble
        values = {name: column[draw] for name, column in ensemble.parameters.items()}
        return {
            "draw": draw,
            "run": ensemble.run_ids[draw],
            "structure": self.structure_names[ensemble.structures[draw]],
            "parameters": {name: value for name, value in values.items() if not np.isnan(value)},
            "scores": {name: column[draw] for name, column in ensemble.scores.items()},
        }

    def direction(self, score: str) -> Direction:
        return self.record["scores"][score]["direction"]

    def judged_cells(self, output: str, held_out: bool = False) -> Bools:
        """Which of an output's cells hold observations that were scored, or else held out."""
        cells = self.data.cells[output]
        spans = [
            (x["rows"][0] <= cells.rows)
            & (cells.rows <= x["rows"][1])
            & ~np.isin(cells.rows, x.get("skipped", []))
            for x in self.record["scores"].values()
            if output in x["outputs"] and x["observed"] and not self.is_prediction
        ]
        scored = np.any(spans, axis=0)
        judged = ~np.isnan(cells.values) & (cells.rows >= self.data.warmup)
        return (
            judged
            & (self.data.held_out[cells.rows] == held_out)
            & (held_out or not spans or scored)
        )

    def run_columns(self) -> dict[str, NDArray[Any]]:
        ensemble, columns = self.ensemble, {}
        if "structures" in self.record["study"]:
            columns["structure"] = np.array(self.structure_names, dtype=object)[ensemble.structures]
        return {**columns, **ensemble.parameters, **ensemble.scores, "weight": ensemble.weights}

    def bound_columns(self) -> dict[str, NDArray[Any]]:
        data, bands, outputs = self.data, self.bands, list(self.data.cells)
        rows = np.concatenate([cells.rows for cells in data.cells.values()])
        which = np.repeat(np.arange(len(outputs)), [len(x.rows) for x in data.cells.values()])
        order = np.argsort(rows, kind="stable")
        order = order[rows[order] >= data.warmup]
        rows, which, offsets = rows[order], which[order], data.utc_offsets
        columns: dict[str, NDArray[Any]] = {
            "time": data.times[rows],
            **({} if offsets is None else {"utc_offset": _spelled_offsets(offsets[rows])}),
            "output": np.array(outputs, dtype=object)[which],
            "observed": np.concatenate([cells.values for cells in data.cells.values()])[order],
        }
        tables = {"": bands.quantiles}
        if bands.noise_free:
            tables["noise_free_"] = {**bands.quantiles, **bands.noise_free}
        for prefix, by_output in tables.items():
            table = np.stack([by_output[x] for x in outputs])[which, rows - data.warmup]
            names = [prefix + quantile_name(probability) for probability in bands.probabilities]
            columns |= zip(names, table.T, strict=True)
        if data.held_out.any():
            columns["held_out"] = data.held_out[rows].astype(np.int64)
        for name, labels in data.labels.items():
            columns[f"{name}_label" if name in columns else name] = labels[rows]
        if data.periods is not None:
            columns["period_number" if "period" in columns else "period"] = data.periods[rows]
        return columns


def _spelled_offsets(seconds: Ints) -> NDArray[Any]:
    """As in ISO 8601: +10:00."""
    distinct, places = np.unique(seconds, return_inverse=True)
    zones = (datetime.timezone(datetime.timedelta(seconds=x)) for x in distinct.tolist())
    spelled = [datetime.time(tzinfo=zone).isoformat().removeprefix("00:00:00") for zone in zones]
    return np.array(spelled, dtype=object)[places]


def _frame(columns: dict[str, NDArray[Any]]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns)
