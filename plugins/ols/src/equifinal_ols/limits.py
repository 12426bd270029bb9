"""The largest problem that is accepted."""

from equifinal import InputError

MOST_TERMS = 2_000
MOST_CELLS = 2_000_000_000


def require_size(rows: int, terms: int) -> None:
    if terms > MOST_TERMS:
        raise InputError(
            f"this makes {terms:,} terms, and at most {MOST_TERMS:,} can be fitted. "
            "Use fewer columns, or leave out one that has very many levels."
        )
    if rows * terms > MOST_CELLS:
        raise InputError(f"{rows:,} rows of {terms:,} terms exceed {MOST_CELLS:,} values.")
