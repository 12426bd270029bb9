"""What a study found."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from .._study.dataset import Dataset
from .bounds import Bounds, quantile_name
from .ensemble import Ensemble
from .findings import findings
from .sampling_report import SamplingReport
from .summary import EXIT_STATUS, summarise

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
    seconds: dict[str, float] = attrs.field(factory=dict)
    """How long each stage took. This alone is not stored."""

    def __repr__(self) -> str:
        return findings(self)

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

    def run_columns(self) -> dict[str, NDArray[Any]]:
        return {**self.ensemble.parameters, **self.ensemble.scores, "weight": self.ensemble.weights}

    def bound_columns(self) -> dict[str, NDArray[Any]]:
        data, bands, outputs = self.data, self.bands, list(self.bands.quantiles)
        rows = slice(data.warmup, None)
        names = [quantile_name(probability) for probability in bands.probabilities]
        columns: dict[str, NDArray[Any]] = {
            "time": np.repeat(data.times[rows], len(outputs)),
            "output": np.tile(np.array(outputs, dtype=object), len(data) - data.warmup),
            "observed": np.column_stack([data.observed_or_gaps(x)[rows] for x in outputs]).ravel(),
        }
        tables = {"": bands.quantiles}
        if bands.noise_free:
            tables["noise_free_"] = {**bands.quantiles, **bands.noise_free}
        for prefix, by_output in tables.items():
            table = np.stack([by_output[x] for x in outputs], axis=1).reshape(-1, len(names))
            columns |= {prefix + name: table[:, index] for index, name in enumerate(names)}
        for name, labels in data.labels.items():
            columns[f"{name}_label" if name in columns else name] = np.repeat(
                labels[rows], len(outputs)
            )
        return columns

    def save(
        self, folder: str | os.PathLike[str], overwrite: bool = False, timings: bool = False
    ) -> list[Path]:
        """Write the result folder. Another study's result is replaced only with `overwrite`."""
        from .folder import save

        return save(self, Path(folder), overwrite, timings)


def _frame(columns: dict[str, NDArray[Any]]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns)
