"""The layer-function search as a scikit-learn regressor."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state
from threadpoolctl import threadpool_limits

from equifinal import Floats, InputError, located
from equifinal_fit import Storable, check_level, input_names, set_inputs

from . import columns
from .algebra.dimensions import Units
from .algebra.symbolic import latex, node_count, symbolic
from .fitting.budget import Budget
from .fitting.formulas import load_kernels
from .fitting.programs import values_of
from .options import Options
from .results.constants import named_constants
from .results.description import description, outlier_table, runners_up, shown_digits
from .results.final_fit import final_fit
from .results.finding import Finding
from .results.layers import layers_of
from .search.outputs import search_outputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class LayeredRegressor(Storable, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Finds a formula of several inputs, one input at a time.

    A form in one input is found that suits every curve along it. Its parameters are the outputs of
    a problem with one input fewer, and so on until none is left. The layers are then joined into
    one formula, which is refitted, pruned and simplified. Scattered rows need no curves. Several
    outputs share their searches, and come out with one structure where the data allow. The
    levels of a column of text share one form, with constants of their own.

    Parameters
    ----------
    forms : dict of str, optional
        Known forms by input, such as {"t": "a * exp(-b * t)"}. Any name that is no column is a
        parameter, whose dependence on the other inputs is searched for.
    order : list of str or int, optional
        The inputs of the first layers, by name or by position from 0. The search orders the rest.
    operators : list of str, optional
        Those to use, of "sqrt", "power", "exp", "log", "sin", "cos", "tanh", "atan" and "asin".
        Arithmetic is always there; a list with "+", "-" or "*" but no "/" rules out division.
    units : dict of str, optional
        The unit of every numeric input and output, such as {"t": "s", "n": "1", "y": "m/s"}.
    drop_outliers : bool
        Whether to leave out of the fit the few rows that lie far from the formula.
    max_nodes : int, optional
        The most nodes that a formula may have. By default 100 for one that is exact or leaves
        only noise; a mere approximation gets 25, and 10 more for each input beyond two.
    max_evaluations : int
        The budget for each output. One evaluation is a formula of 20 nodes on 50 rows, or as much
        other work. The search ends sooner once it has nothing left to explain.
    max_seconds : float, optional
        A limit on the search's time. With one, a seed no longer fixes the result.
    random_state : int, optional
        The seed. Without one it is 0, so the same table gives the same formula.

    Attributes
    ----------
    formula_ : sympy expression
        In the table's column names. With several outputs this and the rest are lists.
    latex_ : str
    n_nodes_ : int
        The size of `formula_`, as SymPy's tree has it.
    verdict_ : "exact", "noise", "interpolating", "approximate", "poor" or "constant"
        What the residuals say of the formula.
    layers_ : list of Layer
        Each layer's function and parameter table.
    constants_ : DataFrame
        The value and unit of each constant that has a unit, or belongs to a category's level.
    runners_up_ : DataFrame
        The best formula of each size, with its errors.
    outliers_ : DataFrame
        The rows that lie far from the formula, by position from 0.
    n_evaluations_ : int
        The budget that was used.
    """

    # Each fold would be a whole search, and the search leaves out levels of its own accord.
    default_folds: ClassVar[int] = 0
    waived_checks: ClassVar[dict[str, str]] = {
        "check_sample_weight_equivalence_on_dense_data": "a weight is a precision, not a count: "
        "repeated rows would be more evidence for a longer formula"
    }

    def __init__(
        self,
        *,
        forms: Mapping[str | int, str] | str | None = None,
        order: Sequence[str | int] | None = None,
        operators: Sequence[str] | None = None,
        units: Mapping[str, str] | None = None,
        drop_outliers: bool = False,
        max_nodes: int | None = None,
        max_evaluations: int = 2_500_000,
        max_seconds: float | None = None,
        random_state: int | None = None,
    ) -> None:
        self.forms = forms
        self.order = order
        self.operators = operators
        self.units = units
        self.drop_outliers = drop_outliers
        self.max_nodes = max_nodes
        self.max_evaluations = max_evaluations
        self.max_seconds = max_seconds
        self.random_state = random_state

    @classmethod
    def examples(cls) -> list[Self]:
        """With a small budget, for checks that fit many times."""
        return [cls(max_evaluations=4000)]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`y` may have several columns. A row's variance is in proportion to 1 / its weight."""
        self.__dict__.pop("findings_", None)  # a fit that fails must leave no old formula
        options = Options(**{name: getattr(self, name) for name in attrs.fields_dict(Options)})
        levels = columns.levels_of(X, sample_weight)
        table = columns.training_table(self, X, y, levels)
        x, outputs, weights, rows = columns.weighted_rows(*table, sample_weight)
        rules = options.rules(self._names, levels)
        self.output_names_ = columns.output_names(y, len(outputs))
        given = options.units_of([*self._names, *self.output_names_], rules.category)
        units = [given[: len(x)] + given[len(x) + k :][:1] for k in range(len(outputs))]
        own = [attrs.evolve(rules, units=Units.of(each) if each else None) for each in units]
        for index, form in rules.forms.items():
            with located(f'forms, "{self._names[index]}"'):
                _require_levels(len(np.unique(x[index])), len(form.names))
        load_kernels()
        budget = Budget(options.max_evaluations * len(outputs), options.max_seconds)
        # The matrices are small, and a sum split among threads would round differently.
        with threadpool_limits(1), np.errstate(all="ignore"):
            found = search_outputs(x, outputs, weights, own, budget, self._generator())
            findings = [final_fit(each, weights, rows, options.drop_outliers) for each in found]
        self.n_evaluations_ = round(budget.used)
        self._typical_weight = float(1 / np.mean(1 / weights))
        self._single = np.asarray(y).ndim == 1
        described = zip(findings, units, strict=True)
        self.findings_ = [attrs.evolve(f, levels=levels, units=each) for f, each in described]
        return self

    def predict(self, X: Any) -> Floats:
        """NaN where the formula has no value, which can happen only beyond the data."""
        x = self._inputs(X)
        values = [values_of(finding.formula, x) for finding in self.findings_]
        return values[0] if self._single else np.column_stack(values)

    def predict_interval(self, X: Any, level: float = 0.95, *, sample_weight: Any = None) -> Floats:
        """Bounds on a new measurement: `(rows, 2)`, or `(rows, outputs, 2)` for several outputs.

        They hold the noise and the uncertainty of the constants, snapped ones too, and take the
        formula's structure as right. `sample_weight` is that of the new measurements; by default
        their variance is the mean of those fitted.
        """
        check_level(level)
        x = self._inputs(X)
        weights = columns.row_weights(sample_weight, x.shape[1], self._typical_weight)
        with np.errstate(all="ignore"):
            bounds = [finding.interval(x, level, weights) for finding in self.findings_]
        return bounds[0] if len(bounds) == 1 else np.stack(bounds, axis=1)

    def describe(self) -> str:
        """The formula, how well it fits, its layers and the runners-up."""
        check_is_fitted(self)
        named = zip(self.findings_, self.output_names_, strict=True)
        return "\n\n\n".join(description(finding, name, self._names) for finding, name in named)

    def plot(self, X: Any, y: Any) -> "Figure":
        """The family of curves with the formula's lines, its parameters, and the residuals."""
        from .results.figure import family_figure

        check_is_fitted(self)
        x, outputs = columns.training_table(self, X, y, self.findings_[0].levels, reset=False)
        if len(outputs) != (fitted := len(self.findings_)):
            raise InputError(f"y has {len(outputs)} columns, but {fitted} were fitted.")
        return family_figure(self.findings_, self.output_names_, self._names, x, outputs)

    @property
    def formula_(self) -> Any:
        return self._each(lambda finding, _: symbolic(finding.formula, self._names))

    @property
    def latex_(self) -> Any:
        return self._each(lambda f, _: latex(symbolic(f.formula, self._names, shown_digits(f))))

    @property
    def n_nodes_(self) -> Any:
        return self._each(lambda finding, _: node_count(symbolic(finding.formula, self._names)))

    @property
    def verdict_(self) -> Any:
        return self._each(lambda finding, _: finding.verdict)

    @property
    def layers_(self) -> Any:
        return self._each(lambda finding, output: layers_of(finding, output, self._names))

    @property
    def constants_(self) -> pd.DataFrame | list[pd.DataFrame]:
        return self._each(lambda finding, _: named_constants(finding, self._names)[1])

    @property
    def runners_up_(self) -> pd.DataFrame | list[pd.DataFrame]:
        return self._each(lambda finding, _: runners_up(finding, self._names))

    @property
    def outliers_(self) -> pd.DataFrame | list[pd.DataFrame]:
        return self._each(lambda finding, output: outlier_table(finding, output, self._names))

    def to_dict(self) -> dict[str, Any]:
        return {
            "inputs": self._names,
            "named": hasattr(self, "feature_names_in_"),
            "outputs": self.output_names_,
            "single": self._single,
            "typical_weight": self._typical_weight,
            "evaluations": self.n_evaluations_,
            "findings": [finding.to_dict() for finding in self.findings_],
        }

    def restore(self, fitted: dict[str, Any]) -> None:
        inputs, outputs = list(map(str, fitted["inputs"])), list(map(str, fitted["outputs"]))
        findings = fitted["findings"]
        if not (0 < len(inputs) <= columns.MOST_INPUTS and 0 < len(outputs) == len(findings)):
            raise ValueError("its inputs or outputs do not match its formulas")
        set_inputs(self, inputs if fitted["named"] else len(inputs))
        self.output_names_ = outputs
        self._single = bool(fitted["single"]) and len(outputs) == 1
        self._typical_weight = float(columns.row_weights(fitted["typical_weight"], 1)[0])
        self.n_evaluations_ = int(fitted["evaluations"])
        self.findings_ = [Finding.from_dict(each, len(inputs)) for each in findings]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "findings_")

    @property
    def _names(self) -> list[str]:
        return input_names(self)

    def _generator(self) -> np.random.Generator:
        try:
            return np.random.default_rng(check_random_state(self.random_state or 0).randint(2**31))
        except ValueError:
            problem = f'"random_state" must be a whole number from 0, not {self.random_state!r}.'
            raise InputError(problem) from None

    def _inputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        return columns.inputs_of_table(self, X, self.findings_[0].levels)

    def _each(self, view: Callable[[Finding, str], Any]) -> Any:
        check_is_fitted(self)
        views = list(map(view, self.findings_, self.output_names_))
        return views[0] if len(views) == 1 else views


def _require_levels(levels: int, parameters: int) -> None:
    if levels == 1:
        raise InputError("this input never varies, so no form can be fitted.")
    if parameters > levels:
        raise InputError(
            f"the form has {parameters} parameters, but this input has only {levels} levels, "
            "which cannot determine them. Give a form with fewer, or put numbers for some."
        )
