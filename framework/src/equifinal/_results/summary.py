"""A result in a few figures: the content of `summary.json`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from .._arrays import Floats, Ints
from .._contracts.measure import merit
from .bounds import STANDARD_PROBABILITIES, quantile_name
from .cautions import cautions
from .plain_values import as_json
from .quantiles import weighted_quantiles
from .skill import skill

if TYPE_CHECKING:
    from .result import Result

LEAST_EFFECTIVE_SIZE = 20
EXIT_STATUS = {"done": 0, "rejected": 3, "not converged": 4}


def summarise(result: Result) -> dict[str, Any]:
    ensemble, sampling = result.ensemble, result.sampling
    size = sampling.size_of(ensemble)
    problems = list(sampling.problems)
    if not ensemble.has_weight.any():
        status, size = "rejected", 0.0
    else:
        if not size >= LEAST_EFFECTIVE_SIZE * (1 - 1e-9):
            problems.append(
                f"The effective size is {size:.1f}, and bounds need {LEAST_EFFECTIVE_SIZE}. "
                "Make more runs, narrow the priors, or relax the criteria."
            )
        if all(np.isnan(quantiles).all() for quantiles in result.bands.quantiles.values()):
            problems.append("No row has bounds, since too many of the runs have no value there.")
        status = "not converged" if problems else "done"
    draws, weights = ensemble.members
    summary = {
        "status": status,
        "problems": problems,
        "cautions": [] if status == "rejected" else list(cautions(result)),
        "runs": sampling.runs,
        "draws": len(ensemble),
        "failed": sum(sampling.failures.values()),
        "failures": dict(sampling.failures),
        "behavioural": int(ensemble.behavioural.sum()),
        "zero_weight": int(ensemble.behavioural.sum() - ensemble.has_weight.sum()),
        "effective_size": size,
        "probability_sample": result.record["target"]["ratio"] != "none",
        **skill(result, held_out=False),
        **({"validation": skill(result, held_out=True)} if result.data.held_out.any() else {}),
        "parameters": _parameters(result, draws, weights),
        **({"structures": _structures(result)} if "structures" in result.record["study"] else {}),
        **({"last_rows": last} if status != "rejected" and (last := _last_rows(result)) else {}),
        "best": _best(result),
        "diagnostics": sampling.diagnostics,
        "analyses": {name: x.summary for name, x in result.findings.items() if x.summary},
    }
    return as_json(summary)


def _parameters(result: Result, draws: Ints, weights: Floats) -> dict[str, dict[str, float]]:
    """Each is summarised over the structures that have it."""
    diagnostics, figures = result.sampling.parameter_diagnostics, {}
    for name, values in result.ensemble.parameters.items():
        has = ~np.isnan(values[draws])
        figures[name] = {**_moments(values[draws][has], weights[has]), **diagnostics.get(name, {})}
    return figures


def _structures(result: Result) -> dict[str, Any]:
    ensemble, (draws, weights), figures = result.ensemble, result.ensemble.members, {}
    for number, structure in enumerate(result.record["study"]["structures"]):
        own, members = ensemble.structures == number, ensemble.structures[draws] == number
        parameters = _parameters(result, draws[members], weights[members])
        figures[structure["name"]] = {
            "probability": structure["probability"],
            "share": weights[members].sum(),
            "draws": own.sum(),
            "behavioural": ensemble.behavioural[own].sum(),
            "parameters": {
                name: each
                for name, each in parameters.items()
                if not np.isnan(ensemble.parameters[name][own.argmax()])
            },
        }
    return figures


def _last_rows(result: Result) -> list[dict[str, Any]]:
    """The bounds of unobserved outputs at the end of each experiment or period, where a total or
    a peak stands. Without experiments, those of the outputs that never change."""
    data, bands, last = result.data, result.bands, dict[str, int]()
    groups = list(data.labels.values())
    if data.periods is not None:
        groups.append(np.strings.add("period ", data.periods.astype(str)))
    outputs = [
        output
        for output, quantiles in bands.quantiles.items()
        if output not in data.observed_outputs and (groups or not np.ptp(quantiles, 0).any())
    ]
    without_noise = attrs.evolve(bands, quantiles={**bands.quantiles, **bands.noise_free})
    times = data.times[data.warmup :]
    for row in range(len(times)) if outputs else ():
        experiment = ", ".join(labels[data.warmup + row] for labels in groups)
        if times[row] >= times[last.setdefault(experiment, row)]:
            last[experiment] = row
    return [
        {"output": output, "experiment": experiment}
        | {quantile_name(p): without_noise.at(output, p)[row] for p in STANDARD_PROBABILITIES}
        for output in outputs
        for experiment, row in last.items()
    ]


def _moments(values: Floats, weights: Floats) -> dict[str, float]:
    names = ["mean", "sd", *map(quantile_name, STANDARD_PROBABILITIES)]
    if not len(values):
        return dict.fromkeys(names, math.nan)
    # A power of 2 changes no digit, and keeps the squares of huge or tiny values in range.
    scale = np.ldexp(0.5, np.frexp(np.abs(values).max())[1])
    mean = np.average(values / scale, weights=weights)
    sd = math.sqrt(np.average((values / scale - mean) ** 2, weights=weights))
    quantiles = weighted_quantiles(values, weights, STANDARD_PROBABILITIES)
    return dict(zip(names, [mean * scale, sd * scale, *quantiles], strict=True))


def _best(result: Result) -> dict[str, Any] | None:
    """The likeliest behavioural draw, or else the likeliest at all; the first score breaks ties."""
    ensemble = result.ensemble
    draws = np.flatnonzero(ensemble.behavioural if ensemble.behavioural.any() else ~ensemble.failed)
    if not len(draws):
        return None
    draws = draws[ensemble.log_likelihood[draws] == ensemble.log_likelihood[draws].max()]
    name = result.leading_score
    merits = merit(ensemble.scores[name][draws], result.direction(name))
    return result.described(draws[merits.argmax()])
