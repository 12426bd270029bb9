"""The matrix of a formula's terms, which formulaic lays out from the factors' values."""

import math
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec
from formulaic.parser.types import Factor, Term
from formulaic.transforms import C

from equifinal import Bools, Floats, InputError, shown
from equifinal_fit import level_name

from .expressions import Categories
from .formulas import explained, factor_value
from .inputs import require_size


class Terms:
    """Expands inputs into terms. The first rows it sees fix the levels, knots and centres."""

    def __init__(
        self, terms: list[Term], intercept: bool, learned: dict[str, Any] | None = None
    ) -> None:
        self.learned = learned or {"levels": {}, "states": {}}
        self._factors = {_key(factor): factor for term in terms for factor in term.factors}
        self._terms = [[_key(factor) for factor in term.factors] for term in terms]
        self._intercept = intercept

    def expand(self, columns: dict[str, Any], rows: int) -> tuple[list[str], Floats]:
        """The terms' names and values. A row with a level that was never fitted is NaN."""
        values, widths, unseen = {}, {}, np.zeros(rows, dtype=bool)
        for key, factor in self._factors.items():
            with explained(f"the term {shown(factor.expr)}", list(columns)):
                found = factor_value(factor, columns, self.learned["states"])
                if isinstance(found, pd.Categorical):
                    found = Categories(found)
                if isinstance(found, Categories):
                    values[key], widths[key], absent = self._coded(key, found)
                    unseen |= absent
                else:
                    values[key], widths[key] = _numeric(found, rows)
        require_size(rows, sum(math.prod(widths[key] for key in term) for term in self._terms))
        with explained("the formula", list(columns)), np.errstate(all="ignore"):
            built = self._spec().get_model_matrix(pd.DataFrame(index=range(rows)), context=values)
        names = list(built.model_spec.column_names[self._intercept :])
        matrix = np.array(built, dtype=float).reshape(rows, -1)[:, self._intercept :]
        matrix[unseen] = np.nan
        return names, matrix

    def _coded(self, key: str, found: Categories) -> tuple[Any, int, Bools]:
        present = pd.Categorical(found.values).remove_unused_categories()
        present = present.rename_categories(level_name)
        if key not in self.learned["levels"]:
            if len(present.categories) == len(present) > 10:
                raise InputError("every row has a level of its own. Leave this column out.")
            self.learned["levels"][key] = list(present.categories)
        levels = self.learned["levels"][key]
        if isinstance(getattr(found.contrast, "base", None), int | float):
            found.contrast.base = level_name(found.contrast.base)
        known = present.set_categories(levels)
        return C(pd.Series(known), found.contrast), len(levels), known.isna()

    def _spec(self) -> ModelSpec:
        constant = [Term([Factor("1", eval_method="literal")])] * self._intercept
        looked_up = [Term(Factor(key, eval_method="lookup") for key in t) for t in self._terms]
        formula = Formula.from_spec(constant + looked_up, ordering="none")
        return ModelSpec(formula=formula, output="numpy", na_action="ignore")


def _key(factor: Factor) -> str:
    """The factor's name, quoted where formulaic would take it for the intercept."""
    return f"`{factor.expr}`" if factor.expr in ("1", "Intercept") else factor.expr


def _numeric(values: Any, rows: int) -> tuple[Any, int]:
    if isinstance(values, dict):
        return values, len(values)
    if np.ndim(values) == 2:
        return values, values.shape[1]
    if np.shape(values) != (rows,):
        raise InputError("it does not give a number for each row.")
    return np.asarray(values, dtype=float), 1
