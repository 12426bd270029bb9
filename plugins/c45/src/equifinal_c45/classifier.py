"""C4.5 as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from equifinal import Floats, InputError, located
from equifinal_fit import check_aligned, input_names, input_position, set_inputs

from .cells import TableEstimator, row_weights
from .columns import Column, Unseen, encode, learn_columns, level_counts, warn_of
from .conditions import Wording
from .gain_ratios import ratio_lines, ratio_table, restored_candidates
from .grading import grade_errors
from .induction.cases import Cases
from .induction.stages import induce
from .options import Options
from .rules import LabelledRows, Region, Rule, as_rule, generalised, tree_regions
from .target import Target, class_weights, learn_target, require_rows
from .text import description, explanation, tree_text
from .tree import Tree, most_probable, probabilities, restored_tree

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class C45Classifier(Options, ClassifierMixin, TableEstimator):
    """A C4.5 decision tree (Quinlan, 1993 and 1996).

    Text, boolean and categorical columns are nominal, with a branch for each level. Numeric
    columns are cut at thresholds. A row whose value is missing, or is a level that training did
    not see, is shared among the branches. Such levels are named in an `UnseenLevelWarning`.

    Parameters
    ----------
    confidence : float
        The confidence level of pruning, above 0 and at most 0.5. A lower one prunes more.
    min_cases : float
        The weight that at least two branches of a test must get.
    criterion : "gain-ratio" or "gain"
        What picks a test: C4.5's gain ratio, or ID3's plain information gain.
    prune : bool
        Whether to remove the tests that are not expected to help on new rows.
    subtree_raising : bool
        Whether pruning may replace a test by the subtree of its heaviest branch.
    max_depth : int, optional
        The most tests on the way to a leaf.
    min_gap : float
        Values no farther apart than this are never parted. With 0 the tree does not depend on
        units; 1e-5 gives the tolerances of Weka's J48.
    nominal : list of str or int, optional
        Numeric columns that hold codes, by name or by position from 0.
    grades : int, "mdl", list of float, or dict of these by column name, optional
        Turn numeric inputs into grades 1, 2, ...: a number of grades of equal weight, "mdl" for
        those that best tell the classes apart, or the edges between grades.
    target_grades : int, "given" or list of float, optional
        Predict the grade of a quantity: a number of grades of equal weight, the edges between
        grades, or "given" if the target holds grades already. Errors are then told in grades.
    grade_splits : "binary" or "multiway"
        Whether a test of a graded input cuts between two grades, or has a branch for each grade.
    first_split : str or int, optional
        The column that the root tests, whatever its gain, by name or by position from 0.
    class_weight : "balanced" or dict of float by class, optional
        What a row of each class weighs, or "balanced" to give all classes the same total. Only
        the ratios count: `min_cases` and the evidence for pruning stay in rows.

    Attributes
    ----------
    classes_ : array
        The classes that occur, sorted: the columns of `predict_proba`.
    tree_size_, n_leaves_, depth_ : int
        The number of nodes, of leaves, and of tests on the longest path.
    feature_importances_ : array
        Each column's share of the information that the tree's tests gain.
    """

    releases_gil: ClassVar[bool] = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A weight of 3 counts as three rows. Rows with no class or no weight are left out."""
        self.__dict__.pop("tree_", None)  # a failed fit must not leave an old tree on new columns
        options = self._checked_options()
        table = self._cells(X, reset=True)
        weights = row_weights(sample_weight, len(next(iter(table.values()))))
        target, used, labels = learn_target(y, weights, options.target_grades)
        by_class = class_weights(options.class_weight, target, labels, weights[used])
        used[used] = counted = by_class[labels] > 0
        rows, labels = slice(None) if used.all() else used, labels[counted]
        columns, values = learn_columns(table, rows, weights[rows], labels, options)
        weights, unweighting = weights[rows] * by_class[labels], 1 / np.where(by_class, by_class, 1)
        cases = Cases(values, level_counts(columns), labels, weights, unweighting)
        self._adopt(*induce(cases, list(table), target.declared, options), columns, target)
        return self

    def nominal_inputs(self, columns: list[str]) -> list[str]:
        """Those of the columns that `nominal` names."""
        with located("nominal"):
            named = self._checked_options().nominal or ()
            return [columns[input_position(each, columns)] for each in named]

    def predict_proba(self, X: Any) -> Floats:
        """`(rows, classes)`, in the order of `classes_`."""
        return probabilities(self._encode(X), self.tree_)[:, self.target_.sorted_order()]

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class, or grade, of each row."""
        labels = most_probable(probabilities(self._encode(X), self.tree_))
        return self.target_.classes[labels]

    def unseen_levels(self, X: Any) -> Unseen:
        """By column, the levels that training did not see, and how many rows have each."""
        return self._read(X)[1]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that get the right class. `y` is as for `fit`, so not yet graded."""
        data = self._labelled(X, y, sample_weight)
        right = most_probable(probabilities(data.values, self.tree_)) == data.labels
        return float(np.average(right, weights=data.weights))

    def assess(self, y_true: Any, y_predicted: Any) -> str | None:
        """The errors in grades, over and under; None if the classes have no order."""
        check_is_fitted(self)
        if not self.target_.graded:
            return None
        check_aligned({"y_true": y_true, "y_predicted": y_predicted})
        true, known = self.target_.observed(y_true)
        require_rows(known, len(y_predicted))
        numbers = self.target_.grade_numbers
        return str(grade_errors(numbers(true), numbers(np.asarray(y_predicted)[known])))

    def rules(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> list[Rule]:
        """The tree as if-then rules.

        Without rows, they say exactly what the tree says and do not overlap. Given rows, they also
        lose the conditions that those rows do not bear out, are measured on those rows, and come
        in order: where two apply, the earlier decides.
        """
        wording, regions = self._wording(), self._regions()
        if X is not None or y is not None:
            data = self._labelled(X, y, sample_weight)
            regions = generalised(regions, data, self.target_, self._checked_options())
        return [as_rule(region, wording) for region in regions]

    def gain_ratios(self) -> pd.DataFrame:
        """A row for each column at each test, with its scores when that test was chosen."""
        wording = self._wording()
        if self.tree_size_ > 1 and not len(self.candidates_):
            raise InputError("this learner was saved without its gain ratios. Fit it again.")
        table, names = ratio_table(wording, self.candidates_), np.array(input_names(self), object)
        return table.assign(column=names[table["column"]]).drop(columns="next")

    def describe(self) -> str:
        """The tree, its rules, any grades and the gain ratios. A large tree is cut down."""
        text = description(wording := self._wording(), self._regions())
        ratios = ratio_lines(wording, self.candidates_, self.criterion)
        return "\n".join([text, "", *ratios]) if len(self.candidates_) else text

    def tree_text(self) -> str:
        """The whole tree, a line a branch."""
        return tree_text(self._wording())

    def explain(self, row: Any) -> str:
        """The path behind one prediction. `row` is a dict, Series, list or table of one row."""
        wording, values = self._wording(), self._read(self._as_table(row))[0]
        if values.shape[1] != 1:
            raise InputError(f"explain takes one row, not {values.shape[1]:,}.")
        return explanation(wording, values[:, 0], probabilities(values, self.tree_)[0])

    def plot(self, X: Any = None, y: Any = None) -> "Figure":
        """The tree, folded if it is large. Given rows, also their true and predicted classes."""
        from .figure import tree_figure

        wording, confusion = self._wording(), None
        if X is not None and y is not None:
            data, confusion = self._labelled(X, y, None), np.zeros((len(self.classes_),) * 2)
            predicted = most_probable(probabilities(data.values, self.tree_))
            np.add.at(confusion, (data.labels, predicted), data.labels >= 0)
        return tree_figure(wording, confusion)

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        return self.tree_.importances(self.n_features_in_)

    def to_dict(self) -> dict[str, Any]:
        check_is_fitted(self)
        columns = [attrs.asdict(x, filter=lambda _, v: v is not None) for x in self.columns_]
        saved = {"inputs": self._saved_inputs(), "columns": columns}
        saved["candidates"] = np.nan_to_num(self.candidates_).tolist()  # NaN is slow to save.
        return saved | {"target": self.target_.to_dict(), "tree": self.tree_.to_dict()}

    def restore(self, fitted: dict[str, Any]) -> None:
        set_inputs(self, fitted["inputs"])
        columns = tuple(Column(**saved) for saved in fitted["columns"])
        if self.n_features_in_ != len(columns) or input_names(self) != [c.name for c in columns]:
            raise ValueError("its columns do not match its inputs")
        target = Target.from_dict(fitted["target"])
        tree = restored_tree(fitted["tree"], level_counts(columns), len(target.classes))
        candidates = restored_candidates(fitted.get("candidates", ()), tree, level_counts(columns))
        self._adopt(tree, candidates, columns, target)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def _adopt(self, tree: Tree, candidates: Floats, columns: Any, target: Target) -> None:
        self.tree_, self.columns_, self.target_ = tree, columns, target
        self.candidates_ = candidates
        self.classes_ = target.classes[target.sorted_order()]
        self.tree_size_, self.depth_ = len(tree.branches), tree.depth()
        self.n_leaves_ = int(np.sum(tree.branches == 0))

    def _read(self, X: Any) -> tuple[Floats, Unseen]:
        check_is_fitted(self)
        return encode(self.columns_, self._cells(X, reset=False))

    def _encode(self, X: Any) -> Floats:
        values, unseen = self._read(X)
        warn_of(unseen)
        return values

    def _labelled(self, X: Any, y: Any, sample_weight: Any) -> LabelledRows:
        values = self._encode(X)
        classes, known = self.target_.observed(y)
        require_rows(known, values.shape[1])
        weights = row_weights(sample_weight, len(known))[known]
        if not weights.any():
            raise InputError("no row has both a class and a weight above zero.", "the target")
        labels, values = self.target_.labels_of(classes), values.compress(known, axis=1)
        return LabelledRows(values, labels, weights, weights, self.tree_.tolerance)

    def _wording(self) -> Wording:
        check_is_fitted(self)
        return Wording(self.tree_, self.columns_, self.target_)

    def _regions(self) -> list[Region]:
        return tree_regions(self.tree_, level_counts(self.columns_).tolist())

    def _as_table(self, row: Any) -> Any:
        if np.ndim(row) == 2:
            return row
        names, named = input_names(self), hasattr(self, "feature_names_in_")
        if isinstance(row, Mapping) or (named and isinstance(row, pd.Series)):
            if absent := [name for name in names if name not in row]:
                raise InputError(f'the row has no "{absent[0]}". Give None if it is unknown.')
            row = [row[name] for name in names]
        if len(row) != len(names):
            raise InputError(f"the row has {len(row)} values, but there are {len(names)} inputs.")
        return pd.DataFrame([list(row)], columns=names if named else None)
