"""Two parameters at a time: where one makes up for the other."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from equifinal import Floats, InputError, Ints, Result, resampled

from .. import marks
from ..blocks import Blocks, Plot, section
from ..charts import WIDTH, Chart, set_view, size_of, small_multiples
from ..sampled import Sampled, sampled
from ..style import BLUE, INK, MUTED, styled
from ..wording import MINUS, isolated, listing, number

_MOST_IN_A_CORNER, _MOST_COMPARED = 6, 200
_CLEAR_CORRELATION = 0.3
Pair = tuple[Sampled, Sampled, float]


@section("Correlations", order=40)
def correlations(result: Result) -> Blocks:
    """The strongest rank correlations, and a corner plot."""
    groups = [group for group in _by_structure(result, None) if len(group[0].kept) > 1]
    if not groups or result.is_prediction or not result.ensemble.shows_uncertainty:
        return
    every = [
        (group[i], group[j], matrix[i, j])
        for group, matrix in zip(groups, map(_rank_correlations, groups), strict=True)
        for i, j in np.argwhere(np.triu(np.abs(matrix) >= _CLEAR_CORRELATION, 1))
    ]
    strong = [
        f"{isolated(a.title)} with {isolated(b.title)} ({number(r, 2)})"
        for a, b, r in sorted(every, key=lambda pair: -abs(pair[2]))[:3]
    ]
    yield (
        f"The strongest rank correlation{'s are' if len(strong) > 1 else ' is'} of "
        f"{listing(strong)}."
        if strong
        else f"No two parameters have a rank correlation beyond {_CLEAR_CORRELATION}."
    ) + f" Only the first {_MOST_COMPARED} parameters are compared." * (
        _MOST_COMPARED == max(map(len, groups)) < len(result.ensemble.parameters)
    )
    several = len(result.structure_names) > 1
    many = len(result.ensemble.parameters) > _MOST_IN_A_CORNER
    yield Plot(
        f"Pairs of {'the most correlated ' * many}parameters"
        f"{' of the structure with the most weight' * several}, with draws taken by weight. "
        "The number above each panel is the rank correlation.",
        lambda: pairs(result),
    )


@styled()
def pairs(result: Result, parameters: Sequence[str] | None = None) -> Figure:
    """Every pair of parameters, with draws taken by weight, and their rank correlation.

    By default, at most the six most correlated, of the structure with the most weight.
    """
    if not (groups := _by_structure(result, parameters)):
        raise InputError("pairs need two sampled parameters, and runs with weight.")
    every = max(groups, key=lambda group: result.ensemble.weights[group[0].kept].sum())
    matrix, shown = _rank_correlations(every), np.arange(len(every))
    if parameters is None:
        strongest = np.abs(matrix - np.eye(len(every))).max(axis=1)
        shown = np.sort(np.argsort(-strongest, kind="stable")[:_MOST_IN_A_CORNER])
    count = len(shown) - 1
    chart = Chart(min(0.8 * WIDTH, 2.3 * count + 0.4))
    grid = chart.add_gridspec(count, max(count, 2))
    for (column, i), (row, j) in itertools.combinations(enumerate(shown), 2):
        axes = chart.add_subplot(grid[row - 1, column])
        _draw_pair(axes, (every[i], every[j], matrix[i, j]), np.clip(12_000 // count**2, 300, 1200))
        axes.xaxis.set_visible(row == count)
        axes.yaxis.set_visible(column == 0)
    return chart


@styled()
def chosen_pairs(every: Sequence[Pair]) -> Figure:
    """A panel for each pair of parameters, with its correlation."""
    chart, panels = small_multiples([""] * len(every), 3, shape=0.5)
    for axes, pair in zip(panels, every, strict=True):
        _draw_pair(axes, pair, 1200)
    return chart


def _by_structure(result: Result, names: Sequence[str] | None) -> list[list[Sampled]]:
    every = [each for each in sampled(result, names) if len(each.kept)]
    groups = [list(group) for _, group in itertools.groupby(every, lambda each: each.structure)]
    return [group[:_MOST_COMPARED] for group in groups if len(group) > 1]


def _rank_correlations(parameters: Sequence[Sampled]) -> Floats:
    """Weighted, of one structure's parameters. No tail can sway them."""
    first = parameters[0]
    heaviest = np.argsort(-first.weights, kind="stable")[:: max(len(first.kept) // 20_000, 1)]
    draws, weights, ranks = first.kept[heaviest], first.weights[heaviest], []
    for each in parameters:
        _, places = np.unique(each.values[draws], return_inverse=True)
        masses = np.bincount(places, weights)
        ranks.append((np.cumsum(masses) - masses / 2)[places])
    covariances = np.cov(ranks, aweights=weights, bias=True)
    scale = np.sqrt(np.outer(np.diag(covariances), np.diag(covariances)))
    return np.divide(covariances, scale, out=np.zeros_like(scale), where=scale > 1e-20)


def _draw_pair(axes: Axes, pair: Pair, most: int) -> None:
    """A systematic resample, so that the density of dots is that of the weight."""
    across, up, correlation = pair
    draws = across.kept[np.unique(resampled(across.weights, most))]
    set_view(axes, across.supported, up.supported)
    axes.set_xlabel(across.title, color=INK)
    axes.set_ylabel(up.title, color=INK)
    size = 3 if len(draws) < 150 else 1.7 if size_of(axes)[0] > 1.3 else 1.2
    marks.dots(axes, _jittered(across, draws), _jittered(up, draws), BLUE, size)
    colour = INK if abs(correlation) >= _CLEAR_CORRELATION else MUTED
    axes.set_title(f"{correlation:+.2f}".replace("-", MINUS), loc="right", color=colour, size=7)


def _jittered(each: Sampled, draws: Ints) -> Floats:
    """A discrete parameter's dots are spread a little, or they would hide each other."""
    values = each.values[draws]
    if each.levels is None or len(each.levels) < 2:
        return values
    rng = np.random.default_rng(list(each.name.encode()))
    return values + np.diff(each.levels).min() * rng.uniform(-0.25, 0.25, len(draws))
