"""Rows are paired by position, which is not what pandas' labels in another order mean."""

from collections.abc import Mapping
from typing import Any

from equifinal import InputError


def check_aligned(named: Mapping[str, Any]) -> None:
    """Refuse a Series or DataFrame that has the first one's row labels in another order."""
    indexes = [(name, x.index) for name, x in named.items() if hasattr(x, "iloc")]
    for name, index in indexes[1:]:
        first, rows = indexes[0]
        if len(index) == len(rows) and not index.equals(rows) and index.isin(rows).all():
            raise InputError(
                f"{name} has the rows of {first} in another order. Align them first, or give an "
                "array to pair them by position."
            )
