"""Fitting any learner to a table, and opening a saved one."""

import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.utils import get_tags

from equifinal import InputError, component, located, quoted, shown
from equifinal_tables import TableLayout

from .arrays import check_level
from .capabilities import calling, default_folds, fresh_learner, name_of, warnings_as_notes
from .class_weights import set_class_weight
from .columns import Encoding, Kind, read_unordered, read_weights
from .dates import date_columns, dated_index, dating_columns, time_index
from .examples import Examples, usable
from .inputs import Roles, choose_inputs, read_target
from .levels import declare_levels, read_groups, refuse_doubtful_levels, refuse_lost_labels
from .pipelines import last_step
from .predictions import Predicted, as_given, joined, predict_rows
from .predictor import Predictor, ranges_of
from .result import Fit
from .skill import judge, with_observed
from .storage import Storable
from .validation import Validation, checked_folds, cross_validate

MOST_FOLD_WARNINGS = 5


def fit(
    learner: Any,
    table: Any,
    target: str | Sequence[str] | None = None,
    *,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    weights: str | None = None,
    class_weight: str | Mapping[Any, float] | None = None,
    group: str | None = None,
    time: str | None = None,
    shuffle: bool = False,
    options: Mapping[str, Any] | None = None,
    cv: Any = None,
    seed: int = 0,
    level: float = 0.95,
    layout: TableLayout | None = None,
) -> Fit:
    """Fit a learner to a table, and judge it on rows that it has not seen.

    `learner` is a name, an import path or an estimator, which is copied. `table` is anything that
    `read_table` takes. `target` may list several columns, for a multi-output learner. The inputs
    are `columns`, or else all that have no other role. `group` names sites or subjects, which folds
    hold out whole. `time` names the times of a series; a table with dates is one too, unless
    `shuffle` or `group` is given. `cv` is a number of folds, "loo", 0 for none, or a scikit-learn
    splitter; by default the learner's own number, or 10.
    """
    check_level(level)
    if not (isinstance(seed, numbers.Integral) and 0 <= seed < 2**32):
        raise InputError(f'"seed" must be a whole number from 0 to 2**32 - 1, not {shown(seed)}.')
    cv, options = checked_folds(cv, seed), dict(options or {})
    class_weight = options.pop("class_weight", class_weight)
    unfitted = fresh_learner(learner, options, seed, timed=time is not None)
    _check_count(unfitted, len(target) if is_list_like(target) else 1)
    declared = time is not None or bool(getattr(last_step(unfitted), "is_time_series", False))
    if shuffle and declared:
        raise InputError("a time series cannot be shuffled. Leave --shuffle out.")
    layout = layout or TableLayout()
    data = read_unordered(table, layout)
    roles = Roles.of(
        data, (data.target or ()) if target is None else target, exclude, weights, time, group
    )
    targets, weights, group = roles.targets, roles.weights, roles.group
    _check_count(unfitted, len(targets))  # One entry may have named several.
    labels = [name for name in map(data.find, (*layout.categorical, *data.levels)) if name]
    dates = date_columns(data, [*roles.taken, *labels])
    timing: tuple[str, ...] = (roles.time,) if roles.time else ()
    if not (timing or shuffle or (group and not declared)):
        timing = dating_columns(data, dates, roles.taken)
    times = (time_index if declared else dated_index)(data, timing)
    time = timing[0] if declared and len(timing) == 1 else None

    notes: list[str] = []
    with located(data.name), calling(name_of(unfitted)), warnings_as_notes(notes):
        kinds: dict[str, Kind] = dict.fromkeys(labels, "category")
        kinds |= dict.fromkeys(filter(None, [*dates, roles.time]), "date")
        inputs = choose_inputs(unfitted, data, columns, roles, kinds, timing)
        nominal = getattr(unfitted, "nominal_inputs", lambda columns: [])(list(inputs.columns))
        refuse_lost_labels(data, inputs.drop(columns=list(timing), errors="ignore"), nominal)
        labels += declare_levels(inputs, table, data)
        texts = set(data.text_columns) - set(labels)
        y = pd.DataFrame({x: read_target(data, x, unfitted, x in texts) for x in targets})
        refuse_doubtful_levels(data, pd.concat([y, inputs], axis=1), labels)
        encoding = Encoding.of(unfitted, inputs)
        given = read_weights(data, weights) if weights else None
        groups = read_groups(data, group, labels) if group else None
        examples = Examples(encoding.encode(inputs), y, given, np.arange(len(data)), groups)
        examples = examples if times is None else examples.in_order(times)
        examples, dropped = usable(examples, unfitted)
        if class_weight is not None:
            by_row = set_class_weight(unfitted, class_weight, examples.targets)
            examples = attrs.evolve(examples, class_weight=by_row)
        learner = examples.fit(unfitted)

        predicted = predict_rows(learner, targets, examples.X, examples.weights, level)
        made = np.any([x["prediction"].notna() for x in predicted.values()], axis=0)
        if not made.all():  # The learner took these rows, but only to drop them.
            dropped["a missing input"] = int(np.sum(~made))
            examples, predicted = examples.take(made), {k: x[made] for k, x in predicted.items()}
        training = judge(learner, examples, with_observed(learner, examples, predicted))
    timed, our_folds = times is not None, cv != 0 and not hasattr(cv, "get_n_splits")
    if our_folds and group:
        notes.append(f'That is the skill for a new "{group}"{", not for a later time" * timed}.')
    elif our_folds and timed and not declared:
        verb = "dates" if len(timing) == 1 else "date"
        notes.append(
            f"{quoted(timing)} {verb} the rows. If they are no time series, add --shuffle."
        )
    with located(data.name):
        settings = {"timed": timed, "rows": len(data), "seed": seed, "level": level}
        validation = _validate(learner, examples, cv, notes, **settings)

    encoding = encoding.only(list(getattr(learner, "feature_names_in_", examples.X.columns)))
    inputs = inputs[list(encoding.kinds)]
    ranges = ranges_of(inputs.iloc[examples.rows])
    if isinstance(learner, Storable):
        learner.ranges_ = ranges
        remembered = {"weights": weights, "time": time, "targets": targets}
        remembered["dates"] = encoding.of_kind("date")
        remembered["categories"] = encoding.of_kind("category")
        learner.roles_ = {role: names for role, names in remembered.items() if names}
    predictor = Predictor(learner, tuple(targets), encoding, weights, time, level, layout, ranges)
    predictor.remember(table)
    fitted = _fitted_rows(as_given(data, table, inputs, targets), examples, predicted, validation)
    return Fit(predictor, data.name, examples, fitted, dropped, training, validation, tuple(notes))


def load_learner(
    path: str | os.PathLike[str],
    *,
    weights: str | None = None,
    time: str | None = None,
    level: float = 0.95,
    layout: TableLayout | None = None,
) -> Predictor:
    """Open any installed learner's JSON, to predict for tables with these columns and layout."""
    check_level(level)
    learner: Any = Storable.load(path)
    with located(str(path)):
        component("learner", learner)  # What was saved may be only a transformer.
        if not hasattr(learner, "feature_names_in_"):
            raise InputError(
                "this learner was fitted to columns that had no names, so they cannot be found "
                "in a table. Fit it to a DataFrame or a file."
            )
    optional = weights is None and time is None
    weights, time = weights or learner.roles_.get("weights"), time or learner.roles_.get("time")
    encoding = Encoding.of_saved(learner, time)
    targets, layout = tuple(learner.roles_.get("targets", ())), layout or TableLayout()
    return Predictor(
        learner, targets, encoding, weights, time, level, layout, learner.ranges_, optional
    )


def _check_count(learner: Any, targets: int) -> None:
    if not targets:
        raise InputError("name the column to predict, with --target COLUMN.")
    if targets > 1 and not get_tags(learner).target_tags.multi_output:
        raise InputError(
            f"{name_of(learner)} fits one target at a time. Fit it to each in turn, and name "
            "the input columns, so that no target is an input of another."
        )


def _validate(
    learner: Any, examples: Examples, cv: Any, notes: list[str], **settings: Any
) -> Validation | None:
    """A table too small to cross-validate is still fitted, unless that was asked for."""
    if cv == 0:
        return None
    if cv is None and default_folds(learner) == 0:
        notes.append(f"{name_of(learner)} is cross-validated only on request, as with --cv 5.")
        return None
    warned: list[str] = []
    try:
        with calling(name_of(learner)), warnings_as_notes(warned):
            validation = cross_validate(learner, examples, cv, **settings)
    except InputError as error:
        if cv is not None:
            raise InputError(f"cross-validation failed: {error.problem}", error.place) from error
        notes.append(f"Cross-validation failed: {error.problem}")
        return None
    notes += [f"In a fold: {each}" for each in warned if each not in notes][:MOST_FOLD_WARNINGS]
    if count := max(x["prediction"].isna().sum() for x in validation.predicted.values()):
        notes.append(
            f"Rows left out of the cross-validated scores: {count:,}. Their fold's fit gave no "
            "prediction, as for a level that it had not met."
        )
    return validation


def _fitted_rows(
    columns: pd.DataFrame, examples: Examples, predicted: Predicted, held: Validation | None
) -> pd.DataFrame:
    results = {}
    for target, frame in predicted.items():
        found = frame.reset_index(drop=True).rename(columns={"prediction": "fitted"})
        found.insert(0, "observed", examples.targets[target].to_numpy())
        if held is not None:
            judged = held.predicted[target]["prediction"]
            found["cross_validated"] = judged[~judged.index.duplicated()]
        results[target] = found.set_axis(examples.rows)
    return joined(columns.iloc[examples.rows], results).sort_index()
