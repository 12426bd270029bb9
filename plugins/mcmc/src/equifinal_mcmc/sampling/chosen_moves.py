"""The `moves` option: ours and emcee's by name, and any `emcee.moves.Move`."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import emcee
import numpy as np

from equifinal import Floats, InputError

Named: TypeAlias = Literal[
    "independence", "pcn", "de-mc", "stretch", "walk", "kde", "de", "de-snooker"
]
Chosen: TypeAlias = Named | emcee.moves.Move | Callable[[], Any]

OURS = {
    "independence": "independence (Tierney, 1994)",
    "pcn": "preconditioned Crank-Nicolson (Cotter et al., 2013)",
    "de-mc": "differential evolution (ter Braak, 2006)",
}


class SnookerMove(emcee.moves.RedBlueMove):
    """The snooker update of ter Braak and Vrugt (2008).

    emcee 3.1.6's own does not preserve its target: a standard normal comes out 13% too narrow.
    """

    def get_proposal(
        self, here: Floats, others: list[Floats], random: Any
    ) -> tuple[Floats, Floats]:
        pool = np.concatenate(others)
        anchor, first, second = pool[random.rand(len(pool), len(here)).argsort(axis=0)[:3]]
        line = here - anchor
        stretch = 1.7 * np.vecdot(first - second, line) / np.maximum(np.vecdot(line, line), 1e-300)
        return here + stretch[:, None] * line, (here.shape[1] - 1) * np.log(np.abs(1 + stretch))


_EMCEES = {
    "stretch": (emcee.moves.StretchMove, "stretch (Goodman and Weare, 2010)"),
    "walk": (emcee.moves.WalkMove, "walk (Goodman and Weare, 2010)"),
    "kde": (emcee.moves.KDEMove, "emcee's KDEMove"),
    "de": (emcee.moves.DEMove, "emcee's DEMove (Nelson et al., 2014)"),
    "de-snooker": (SnookerMove, "snooker (ter Braak and Vrugt, 2008)"),
}


class WithinEnsembles(emcee.moves.Move):
    """A move that sees one ensemble at a time, so that they stay independent."""

    def __init__(self, chosen: Chosen, ensembles: int) -> None:
        if isinstance(chosen, str):
            chosen, self.label = _EMCEES[chosen]
        else:
            self.label = getattr(chosen, "__name__", type(chosen).__name__)
        move = chosen if isinstance(chosen, emcee.moves.Move) else chosen()
        if not isinstance(move, emcee.moves.Move):
            raise InputError(f'"moves": {self.label} must return an emcee.moves.Move.')
        if type(move).__dict__.get("get_proposal") is emcee.moves.DESnookerMove.get_proposal:
            raise InputError(
                '"moves": emcee\'s DESnookerMove gives too narrow a posterior. Write "de-snooker".'
            )
        self.ensemble_based = isinstance(move, emcee.moves.RedBlueMove)
        self._moves = [copy.deepcopy(move) for _ in range(ensembles)]

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Any]:
        every = np.arange(len(state.coords)).reshape(len(self._moves), -1)
        accepted = np.empty(every.size, dtype=bool)
        for move, own in zip(self._moves, every, strict=True):
            part = emcee.State(state.coords[own], state.log_prob[own], state.blobs[own])
            part, accepted[own] = move.propose(model, part)
            state.coords[own], state.log_prob[own] = part.coords, part.log_prob
            state.blobs[own] = part.blobs
        return state, accepted


def sorted_moves(
    moves: Sequence[Chosen | tuple[Chosen, float]], ensembles: int
) -> tuple[Floats, list[tuple[WithinEnsembles, float]]]:
    """The weights of `OURS`, and the other moves with theirs. Together they sum to 1."""
    pairs = [each if isinstance(each, tuple) else (each, 1.0) for each in moves]
    if not all(0 < weight < np.inf for _, weight in pairs):
        raise InputError('"moves": each weight must be a number above 0.')
    total = sum(weight for _, weight in pairs)
    ours = [sum(weight / total for move, weight in pairs if move == name) for name in OURS]
    others = [(move, weight / total) for move, weight in pairs if move not in list(OURS)]
    return np.array(ours, float), [(WithinEnsembles(x, ensembles), weight) for x, weight in others]
