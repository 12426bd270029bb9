"""What a result's record says of its models and criteria."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from equifinal import Result

_STRUCTURE_KEYS = ("name", "probability", "parameters", "constraints")


@attrs.frozen
class Structure:
    model: Mapping[str, Any]
    parameters: Mapping[str, Any]
    """Each prior, or the number that fixes the parameter."""

    @classmethod
    def of(cls, result: Result, number: int) -> "Structure":
        study = result.record["study"]
        if "structures" not in study:
            return cls(study["model"], study["parameters"])
        keys = study["structures"][number]
        return cls({x: keys[x] for x in keys if x not in _STRUCTURE_KEYS}, keys["parameters"])

    def layers(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The name and other options of the model, and of each that it wraps."""
        layer: Any = self.model
        while isinstance(layer, Mapping) and "use" in layer:
            yield short_name(layer), {x: layer[x] for x in layer if x not in ("use", "model")}
            layer = layer.get("model")


def short_name(keys: Mapping[str, Any]) -> str:
    return keys["use"].removeprefix("glue/")
