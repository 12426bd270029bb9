"""One form for all the levels of a category, with constants of their own where they differ."""

import math

import numpy as np

from ..algebra.skeletons import generalised
from ..fitting.budget import Budget
from ..fitting.curves import Curves
from ..fitting.data import Data
from ..fitting.families import fit_family, tied
from ..trees import Node, by_level, constant


def level_means(data: Data, category: int, levels: int) -> Node:
    """A level that these rows lack starts from the mean of all."""
    codes, weights = data.x[category].astype(int), (data.w / data.w.max()) ** 2
    means = np.bincount(codes, weights * data.y, levels) / np.bincount(codes, weights, levels)
    return by_level(category, np.nan_to_num(means, nan=data.mean))


def fitted_by_level(formula: Node, data: Data, category: int, levels: int, budget: Budget) -> Node:
    """The formula's skeleton fitted to each level, with what does not vary among them tied."""
    rows = data.take(np.argsort(data.x[category], kind="stable"))
    codes, starts = np.unique(rows.x[category], return_index=True)
    curves = Curves(rows, category, np.append(starts, len(rows)), codes[:, None], len(rows))
    general = generalised(formula)
    family = fit_family(general, general.constants(), {}, curves, data.resolution, budget)
    if not math.isfinite(family.curve_rss.sum()):
        return formula
    family = tied(family, data.resolution, budget)
    changes = {
        each: by_level(category, np.interp(range(levels), codes, values))
        if k < family.local
        else constant(values[0])
        for k, (each, values) in enumerate(family.values().items())
    }
    return general.substitute(changes).transform()
