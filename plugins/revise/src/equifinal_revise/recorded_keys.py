"""Looking into the keys of a recorded study, without importing anything that they name."""

import inspect
import json
from collections.abc import Iterator, Mapping
from typing import Any

import equifinal
from equifinal import Option, listings, options_of

CONTRACTS = {
    kind: getattr(equifinal, kind.capitalize())
    for kind in ("sampler", "model", "measure", "criterion", "learner", "executor", "analysis")
}


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)


def declared_options(section: Mapping[str, Any]) -> list[Option]:
    """Those of the class that its `use` is, or of every installed component of that name."""
    use = section.get("use")
    listed = [x for kind in CONTRACTS for x in listings(kind, use)] if isinstance(use, str) else []
    found = [use, *(listing.load() for listing in listed)]
    return [x for each in filter(inspect.isclass, found) for x in options_of(each).values()]


def without_defaults(value: Any, kind: type | None = None) -> Any:
    """Without the options that stand at their defaults, so that a record from before an option
    existed equals one from after. `kind` is the class of a section that has no `use`."""
    if isinstance(value, list):
        return [without_defaults(item, kind) for item in value]
    if not isinstance(value, Mapping):
        return value
    options = options_of(kind).values() if kind else declared_options(value)
    defaults = {(x.name, json.dumps(x.default, default=repr)) for x in options}
    return {k: without_defaults(x) for k, x in value.items() if (k, json.dumps(x)) not in defaults}
