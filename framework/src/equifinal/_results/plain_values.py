"""Values as JSON has them, so that a result is the same before it is stored as after."""

from collections.abc import Mapping
from typing import Any

import orjson


def as_json(value: Any) -> Any:
    """NumPy's numbers and arrays become Python's, and NaN and infinity become None."""
    return orjson.loads(orjson.dumps(value, _plain, orjson.OPT_NON_STR_KEYS))


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else value.tolist()
