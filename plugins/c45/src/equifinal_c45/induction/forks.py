"""Dividing a node's rows among its branches.

A row whose value is missing goes down every branch, with the branch's share of its weight.
"""

import math
from typing import NamedTuple

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import merged, part

from ..tree import Tree, branch_of
from .cases import Cases, row_of


class Sorter(NamedTuple):
    """Room for the work, an item a training row."""

    group: Ints  # by row: 0 if its value is missing, or else 1 + its branch
    spare: Ints
    places: Ints  # an item a group


class Fork(NamedTuple):
    """The rows at a test, in groups: first those whose value is missing, then branch by branch."""

    node: int
    rows: Ints
    bounds: Ints  # branch b has rows[bounds[b]:bounds[b + 1]]
    shares: Floats  # of the known weight, by branch
    gaps: Ints  # the rows whose value is missing
    gap_weights: Floats  # what they weigh at this node


def sorter_for(cases: Cases) -> Sorter:
    group, spare = np.empty((2, len(cases.labels)), np.int64)
    return Sorter(group, spare, np.empty(max(2, cases.levels.max()) + 1, np.int64))


@part()
def fork_at(
    tree: Tree, node: int, rows: Ints, cases: Cases, sorter: Sorter, resident: Floats
) -> Fork:
    """Group `rows` in place. `resident` is any weight that each branch has besides theirs."""
    branches, values = tree.branches[node], cases.values[tree.column[node]]
    threshold = tree.threshold[node]
    bounds, shares = np.empty(branches + 1, np.int64), np.empty(branches + 1, np.float64)
    bounds[0], shares[0] = 0, 0.0
    for branch in range(branches):
        bounds[branch + 1] = 0
        shares[branch + 1] = resident[branch] if len(resident) else 0.0
    for entry in rows:
        row = row_of(entry)
        group = 1 + branch_of(values[row], threshold, tree.tolerance)
        sorter.group[row] = group
        bounds[group] += 1
        shares[group] += cases.weights[row]

    shares, known = shares[1:], 0.0
    for branch in range(branches):
        bounds[branch + 1] += bounds[branch]
        known += shares[branch]
    for branch in range(branches):
        shares[branch] /= known

    regroup(rows, bounds, sorter)
    gaps, gap_weights = np.empty(bounds[0], np.int64), np.empty(bounds[0], np.float64)
    for index in range(len(gaps)):
        gaps[index], gap_weights[index] = rows[index], cases.weights[rows[index]]
    return Fork(node, rows, bounds, shares, gaps, gap_weights)


@part()
def regroup(entries: Ints, bounds: Ints, sorter: Sorter) -> None:
    """Put entries into the groups of the latest fork, keeping their order within each."""
    places, spare = sorter.places, sorter.spare
    places[0] = 0
    for group in range(1, len(bounds)):
        places[group] = bounds[group - 1]
    for entry in entries:
        unsigned = np.uint64(sorter.group[row_of(entry)])  # spares the test for a negative index
        spare[np.uint64(places[unsigned])] = entry
        places[unsigned] += 1
    for index in range(len(entries)):
        entries[index] = spare[index]


@part()
def weigh_gaps(fork: Fork, share: float, cases: Cases) -> None:
    for index in range(len(fork.gaps)):
        cases.weights[fork.gaps[index]] = share * fork.gap_weights[index]


@merged()
def enter(fork: Fork, branch: int, cases: Cases) -> Ints:
    """A branch's rows, with no copy: the gaps lie just before its group. `leave` it afterwards."""
    if fork.shares[branch] == 0:
        return fork.rows[fork.bounds[branch] : fork.bounds[branch + 1]]
    weigh_gaps(fork, fork.shares[branch], cases)
    return fork.rows[fork.bounds[branch] - len(fork.gaps) : fork.bounds[branch + 1]]


@part()
def leave(fork: Fork, branch: int, tree: Tree, cases: Cases) -> None:
    """Move the gaps on, to lie before the next branch's group, and give them back their weight."""
    start, stop = fork.bounds[branch], fork.bounds[branch + 1]
    if len(fork.gaps) == 0 or (start == stop and fork.shares[branch] == 0):
        return
    values, rows = cases.values[tree.column[fork.node]], fork.rows[start - len(fork.gaps) : stop]
    kept = 0
    for index in range(len(rows)):
        rows[kept] = rows[index]
        kept += not math.isnan(values[row_of(rows[index])])
    for index in range(len(fork.gaps)):
        rows[kept + index] = fork.gaps[index]
    weigh_gaps(fork, 1.0, cases)
