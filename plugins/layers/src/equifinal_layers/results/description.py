"""A finding in words."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..algebra.symbolic import node_count, symbolic, text
from ..fitting.programs import values_of
from .constants import named_constants
from .finding import Finding, ScoredFormula
from .layers import layers_of

_MOST_RUNNERS_UP, _MOST_OUTLIERS = 6, 10
_VERDICTS = {
    "exact": "The formula is exact: it leaves only rounding error.",
    "noise": "The formula fits: what it leaves over has no pattern, and looks like noise.",
    "interpolating": "The formula fits the rows, but they do not show that it is a law: "
    "it may ONLY INTERPOLATE.",
    "approximate": "The formula is an approximation: what it leaves over has a pattern. "
    "Do not use it beyond the data.",
    "poor": "THE FORMULA FITS BADLY: it leaves much of the output unexplained. An input may be "
    "missing, the noise may be large, or the search may need more evaluations or a known form.",
    "constant": "No input explains the output: it looks like noise about a constant.",
}


def description(finding: Finding, output: str, names: Sequence[str]) -> str:
    formula = symbolic(finding.formula, names, shown_digits(finding))
    verdict = _VERDICTS[finding.verdict]
    lines = [f"{output} = {text(formula)}", "", verdict, _figures(finding, names)]
    if finding.knee is not None:
        lines.append("The errors grow with the output, so the rows were weighted to match.")
    if finding.verdict == "interpolating" and not finding.interpolated:
        lines.append(
            "It leaves only rounding error, but a part of it is so small that other functions "
            "would serve as well, as in a truncated series. Wider ranges would test it."
        )
    lines += [
        f"In {names[index]} it is intricate enough to match arbitrary values at the {len(levels)} "
        "levels, so do not trust it between or beyond them. More levels would test it."
        for index, levels in finding.interpolated.items()
    ]
    lines += _constant_lines(finding, output, names)
    lines += _outlier_lines(finding, output, names) + _layer_lines(finding, output, names)
    return "\n".join(lines + _runner_up_lines(finding, names))


def shown_digits(finding: Finding) -> int:
    usual = 10 if finding.verdict == "exact" and finding.explained == 1 else 6
    return max(usual, finding.chosen.digits)


def outlier_table(finding: Finding, output: str, names: Sequence[str]) -> pd.DataFrame:
    rows, x, y = finding.outliers
    columns = [*map(finding.shown, range(len(x)), x), y, values_of(finding.formula, x)]
    table = pd.DataFrame(dict(enumerate(columns)), pd.Index(rows, name="position"))
    return table.set_axis([*names, output, "formula"], axis=1)


def setting(name: str, value: float | str, digits: int) -> str:
    return f"{name} = {value}" if isinstance(value, str) else f"{name} = {value:.{digits}g}"


def _constant_lines(finding: Finding, output: str, names: Sequence[str]) -> list[str]:
    formula, table = named_constants(finding, names, digits := shown_digits(finding))
    lines = [
        f"  {setting(x, value, digits)} {unit}".rstrip() for x, value, unit in table.itertuples()
    ]
    if not lines:
        return ["", "Its units agree, and every constant is a pure number."] * bool(finding.units)
    return ["", f"Constants of {output} = {text(formula)}", *lines]


def _outlier_lines(finding: Finding, output: str, names: Sequence[str]) -> list[str]:
    """Rows are named by their values, which stay true however the table was sorted or thinned."""
    table, digits = outlier_table(finding, output, names), shown_digits(finding)
    if table.empty:
        return []
    count = "1 row lies" if len(table) == 1 else f"{len(table):,} rows lie"
    fate = "Such rows are fitted like the rest; set drop_outliers to true to leave them out."
    if finding.dropped:
        fate = "Such rows are LEFT OUT of the fit, its figures and its intervals."
    advice = "Check for a typing error, or for an effect that the formula lacks:"
    lines = ["", f"{count} far from the formula that the others follow.", fate, advice]
    for *x, y, fitted in table.to_numpy()[:_MOST_OUTLIERS]:
        place = ", ".join(setting(name, value, 6) for name, value in zip(names, x, strict=True))
        lines.append(f"  at {place}: {output} is {y:.{digits}g}, not {fitted:.{digits}g}")
    more = len(table) - _MOST_OUTLIERS
    return lines + [f"  and {more:,} more, all listed in outliers_"] * (more > 0)


def runners_up(finding: Finding, names: Sequence[str]) -> pd.DataFrame:
    rows = [
        (nodes, each.rmse, each.left_out, each is finding.chosen, symbolic(each.formula, names))
        for nodes, each in _by_size(finding, names)
    ]
    return pd.DataFrame(rows, columns=["nodes", "rmse", "left_out_rmse", "chosen", "formula"])


def _by_size(finding: Finding, names: Sequence[str]) -> list[tuple[int, ScoredFormula]]:
    """The chosen formula and the best of each other size, as SymPy counts it, smallest first."""
    best: dict[int, ScoredFormula] = {}
    for each in (finding.chosen, *sorted(finding.runners_up, key=lambda other: other.rmse)):
        best.setdefault(node_count(symbolic(each.formula, names)), each)
    return sorted(best.items())


def _figures(finding: Finding, names: Sequence[str]) -> str:
    """A constant has no R² to speak of, and an exact formula no error."""
    chosen, nodes = finding.chosen, node_count(symbolic(finding.formula, names))
    figures = ["1 node" if nodes == 1 else f"{nodes} nodes"]
    if finding.verdict == "exact":
        return f"It has {figures[0]}."
    if finding.formula.inputs:
        nines = -math.floor(math.log10(max(1 - finding.explained, 1e-9)))
        figures.append(f"R² {finding.explained:z.{max(nines + 1, 3)}f}")
    figures.append(f"RMSE {chosen.rmse:.3g}")
    left_out = f", and {chosen.left_out:.3g} on left-out levels"
    return "; ".join(figures) + left_out * (not math.isnan(chosen.left_out))


def _layer_lines(finding: Finding, output: str, names: Sequence[str]) -> list[str]:
    lines, layers = [], layers_of(finding, output, names, shown_digits(finding))
    for layer in layers:
        indent = "  " * layer.depth
        lines.append(f"{indent}{layer.output} = {text(layer.function)}    along {layer.input}")
        last = (name for name in layer.parameters if all(name != x.output for x in layers[1:]))
        lines += [f"{indent}  {name} = {text(layer.parameters[name])}" for name in last]
    return ["", "Layers", *lines] if lines else []


def _runner_up_lines(finding: Finding, names: Sequence[str]) -> list[str]:
    others = [pair for pair in _by_size(finding, names) if pair[1] is not finding.chosen]
    lines = ["", "Runners-up", f"  {'nodes':>5}  {'RMSE':>9}  {'left out':>9}  formula"]
    for k in np.linspace(0, len(others) - 1, min(_MOST_RUNNERS_UP, len(others))):
        nodes, other = others[round(k)]
        left_out = "" if math.isnan(other.left_out) else f"{other.left_out:.3g}"
        formula = text(symbolic(other.formula, names, max(4, other.digits)))
        lines.append(f"  {nodes:>5}  {other.rmse:>9.3g}  {left_out:>9}  {formula}")
    return lines if others else []
