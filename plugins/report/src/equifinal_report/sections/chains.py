"""The traces of Markov chains."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from equifinal import InputError, Ints, Result

from .. import marks
from ..blocks import Blocks, Plot, section
from ..charts import set_view, small_multiples
from ..sampled import chosen_parameters, drawn_parameters
from ..spans import Span
from ..style import ACCENT, MUTED, SERIES, styled
from ..wording import number

_MOST_POINTS = 14_000


@section("Convergence", order=70)
def convergence(result: Result) -> Blocks:
    """The chains' traces."""
    names, others = drawn_parameters(result)
    if result.has_chains and names and not result.is_prediction:
        yield Plot(
            "Each chain's draws in the order they were made, thinned. Chains that have converged "
            f"overlap and do not drift, and their R-hat is below 1.01.{others}",
            lambda: trace(result, names),
        )


@styled()
def trace(result: Result, parameters: Sequence[str] | None = None) -> Figure:
    """Each chain's draws in the order they were made, thinned. Chains that agree overlap."""
    if not result.has_chains:
        raise InputError("this result has no chains, so there is no trace to draw.")
    every = [x for x in chosen_parameters(result, parameters) if result.chains(x.structure).size]
    titles = [each.title for each in every]
    chart, panels = small_multiples(titles, 3 if len(every) < 13 else 4, tallest=0.95)
    for axes, each in zip(panels, every, strict=True):
        chains = _in_order_of_steps(result, each.structure)[:12]
        length, most = chains.shape[1], min(_MOST_POINTS // len(every) // len(chains), 200)
        steps = marks.thinned(np.arange(length), most)
        set_view(axes, Span(0, length, whole=True), each.supported)
        for chain, draws in enumerate(chains):
            values = marks.near_view(axes, each.values[draws[steps]])
            label = f"chain {chain + 1}" * (chain < len(SERIES))
            axes.plot(steps, values, linewidth=0.45, alpha=0.75, label=label)
        if (r_hat := each.summary.get("r_hat")) is not None:
            colour = MUTED if r_hat < 1.01 else ACCENT
            axes.set_title(f"R-hat {number(r_hat, 4)}", loc="right", color=colour, fontsize=7)
    chart.key()
    return chart


def _in_order_of_steps(result: Result, structure: int) -> Ints:
    """`(chains, draws)`. An ensemble sampler stores each walker's path whole, one after another."""
    draws, walkers = result.chains(structure), result.diagnostics(structure).get("walkers", 1)
    if not isinstance(walkers, int) or walkers < 1 or draws.shape[1] % walkers:
        return draws
    return draws.reshape(len(draws), walkers, -1).transpose(0, 2, 1).reshape(len(draws), -1)
