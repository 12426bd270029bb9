"""Pointwise log-likelihoods and predictive replicates, in the groups where ArviZ looks."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from equifinal import Finding, Floats, Ints, Result, Workbench

MOST_VALUES = 1_000_000
"""In one group: draws times observations."""

_NEGLIGIBLE_TERM = 1e-12

_RUNS = 1024


def formal_scores(result: Result, workbench: Workbench) -> list[str]:
    """Those that weigh the draws. None, if the draws are no sample of a distribution."""
    if not result.is_probability_sample:
        return []
    return [
        name for name in result.record["study"]["likelihood"] if workbench.measures[name].formal
    ]


def log_likelihood(result: Result, workbench: Workbench) -> Finding | None:
    """Every draw's term for every observation."""
    scores, ensemble = formal_scores(result, workbench), result.ensemble
    if not _has_chains(result) or affordable_draws(result, workbench, scores) < len(ensemble):
        return None
    terms = {name: workbench.pointwise(name, np.arange(len(ensemble))) for name in scores}
    # ArviZ makes NaN of terms that differ by less than rounding, as a sure non-detect's do.
    terms = {name: np.where(np.abs(x) < _NEGLIGIBLE_TERM, 0, x) for name, x in terms.items()}
    return Finding(arrays=by_output(result, workbench, terms, ensemble.chains, unscored=0))


def posterior_predictive(result: Result, workbench: Workbench) -> Finding | None:
    """What each draw would have had observed. Chains are thinned evenly if they are too long."""
    scores, chains = formal_scores(result, workbench), result.ensemble.chains
    most = affordable_draws(result, workbench, scores) // chains if _has_chains(result) else 0
    if not most:
        return None
    length = len(result.ensemble) // chains
    kept = np.arange(0, length, -(-length // most))
    draws = np.add.outer(np.arange(chains) * length, kept).ravel()
    arrays = by_output(result, workbench, _replicates(workbench, scores, draws), chains)
    return Finding(arrays={"draw": (("draw",), kept), **arrays})


def affordable_draws(result: Result, workbench: Workbench, scores: list[str]) -> int:
    outputs = _outputs_of(result, workbench, scores).values()
    count = sum(int(result.judged_cells(name).sum()) for elements in outputs for name in elements)
    return MOST_VALUES // count if count else 0


def _outputs_of(result: Result, workbench: Workbench, scores: Iterable[str]) -> dict[str, Any]:
    """With all their observed elements, of which these scores may cover only some."""
    covered = {name for score in scores for name in workbench.observations(score).output_names}
    return {x: names for x, names in result.observed_elements.items() if covered & set(names)}


def by_output(
    result: Result,
    workbench: Workbench,
    by_score: Mapping[str, Floats],
    chains: int,
    unscored: float = np.nan,
) -> dict[str, Any]:
    """Each score's `(draws, cells)` as each output's `(chain, draw, observations)`.

    These match `observed_data`, whose observations that no likelihood covers get `unscored`.
    """
    arrays, outputs = {}, _outputs_of(result, workbench, by_score)
    draws = max(map(len, by_score.values()), default=0)
    rows = {
        name: result.data.cells[name].rows[result.judged_cells(name)]
        for elements in outputs.values()
        for name in elements
    }
    tables = {name: np.full((draws, len(rows[name])), float(unscored)) for name in rows}
    for score, values in by_score.items():
        cells = workbench.observations(score)
        edges = cells.outputs.searchsorted(np.arange(len(cells.output_names) + 1))
        for name, own in zip(cells.output_names, map(slice, edges, edges[1:]), strict=True):
            tables[name][:, np.isin(rows[name], cells.rows[own])] = values[:, own]
    for output, elements in outputs.items():
        table = np.hstack([tables[name] for name in elements])
        variable = f"{output}_" if output in ("chain", "draw") else output
        dimensions = "chain", "draw", f"{output}_dim_0"
        arrays[variable] = dimensions, table.reshape(chains, -1, table.shape[1])
    return arrays


def _replicates(workbench: Workbench, scores: list[str], draws: Ints) -> dict[str, Floats]:
    """A child of the generator, whose own numbers may have drawn the parameters."""
    (rng,) = workbench.rng().spawn(1)
    return {name: workbench.replicates(name, draws, rng) for name in scores}


def _has_chains(result: Result) -> bool:
    return bool(result.ensemble.chains and result.ensemble.has_weight.all())


def prior_predictive(result: Result, workbench: Workbench) -> dict[str, Finding]:
    """Replicates from the priors, their bounds, and the share of observations in those."""
    scores = formal_scores(result, workbench)
    if not (scores and workbench.cheap):
        return {}
    draws, coverage = np.arange(_RUNS), {}
    prior = workbench.from_priors(_RUNS)
    bounds, kept = prior.bounds(draws), draws[: affordable_draws(result, workbench, scores)]
    replicates = _replicates(prior, scores, kept) if len(kept) else {}
    under_priors = attrs.evolve(result, bands=bounds)
    for output in (x for name in scores for x in workbench.observations(name).output_names):
        low, observed, high = under_priors.against_bounds(output)
        coverage[output] = np.mean((low <= observed) & (observed <= high))
    quantiles = np.stack(list(bounds.quantiles.values()))
    arrays = {
        "output": (("output",), np.array(list(bounds.quantiles), dtype=object)),
        "probability": (("probability",), bounds.probabilities),
        "quantiles": (("output", "row", "probability"), quantiles),
    }
    drawn = by_output(result, workbench, replicates, 1)
    return {
        "prior_predictive": Finding({"runs": _RUNS, "coverage": coverage}, arrays=drawn),
        "prior_bounds": Finding(arrays=arrays),
    }
