"""The grammar's forms under each link, compiled once and shelved by cost."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from equifinal import Ints

from ..algebra.trees import Node
from ..fitting.batches import Batch
from ..fitting.programs import Program, separable_program
from . import grammar
from .links import LINKS, Link
from .rules import Rules


class Shelf(NamedTuple):
    """Forms `link.outer(total)` of input 0, and the programs that fit them."""

    link: Link
    totals: Sequence[Node]
    batch: Batch
    costs: Ints

    @classmethod
    def of(cls, link: Link, totals: Sequence[Node], costs: Sequence[int]) -> "Shelf":
        return cls(link, totals, Batch.of([_compiled(each) for each in totals]), np.array(costs))

    @property
    def constants(self) -> Ints:
        return self.batch.layout[:, 3]

    def take(self, chosen: Ints) -> "Shelf":
        totals = [self.totals[k] for k in chosen]
        return Shelf(self.link, totals, self.batch.take(chosen), self.costs[chosen])


_compiled_sums: dict[Node, Program] = {}


def _compiled(total: Node) -> Program:
    return _compiled_sums.get(total) or separable_program(total)


@cache
def _sums(cost: int) -> list[Node]:
    totals = grammar.sums(cost) if cost > 0 else []
    _compiled_sums.update((total, separable_program(total)) for total in totals)
    return totals


@cache
def shelves(cheapest: int, dearest: int, operators: frozenset[str]) -> list[Shelf]:
    """The permitted forms whose cost, with that of their link, is in this range."""
    rules, found = Rules(operators), []
    for link in LINKS:
        costs = {
            total: cost
            for cost in range(cheapest, dearest + 1)
            for total in _sums(cost - link.cost)
            if link.suits(total) and (rules.unrestricted or rules.allows(link.outer(total)))
        }
        if costs:
            found.append(Shelf.of(link, list(costs), list(costs.values())))
    return found
