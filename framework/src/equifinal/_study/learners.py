"""The `[[learners]]` sections: what each learner is to predict from the parameters."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

from .._arrays import Bools
from .._components import Used, use
from .._contracts.learner import Learner
from .._errors import InputError, did_you_mean
from .._first_party import install_advice
from .._options import build, option, split_off
from .._registry import registry
from .dataset import Dataset
from .judge import Judge
from .times import Moment, within

BEHAVIOURAL = "behavioural"
_OVER_ALL_ROWS = (None, "mean", "sum", "min", "max")


@attrs.frozen
class Aim:
    """The keys that every `[[learners]]` section takes, besides `use` and its learner's options."""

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


@attrs.frozen(eq=False)
class Lesson:
    """A `[[learners]]` section. An analysis gets it with its target and its name settled."""

    used: Used[Learner]
    aim: Aim
    place: str
    rows: Bools | None = None
    """If the target is an output: which of the rows after the warm-up it is taken from."""

    @property
    def learner(self) -> Any:
        """The estimator, which is not to be fitted itself."""
        return self.used.original

    @property
    def use(self) -> str:
        return self.used.name


def read_lesson(spec: Any, folder: Path, place: str) -> Lesson:
    if advice := install_advice("analysis", "learners", registry().names):
        raise InputError(f"nothing is installed that fits learners to runs. {advice}")
    aim, settings = split_off(Aim, spec)
    return Lesson(use("learner", settings, folder), build(Aim, aim, folder), place)


def with_target(lesson: Lesson, judge: Judge, dataset: Dataset, taken: Sequence[str]) -> Lesson:
    """Settle its target and name, and refuse a target that it cannot learn."""
    from sklearn.base import is_classifier

    aim, scores = lesson.aim, [score.name for score in judge.scores]
    classifies = is_classifier(lesson.learner)
    target = aim.target or (BEHAVIOURAL if classifies else scores[(judge.likelihood or [0])[0]])
    known = [BEHAVIOURAL, *scores, *dataset.cells]
    if target not in known:
        raise InputError(f'there is no target "{target}". {did_you_mean(target, known)}')
    is_output = target not in (BEHAVIOURAL, *scores)
    if target == BEHAVIOURAL and (not judge.rules or aim.among == BEHAVIOURAL):
        raise InputError(
            'to learn "behavioural", it needs criteria, and the runs that they reject.'
        )
    if aim.at is not None and not is_output:
        raise InputError(f'"at" picks from an output\'s series, and "{target}" has none.')
    if is_output and aim.at is None and classifies:
        raise InputError(f"{lesson.used} is a classifier, and cannot learn a series.")
    times = dataset.times[dataset.warmup :]
    rows = np.ones(len(times), bool) if aim.at in _OVER_ALL_ROWS else within(times, [aim.at] * 2)
    when = "" if aim.at is None else f" {aim.at}"
    name = aim.name or f"{lesson.used.short_name} of {target}{when}"
    if name in taken:
        raise InputError(f'two learners are named "{name}". Give this one a `name`.')
    aim = attrs.evolve(aim, target=target, name=name)
    return attrs.evolve(lesson, aim=aim, rows=rows if is_output else None)
