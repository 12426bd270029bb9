"""Users' names and levels, as text to show."""

from typing import Any

import numpy as np


def level_name(value: Any) -> str:
    """Levels match by name, so 3 is the same level whether a reader made it 3, 3.0 or "3"."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if whole else value)


def shortened(text: str, most: int = 50) -> str:
    """At `most` so many characters. Names mostly differ at their ends, so the middle goes."""
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"
