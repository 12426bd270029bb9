"""The cells that a study can fit as censored, and a learner cannot."""

from equifinal_tables.reading.numbers import ABOVE_LIMIT, NON_DETECT


def is_limit(cell: str) -> bool:
    """Whether a cell gives a bound in place of a measurement, as `<0.05`, `BLQ` and `>200` do."""
    return bool(NON_DETECT.fullmatch(cell) or ABOVE_LIMIT.match(cell))
