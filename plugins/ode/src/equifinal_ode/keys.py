"""Options that are a table of keys, or for short only the value of the main one."""

from collections.abc import Mapping
from typing import Any

import attrs

from equifinal import InputError, did_you_mean


def keys_for(kind: type, given: Any, meaning: str) -> dict[str, Any]:
    """The arguments of `kind` after its name. The first is the main one, with this `meaning`."""
    known = [field.name for field in attrs.fields(kind)[1:] if not field.kw_only]
    keys = dict(given) if isinstance(given, Mapping) else {known[0]: given}
    for key in keys:
        if key not in known:
            raise InputError(f'there is no key "{key}". {did_you_mean(key, known)}')
    if known[0] not in keys:
        raise InputError(f'"{known[0]}" is missing: {meaning}.')
    return keys
