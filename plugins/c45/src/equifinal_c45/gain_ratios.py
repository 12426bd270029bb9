"""The candidates at each test of a tree and how they scored, as a table and as text.

`candidates` has a row for each admissible test, by node. It is None if they were not saved.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from equifinal import Floats, Ints

from .conditions import Wording, column_name, short_number, weight_text
from .tree import Tree

FIELDS = "node column weight gain split_information eligible threshold next_value".split()  # noqa: SIM905
_MOST_TESTS, _MOST_CANDIDATES, _MOST_CONDITIONS = 15, 10, 30


def restored_candidates(saved: Any, tree: Tree, levels: Ints) -> Floats:
    candidates = np.array(saved, np.float64).reshape(-1, len(FIELDS))
    tests = np.flatnonzero(tree.branches)
    if (
        set(candidates[:, 0]) != set(tests)
        or not np.isin(candidates[:, 1], range(len(levels))).all()
    ):
        raise ValueError("its gain ratios do not match its tree")
    candidates[levels[candidates[:, 1].astype(int)] > 0, -2:] = np.nan
    return candidates


def ratio_table(
    wording: Wording, candidates: Floats, most_tests: int | None = None
) -> pd.DataFrame:
    """Every column at every test, level by level from the root."""
    tree, names = wording.tree, np.array([column.name for column in wording.columns], object)
    tests = np.flatnonzero(tree.branches)[:most_tests]
    every = pd.MultiIndex.from_product([tests, range(len(names))], names=FIELDS[:2])
    found = pd.DataFrame(candidates, columns=FIELDS).astype({"node": int, "column": int})
    table = found.set_index(FIELDS[:2]).reindex(every).reset_index()
    table.insert(1, "path", np.repeat(np.array([*_paths(wording, tests)], object), len(names)))
    table.insert(2, "weight", table.pop("weight").groupby(table["node"]).transform("max"))
    split = table["split_information"]
    table.insert(6, "gain_ratio", table["gain"] / split.mask(split == 0, np.inf))
    chosen = table["column"] == tree.column[table["node"]]
    return table.assign(
        column=names[table["column"]], eligible=table["eligible"] == 1, chosen=chosen
    )


def _paths(wording: Wording, tests: Any) -> Iterator[str]:
    """A long one keeps its last conditions, since all would grow with the square of the depth."""
    paths: dict[int, list[str]] = {0: []}
    for node in tests.tolist():
        path = paths.pop(node)
        yield " and ".join(path) or "all rows"
        path = path if len(path) < _MOST_CONDITIONS else ["...", *path[2:]]
        for branch, child in enumerate(wording.tree.children(node)):
            paths[child] = [*path, wording.branch(node, branch)]


def ratio_lines(wording: Wording, candidates: Floats, by_ratio: bool) -> Iterator[str]:
    heading = (
        "Gain ratios at each test, the chosen first (* below average in gain, so passed over):"
    )
    yield heading if by_ratio else "Gains at each test, in bits, the chosen first:"
    merit, names = (
        "gain_ratio" if by_ratio else "gain",
        {x.name: column_name(x) for x in wording.columns},
    )
    table = ratio_table(wording, candidates, _MOST_TESTS).dropna(subset="gain")
    for _, rows in table.sort_values(["chosen", merit], ascending=False).groupby("node"):
        listed = []
        for row in rows[:_MOST_CANDIDATES].to_dict("records"):
            test = names[row["column"]]
            if not math.isnan(row["threshold"]):
                test += f" <= {short_number(row['threshold'], row['next_value'])}"
            listed.append(
                f"{test}: {row[merit]:.3f}{'' if row['eligible'] or row['chosen'] else '*'}"
            )
        listed += [f"and {len(rows) - len(listed):,} more"] * (len(rows) > len(listed))
        yield f"  {row['path']} ({weight_text(row['weight'])})\n      {', '.join(listed)}"
    if (rest := np.count_nonzero(wording.tree.branches) - _MOST_TESTS) > 0:
        yield f"  ... and {rest:,} deeper, which gain_ratios() gives in Python"
