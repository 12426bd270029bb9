"""What a result records of its sampler, models and criteria."""

from collections.abc import Iterator, Mapping
from typing import Any

from equifinal import Result


def layers(result: Result, structure: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and other options of a structure's model, and of each model that it wraps."""
    layer: Any = result.models[structure]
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
