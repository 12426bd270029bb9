"""The criteria and the likelihood: how scores decide each run's acceptance and weight."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from .._arrays import Bools, Floats, Ints, checked_array
from .._components import Used, has_option, use
from .._contracts.criterion import Criterion
from .._contracts.sampler import Evaluation
from .._errors import Gathering, InputError, PluginError, blamed, did_you_mean, quoted
from .._option_types import conform
from .._options import option_values, options_of
from .dataset import Dataset
from .scores import Score

APPLIES_TO = "applies-to"
"""The key that names any criterion's scores. With its hyphen, it can be no criterion's option."""


@attrs.frozen
class Rule:
    """A criterion as one study uses it."""

    used: Used[Criterion]
    scores: tuple[str, ...]
    """The names of the scores that it gets. With none, it gets the study's only score."""
    place: str

    @property
    def keys(self) -> dict[str, Any]:
        """What its section says besides the criterion's own options."""
        own = tuple(self.used.component.measures)
        return {} if self.scores == own else {APPLIES_TO: list(self.scores)}


def read_rule(spec: Any, folder: Path, place: str) -> Rule:
    """`measure` is short for `applies-to`, unless the criterion has an option of that name."""
    settings = dict(spec) if isinstance(spec, Mapping) else {"use": spec}
    key, named = APPLIES_TO, settings.pop(APPLIES_TO, None)
    if "measure" in settings and not has_option(
        "criterion", settings.get("use"), "measure", folder
    ):
        key, named = "measure", settings.pop("measure")
    used = use("criterion", settings, folder)
    own = tuple(used.component.measures)
    if named is None:
        return Rule(used, own, place)
    names = conform(key, named, tuple[str, ...], folder)
    if names != own and (remade := _with_measures(used, names)):
        return Rule(remade, names, place)
    count = len(own) or 1
    if len(names) != count:
        raise InputError(f'"{key}" names {quoted(names)}, and {used} takes {count} of them.')
    return Rule(used, names, place)


def _with_measures(used: Used[Criterion], names: Sequence[str]) -> Used[Criterion] | None:
    """The criterion with these `measures`, if one of its options sets them. Its messages and its
    record then name the scores that it gets."""
    criterion, values = type(used.original), option_values(used.original)
    value = names[0] if len(names) == 1 else names
    for option in options_of(criterion).values():
        if option.allows(str):
            with suppress(InputError, PluginError):
                remade = use("criterion", {**values, option.name: value, "use": criterion}, Path())
                if tuple(remade.component.measures) == tuple(names):
                    return remade
    return None


@attrs.frozen
class Judge:
    """Turns runs' scores into their log-likelihoods, their margins and their acceptance."""

    scores: Sequence[Score]
    likelihood: Sequence[int]
    """The scores that multiply into the weights."""
    rules: Sequence[Rule]

    @property
    def compares(self) -> bool:
        """Whether a likelihood or an observation can make one run better than another."""
        return bool(self.likelihood) or any(x.measure.needs_observations for x in self.scores)

    def evaluate(self, ids: Ints, scores: Floats) -> Evaluation:
        """All that can be said of each run alone."""
        failed: Any = np.isnan(scores).any(axis=1)
        alone = [rule for rule in self.rules if not rule.used.component.population]
        margins = np.empty((len(ids), len(alone)))
        for index, rule in enumerate(alone):
            margins[:, index] = self.margin(rule, scores)
        accepted = ~failed & (margins >= 0).all(axis=1)
        return Evaluation(
            ids, scores, self._log_likelihood(scores, failed), margins, failed, accepted
        )

    def all_margins(self, evaluation: Evaluation) -> Floats:
        """One column a criterion. Population criteria judge what the others left."""
        left = np.where(evaluation.accepted[:, None], evaluation.scores, np.nan)
        alone = iter(evaluation.margins.T)
        margins = np.empty((len(left), len(self.rules)))
        for index, rule in enumerate(self.rules):
            together = rule.used.component.population
            margins[:, index] = self.margin(rule, left) if together else next(alone)
        return margins

    def columns(self, rule: Rule) -> list[int]:
        """Those of the score table that a criterion reads."""
        names = [score.name for score in self.scores]
        if not rule.scores and len(names) > 1:
            taken = getattr(rule.used.original, "measure", None) is not None
            key = APPLIES_TO if taken else "measure"
            raise InputError(f"say which score it judges: set `{key}` to one of {quoted(names)}.")
        return [_column(name, names) for name in rule.scores] or [0]

    def margin(self, rule: Rule, scores: Floats) -> Floats:
        columns = self.columns(rule)
        directions = [self.scores[column].measure.direction for column in columns]
        needed = scores[:, columns]
        unscored = np.isnan(needed).any(axis=1)
        with blamed(rule.used):
            margin = rule.used.component.margin(needed, directions)
        margin = checked_array(margin, (len(scores),), rule.used, "margins (runs,)")
        return np.where(unscored | np.isnan(margin), -np.inf, margin)

    def _log_likelihood(self, scores: Floats, failed: Bools) -> Floats:
        total = np.where(failed, -np.inf, 0.0)
        scored = ~failed
        for column in self.likelihood:
            score, values = self.scores[column], scores[:, column][scored]
            with blamed(score.used), np.errstate(all="ignore"):
                terms = score.measure.log_likelihood(values)
            terms = checked_array(terms, values.shape, score.used, "log-likelihoods (runs,)")
            if not (terms < np.inf).all():
                run = np.argmin(terms < np.inf)
                raise PluginError(
                    f"{score.used} gave a log-likelihood of {terms[run]} for the score "
                    f"{scores[scored][run, column]}; it must be a number or -inf."
                )
            total[scored] += terms
        return total


def judge_of(
    scores: Sequence[Score],
    likelihood: Sequence[str] | None,
    criteria: Sequence[Rule],
    dataset: Dataset | None,
    folder: Path,
) -> Judge:
    """A score that no criterion judges gets its measure's own criterion, if that has one."""
    errors, columns, rules = Gathering(), [], list(criteria)
    unweighted, judged = Judge(scores, (), ()), set[int]()
    with errors.check():
        columns = _likelihood_columns(likelihood, scores)
        if dataset is not None:
            _check_counted_once([scores[c] for c in columns if scores[c].measure.formal], dataset)
    for rule in criteria:
        with errors.check(rule.place):
            judged.update(unweighted.columns(rule))
            # This is its chance to refuse these measures.
            unweighted.margin(rule, np.empty((0, len(scores))))
    for column, score in enumerate(scores):
        with errors.check(score.place), blamed(score.used):
            implied = None if column in judged else score.measure.criterion(score.name)
            if implied:
                rule = read_rule(implied, folder, score.place)
                rules.append(attrs.evolve(rule, scores=rule.scores or (score.name,)))
    errors.settle()
    return Judge(scores, columns, rules)


def _likelihood_columns(chosen: Sequence[str] | None, scores: Sequence[Score]) -> list[int]:
    """Those `chosen`, else the formal measures, else the only measure."""
    names = [score.name for score in scores]
    formal = [score.name for score in scores if score.measure.formal]
    if chosen is None and not formal and len(scores) > 1:
        raise InputError(
            f'say which of {quoted(names)} weigh the runs, as in `likelihood = ["{names[0]}"]` '
            "above the first section. `likelihood = []` gives equal weights."
        )
    if chosen is None:
        chosen = formal or names
    columns = [_column(name, names) for name in chosen]
    if len(set(columns)) < len(columns):
        raise InputError("`likelihood` names a score twice.")
    return columns


def _check_counted_once(formal: Sequence[Score], dataset: Dataset) -> None:
    counted = np.zeros((len(dataset.cells), len(dataset)), dtype=bool)
    for score in formal:
        cells, _ = score.cells(dataset)
        places = np.array([dataset.all_cells.places[name] for name in score.outputs])
        own = places[cells.outputs], cells.rows
        for place in cells.outputs[counted[own]][:1]:
            raise InputError(
                f'two formal likelihoods would count observations of "{score.outputs[place]}" '
                "twice. Choose one with `likelihood = [...]`, or give each its own `period`."
            )
        counted[own] = True


def _column(name: str, names: Sequence[str]) -> int:
    if name not in names:
        raise InputError(f'no score is named "{name}". {did_you_mean(name, names)}')
    return names.index(name)
