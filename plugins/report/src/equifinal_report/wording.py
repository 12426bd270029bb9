"""Numbers, names and lists, as a sentence or a table shows them."""

import math
import numbers
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

MINUS = "\N{MINUS SIGN}"
DASH = "\N{EN DASH}"
BAND = f"5{DASH}95%"


def number(value: float | None, digits: int = 3) -> str:
    """With so many significant digits, or as many as stand before the point."""
    if value is None or math.isnan(value):
        return DASH
    if math.isinf(value):
        return MINUS * (value < 0) + "\N{INFINITY}"
    if value == 0:
        return "0"
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    if -4 <= int(power) < max(7, digits):
        text = f"{value:,.{max(digits - 1 - int(power), 0)}f}"
    else:
        text = f"{_without_zeros(mantissa)}e{int(power)}"
    return text.replace("-", MINUS)


def round_number(value: float, digits: int = 12) -> str:
    """With no trailing zeros, for a value that was chosen and not measured."""
    needed = len(_without_zeros(f"{abs(value):.{digits - 1}e}".partition("e")[0]).replace(".", ""))
    return number(value, needed)


def _without_zeros(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text


def to_precision(value: float | None, spread: float | None) -> str:
    """With the digits that show a difference of a tenth of `spread`, and at least two."""
    if not value or not spread or not math.isfinite(value) or not math.isfinite(spread):
        return number(value)
    decimals = 1 - math.floor(math.log10(spread))
    rounded = round(float(value), decimals) or value
    digits = math.floor(math.log10(abs(rounded))) + decimals + 1
    return number(rounded, min(digits, 15)) if digits >= 2 else number(value, 2)


def cell(value: Any) -> str:
    """Any value, as a table shows it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return DASH if value is None else str(value)
    return f"{value:,}" if isinstance(value, numbers.Integral) else number(float(value), 4)


def estimate(value: float | None, error: float | None) -> str:
    """A value with its error, if that is known."""
    if error is None:
        return to_precision(value, 1)
    return "\N{NO-BREAK SPACE}".join([to_precision(value, error), "±", number(error, 2)])


def percent(share: float | None, decimals: int = 1) -> str:
    """Never rounded to none or all unless it is."""
    if share is None or math.isnan(share):
        return DASH
    least = 10.0**-decimals
    if 0 < 100 * share < least:
        return f"{round_number(100 * share, 2)}%" if share > 1e-6 else "<0.0001%"
    if 1e-9 < 100 * (1 - share) < least:
        return f">{100 - least:.{decimals}f}%"
    return f"{100 * share:.{decimals}f}".removesuffix(".0") + "%"


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def isolated(name: object) -> str:
    """A name in a sentence. One that runs from right to left must not reorder its neighbours."""
    text = str(name)
    if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text):
        return f"\N{FIRST STRONG ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}"
    return text


def shortened(text: str, most: int = 50) -> str:
    """At `most` so many characters. Names mostly differ at their ends, so the middle goes."""
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"


def listing(items: Sequence[object], most: int = 6) -> str:
    """`a, b and c`, or past `most`, `a, b and 7 more`."""
    words = [isolated(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def moment(time: Any) -> str:
    """A date, with its time of day if it has one, or a number."""
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="auto")).replace("T", " ")
    return round_number(float(time), 6)
