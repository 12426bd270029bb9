"""Dividing a node's rows among its branches.

A row whose value is missing goes down every branch, with the branch's share of its weight.
"""

import math
from typing import NamedTuple

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import empty, part

from ..tree import Tree, branch_of
from .cases import Cases, row_of, total


class Buffers(NamedTuple):
    """Room for the work, an item a training row."""

    group: Ints  # by row: 0 if its value is missing, or else 1 + its branch
    spare: Ints
    places: Ints  # an item a group


class Partition(NamedTuple):
    """The rows at a test, in groups: first those whose value is missing, then branch by branch."""

    node: int
    rows: Ints
    bounds: Ints  # branch b has rows[bounds[b]:bounds[b + 1]]
    shares: Floats  # of the known weight, by branch
    missing: Ints  # the rows whose value is missing
    missing_weights: Floats  # what they weigh at this node


def buffers_for(cases: Cases) -> Buffers:
    group, spare = np.empty((2, len(cases.labels) + 2), np.int64)
    return Buffers(group, spare, np.empty(max(2, cases.levels.max()) + 1, np.int64))


@part()
def partition(
    tree: Tree, node: int, rows: Ints, cases: Cases, buffers: Buffers, settled: Floats
) -> Partition:
    """Group `rows` in place. `settled` is any weight that each branch has besides theirs."""
    branches, values = tree.branches[node], cases.values[tree.column[node]]
    threshold = tree.threshold[node]
    bounds, shares = empty(branches + 1, np.int64), empty(branches + 1, np.float64)
    bounds[0], shares[0] = 0, 0.0
    for branch in range(branches):
        bounds[branch + 1] = 0
        shares[branch + 1] = settled[branch] if len(settled) else 0.0
    for entry in rows:
        row = row_of(entry)
        group = 1 + branch_of(values[row], threshold, tree.tolerance)
        buffers.group[row] = group
        bounds[group] += 1
        shares[group] += cases.weights[row]

    shares, known = shares[1:], total(shares[1:])
    for branch in range(branches):
        bounds[branch + 1] += bounds[branch]
        shares[branch] /= known

    regroup(rows, bounds, buffers)
    missing, missing_weights = empty(bounds[0], np.int64), empty(bounds[0], np.float64)
    for index in range(len(missing)):
        missing[index], missing_weights[index] = rows[index], cases.weights[rows[index]]
    return Partition(node, rows, bounds, shares, missing, missing_weights)


@part()
def regroup(entries: Ints, bounds: Ints, buffers: Buffers) -> None:
    """Put entries into the groups of the latest partition, keeping their order within each."""
    places, spare = buffers.places, buffers.spare
    if len(bounds) == 3:  # Most tests. Each entry goes to all groups, and stays in its own.
        start = bounds[2] - bounds[1] + 1
        left, right, missing = 0, 0, start
        for entry in entries:
            entries[left] = spare[right] = spare[missing] = entry
            group = buffers.group[row_of(entry)]
            left, right, missing = left + (group & 1), right + (group >> 1), missing + (group == 0)
        entries[bounds[0] :] = entries[:left]
        entries[:], entries[bounds[1] :] = spare[start:missing], spare[:right]
        return
    places[0], places[1 : len(bounds)] = 0, bounds[: len(bounds) - 1]
    for entry in entries:
        group = buffers.group[row_of(entry)]
        spare[places[group]] = entry
        places[group] += 1
    entries[:] = spare[: len(entries)]


@part()
def weigh_missing(parts: Partition, share: float, cases: Cases) -> None:
    for index in range(len(parts.missing)):
        cases.weights[parts.missing[index]] = share * parts.missing_weights[index]


@part()
def enter(parts: Partition, branch: int, cases: Cases) -> Ints:
    """A branch's rows, with no copy: the missing ones lie just before it. `leave` it afterwards."""
    if parts.shares[branch] == 0:
        return parts.rows[parts.bounds[branch] : parts.bounds[branch + 1]]
    weigh_missing(parts, parts.shares[branch], cases)
    return parts.rows[parts.bounds[branch] - len(parts.missing) : parts.bounds[branch + 1]]


@part()
def leave(parts: Partition, branch: int, tree: Tree, cases: Cases) -> None:
    """Move the missing rows on, to lie before the next branch, and restore their weights."""
    start, stop = parts.bounds[branch], parts.bounds[branch + 1]
    if len(parts.missing) == 0 or (start == stop and parts.shares[branch] == 0):
        return
    values = cases.values[tree.column[parts.node]]
    rows = parts.rows[start - len(parts.missing) : stop]
    kept = 0
    for index in range(len(rows)):
        rows[kept] = rows[index]
        kept += not math.isnan(values[row_of(rows[index])])
    rows[kept:] = parts.missing
    weigh_missing(parts, 1.0, cases)
