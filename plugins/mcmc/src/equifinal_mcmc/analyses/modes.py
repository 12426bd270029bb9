"""The posterior's modes: groups of draws that its valleys part, each with its share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from equifinal import (
    Finding,
    Floats,
    Ints,
    ParameterSpace,
    Result,
    Workbench,
    effective_size,
    resampled,
    text_table,
    weighted_quantiles,
)

from .predictive import formal_scores
from .valleys import LEAST_SIZE, Sample

FIGURES = ("mean", "sd", "q05", "q50", "q95")

_MOST_POINTS = 4000
_MOST_ROWS, _MOST_NAMED = 40, 3


def modes(result: Result, workbench: Workbench) -> Finding | None:
    """Where there are several modes: each one's share and parameters, and each draw's mode."""
    ensemble = result.ensemble
    by_mcmc = result.is_probability_sample and result.record["target"]["ratio"] == "unnormalised"
    if not (by_mcmc or formal_scores(result, workbench)) or not ensemble.has_weight.any():
        return None
    efficiency = min(result.sampling.size_of(ensemble) / ensemble.kish_size, 1)
    runs, weights = ensemble.weighted_runs
    numbers, found = np.zeros(len(ensemble), np.int64), []
    for structure, space in enumerate(workbench.spaces.values()):
        own = ensemble.structures[runs] == structure
        if not (own.any() and space.names):
            continue
        name = result.structure_names[structure]
        kish = effective_size(weights[own] / weights[own].max())
        size = result.sampling.chained.get(name, {}).get("effective_size", efficiency * kish)
        draws = np.flatnonzero((ensemble.structures == structure) & (ensemble.weights > 0))
        for number, members in enumerate(_members(result, space, draws, size, workbench.rng()), 1):
            numbers[members] = number
            share, error = _share(result, members, runs[own], weights[own], efficiency)
            mode = {"structure": name, "mode": number, "share": share, "share_error": error}
            found.append(mode | {"parameters": _parameters(result, space, members)})
    if not found:
        return None
    return Finding({"modes": found}, _text(result, found), {"mode": (("draw",), numbers)})


def _members(
    result: Result, space: ParameterSpace, draws: Ints, size: float, rng: np.random.Generator
) -> list[Ints]:
    """The draws of each mode, the heaviest first, unless there is only one."""
    ensemble = result.ensemble
    if size < 2 * LEAST_SIZE:
        return []
    picks = resampled(ensemble.weights[draws], min(int(2 * size), _MOST_POINTS))
    picked, _ = ensemble.distinct(draws[picks])
    values = ensemble.values(picked, space.names)
    scale = _Scale(space, values)
    log_density = ensemble.log_likelihood[picked] + scale.log_prior(values)
    sample = Sample(scale.points(values, rng), log_density, min(size / len(picked), 1))
    if len(groups := sample.groups(np.arange(len(picked)))) == 1:
        return []
    runs, places = ensemble.distinct(draws)
    points = scale.points(ensemble.values(runs, space.names), rng)
    members = [draws[group.holds(points)[places]] for group in groups]
    return sorted(members, key=lambda each: -ensemble.weights[each].sum())


def is_on_log_scale(prior: object) -> bool:
    return str(prior).startswith(("lognormal(", "loguniform("))


class _Scale:
    """Where valleys are sought: on the log scale if the prior is stated on it, and with each
    value of a discrete parameter spread over the step to its neighbours."""

    def __init__(self, space: ParameterSpace, values: Floats) -> None:
        self._space, priors = space, list(space.priors.values())
        self._logged = [is_on_log_scale(x) for x in priors]
        self._discrete = [i for i, x in enumerate(priors) if x.discrete]
        listed = (i for i in self._discrete if not priors[i].whole or "choice(" in str(priors[i]))
        self._levels = {i: np.unique(values[:, i]) for i in listed}
        self._unit = np.where(self._logged, 1, np.abs(values).max(axis=0).clip(min=1e-300))
        self._unit[self._discrete] = 1

    def points(self, values: Floats, rng: np.random.Generator) -> Floats:
        points = values / self._unit
        points[:, self._logged] = np.log(values[:, self._logged])
        for column, levels in self._levels.items():
            points[:, column] = levels.searchsorted(values[:, column])
        points[:, self._discrete] += rng.random((len(points), len(self._discrete))) - 0.5
        return points

    def log_prior(self, values: Floats) -> Floats:
        return self._space.log_prior(values) + np.log(values[:, self._logged]).sum(axis=1)


def _share(
    result: Result, members: Ints, runs: Ints, weights: Floats, efficiency: float
) -> tuple[float, float]:
    """With its Monte Carlo error: from the chains' visits to the mode, or else from the weights."""
    ensemble, weights = result.ensemble, weights / weights.sum()
    inside = np.zeros(len(ensemble))
    inside[members] = 1
    share = float(weights @ inside[runs])
    if (chains := result.chains(ensemble.structures[runs[0]])).size:
        from .. import diagnostics  # SciPy is slow to load, and one mode has no need of it.

        size = diagnostics.effective_size(diagnostics.halves(inside[chains]))
        return share, math.sqrt(share * (1 - share) / size)
    return share, math.sqrt(np.sum((weights * (inside[runs] - share)) ** 2) / efficiency)


def _parameters(result: Result, space: ParameterSpace, members: Ints) -> dict[str, Any]:
    weights, figures = result.ensemble.weights[members], {}
    weights = weights / weights.sum()
    for name in space.names:
        values = result.ensemble.parameters[name][members]
        mean, unit = weights @ values, np.abs(values).max() or 1.0
        sd = unit * math.sqrt(weights @ ((values - mean) / unit) ** 2)
        quantiles = weighted_quantiles(values, weights, [0.05, 0.5, 0.95])
        figures[name] = dict(zip(FIGURES, [mean, sd, *quantiles], strict=True))
    return figures


def by_structure(found: Sequence[Mapping[str, Any]]) -> dict[str, list[Mapping[str, Any]]]:
    names = dict.fromkeys(mode["structure"] for mode in found)
    return {name: [mode for mode in found if mode["structure"] == name] for name in names}


def most_different(found: Sequence[Mapping[str, Any]]) -> list[str]:
    """One structure's parameters, first those whose medians differ most for their spreads."""

    def separation(name: str) -> float:
        low, middle, high = (
            np.array([mode["parameters"][name][key] for mode in found]) for key in FIGURES[2:]
        )
        return float(np.ptp(middle) / np.mean(high - low)) if np.ptp(middle) else 0.0

    with np.errstate(divide="ignore"):
        return sorted(found[0]["parameters"], key=separation, reverse=True)


def table_rows(found: Sequence[Mapping[str, Any]], most: int) -> list[tuple[Any, str, bool]]:
    """At most so many of one structure's: a mode, a parameter, and whether it is the first."""
    chosen = set(most_different(found)[: max(most // len(found), 2)])
    names = [name for name in found[0]["parameters"] if name in chosen]
    return [(mode, name, name == names[0]) for mode in found for name in names][:most]


def _text(result: Result, found: Sequence[Mapping[str, Any]]) -> str:
    tables = []
    for structure, own in by_structure(found).items():
        rows = []
        for mode, name, first in table_rows(own, _MOST_ROWS):
            about = [str(mode["mode"]), f"{mode['share']:.1%}", f"{mode['share_error']:.2%}"]
            figures = map(float, mode["parameters"][name].values())
            rows.append([*(about if first else [""] * 3), name, *figures])
        title = f"mode of {structure}" if len(result.structure_names) > 1 else "mode"
        table = text_table([title, "share", "error", "parameter", *FIGURES], rows)
        rest = len(own) * len(own[0]["parameters"]) - len(rows)
        tables.append(table + f"\nFor {rest:,} more, see summary.json." * bool(rest))
    return "\n\n".join(tables)


def several_modes(result: Result) -> Iterator[str]:
    """Says that the overall figures of the parameters mix several modes."""
    finding = result.findings.get("modes")
    for structure, own in by_structure(finding.summary["modes"] if finding else []).items():
        whose = f" of {structure}" * (len(result.structure_names) > 1)
        shares = [f"{mode['share']:.1%}" for mode in own]
        held = f"from {shares[-1]} to {shares[0]}" if len(own) > _MOST_NAMED else _listed(shares)
        between = [name for name in most_different(own) if _mean_is_in_none(own, name)]
        none = "neither" if len(own) == 2 else "none of them"
        mixed = f": the mean lies in {none} for {_listed(between)}" if between else ""
        yield (
            f"The posterior{whose} has {len(own):,} modes, which hold {held} of it. The overall "
            f"means and intervals mix them{mixed}. Quote each mode's own."
        )


def _mean_is_in_none(found: Sequence[Mapping[str, Any]], name: str) -> bool:
    mean = sum(mode["share"] * mode["parameters"][name]["mean"] for mode in found)
    every = [mode["parameters"][name] for mode in found]
    # A mode's own mean may lie outside its interval, as with a heavy tail.
    return not any(min(x["q05"], x["mean"]) <= mean <= max(x["q95"], x["mean"]) for x in every)


def _listed(words: list[str]) -> str:
    if len(words) > _MOST_NAMED + 1:
        words = [*words[:_MOST_NAMED], f"{len(words) - _MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
