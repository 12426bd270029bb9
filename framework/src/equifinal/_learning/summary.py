"""Skill and predictions as text for a terminal."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from .examples import worded
from .skill import Skill

SHOWN_ROWS = 10
SHOWN_INPUTS = 3
SHOWN_CLASSES = 8


def rows_used(used: int, dropped: dict[str, int]) -> str:
    causes = f" ({worded(dropped)})" if dropped else ""
    return f"Rows: {used:,} used, {sum(dropped.values()):,} dropped{causes}"


def skills(by_name: dict[str, Skill], level: float) -> str:
    """Scores side by side, and then what the learner says of each."""
    formats = {
        "rmse": ("RMSE", "{:.5g}"),
        "mae": ("mean absolute error", "{:.5g}"),
        "r2": ("R²", "{:.4f}"),
        "coverage": (f"within the {100 * level:g}% interval", "{:.1%}"),
        "accuracy": ("accuracy", "{:.1%}"),
        "baseline": ("share of the commonest class", "{:.1%}"),
    }
    rows = [["", *by_name], ["rows", *(f"{skill.rows:,}" for skill in by_name.values())]]
    for key, (title, spelling) in formats.items():
        scores = [skill.scores.get(key) for skill in by_name.values()]
        if not pd.isna(scores).all():
            rows.append([title, *("-" if pd.isna(s) else spelling.format(s) for s in scores)])
    words = [f"{name.capitalize()}: {s.assessment}" for name, s in by_name.items() if s.assessment]
    return "\n\n".join([_aligned(rows, left=1), *words])


def predictions(found: pd.DataFrame, table: str, level: float) -> str:
    """The first rows, and how many need care."""
    names = list(found.columns)
    inputs, results = names[: names.index("prediction")], names[names.index("prediction") :]
    probabilities = [name for name in results if name.startswith("p(")]
    brief = [name for name in ("prediction", "lower", "upper", "extrapolated") if name in results]
    shown = inputs[:SHOWN_INPUTS] + brief + probabilities * (len(probabilities) <= SHOWN_CLASSES)
    head = found[shown].head(SHOWN_ROWS)
    rows = [shown, *([_cell(value) for value in row] for row in head.itertuples(index=False))]
    intervals = f", with {100 * level:g}% prediction intervals" * ("lower" in results)
    lines = [f"Predictions for {table}{intervals}", _aligned(rows)]
    if len(found) > SHOWN_ROWS:
        lines.append(f"... and {len(found) - SHOWN_ROWS:,} more")
    if "extrapolated" in results and (count := found["extrapolated"].sum()):
        lines.append(f"Extrapolated beyond the fitted rows: {count:,} of {len(found):,}.")
    if count := found["prediction"].isna().sum():
        lines.append(f"Not predicted, as an input is missing or out of reach: {count:,}.")
    return "\n".join(lines)


def printable(text: str) -> str:
    """A name from a table must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())[:30]


def _aligned(rows: Sequence[Sequence[str]], left: int = 0) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])])
        for row in rows
    )
