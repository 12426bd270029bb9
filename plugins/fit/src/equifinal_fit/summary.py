"""Skill and predictions as text for a terminal."""

import re
from typing import Any

import numpy as np
import pandas as pd

from equifinal import text_table

from .examples import dropped_text
from .predictions import Predicted, joined
from .skill import Skill

SHOWN_ROWS = 10
SHOWN_INPUTS = 3
SHOWN_CLASSES = 8
LISTED_CLASSES = 30


def rows_used(used: int, dropped: dict[str, int]) -> str:
    causes = f" ({dropped_text(dropped)})" if dropped else ""
    return f"Rows: {used:,} used, {sum(dropped.values()):,} dropped{causes}"


def skills(by_name: dict[str, dict[str, Skill]], level: float) -> str:
    """A table for each target, with a column for each name."""
    targets = next(iter(by_name.values()))
    return "\n\n".join(
        _skills(x * (len(targets) > 1), {name: each[x] for name, each in by_name.items()}, level)
        for x in targets
    )


def _skills(corner: str, by_name: dict[str, Skill], level: float) -> str:
    """Scores side by side, and then what the learner says of each."""
    formats = {
        "rmse": ("RMSE", "{:.5g}"),
        "mae": ("mean absolute error", "{:.5g}"),
        "r2": ("R²", "{:.4f}"),
        "coverage": (f"within the {100 * level:g}% interval", "{:.1%}"),
        "accuracy": ("accuracy", "{:.1%}"),
        "balanced_accuracy": ("balanced accuracy", "{:.1%}"),
        "baseline": ("share of the commonest class", "{:.1%}"),
    }
    rows = [["rows", *(f"{skill.rows:,}" for skill in by_name.values())]]
    for key, (title, style) in formats.items():
        scores = [skill.scores.get(key) for skill in by_name.values()]
        if not pd.isna(scores).all():
            rows.append([title, *("-" if pd.isna(s) else style.format(s) for s in scores)])
    words = [f"{name.capitalize()}: {s.assessment}" for name, s in by_name.items() if s.assessment]
    return "\n\n".join([text_table([corner, *by_name], rows), *_classes(by_name), *words])


def _classes(by_name: dict[str, Skill]) -> list[str]:
    keys = (key for skill in by_name.values() for key in skill.scores if key.startswith("recall("))
    classes = list(dict.fromkeys(key.removeprefix("recall(")[:-1] for key in keys))
    columns = [(name, score) for name in by_name for score in ("recall", "precision")]
    rows = []
    for label in classes[:LISTED_CLASSES]:
        values = (by_name[name].scores.get(f"{score}({label})") for name, score in columns)
        rows.append([label, *("-" if pd.isna(x) else f"{x:.1%}" for x in values)])
    more = f"\n... and {len(classes) - len(rows):,} more" * (len(classes) > len(rows))
    return [text_table(["class", *map(" ".join, columns)], rows) + more] if rows else []


def predictions(
    columns: pd.DataFrame, predicted: Predicted, table: str, level: float, inverse: str | None
) -> str:
    """The first rows, and how many need care."""
    brief = {target: _brief(found) for target, found in predicted.items()}
    head = joined(columns.iloc[:SHOWN_ROWS, :SHOWN_INPUTS], brief)
    rows = [[row + 1, *map(_cell, values)] for row, *values in head.itertuples()]
    first = next(iter(predicted.values()))
    intervals = (
        f", with {100 * level:g}% {'confidence sets' if inverse else 'prediction intervals'}"
    )
    title = f'Inverse predictions of "{inverse}"' if inverse else "Predictions"
    title += f" for {table}" + intervals * ("lower" in first)
    lines = [title, text_table(["row", *head.columns], rows)]
    if len(columns) > SHOWN_ROWS:
        lines.append(f"... and {len(columns) - SHOWN_ROWS:,} more")
    if "extrapolated" in first and (count := first["extrapolated"].sum()):
        lines.append(f"Extrapolated beyond the fitted rows: {count:,} of {len(columns):,}.")
    if inverse and (count := (first["shape"].dropna() != "interval").sum()):
        lines.append(f"Sets that are no bounded interval: {count:,}. See the column `pieces`.")
    made = "shape" if inverse else "prediction"
    if count := np.any([x[made].isna() for x in predicted.values()], axis=0).sum():
        lines.append(f"Not predicted, as an input is missing or out of reach: {count:,}.")
    return "\n".join(lines)


def _brief(found: pd.DataFrame) -> pd.DataFrame:
    centres = ["median", "mean"] if {"median", "mean"} <= {*found} else ["prediction", "estimate"]
    names = [x for x in (*centres, "lower", "upper", "shape", "extrapolated") if x in found]
    probabilities = [name for name in found.columns if name.startswith("p(")]
    return found.head(SHOWN_ROWS)[names + probabilities * (len(probabilities) <= SHOWN_CLASSES)]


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
