"""What analyses read from a result: its sampler, its models, and some runs' series."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from equifinal import Floats, Ints, Result, Workbench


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


def is_targeted(result: Result) -> bool:
    return bool(result.record["target"]["targeted"])


def on_rows(workbench: Workbench, draws: Ints, rows: Ints) -> Floats:
    """`(rows, outputs, draws)`, for rising rows that count from the end of the warm-up."""
    return np.concatenate(
        [
            window[rows[(first <= rows) & (rows < first + len(window))] - first]
            for first, window in workbench.windows(draws)
        ]
    )


def rows_after_warmup(result: Result) -> int:
    return len(result.data) - result.data.warmup
