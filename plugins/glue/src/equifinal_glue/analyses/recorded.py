"""What a result records of its sampler, models, criteria and runs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from equifinal import Result

_STRUCTURE_KEYS = ("name", "probability", "parameters", "constraints")


def layers(result: Result, structure: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and other options of a structure's model, and of each model that it wraps."""
    study = result.record["study"]
    layer: Any = study.get("model")
    if "structures" in study:
        keys = study["structures"][structure]
        layer = {x: keys[x] for x in keys if x not in _STRUCTURE_KEYS}
    while isinstance(layer, Mapping) and "use" in layer:
        yield short_name(layer), {x: layer[x] for x in layer if x not in ("use", "model")}
        layer = layer.get("model")


def short_name(keys: Mapping[str, Any]) -> str:
    return keys["use"].removeprefix("glue/")


def from_chains(result: Result) -> bool:
    """Revised chains are no longer laid out as such, but keep their own effective size."""
    return result.sampling.effective_size is not None


def is_probability_sample(result: Result) -> bool:
    return result.record["target"]["ratio"] != "none"


def is_targeted(result: Result) -> bool:
    return bool(result.record["target"]["targeted"])


def described(result: Result, draw: int) -> dict[str, Any]:
    """One run, as summaries give it."""
    ensemble = result.ensemble
    values = {name: column[draw] for name, column in ensemble.parameters.items()}
    return {
        "draw": draw,
        "structure": result.structure_names[ensemble.structures[draw]],
        "parameters": {name: value for name, value in values.items() if not np.isnan(value)},
        "scores": {name: column[draw] for name, column in ensemble.scores.items()},
    }


def leading_score(result: Result) -> str:
    """The first that weighs the runs, or else the first of all."""
    return next(iter(result.record["study"]["likelihood"] or result.ensemble.scores))
