"""A result in a few figures: the content of `summary.json`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._contracts.arrays import Floats
from .._contracts.measure import merit
from .bounds import STANDARD_PROBABILITIES, quantile_name
from .quantiles import weighted_quantiles

if TYPE_CHECKING:
    from .result import Result

LEAST_EFFECTIVE_SIZE = 20
EXIT_STATUS = {"done": 0, "rejected": 3, "not converged": 4}


def summarise(result: Result) -> dict[str, Any]:
    ensemble, sampling, data = result.ensemble, result.sampling, result.data
    size = ensemble.kish_size if sampling.effective_size is None else sampling.effective_size
    problems = list(sampling.problems)
    if not ensemble.weighty.any():
        status, size = "rejected", 0.0
    else:
        if not size >= LEAST_EFFECTIVE_SIZE * (1 - 1e-9):
            problems.append(
                f"The effective size is {size:.1f}, and bounds need {LEAST_EFFECTIVE_SIZE}. "
                "Make more runs, narrow the priors, or relax the criteria."
            )
        status = "not converged" if problems else "done"
    draws, weights = ensemble.members
    summary = {
        "status": status,
        "problems": problems,
        "runs": sampling.runs,
        "draws": len(ensemble),
        "failed": sum(sampling.failures.values()),
        "failures": dict(sampling.failures),
        "behavioural": int(ensemble.behavioural.sum()),
        "zero_weight": int(ensemble.behavioural.sum() - ensemble.weighty.sum()),
        "effective_size": size,
        "probability_sample": result.record["target"]["ratio"] != "none",
        "coverage": {
            output: result.bands.coverage(output, observed[data.warmup :])
            for output, observed in data.observed.items()
        },
        "parameters": {
            name: {
                **_moments(values[draws], weights),
                **sampling.parameter_diagnostics.get(name, {}),
            }
            for name, values in ensemble.parameters.items()
        },
        "best": _best(result),
        "diagnostics": dict(sampling.diagnostics),
    }
    return _without_nan(summary)


def _moments(values: Floats, weights: Floats) -> dict[str, float]:
    names = ["mean", "sd", *map(quantile_name, STANDARD_PROBABILITIES)]
    if not len(values):
        return dict.fromkeys(names, math.nan)
    mean = np.sum(weights * values)
    sd = math.sqrt(np.sum(weights * (values - mean) ** 2))
    quantiles = weighted_quantiles(values[None], weights, np.array(STANDARD_PROBABILITIES))[0]
    return dict(zip(names, map(float, [mean, sd, *quantiles]), strict=True))


def _best(result: Result) -> dict[str, Any] | None:
    """The likeliest behavioural draw, or else the likeliest at all; the first score breaks ties."""
    ensemble = result.ensemble
    draws = np.flatnonzero(ensemble.behavioural if ensemble.behavioural.any() else ~ensemble.failed)
    if not len(draws):
        return None
    draws = draws[ensemble.log_likelihood[draws] == ensemble.log_likelihood[draws].max()]
    name = next(iter(result.record["study"]["likelihood"] or ensemble.scores))
    draw = draws[merit(ensemble.scores[name][draws], result.record["directions"][name]).argmax()]
    return {
        "draw": int(draw),
        "run": int(ensemble.run_ids[draw]),
        "parameters": {name: float(values[draw]) for name, values in ensemble.parameters.items()},
        "scores": {name: float(scores[draw]) for name, scores in ensemble.scores.items()},
    }


def _without_nan(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
