"""Grading as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from equifinal import options_of
from equifinal_fit import as_numbers, set_inputs

from .cells import TableEstimator, row_weights
from .columns import in_column, numeric_columns
from .grading import edges_for, grades_of, gradings_by_column
from .options import Gradings
from .target import learn_target


class Grader(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Turn numeric columns into ordered grades 1, 2, 3, ...

    A value on an edge takes the lower grade. Missing values stay missing, other columns pass
    through, and a DataFrame stays a DataFrame.

    Parameters
    ----------
    grades : int, "mdl", list of float, or dict of these by column name
        A number of grades of equal weight, "mdl" for the grades that best tell the classes apart
        (Fayyad and Irani, 1993), or the edges between grades. A single setting applies to every
        numeric column.

    Attributes
    ----------
    edges_ : dict
        The edges of each graded column, by name. An array's columns are x0, x1, ...
    """

    def __init__(self, grades: Gradings = 4) -> None:
        self.grades = grades

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self.__dict__.pop("edges_", None)  # a failed fit must not leave old edges on new columns
        grades = options_of(Grader)["grades"].checked(self.grades)
        table = self._cells(X, reset=True)
        gradings = gradings_by_column(grades, list(table), numeric_columns(table))
        weights = row_weights(sample_weight, len(next(iter(table.values()))))
        used, labels = weights > 0, None
        if y is not None and "mdl" in gradings.values():
            _, used, labels = learn_target(y, weights, None)
        edges = {}
        for name, grading in gradings.items():
            with in_column(name):
                values = as_numbers(table[name], finite=True)[used]
                edges[name] = edges_for(grading, values, weights[used], labels)
        self.edges_ = edges
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        table = self._cells(X, reset=False)
        for name, edges in self.edges_.items():
            with in_column(name):
                table[name] = grades_of(as_numbers(table[name], finite=True), edges)
        if isinstance(X, pd.DataFrame):
            columns = {name: getattr(cells, "array", cells) for name, cells in table.items()}
            return pd.DataFrame(columns, index=X.index).set_axis(X.columns, axis=1)
        return np.column_stack(list(table.values()))

    def to_dict(self) -> dict[str, Any]:
        check_is_fitted(self)
        edges = {name: list(edges) for name, edges in self.edges_.items()}
        return {"edges": edges, "inputs": self._saved_inputs()}

    def restore(self, fitted: dict[str, Any]) -> None:
        self.edges_ = {name: tuple(map(float, edges)) for name, edges in fitted["edges"].items()}
        set_inputs(self, fitted["inputs"])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "edges_")
