"""Observations that say only "under the limit", which a density must not take as measured."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from .._arrays import Floats
from .._contracts.measure import FormalMeasure
from .._errors import InputError, blamed
from .dataset import Dataset
from .scores import Score


class NonDetects(NamedTuple):
    output: str
    values: Floats
    """What they were read as: the limit, or what a derived column made of it."""
    limit: float
    """The table's `detection_limit`."""


def check_censored(score: Score, dataset: Dataset, every: Sequence[NonDetects]) -> None:
    cells, _ = score.cells(dataset)
    with blamed(score.used):
        least, _ = cast(FormalMeasure, score.measure).recordable(cells)
    for output, values, limit in (x for x in every if x.output in score.outputs):
        own = (cells.outputs == score.outputs.index(output)) & np.isin(cells.values, values)
        unconverted = (least == limit) & (cells.values != limit)
        for cell in np.flatnonzero(own & ((least < cells.values) | unconverted))[:1]:
            value, converted = float(cells.values[cell]), cells.values[cell] != limit
            harm = "censor at the unconverted limit" if unconverted[cell] else "take it as measured"
            setting = repr(value).removesuffix(".0") if len(values) == 1 else "a column of limits"
            raise InputError(
                f"this stands at the detection limit{', as derived' * bool(converted)}, and "
                f"{score.used} would {harm}. Give that measure censored_below = {setting}.",
                cells.place(cell),
            )
