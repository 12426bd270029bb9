"""The `[[learners]]` sections: what each learner is to predict from the parameters."""

from typing import Literal, Self

import attrs
import numpy as np

import equifinal
from equifinal import Bools, Dataset, InputError, Learner, Moment, Study, did_you_mean, option

BEHAVIOURAL = "behavioural"
_AGGREGATES = ("mean", "sum", "min", "max")
PREFIX = "learner "


def surrogates_in(result: equifinal.Result) -> dict[str, equifinal.Finding]:
    named = result.findings.items()
    return {name.removeprefix(PREFIX): each for name, each in named if name.startswith(PREFIX)}


@attrs.frozen
class Surrogate(equifinal.StudySection):
    """A learner to fit to the runs. Keys other than these are the learner's options."""

    repeated = True

    use: Learner = option(help="The learner.")
    name: str = option("", "Its name in the result. By default, the learner's and the target's.")
    target: str = option(
        "",
        'A score, an output, or "behavioural". By default "behavioural" for a classifier, and '
        "otherwise the first score that weighs the runs.",
    )
    at: Moment | None = option(
        None,
        'For an output: a time, or "mean", "sum", "min" or "max" over its rows. With none, the '
        "whole series is learned, and can be emulated.",
    )
    among: Literal["all", "behavioural"] = option("all", "The runs to learn from.")
    standardise: bool = option(False, "Give it each parameter in standard deviations.")
    most_runs: int = option(20_000, "Learn from a random choice of at most so many.", at_least=10)

    @property
    def learner_name(self) -> str:
        return equifinal.name_of("learner", type(self.use))

    def rows(self, dataset: Dataset) -> Bools | None:
        """If the target is an output: which of the rows after the warm-up it is taken from."""
        times = dataset.times[dataset.warmup :]
        if self.target not in dataset.cells:
            return None
        if self.at is None or self.at in _AGGREGATES:
            return np.ones(len(times), bool)
        return equifinal.within(times, [self.at] * 2)

    def resolve(self, study: Study) -> Self:
        """Settle its target and name, and refuse a target that it cannot learn."""
        from sklearn.base import is_classifier

        settled, scores = self._named(study), [score.name for score in study.judge.scores]
        target, known = settled.target, [BEHAVIOURAL, *scores, *study.dataset.cells]
        if target not in known:
            raise InputError(f'there is no target "{target}". {did_you_mean(target, known)}')
        is_output = target not in (BEHAVIOURAL, *scores)
        if target == BEHAVIOURAL and (not study.judge.rules or self.among == BEHAVIOURAL):
            raise InputError(
                'to learn "behavioural", it needs criteria, and the runs that they reject.'
            )
        if self.at is not None and not is_output:
            raise InputError(f'"at" picks from an output\'s series, and "{target}" has none.')
        if is_output and self.at is None and is_classifier(self.use):
            raise InputError(
                f'the learner "{self.learner_name}" is a classifier, and cannot learn a series.'
            )
        if [x._named(study).name for x in study.sections["learners"]].count(settled.name) > 1:
            raise InputError(f'two learners are named "{settled.name}". Give this one a `name`.')
        settled.rows(study.dataset)
        return settled

    def _named(self, study: Study) -> Self:
        from sklearn.base import is_classifier

        leading = study.judge.scores[(study.judge.likelihood or [0])[0]].name
        target = self.target or (BEHAVIOURAL if is_classifier(self.use) else leading)
        when = "" if self.at is None else f" {self.at}"
        name = self.name or f"{self.learner_name.rpartition(':')[2]} of {target}{when}"
        return attrs.evolve(self, target=target, name=name)
