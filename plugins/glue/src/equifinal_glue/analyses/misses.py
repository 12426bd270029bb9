"""Where the runs that come nearest all miss the observations, and on which side."""

from typing import Any

import numpy as np

from equifinal import Floats, Ints, Result, Workbench, spelled_time

_SPELLS = 5


def misses_of(
    result: Result, workbench: Workbench, nearest: Ints
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The summary and the arrays."""
    parts = [
        (np.fmin.reduce(window, axis=2), np.fmax.reduce(window, axis=2), window[..., 0].copy())
        for _, window in workbench.windows(nearest)
    ]
    lowest, highest, first = map(np.concatenate, zip(*parts, strict=True))
    outputs = {
        output: _of_output(result, output, lowest[:, place], highest[:, place])
        for place, output in enumerate(result.data.cells)
        if result.judged_cells(output).any()
    }
    tables = {"lowest": lowest, "highest": highest, "nearest": first}
    return (
        {"examined": len(nearest), "outputs": outputs},
        {name: (("row", "output"), table) for name, table in tables.items()},
    )


def _of_output(result: Result, output: str, lowest: Floats, highest: Floats) -> dict[str, Any]:
    data, judged = result.data, result.judged_cells(output)
    rows, observed = data.cells[output].rows[judged], data.cells[output].values[judged]
    gaps = np.fmax(lowest[rows - data.warmup] - observed, 0)
    gaps += np.fmin(highest[rows - data.warmup] - observed, 0)
    times = data.times[rows]
    return {
        "observations": len(rows),
        "too_high": np.sum(gaps > 0),
        "too_low": np.sum(gaps < 0),
        "spells": _spells(times, gaps),
        "months": _by_month(times, gaps) if times.dtype.kind == "M" else None,
    }


@np.errstate(over="ignore")
def _spells(times: np.ndarray, gaps: Floats) -> list[dict[str, Any]]:
    """The stretches of misses on one side whose gaps add up to the most."""
    starts = np.flatnonzero(np.diff(np.sign(gaps), prepend=2))
    totals, counts = np.add.reduceat(gaps, starts), np.diff(starts, append=len(gaps))
    return [
        {
            "first": spelled_time(times[starts[spell]]),
            "last": spelled_time(times[starts[spell] + counts[spell] - 1]),
            "observations": counts[spell],
            "side": "high" if totals[spell] > 0 else "low",
            "gap": abs(totals[spell]) / counts[spell],
        }
        for spell in np.argsort(-np.abs(totals), kind="stable")[:_SPELLS]
        if totals[spell]
    ]


@np.errstate(invalid="ignore")
def _by_month(times: np.ndarray, gaps: Floats) -> dict[str, Floats]:
    months = times.astype("datetime64[M]").astype(int) % 12
    counts = np.bincount(months, minlength=12)
    return {
        "high": np.bincount(months, gaps > 0, 12) / counts,
        "low": np.bincount(months, gaps < 0, 12) / counts,
    }
