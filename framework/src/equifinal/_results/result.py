"""What a study found, as its user sees it."""

import datetime
import functools
import html
import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from .._errors import InputError
from .._registry import registry
from .contents import Contents, quantile_name
from .summary import summarise
from .text import as_text

if TYPE_CHECKING:
    import pandas as pd


@attrs.frozen(eq=False, repr=False)
class Result(Contents):
    """What a study found. Printing it gives the findings, and `summary`, `runs` and `bounds` hold
    what the files of the same names do."""

    seconds: dict[str, float] = attrs.field(factory=dict)
    """How long each stage took."""
    study: Any = None
    """The study that made it, if that was in this process."""
    folder: Path | None = None
    """Where it was written or read."""
    resumed: int = 0
    """How many of its runs were found in that folder, and not made again."""

    def __repr__(self) -> str:
        return as_text(self, self.summary)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    @functools.cached_property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        return summarise(self)

    @property
    def status(self) -> str:
        """One of "done", "rejected" and "not converged"."""
        return self.summary["status"]

    @property
    def exit_status(self) -> int:
        """That of the command: 0 if done, 3 if rejected, and 4 if not converged."""
        return {"done": 0, "rejected": 3, "not converged": 4}[self.status]

    @property
    def best(self) -> dict[str, float]:
        """The best run's sampled parameters; empty if every run failed."""
        return dict(self.summary["best"]["parameters"]) if self.summary["best"] else {}

    @property
    def runs(self) -> "pd.DataFrame":
        """A row a draw: parameters, scores and `weight`."""
        import pandas as pd

        return pd.DataFrame(self.run_columns())

    @property
    def bounds(self) -> "pd.DataFrame":
        """A row a time and output, after the warm-up: `observed`, `q05`, `q50`, `q95`."""
        import pandas as pd

        return pd.DataFrame(self.bound_columns())

    def table(self, name: str) -> "pd.DataFrame":
        """What a plugin writes as `NAME.csv`, such as "profiles"."""
        import pandas as pd

        if not (columns := registry().find("result-table", name).load()(self)):
            raise InputError(f'this result has no table "{name}", since its study asked for none.')
        return pd.DataFrame(columns)

    def series(self, *outputs: str, **how: Any) -> Any:
        """The weighted runs' simulations, as an xarray Dataset. See `equifinal.series_of`."""
        return importlib.import_module("equifinal").series_of(self, *outputs, **how)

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
        rows, which = rows[order], which[order]
        columns: dict[str, NDArray[Any]] = {"time": data.times[rows]}
        if data.utc_offsets is not None:
            offsets, places = np.unique(data.utc_offsets[rows], return_inverse=True)
            columns["utc_offset"] = np.array([*map(_iso_offset, offsets.tolist())], object)[places]
        columns["output"] = np.array(outputs, dtype=object)[which]
        columns["observed"] = np.concatenate([x.values for x in data.cells.values()])[order]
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


def _iso_offset(seconds: int) -> str:
    """As in +10:00."""
    zone = datetime.timezone(datetime.timedelta(seconds=seconds))
    return datetime.time(tzinfo=zone).isoformat().removeprefix("00:00:00")
