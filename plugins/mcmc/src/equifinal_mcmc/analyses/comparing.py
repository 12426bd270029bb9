"""Results ranked by how well they predict an observation that was left out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from equifinal import Floats, Result


def elpd_rows(compared: Mapping[str, Result | Path]) -> dict[str, dict[str, str]]:
    """Each result's elpd, and its gap to the best, with the error of the paired terms."""
    results = {k: x for k, x in compared.items() if isinstance(x, Result) and "loo" in x.findings}
    terms = {name: result.findings["loo"].arrays["elpd"][1] for name, result in results.items()}
    rows = {name: {"LOO: elpd (se)": _total(each)} for name, each in terms.items()}
    cells = list(map(_judged_cells, results.values()))
    if len(cells) > 1 and all(each == cells[0] for each in cells):
        best = max(terms.values(), key=np.sum)
        for name, each in terms.items():
            rows[name]["LOO: less the best (se)"] = _total(each - best)
    return rows


def _total(terms: Floats) -> str:
    return f"{terms.sum():.1f} ({np.sqrt(len(terms) * terms.var()):.1f})"


def _judged_cells(result: Result) -> list[Any]:
    arrays = result.findings["loo"].arrays
    outputs = dict.fromkeys(arrays["output"][1])
    observed = [result.data.cells[x].values[result.judged_cells(x)].tolist() for x in outputs]
    return [arrays["row"][1].tolist(), observed]
