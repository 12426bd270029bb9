"""Numbers as C spells them, read from many cells at once.

NumPy converts them, but stops at the first cell that is no number. So the cells are sorted out
first, as the columns of a matrix of bytes, in which each step runs along all of them.
"""

import numpy as np

from equifinal import Bools, Floats

from .texts import Bytes, Texts

_LONGEST = 31


def decimals(cells: Texts, mark: str) -> Floats:
    """Each cell's number, or NaN if it is spelled otherwise."""
    batch, place = cells.batch or (cells, slice(None))
    if mark not in batch.decimals:
        values = np.empty(len(batch))
        for part, block in batch.blocks():
            values[part] = _read(block, ord(mark))
        batch.decimals[mark] = values
    return batch.decimals[mark][place].copy()


def _read(cells: Texts, mark: int) -> Floats:
    lengths = (cells.lengths * (cells.lengths <= _LONGEST)).astype(np.uint8)
    matrix = Texts(cells.buffer, cells.starts, lengths).matrix(0)
    valid = _are_numbers(matrix.T.copy(), lengths, mark)
    matrix[_is_exponent_letter(matrix)] = ord("e")
    if mark != ord("."):
        matrix[matrix == mark] = ord(".")
    spelled = matrix.view(f"S{matrix.shape[1]}")[:, 0]
    spelled[~valid] = b"nan"
    with np.errstate(over="ignore", under="ignore"):
        return spelled.astype(np.float64)


def _are_numbers(chars: Bytes, lengths: Bytes, mark: int) -> Bools:
    """Whether each is a sign, digits with at most one mark, and an exponent, and nothing else."""
    places = np.arange(len(chars), dtype=np.uint8)[:, None]
    is_digit, is_mark = chars - ord("0") < 10, chars == mark
    ends, valid = lengths, np.ones(len(lengths), dtype=bool)
    if (is_letter := _is_exponent_letter(chars)).any():
        ends = np.where(is_letter.any(axis=0), (is_letter * places).max(axis=0), lengths)
        signs = _is_sign((chars * (places == ends + 1)).max(axis=0))
        powers = _count(is_digit & (places > ends))
        valid = (ends == lengths) | ((powers > 0) & (ends + 1 + signs + powers == lengths))
        is_digit, is_mark = is_digit & (places < ends), is_mark & (places < ends)
    digits, marks = _count(is_digit), _count(is_mark)
    return valid & (digits > 0) & (marks <= 1) & (_is_sign(chars[0]) + digits + marks == ends)


def _count(found: Bools) -> Bytes:
    return found.view(np.uint8).sum(axis=0, dtype=np.uint8)


def _is_sign(chars: Bytes) -> Bools:
    return (chars == ord("-")) | (chars == ord("+"))


def _is_exponent_letter(chars: Bytes) -> Bools:
    """Fortran's d and D, or e and E."""
    return (chars | 0x20) - ord("d") < 2
