"""A result in a few figures: the content of `summary.json`."""

import math
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
import orjson

from .._arrays import Floats, Ints
from .._errors import survived
from .._registry import registry
from .contents import STANDARD_PROBABILITIES, Contents, quantile_name
from .ensemble import effective_size, normalised
from .quantiles import weighted_quantiles

_LEAST_SIZE = 20


def summarise(result: Contents) -> dict[str, Any]:
    ensemble, sampling = result.ensemble, result.sampling
    rejected = not ensemble.has_weight.any()
    has_bounds = ensemble.shows_uncertainty and not rejected
    size = 0.0 if rejected else sampling.size_of(ensemble)
    problems = [*sampling.problems, *(_problems(result, size) if has_bounds else ())]
    problems += [problem for found in result.findings.values() for problem in found.problems]
    evidence, by_structure = _evidence(result)
    summary = {
        "status": "rejected" if rejected else "not converged" if problems else "done",
        "problems": problems,
        "cautions": list(_cautions(result)) if has_bounds else [],
        "kind": ensemble.kind,
        "runs": sampling.runs,
        "draws": len(ensemble),
        "failed": sum(sampling.failures.values()),
        "failures": dict(sampling.failures),
        "behavioural": ensemble.behavioural.sum(),
        "zero_weight": np.sum(ensemble.behavioural & (ensemble.log_likelihood == -np.inf)),
        "effective_size": size if ensemble.kind == "sample" else None,
        "probability_sample": result.is_probability_sample,
        **evidence,
        **_skill(result, held_out=False),
        **({"validation": _skill(result, held_out=True)} if result.data.held_out.any() else {}),
        "parameters": _parameters(result, *ensemble.weighted_runs, sampling.parameter_diagnostics),
    }
    if "structures" in result.record["study"]:
        summary["structures"] = dict(_structures(result, by_structure))
    if has_bounds and (last_rows := _last_rows(result)):
        summary["last_rows"] = last_rows
    summary["best"] = _best(result) if result.has_best else None
    summary["diagnostics"] = sampling.diagnostics
    summary["analyses"] = {name: x.summary for name, x in result.findings.items() if x.summary}
    return as_json(summary)


def as_json(value: Any) -> Any:
    """NumPy's numbers and arrays become Python's, NaN and infinity become None, and an integer
    beyond 64 bits, which many readers refuse, becomes a float."""
    match value.tolist() if hasattr(value, "tolist") else value:
        case Mapping() as named:
            return {str(as_json(name)): as_json(each) for name, each in named.items()}
        case list() | tuple() as items:
            return [as_json(each) for each in items]
        case float() as number:
            return number if math.isfinite(number) else None
        case int() as whole if whole.bit_length() > 63:
            return float(whole) if abs(whole) <= sys.float_info.max else None
        case str() as text:
            return text.encode(errors="replace").decode()
        case other:
            return orjson.loads(orjson.dumps(other))


def _problems(result: Contents, size: float) -> Iterator[str]:
    if result.ensemble.kind == "sample" and not size >= _LEAST_SIZE * (1 - 1e-9):
        yield (
            f"The effective size is {size:.1f}, and bounds need {_LEAST_SIZE}. "
            "Make more runs, narrow the priors, or relax the criteria."
        )
    if all(np.isnan(quantiles).all() for quantiles in result.bands.quantiles.values()):
        yield "No row has bounds, since too many of the runs have no value there."


def _cautions(result: Contents) -> Iterator[str]:
    for listing in registry().listings("caution"):
        with survived(f'the caution "{listing.name}"'):
            yield from listing.load()(result)


@np.errstate(all="ignore")
def _skill(result: Contents, held_out: bool) -> dict[str, dict[str, float]]:
    """There is none if one observation has no bounds: the rest would flatter the model."""
    figures: dict[str, Any] = {x: {} for x in ("coverage", "below", "above", "width", "crps")}
    for output in result.tested_outputs:
        low, observed, high = result.against_bounds(output, held_out)
        below, above = observed < low, observed > high
        crps = result.of_cells(output, result.bands.crps)[result.judged_cells(output, held_out)]
        terms = ~below & ~above, below, above, high - low, crps
        known = len(low) and not np.isnan(low).any()
        for by_output, values in zip(figures.values(), terms, strict=True):
            by_output[output] = values.mean() if known else math.nan
    return figures


def _evidence(result: Contents) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """The study's and each structure's, where they are known. An unknown error is NaN."""
    structures = result.record["study"].get("structures", [{"probability": 1.0}])
    priors = np.log([structure["probability"] for structure in structures])
    names, keys = result.structure_names, ("log_evidence", "log_evidence_error")
    known = dict(_mean_weights(result, priors))
    known |= zip(names, result.sampling.evidence.values(), strict=False)
    by_structure = {name: dict(zip(keys, known[name], strict=True)) for name in known}
    if known.keys() != set(names):
        return {}, by_structure
    logs, errors = np.array([known[name] for name in names], dtype=float).T
    shares = normalised(priors + logs)
    error = math.hypot(*(shares * errors)[shares > 0]) if shares.any() else math.nan
    return dict(zip(keys, [np.logaddexp.reduce(priors + logs), error], strict=True)), by_structure


def _mean_weights(result: Contents, priors: Floats) -> Iterator[tuple[str, Any]]:
    """The mean weight is the evidence if the ratio is normalised and the likelihood a density.

    Its error is that which independent draws would have. Steered ones are far from that, and
    a few tell no variance.
    """
    ensemble, record = result.ensemble, result.record
    formal = {record["scores"][name]["formal"] for name in record["study"]["likelihood"]}
    if ensemble.kind == "sample" and record["target"]["ratio"] == "normalised" and formal == {True}:
        for number, name in enumerate(result.structure_names):
            logs = ensemble.log_weights[ensemble.structures == number]
            size = effective_size(normalised(logs))
            known = size >= _LEAST_SIZE and not record["target"]["targeted"]
            error = math.sqrt(max(1 / size - 1 / len(logs), 0)) if known else math.nan
            mean = np.logaddexp.reduce(logs) - math.log(len(ensemble))
            yield name, (mean - priors[number], error)


def _structures(result: Contents, evidence: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    ensemble, (draws, weights) = result.ensemble, result.ensemble.weighted_runs
    for number, structure in enumerate(result.record["study"]["structures"]):
        own, weighted = ensemble.structures == number, ensemble.structures[draws] == number
        names = result.described(own.argmax())["parameters"]
        chained = result.sampling.chained.get(structure["name"], {})
        diagnostics = chained.get("parameter_diagnostics", result.sampling.parameter_diagnostics)
        within = normalised(ensemble.log_weights[own])  # Its share may be too small for a float.
        kept = np.flatnonzero(own)[within > 0]
        parameters = _parameters(result, kept, within[within > 0], diagnostics)
        figures = {
            "probability": structure["probability"],
            "share": weights[weighted].sum() if ensemble.shows_uncertainty else None,
            "draws": own.sum(),
            "behavioural": ensemble.behavioural[own].sum(),
            **{key: chained[key] for key in ("chains", "effective_size") if chained},
            **evidence.get(structure["name"], {}),
            "parameters": {name: parameters[name] for name in names},
        }
        yield structure["name"], figures


def _parameters(
    result: Contents, draws: Ints, weights: Floats, diagnostics: Mapping[str, Any]
) -> dict[str, dict[str, float]]:
    """Each is summarised over the structures that have it."""
    figures = {}
    for name, values in result.ensemble.parameters.items():
        has = ~np.isnan(values[draws]) & result.ensemble.shows_uncertainty
        figures[name] = {**_moments(values[draws][has], weights[has]), **diagnostics.get(name, {})}
    return figures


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


def _last_rows(result: Contents) -> list[dict[str, Any]]:
    """The bounds of unobserved outputs at the end of each experiment or period, where a total or
    a peak stands. Without experiments, those of the outputs that never change."""
    data, bands, last = result.data, result.bands, dict[str, int]()
    groups, observed = list(data.labels.values()), set(data.observed_outputs)
    if data.periods is not None:
        groups.append(np.strings.add("period ", data.periods.astype(str)))
    outputs = [
        output
        for output in result.outputs
        if output in data.cells
        and output not in observed
        and (groups or not np.ptp(bands.quantiles[output], 0).any())
    ]
    without_noise = attrs.evolve(bands, quantiles={**bands.quantiles, **bands.noise_free})
    if not outputs:
        return []
    times = data.times[data.warmup :]
    for row in range(len(times)):
        experiment = ", ".join(labels[data.warmup + row] for labels in groups)
        if times[row] >= times[last.setdefault(experiment, row)]:
            last[experiment] = row
    return [
        {"output": output, "experiment": experiment}
        | {quantile_name(p): without_noise.at(output, p)[row] for p in STANDARD_PROBABILITIES}
        for output in outputs
        for experiment, row in last.items()
    ]


def _best(result: Contents) -> dict[str, Any]:
    draw = result.ensemble.best(result.leading_score, result.direction(result.leading_score))
    return result.described(draw) | {"log_likelihood": result.ensemble.log_likelihood[draw]}
