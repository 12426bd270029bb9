"""Reading a few runs' series from the workbench."""

import numpy as np

from equifinal import Floats, Ints, Result, Workbench


def on_rows(workbench: Workbench, draws: Ints, rows: Ints) -> Floats:
    """`(rows, outputs, draws)`, for rising rows that count from the end of the warm-up."""
    return np.concatenate(
        [
            window[rows[(first <= rows) & (rows < first + len(window))] - first]
            for first, window in workbench.windows(draws)
        ]
    )


def rows_after_warmup(result: Result) -> int:
    return len(result.data) - result.data.warmup
