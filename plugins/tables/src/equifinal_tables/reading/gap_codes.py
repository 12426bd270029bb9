"""Numbers that stand for gaps, such as -999: declared, or suspected and refused."""

import re

import numpy as np

from equifinal import Bools, Floats, shown

from .cells import CellError, formatted

_SURE_CODES = [-999, -999.9, -999.99, -999.999, -9999, -9999.9, -9999.99, -99999, -999999]
#: Numbers that are taken for codes only where they lie far outside the rest of their column.
_LIKELY_CODES = [-99, -99.9, -99.99, -8888, -32768, 999, 999.9, 9999, 9999.9, 99999, 999999]
_NEGATIVE_CODES = [-1.0, -2.0, -9.0, -9.9, -9.99, -9.999]
_FILL_VALUE = 1e20
_DECIMAL = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf)")


def without_codes(values: Floats, codes: tuple[float | str, ...] | None) -> Floats:
    """`values` with NaN for the declared codes. An infinity or an undeclared code is refused."""
    if numeric := [float(x) for x in codes or () if _DECIMAL.fullmatch(str(x))]:
        values = np.where(_among(values, numeric), np.nan, values)
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if low == -np.inf or high == np.inf:
        problem = "the number is infinite. Correct it, or if it marks a gap, set missing = [inf]."
        raise CellError(np.isinf(values).argmax(), problem)
    # Every code but a lone negative one lies outside these bounds.
    may_hold_codes = low <= -99 or high >= 999 or round(low, 4) in _NEGATIVE_CODES
    if codes != () and may_hold_codes and (suspects := _suspected_codes(values)).any():
        code = formatted(values[suspects.argmax()])
        listed = ", ".join([*map(shown, codes or ()), code])
        raise CellError(
            suspects.argmax(),
            f"{code} looks like a code for a gap. If it is, set missing = [{listed}]; "
            "if it is a real value, set missing = [].",
        )
    return values


def _among(values: Floats, codes: list[float]) -> Bools:
    """Matches also a code that has been through single precision, as in netCDF files."""
    with np.errstate(over="ignore"):
        single = np.array(codes, np.float32)
    return np.isin(values, [*codes, *single[np.isfinite(single)].tolist()])


def _suspected_codes(values: Floats) -> Bools:
    sure, likely = _among(values, _SURE_CODES), _among(values, _LIKELY_CODES)
    huge = np.abs(values) >= _FILL_VALUE
    if not (sure | likely | huge).any():
        return _lone_negative(values)
    rest = values[~(sure | likely | huge | np.isnan(values))]
    if rest.size == 0:
        return sure
    largest = np.abs(rest).max()
    apart = (np.abs(values) > 2 * largest) | ((values < 0) & (rest.min() >= 0))
    fill = huge & (largest < 1e9) & (values[huge] == values[huge][:1]).all()
    return sure | (likely & apart) | fill | _lone_negative(values)


def _lone_negative(values: Floats) -> Bools:
    """A column's only negative value, such as -1 or -9.99, where as far above 0 there are many,
    or such as -777, which dwarfs all the rest."""
    negative = values < 0
    code = np.fmin.reduce(values)
    if code >= 0 or (negative & (values != code)).any():
        return negative & False
    mirrored = np.unique(values[(values >= 0) & (values <= -code)])
    if code <= -99 and code % 1 == 0 and len(mirrored) >= 5 and -code > 10 * np.fmax.reduce(values):
        return negative
    return negative & _among(values, _NEGATIVE_CODES) & (len(mirrored) >= 20)
