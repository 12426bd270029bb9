"""How much correcting the inputs and the outputs needed."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from equifinal import Finding, Floats, ModelData, Result, Workbench, weighted_quantiles

from ..corrections.inadequacy import Knots
from ..corrections.input_error import multipliers
from ..corrections.wrapping import Term
from .recorded import layers
from .samples import Sample, by_structure

_PROBABILITIES = (0.05, 0.5, 0.95)
_CELLS, _LEAST_RUNS, _MOST_RUNS = 2**20, 100, 4000
_ROWS_AT_ONCE = 2048


def correction(result: Result, workbench: Workbench) -> Finding | None:
    """The multipliers of "input-error" and the correction of "inadequacy", among weighted runs."""
    terms = [terms_of(result, number) for number in range(len(result.structure_names))]
    if not any(terms):
        return None
    most, found = min(max(_CELLS // len(result.data), _LEAST_RUNS), _MOST_RUNS), []
    for sample in by_structure(result, workbench, *result.ensemble.weighted_runs, most):
        alike: dict[tuple[bool, str], list[Term]] = {}
        for term in terms[sample.number]:
            alike.setdefault((isinstance(term, Knots), term.name), []).append(term)
        found += [_described(sample, together) for together in alike.values()]
    if not found:
        return None
    entries, bands = zip(*found, strict=True)
    return Finding(
        {"terms": entries},
        "\n".join(_in_words(entry, len(terms) > 1) for entry in entries),
        {"correction": (("term", "row", "probability"), np.array(bands))},
    )


def terms_of(result: Result, number: int) -> list[Term]:
    """Those that wrap one structure's model."""

    def levels(column: str) -> Sequence[str]:
        return list(dict.fromkeys(result.data.labels[column].tolist()))

    terms: list[Term] = []
    for name, options in layers(result, number):
        if name == "input-error":
            terms += multipliers(levels, **options)
        elif name == "inadequacy":
            terms.append(Knots(options.pop("output", next(iter(result.data.cells))), **options))
    return terms


def _corrections(sample: Sample, terms: list[Term]) -> Iterator[tuple[slice, Floats]]:
    """What these terms do together, some `(rows, runs)` at a time, where 0 is nothing."""
    data, fixed = sample.result.data, sample.space.fixed
    dated = data.times.dtype.kind == "M"
    start = 0.0 if dated else float(data.start)
    bound = ModelData(data.elapsed, data.inputs, data.labels, dated, start=start)

    def column(name: str) -> Floats:
        return np.full(len(sample.draws), fixed[name]) if name in fixed else sample.values(name)

    evaluators = [
        (term.bind(bound), np.column_stack([column(each.name) for each in term.parameters]))
        for term in terms
    ]
    for first in range(data.warmup, len(data), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        parts = [evaluate(own, rows) for evaluate, own in evaluators]
        yield (
            rows,
            sum(parts[1:], parts[0]) if isinstance(terms[0], Knots) else np.prod(parts, axis=0) - 1,
        )


def _described(sample: Sample, terms: list[Term]) -> tuple[dict[str, Any], Floats]:
    """An input's corrections are averaged by its size, so that those of dry days do not count."""
    term, data, weights = terms[0], sample.result.data, sample.weights
    knots = term if isinstance(term, Knots) else None
    counts = np.ones(len(data)) if knots else np.nan_to_num(np.abs(data.inputs[term.name]))
    counts = counts / (counts[data.warmup :].sum() or 1)
    bands, (means, sizes, peaks) = [], np.zeros((3, len(weights)))
    for rows, values in _corrections(sample, terms):
        bands.append(weighted_quantiles(values, weights, _PROBABILITIES))
        means += np.einsum("t,tr->r", counts[rows], values)
        sizes += np.einsum("t,tr->r", counts[rows], np.abs(values, out=values))
        peaks = np.maximum(peaks, values.max(axis=0))

    def spread(values: Floats) -> dict[str, float]:
        quantiles = weighted_quantiles(values, weights, _PROBABILITIES)
        return dict(zip(("q05", "q50", "q95"), quantiles, strict=True))

    entry = {
        "structure": sample.structure,
        "kind": "output" if knots else "input",
        "name": term.name,
        "relative": knots.relative if knots else True,
        "limit": knots.limit if knots else None,
        "mean": spread(means),
        "size": spread(sizes),
        "least": sizes.min(),
        "at_limit": weights[peaks >= 0.9 * knots.limit].sum() if knots else None,
    }
    return entry, np.concatenate(bands)


def _in_words(entry: dict[str, Any], several: bool) -> str:
    show = ("{:.1%}" if entry["relative"] else "{:.3g}").format
    low, middle, high = map(show, entry["size"].values())
    where = f" in {entry['structure']}" * several
    return (
        f"The {entry['kind']} {entry['name']}{where} was corrected by {middle} on average (5-95%: "
        f"{low} to {high}), and by {show(entry['least'])} in the run that needed least."
    )
