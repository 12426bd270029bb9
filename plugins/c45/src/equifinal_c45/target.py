"""What a tree predicts: classes, or the grades of a quantity."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from equifinal import Bools, Floats, InputError, Ints, did_you_mean, located
from equifinal_fit import as_numbers, level_name

from .cells import as_array, holds_numbers, is_categorical, level_codes
from .grading import edges_for, grades_of
from .options import TargetGrading

MOST_CLASSES = 1000


@attrs.frozen(eq=False)
class Target:
    """A *label* is a place in `classes`."""

    name: str
    classes: NDArray[Any]  # those that occur, in the declared order, which settles ties
    declared: int  # how many were declared, whether or not they occur
    edges: tuple[float, ...] | None = None  # if numbers are graded to give the classes
    scale: tuple[Any, ...] | None = None  # every grade in order, if they were declared by name
    graded: bool = False

    def sorted_order(self) -> Ints:
        """The labels in the order of scikit-learn's `classes_`, which its metrics rely on."""
        return np.argsort(self.classes)

    def observed(self, y: Any) -> tuple[NDArray[Any], Bools]:
        """The classes of the rows that have one, and which rows those are."""
        cells, known = _known_cells(y)
        if self.edges is None:
            return cells, known
        with located("the target"):
            return grades_of(as_numbers(cells, finite=True), self.edges).astype(int), known

    def labels_of(self, classes: NDArray[Any]) -> Ints:
        """-1 for a class that was not seen in training."""
        labels = {each: label for label, each in enumerate(self.classes.tolist())}
        return np.array([labels.get(each, -1) for each in classes.tolist()], np.int64)

    def grade_numbers(self, classes: Any) -> Floats:
        if self.scale is None:
            return as_numbers(np.asarray(classes), finite=True)
        numbers = {grade: number for number, grade in enumerate(self.scale, 1)}
        try:
            return np.array([numbers[grade] for grade in classes], np.float64)
        except KeyError as error:
            raise InputError(f'"{error.args[0]}" is none of the grades.', "the target") from None

    def to_dict(self) -> dict[str, Any]:
        lists = {"classes": self.classes.tolist(), "edges": self.edges, "scale": self.scale}
        plain = {key: list(map(_to_json, x)) for key, x in lists.items() if x is not None}
        return {"name": self.name, "declared": self.declared, "graded": self.graded} | plain

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        classes, edges, scale = (
            tuple(map(_from_json, saved[key])) if key in saved else None
            for key in ("classes", "edges", "scale")
        )
        typed = _typed(np.array(classes, object))
        return cls(saved["name"], typed, saved["declared"], edges, scale, saved["graded"])


def _to_json(value: Any) -> Any:
    """JSON has no intervals, which are the classes that `pandas.cut` gives."""
    if not isinstance(value, pd.Interval):
        return value
    return {"left": value.left, "right": value.right, "closed": value.closed}


def _from_json(value: Any) -> Any:
    return pd.Interval(**value) if isinstance(value, dict) else value


def learn_target(
    y: Any, weights: Floats, grading: TargetGrading | None
) -> tuple[Target, Bools, NDArray[np.uint16]]:
    """The target, the rows that have a class and a weight, and those rows' labels."""
    cells, known = _known_cells(y)
    name = y.name if isinstance(getattr(y, "name", None), str) else "class"
    with located("the target"):
        require_rows(known, len(weights))
        used, weights = known & (weights > 0), weights[known]
        if not used.any():
            raise InputError("no row has both a class and a weight above zero.")
        edges = None
        if grading is not None and not isinstance(grading, str):
            values = as_numbers(cells, finite=True)
            edges = edges_for(grading, values[weights > 0], weights[weights > 0])
            cells = grades_of(values, edges).astype(int)
        elif not is_categorical(y):
            _require_classes(cells, grading)
        classes, labels = _distinct(cells)
        labels = labels[weights > 0]

    if edges is not None:
        target = Target(name, classes, len(edges) + 1, edges, graded=True)
    elif is_categorical(y):
        target, labels = _as_declared(name, y.dtype, classes, labels, grading is not None)
    else:
        weighted = int(np.count_nonzero(np.bincount(labels)))
        target = Target(name, classes, weighted, graded=grading is not None)
    return target, used, labels.astype(np.uint16)


def class_weights(given: Any, target: Target, labels: Any, weights: Floats) -> Floats:
    """By label, and scaled to leave the rows' total weight as it is: only their ratios count."""
    in_class = np.bincount(labels, weights, len(target.classes))
    if given is None or not len(labels):
        return np.ones(len(in_class))
    if given == "balanced":
        factors = np.divide(1, in_class, out=np.zeros(len(in_class)), where=in_class > 0)
    else:
        names = list(map(level_name, target.classes))
        places = level_codes(names, list(map(level_name, given)))
        factors, named = np.ones(len(names)), ~np.isnan(places)
        for place in places[named & pd.Index(places).duplicated()]:
            raise InputError(f'"{names[int(place)]}" has two weights. Keep one.', "class_weight")
        factors[places[named].astype(int)] = np.array(list(given.values()))[named]
        # As in scikit-learn, a weight is spare, as in a fold, only if every class has its own.
        if named.sum() < min(len(names), len(given)):
            name = level_name(list(given)[named.argmin()])
            raise InputError(f'no class is "{name}". {did_you_mean(name, names)}', "class_weight")
        if not (np.isfinite(factors).all() and factors.min() >= 0 and factors @ in_class > 0):
            raise InputError("give finite weights from 0 up, and not 0 to all.", "class_weight")
        factors /= factors.max()
    return factors * in_class.sum() / (factors @ in_class)


def require_rows(known: Bools, rows: int) -> None:
    if len(known) != rows:
        raise InputError(f"y has {len(known):,} rows, but X has {rows:,}.")


def _as_declared(
    name: str, dtype: Any, classes: NDArray[Any], labels: Ints, graded: bool
) -> tuple[Target, Ints]:
    categories = dtype.categories.tolist()
    places = {category: place for place, category in enumerate(categories)}
    order = np.argsort([places[each] for each in classes.tolist()])
    scale = tuple(categories) if graded or dtype.ordered else None
    target = Target(name, classes[order], len(categories), scale=scale, graded=scale is not None)
    return target, np.argsort(order)[labels]


def _known_cells(y: Any) -> tuple[NDArray[Any], Bools]:
    if y is None:
        raise InputError("a tree requires y to be passed, but the target y is None.")
    if hasattr(getattr(y, "dtype", None), "na_value"):
        y = y.astype(object)  # pandas would make floats of whole numbers that have gaps
    cells = np.asarray(as_array(y))
    cells = cells if cells.ndim == 1 and cells.dtype.kind != "c" else column_or_1d(cells, warn=True)
    known = pd.notna(cells)
    return _typed(cells[known]) if cells.dtype == object else cells[known], known


def _typed(objects: NDArray[Any]) -> NDArray[Any]:
    """Numbers and truth values in their own types, as scikit-learn's metrics need them."""
    typed = pd.Series(objects, dtype=object).infer_objects()
    return typed.to_numpy() if typed.dtype.kind in "biuf" else objects


def _require_classes(cells: NDArray[Any], grading: TargetGrading | None) -> None:
    if not holds_numbers(cells):
        if grading is not None:
            raise InputError("grades must be whole numbers, or a categorical that lists them.")
    elif (fractional := as_numbers(cells, finite=True) % 1 != 0).any():
        raise InputError(
            f"a tree predicts classes, and {cells[fractional][0]} is a continuous value. Set "
            '"target_grades" to a number of grades, or to the edges between them.'
        )


def _distinct(cells: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The classes in sorted order, and each cell's code among them."""
    codes, found = pd.factorize(cells)
    if len({isinstance(each, str) for each in found}) > 1:
        number = next(level_name(each) for each in found if not isinstance(each, str))
        raise InputError(f"classes mix text with values such as {number}. Make them all text.")
    classes, labels = np.unique(found, return_inverse=True)
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"there are {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. If this is a "
            'quantity, set "target_grades".'
        )
    return classes, labels[codes]
