"""The criteria, as the report's sentences name them."""

from collections.abc import Mapping
from typing import Any

from equifinal_report.wording import isolated, listing, round_number


def phrase(criterion: Mapping[str, Any], score: str) -> str | None:
    name = isolated(criterion.get("measure") or score)
    match criterion:
        case {"use": "threshold", "min": low, "max": high}:
            return f"{round_number(float(low))} ≤ {name} ≤ {round_number(float(high))}"
        case {"use": "threshold", "min": low}:
            return f"{name} ≥ {round_number(float(low))}"
        case {"use": "threshold", "max": high}:
            return f"{name} ≤ {round_number(float(high))}"
        case {"use": "best-fraction", "fraction": fraction}:
            return f"best {round_number(100 * fraction)}% by {name}"
        case {"use": "best-count", "count": count}:
            return f"best {count:,} by {name}"
        case {"use": "limits", "measures": names}:
            return "within the limits" + f" of {listing(names)}" * bool({*names} - {"limits"})
    return None
