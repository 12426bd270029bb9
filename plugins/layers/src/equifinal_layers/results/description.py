"""A finding in words."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..algebra.symbolic import node_count, symbolic, text
from .finding import Finding
from .layers import layers_of

_MOST_RIVALS = 6
_VERDICTS = {
    "exact": "The formula is exact: it leaves only rounding error.",
    "noise": "The formula fits: what it leaves over has no pattern, and looks like noise.",
    "approximate": "The formula is an approximation: what it leaves over has a pattern. "
    "Do not use it beyond the data.",
    "poor": "THE FORMULA FITS BADLY: it leaves much of the output unexplained. An input may be "
    "missing, the noise may be large, or the search may need more evaluations or a known form.",
    "constant": "No input explains the output: it looks like noise about a constant.",
}


def description(finding: Finding, output: str, names: Sequence[str]) -> str:
    chosen, digits = finding.chosen, shown_digits(finding)
    lines = [
        f"{output} = {text(symbolic(finding.formula, names, digits))}",
        "",
        _VERDICTS[finding.verdict],
        f"{node_count(symbolic(finding.formula, names))} nodes; R² {finding.explained:.6g}; "
        f"RMSE {chosen.rmse:.3g}"
        + (
            "" if math.isnan(chosen.left_out) else f", and {chosen.left_out:.3g} on left-out levels"
        ),
    ]
    if finding.knee is not None:
        lines.append("The noise grows with the output, so the rows were weighted to match.")
    if layers := layers_of(finding, output, names, digits):
        lines += ["", "Layers"]
    for layer in layers:
        indent = "  " * layer.depth
        lines.append(f"{indent}{layer.output} = {text(layer.function)}    along {layer.input}")
        fixed = {name: part for name, part in layer.parameters.items() if not part.free_symbols}
        lines += [f"{indent}  {name} = {text(part)}" for name, part in fixed.items()]
    if finding.rivals:
        lines += ["", "Runners-up", f"  {'nodes':>5}  {'RMSE':>9}  {'left out':>9}  formula"]
    spaced = np.linspace(0, len(finding.rivals) - 1, min(_MOST_RIVALS, len(finding.rivals)))
    for rival in (finding.rivals[round(k)] for k in spaced):
        nodes, formula = (
            node_count(symbolic(rival.formula, names)),
            symbolic(rival.formula, names, 4),
        )
        lines.append(f"  {nodes:>5}  {rival.rmse:>9.3g}  {rival.left_out:>9.3g}  {text(formula)}")
    return "\n".join(lines)


def shown_digits(finding: Finding) -> int:
    return 10 if finding.verdict == "exact" else 6


def runners_up(finding: Finding, names: Sequence[str]) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    for rival in (finding.chosen, *finding.rivals):
        formula = symbolic(rival.formula, names)
        rows.append(
            (node_count(formula), rival.rmse, rival.left_out, rival is finding.chosen, formula)
        )
    table = pd.DataFrame(rows, columns=["nodes", "rmse", "left_out_rmse", "chosen", "formula"])
    return table.sort_values("nodes", kind="stable", ignore_index=True)
