"""Getting the kernels ready, from numba's cache or else by compiling them."""

from functools import cache

import numpy as np

from equifinal_report import uncollected

from ..algebra.trees import constant
from .budget import Budget
from .data import Data
from .design import Design
from .formulas import fit_formula


@cache
def load_kernels() -> None:
    """Called before a search's clock starts, so that compiling takes none of its time."""
    one = np.ones(1)
    with uncollected():
        fit_formula(constant(), Data(Design(np.ones((1, 1)), ()), one, one, 1.0), Budget(1))
