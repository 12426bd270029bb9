"""Options whose entries are tables of keys, or for short only the value of the main key."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import attrs

from equifinal import InputError, did_you_mean
from equifinal_equations import fault


@contextmanager
def keys_for(kind: Any, name: str, given: Any, meaning: str) -> Iterator[dict[str, Any]]:
    """The arguments of `kind` after its `name`. The first is the main one, with this `meaning`.

    Any error within names the entry, by the `TITLE` of its kind.
    """
    known = [field.name for field in attrs.fields(kind)[1:] if not field.kw_only]
    keys = dict(given) if isinstance(given, Mapping) else {known[0]: given}
    try:
        for key in keys:
            if key not in known:
                raise InputError(f'there is no key "{key}". {did_you_mean(key, known)}')
        if known[0] not in keys:
            raise InputError(f'"{known[0]}" is missing: {meaning}.')
        yield keys
    except InputError as error:
        raise fault(error.problem, kind.TITLE.format(name)) from None
