"""A panel a parameter: its distribution, its dotty plot and its trace."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from equifinal import Floats, InputError, Ints, Result, effective_size, merit

from ..drawing import marks
from ..drawing.axis import set_x, set_y
from ..drawing.lettering import fitted, fitted_apart
from ..drawing.sheet import panels_across, size_of, small_multiples, without_y_axis
from ..drawing.style import ACCENT, BAND_BLUE, BLUE, GREY, MUTED, colour, styled
from ..sampled import Sampled, sampled
from ..spans import Span, suits_log
from ..terms import check_name, structures, weighted_name
from ..wording import BAND, number

_DOTS_A_FIGURE = 14_000


@styled()
def distributions(result: Result, parameters: Sequence[str] | None = None) -> Figure:
    """Each parameter's behavioural or posterior distribution, against its prior."""
    every = [each for each in some_parameters(result, parameters) if len(each.kept)]
    if not every:
        raise InputError("every run was rejected, so there is no distribution to draw.")
    sheet, panels = small_multiples([each.title for each in every], below=0.34)
    priors = [_draw_distribution(axes, each) for axes, each in zip(panels, every, strict=True)]
    key: dict[str, Artist] = {weighted_name(result): marks.band_key(BAND_BLUE)}
    if any(priors):
        name = "prior" if result.summary["probability_sample"] else "all runs"
        key[name] = marks.line_key(MUTED)
    sheet.key(key | {f"median and {BAND}": marks.line_key(BLUE)})
    return sheet


def _draw_distribution(axes: Axes, each: Sampled) -> bool:
    """Returns whether it had a prior to draw."""
    span, edges = each.supported, _edges(each)
    masses = np.histogram(each.values[each.kept], edges, weights=each.weights)[0]
    prior = _prior_masses(each, edges)
    top = max(masses.max(), 0 if prior is None else min(prior.max(), 2 * masses.max())) or 1
    set_x(axes, span)
    axes.set_ylim(-0.1 * top, 1.05 * top)
    without_y_axis(axes)
    if each.levels is None:
        axes.fill_between(edges, np.r_[masses, 0], step="post", color=BAND_BLUE, linewidth=0)
    else:
        width = 0.7 * np.diff(each.levels).min(initial=(span.high - span.low) / 3)
        axes.bar(each.levels, masses, width, color=BAND_BLUE, linewidth=0)
    if prior is not None and each.levels is not None:
        axes.hlines(prior, each.levels - width / 2, each.levels + width / 2, MUTED, linewidth=0.8)
    elif prior is not None:
        middles = np.r_[edges[0], (edges[1:] + edges[:-1]) / 2, edges[-1]]
        marks.line(axes, middles, np.pad(prior, 1, "edge"), MUTED, 0.8)
    low, median, high = (each.figures[name] for name in ("q05", "q50", "q95"))
    marks.line(axes, np.array([low, high]), np.full(2, -0.045 * top), BLUE, 1.2)
    marks.dots(axes, np.array([median]), np.array([-0.045 * top]), BLUE, 4)
    return prior is not None


def _edges(each: Sampled) -> Floats:
    span = each.supported
    if each.levels is not None:
        return np.r_[each.levels[0] - 1e-9, (each.levels[1:] + each.levels[:-1]) / 2, span.high]
    size = min(effective_size(each.weights), each.result.summary["effective_size"] or math.inf)
    bins = int(np.clip(1.6 * size ** (1 / 3), 8, 40))
    if each.prior and each.prior.whole and not span.log:
        # Bins that hold unequal counts of whole numbers would look like a comb.
        step = math.ceil((span.high - span.low) / bins)
        return np.arange(math.ceil(span.low) - 0.5, span.high + step, step)
    return span.edges(bins)


def _prior_masses(each: Sampled, edges: Floats) -> Floats | None:
    """The runs themselves show what constraints leave of a prior, if they were drawn from it."""
    result = each.result
    constrained = structures(result)[each.structure]["constraints"]
    if each.prior and not constrained and result.summary["probability_sample"]:
        return np.diff(each.prior.cdf(edges))
    if not result.record["target"]["targeted"] and not result.ensemble.chains:
        return np.histogram(each.values[each.draws], edges)[0] / len(each.draws)
    return np.diff(each.prior.cdf(edges)) if each.prior else None


@styled()
def dotty(
    result: Result, parameters: Sequence[str] | None = None, score: str | None = None
) -> Figure:
    """One score against each parameter, a dot a run (Beven and Binley, 1992).

    It shows a sample of the runs, and the best in each thin slice of the parameter, so that the
    upper edge is exact. The worst runs are out of view.
    """
    every, ensemble = some_parameters(result, parameters), result.ensemble
    score = result.leading_score if score is None else score
    check_name(score, list(ensemble.scores), "score")
    scores = ensemble.scores[score]
    span = _score_span(result, score)
    merits = np.nan_to_num(merit(scores, result.direction(score)), nan=-np.inf)
    in_view = (span.low <= scores) & (scores <= span.high)
    titles, shape = [each.title for each in every], 1.35 if len(every) <= 10 else 0.8
    sheet, panels = small_multiples(titles, left=0.62, gap=0.2, shape=shape)
    most, best = min(_DOTS_A_FIGURE // len(every), 1500), result.summary["best"]
    size = 1.5 if in_view.sum() > 500 else 2.6
    for index, (axes, each) in enumerate(zip(panels, every, strict=True)):
        first = index % panels_across(len(every)) == 0
        set_x(axes, each.searched)
        set_y(axes, span, labelled=first)
        axes.set_ylabel(fitted(score, size_of(axes)[1]) * first)
        shown = _shown_runs(each, each.draws[in_view[each.draws]], merits, most)
        for kept, shade in ((False, GREY), (True, BLUE)):
            draws = shown[ensemble.behavioural[shown] == kept]
            marks.dots(axes, each.values[draws], scores[draws], shade, size)
        if best and best["draw"] in each.draws:
            marks.dots(axes, each.values[[best["draw"]]], scores[[best["draw"]]], ACCENT, 4.5)
    kinds = {
        "behavioural": (BLUE, ensemble.behavioural.any()),
        "rejected": (GREY, (in_view & ~ensemble.behavioural).any()),
        "best run": (ACCENT, True),
    }
    sheet.key({name: marks.dot_key(shade) for name, (shade, shown) in kinds.items() if shown})
    return sheet


def _score_span(result: Result, name: str) -> Span:
    """The behavioural runs, and the better of the rest."""
    scores, direction = result.ensemble.scores[name], result.direction(name)
    usable = np.abs(scores) < 1e100
    if not usable.any():
        return Span(0, 1)
    merits, scores = merit(scores[usable], direction), scores[usable]
    top, near, middle, far = np.quantile(merits, [1, 0.75, 0.5, 0.1], method="lower")
    floor = max(far, top - 4 * (top - near)) if top > near else far
    kept = merits[result.ensemble.behavioural[usable]]
    if 0 < len(kept) < len(merits):
        least = np.quantile(kept, 0.02, method="lower")
        floor = min(max(floor, top - 5 * (top - least)) if top > least else middle, least)
    shown = scores[merits >= floor]
    return Span.around(shown, suits_log(*np.quantile(shown, [0, 0.5, 1])))


def _shown_runs(each: Sampled, draws: Ints, merits: Floats, most: int) -> Ints:
    if len(draws) <= most:
        return draws
    slices = most // 10
    places = np.nan_to_num(each.searched.place(each.values[draws]), nan=0).clip(0, 1)
    bins = (places * slices).astype(int)
    tops = np.full(slices + 1, -np.inf)
    np.maximum.at(tops, bins, merits[draws])
    leaders = np.flatnonzero(merits[draws] == tops[bins])
    edge = draws[leaders[np.unique(bins[leaders], return_index=True)[1]]]
    kept = each.result.ensemble.behavioural[draws]
    # Rare behavioural runs are the ones to see.
    return np.unique(np.r_[edge, marks.spaced(draws, most), marks.spaced(draws[kept], most // 8)])


@styled()
def trace(result: Result, parameters: Sequence[str] | None = None) -> Figure:
    """Each chain's draws in the order they were made, thinned. Chains that agree overlap."""
    chains = result.ensemble.chains
    if not chains:
        raise InputError("this result has no chains, so there is no trace to draw.")
    every = some_parameters(result, parameters)
    across = 3 if len(every) < 13 else 4
    sheet, panels = small_multiples(
        [each.title for each in every], most_across=across, left=0.5, gap=0.52, tallest=0.95
    )
    order = _in_order_of_steps(result)[:12]
    length = order.shape[1]
    places = marks.spaced(np.arange(length), min(_DOTS_A_FIGURE // len(every) // len(order), 200))
    titles = fitted_apart([each.title for each in every], size_of(panels[0])[0] - 0.65)
    for axes, each, title in zip(panels, every, titles, strict=True):
        set_x(axes, Span(0, length, whole=True))
        set_y(axes, each.supported)
        for chain, draws in enumerate(order):
            values = marks.in_reach(axes, each.values[draws[places]])
            axes.plot(places, values, color=colour(chain), linewidth=0.45, alpha=0.75)
        if (r_hat := each.figures.get("r_hat")) is not None:
            axes.set_title(title, loc="left")
            shade = MUTED if r_hat < 1.01 else ACCENT
            axes.set_title(f"R-hat {number(r_hat, 4)}", loc="right", color=shade, fontsize=7)
    sheet.key({f"chain {x + 1}": marks.line_key(colour(x)) for x in range(min(chains, 8))})
    return sheet


def _in_order_of_steps(result: Result) -> Ints:
    """`(chains, draws)`. An ensemble sampler stores each walker's path whole, one after another."""
    ensemble, walkers = result.ensemble, result.sampling.diagnostics.get("walkers", 1)
    draws = np.arange(len(ensemble)).reshape(ensemble.chains, -1)
    if not isinstance(walkers, int) or walkers < 1 or draws.shape[1] % walkers:
        return draws
    return draws.reshape(len(draws), walkers, -1).transpose(0, 2, 1).reshape(len(draws), -1)


def some_parameters(result: Result, names: Sequence[str] | None) -> list[Sampled]:
    every = sampled(result, [names] if isinstance(names, str) else names)
    if not every:
        raise InputError("no parameter was sampled, so there is none to draw.")
    return every
