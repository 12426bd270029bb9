"""The candidates at each test of a tree and how they scored, as a table and as text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from equifinal import Floats, Ints

from .conditions import Wording, column_name, short_number, weight_text
from .tree import Tree

#: `candidates` has these for each admissible test.
FIELDS = ["node", "column", "weight", "gain", "split_information", "eligible", "threshold", "next"]
_MOST_TESTS, _MOST_CANDIDATES, _MOST_CONDITIONS = 15, 10, 30


def restored_candidates(saved: Any, tree: Tree, levels: Ints) -> Floats:
    candidates = np.array(saved, np.float64).reshape(-1, len(FIELDS))
    nodes, columns = candidates[:, :2].T.astype(int)
    if len(nodes) and (set(nodes) != set(np.flatnonzero(tree.branches)) or columns.min() < 0):
        raise ValueError("its gain ratios do not match its tree")
    candidates[levels[columns] > 0, -2:] = np.nan
    return candidates


def ratio_table(wording: Wording, candidates: Floats, most: int | None = None) -> pd.DataFrame:
    """Every column, by its position, at the `most` tests nearest the root."""
    tests, columns = np.flatnonzero(wording.tree.branches)[:most], len(wording.columns)
    every = pd.MultiIndex.from_product([tests, range(columns)], names=FIELDS[:2])
    found = pd.DataFrame(candidates, columns=FIELDS).astype({"node": int, "column": int})
    # Only `first_split` brings a cut here that gains less than its penalty.
    found.loc[found["threshold"].notna() & (found["gain"] <= 0), FIELDS[3:5]] = np.nan
    table = found.set_index(FIELDS[:2]).reindex(every).reset_index()
    table.insert(1, "path", np.repeat(np.array([*_paths(wording, tests)], object), columns))
    table.insert(2, "weight", table.pop("weight").groupby(table["node"]).transform("max"))
    table.insert(6, "gain_ratio", table["gain"] / table["split_information"].replace(0, np.inf))
    chosen = table["column"] == wording.tree.column[table["node"]]
    return table.assign(eligible=table["eligible"] == 1, chosen=chosen)


def _paths(wording: Wording, tests: Ints) -> Iterator[str]:
    """A long one keeps its last conditions, since all would grow with the square of the depth."""
    paths: dict[int, list[str]] = {0: []}
    for node in tests.tolist():
        path = paths.pop(node)
        yield " and ".join(path) or "all rows"
        path = path if len(path) < _MOST_CONDITIONS else ["...", *path[2:]]
        for branch, child in enumerate(wording.tree.children(node)):
            paths[child] = [*path, wording.branch(node, branch)]


def ratio_lines(wording: Wording, candidates: Floats, criterion: str) -> Iterator[str]:
    merit = criterion.replace("-", "_")
    note = " (* below average in gain, so it cannot win)" * (merit != "gain")
    yield f"{merit.replace('_', ' ').capitalize()}s of admissible tests, the chosen first{note}:"
    table = ratio_table(wording, candidates, _MOST_TESTS)
    table = table[table["gain"].notna() | table["chosen"]]
    for _, rows in table.sort_values(["chosen", merit], ascending=False).groupby("node"):
        listed = []
        for row in rows[:_MOST_CANDIDATES].to_dict("records"):
            test = column_name(wording.columns[row["column"]])
            if not np.isnan(row["threshold"]):
                test += f" <= {short_number(row['threshold'], row['next'])}"
            mark = "" if row["eligible"] or row["chosen"] else "*"
            score = "no gain" if np.isnan(row[merit]) else f"{row[merit]:.3f}{mark}"
            listed.append(f"{test}: {score}")
        listed += [f"and {len(rows) - len(listed):,} more"] * (len(rows) > len(listed))
        yield f"  {row['path']} ({weight_text(row['weight'])})\n      {', '.join(listed)}"
    if (rest := np.count_nonzero(wording.tree.branches) - _MOST_TESTS) > 0:
        yield f"  ... and {rest:,} deeper nodes, which gain_ratios() gives in Python"
