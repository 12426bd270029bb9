"""Two parameters at a time: where one makes up for the other."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from equifinal import Floats, InputError, Ints, Result, resampled

from ..drawing import marks
from ..drawing.axis import set_x, set_y
from ..drawing.lettering import fitted_apart
from ..drawing.sheet import WIDTH, Sheet, align_left, size_of, small_multiples
from ..drawing.style import BLUE, INK, MUTED, styled
from ..sampled import Sampled, correlations, sampled
from ..terms import finding
from ..wording import MINUS
from .parameters import some_parameters

MOST_IN_A_CORNER = 6
Pair = tuple[Sampled, Sampled, float]


@styled()
def pairs(result: Result, parameters: Sequence[str] | None = None) -> Figure:
    """Every pair of parameters, with draws taken by weight, and their rank correlation.

    By default, at most the six most correlated, of the structure with the most weight.
    """
    groups = _by_structure(result, parameters)
    every = max(groups, key=lambda group: result.ensemble.weights[group[0].kept].sum())
    matrix = correlations(every)
    if parameters is None:
        strongest = np.abs(matrix - np.eye(len(every))).max(axis=1)
        chosen = np.sort(np.argsort(-strongest, kind="stable")[:MOST_IN_A_CORNER])
        every, matrix = [every[i] for i in chosen], matrix[np.ix_(chosen, chosen)]
    count, left, gap = len(every) - 1, 0.66, 0.16
    pitch = min((WIDTH - left) / count, 3.0)
    down = min(0.8 * pitch, 2.3)
    sheet, draws = Sheet(count * down + 0.46), _by_weight(every[0], min(12_000 // count**2, 1200))
    for column, row in itertools.combinations(range(len(every)), 2):
        place = (left + column * pitch, gap + (row - 1) * down, pitch - gap, down - gap)
        axes = sheet.panel(*place)
        pair = (every[column], every[row], matrix[row, column])
        _draw_pair(axes, pair, every, draws, x_labelled=row == count, y_labelled=column == 0)
    align_left(sheet.axes[:count])
    return sheet


@styled()
def interactions(result: Result, count: int = 3) -> Figure:
    """The pairs of parameters that depend most on each other among the behavioural runs."""
    by_name = {(result.structure_names[x.structure], x.name): x for x in sampled(result)}
    strongest = finding(result, "interactions").summary["pairs"][:count]
    sheet, panels = small_multiples(
        [""] * len(strongest), most_across=3, left=0.62, gap=0.72, below=0.44, top=0
    )
    for axes, each in zip(panels, strongest, strict=True):
        across, up = (by_name[each["structure"], name] for name in each["parameters"])
        pair = (across, up, each["correlation"] or 0)
        _draw_pair(
            axes,
            pair,
            list(by_name.values()),
            _by_weight(across, 1200),
            x_labelled=True,
            y_labelled=True,
        )
    return sheet


def ranked_pairs(result: Result) -> list[Pair]:
    """Each with its rank correlation, the strongest first."""
    every = []
    for group in _by_structure(result, None):
        matrix = correlations(group)
        places = itertools.combinations(range(len(group)), 2)
        every += [(group[i], group[j], float(matrix[i, j])) for i, j in places]
    return sorted(every, key=lambda pair: -abs(pair[2]))


def _by_structure(result: Result, names: Sequence[str] | None) -> list[list[Sampled]]:
    every = [each for each in some_parameters(result, names) if len(each.kept)]
    groups = [list(group) for _, group in itertools.groupby(every, lambda each: each.structure)]
    if not any(len(group) > 1 for group in groups):
        raise InputError("pairs need two sampled parameters, and runs with weight.")
    return [group for group in groups if len(group) > 1]


def _by_weight(each: Sampled, count: int) -> Ints:
    """A systematic resample, so that the density of dots is that of the weight."""
    return each.kept[np.unique(resampled(each.weights, max(count, 300)))]


def _draw_pair(
    axes: Axes,
    pair: Pair,
    among: Sequence[Sampled],
    draws: Ints,
    x_labelled: bool,
    y_labelled: bool,
) -> None:
    across, up, correlation = pair
    width, height = size_of(axes)
    set_x(axes, across.supported)
    set_y(axes, up.supported)
    axes.xaxis.set_visible(x_labelled)
    axes.yaxis.set_visible(y_labelled)
    axes.set_xlabel(_label(across, among, width), color=INK)
    axes.set_ylabel(_label(up, among, height), color=INK)
    size = 3 if len(draws) < 150 else 1.7 if width > 1.5 else 1.2
    marks.dots(axes, _shaken(across, draws), _shaken(up, draws), BLUE, size)
    text = f"{correlation:+.2f}".replace("-", MINUS)
    shade = INK if abs(correlation) >= 0.3 else MUTED
    axes.text(1, 1.01, text, transform=axes.transAxes, ha="right", va="bottom", color=shade, size=7)


def _label(each: Sampled, among: Sequence[Sampled], inches: float) -> str:
    titles = [other.title for other in among]
    return fitted_apart(titles, inches)[titles.index(each.title)]


def _shaken(each: Sampled, draws: Ints) -> Floats:
    """A discrete parameter's dots are spread a little, or they would hide each other."""
    values = each.values[draws]
    if each.levels is None or len(each.levels) < 2:
        return values
    rng = np.random.default_rng(list(each.name.encode()))
    return values + np.diff(each.levels).min() * rng.uniform(-0.25, 0.25, len(draws))
