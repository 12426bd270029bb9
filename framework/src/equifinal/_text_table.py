"""Aligned columns, and figures, for the terminal."""

from collections.abc import Sequence
from typing import Any


def text_table(heads: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Names stand left, in the first column; figures stand right, to four digits."""
    from rich.cells import cell_len

    lines = [list(heads), *([_formatted(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def aligned(line: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        return "  ".join([line[0] + gaps[0], *map(str.__add__, gaps[1:], line[1:])])

    return "\n".join(map(aligned, lines))


def _formatted(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if 1e3 <= abs(cell) < 1e9 else f"{cell:.4g}"
    return "" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)


def duration(seconds: float) -> str:
    """Seconds as text, in the largest unit that they fill: 90 gives `1.5 minutes`."""
    units = {"days": 86400, "hours": 3600, "minutes": 60, "s": 1, "ms": 1e-3}
    unit, length = next((x for x in units.items() if seconds >= x[1]), ("microseconds", 1e-6))
    return f"{seconds / length:,.1f} {unit}"
