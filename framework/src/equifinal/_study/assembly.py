"""A study's sections, checked against each other and joined, before anything runs.

All that is wrong is reported at once. A check waits only for the sections that it reads, and says
nothing that a mistake elsewhere could have caused.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import attrs

from .._components import Used
from .._contracts.executor import Executor
from .._contracts.model import Model, Parameter, StudyNames
from .._contracts.sampler import Sampler
from .._errors import Gathering, InputError
from .._priors.space import ParameterSpace, constraint
from .censoring import check_censored
from .data import Data, ObservationTable
from .dataset import Dataset
from .file_tables import FileTables
from .judge import Judge, check_suits, judge_of
from .learners import Lesson, with_target
from .parameters import check_priors, check_used, defaulted, parameter_space, whole_names
from .parts import Parts, place_of, read_parts
from .problem import Problem
from .rivals import Rival, check_comparable
from .scores import Score, with_names, with_outputs
from .sections import Sections
from .sources import read_sources
from .stored_tables import StoredTables
from .tables import Tables

T = TypeVar("T")


@attrs.frozen(eq=False)
class Assembly:
    """A study made ready: a problem for each structure, and how to sample them."""

    sections: Sections
    problems: Sequence[Problem]
    sampler: Used[Sampler]
    executor: Used[Executor] | None
    data: Data
    observations: Sequence[ObservationTable]
    checksum: str
    source: str
    lessons: Sequence[Lesson]

    @property
    def dataset(self) -> Dataset:
        return self.problems[0].dataset

    @property
    def judge(self) -> Judge:
        return self.problems[0].judge

    @property
    def models(self) -> list[Model]:
        return [problem.model.component for problem in self.problems]


def assemble(
    keys: Mapping[str, Any], folder: Path, source: str, stored: tuple[Dataset, str] | None = None
) -> Assembly:
    """`folder` anchors relative paths, and `source` is the study's name in messages. `stored` is a
    dataset and its checksum, to use in place of the files."""
    errors = Gathering()
    parts = read_parts(keys, folder, source, errors)
    joining = _Joining(parts, folder, source, errors)
    tables, offered = joining.tables(stored)
    rivals = joining.rivals(offered)
    settled = offered is not None and parts.stand_ins is not None
    dataset = joining.dataset(tables, rivals if settled else [None])
    spaces = joining.spaces(rivals, settled)
    judge = joining.judge(dataset, [name for space in _sound(spaces) for name in space.names])
    if judge and dataset:
        joining.check_censored(judge, dataset)
    lessons = joining.lessons(judge, dataset)
    errors.attempt(source, check_comparable, _sound(parts.rivals), parts.sampler)
    errors.settle()

    assert parts.sampler and parts.data and tables and dataset and judge
    odds = sum(rival.keys.probability for rival in _sound(rivals))
    problems = [
        Problem(
            rival.name,
            rival.keys.probability / odds,
            rival.model,
            space,
            whole_names({**parts.settings, **rival.settings}),
            dataset,
            judge,
            (parts.sections.seed, number),
            defaulted(
                rival.model.component.parameters, {**parts.settings, **rival.settings}, space
            ),
        )
        for number, (rival, space) in enumerate(zip(_sound(rivals), _sound(spaces), strict=True))
    ]
    return Assembly(
        parts.sections,
        problems,
        parts.sampler,
        parts.executor,
        parts.data,
        _sound(parts.observations),
        tables.checksum,
        source,
        lessons,
    )


@attrs.frozen
class _Joining:
    """The steps of `assemble`. Each gives None for what a mistake keeps it from making."""

    parts: Parts
    folder: Path
    source: str
    errors: Gathering

    @property
    def scores(self) -> list[Score]:
        return _sound(self.parts.scores)

    @property
    def measure_columns(self) -> list[str]:
        return [column for score in self.scores for column in score.measure.columns]

    def tables(self, stored: tuple[Dataset, str] | None) -> tuple[Tables | None, StudyNames | None]:
        """The tables, and the names that they offer a model."""
        data, others = self.parts.data, _sound(self.parts.observations)
        with self.errors.check(self._at("[data]")):
            if data is not None:
                kept = stored and StoredTables(data, *stored)
                if kept and kept.holds(self.measure_columns):
                    tables: Tables = kept
                else:
                    models = [rival.model.component for rival in _sound(self.parts.rivals)]
                    tables = FileTables(data, read_sources(data, others, models))
                if len(others) == len(self.parts.observations):
                    return tables, tables.names([x for each in self.scores for x in each.outputs])
        return None, None

    def rivals(self, offered: StudyNames | None) -> list[Rival | None]:
        """A model's objections count only if it has been told all the names."""
        parts = self.parts
        errors = Gathering() if offered is None or parts.stand_ins is None else self.errors
        known = parts.settings, parts.stand_ins or {}, offered or StudyNames()
        return [x and errors.attempt(x.place, x.resolved, *known) for x in parts.rivals]

    def dataset(self, tables: Tables | None, rivals: Sequence[Rival | None]) -> Dataset | None:
        if tables is None:
            return None
        errors, place, dataset = self.errors, self._at("[data]"), None
        if all(rivals):
            models = [rival.model.component for rival in _sound(rivals)]
            dataset = errors.attempt(place, tables.dataset, models, self.measure_columns)
        if dataset is None:
            errors.attempt(place, tables.check_columns)
        elif all(self.parts.scores):
            errors.attempt(place, tables.check_used, dataset)
        return dataset

    def spaces(self, rivals: Sequence[Rival | None], settled: bool) -> list[ParameterSpace | None]:
        """Each structure takes, of the study's priors, those of the parameters that it has.

        Unless they are `settled`, the models may take a column for a parameter.
        """
        declared = [x for rival in _sound(rivals) for x in self._declared(rival)]
        complete = settled and all(rivals) and all(self.parts.scores)
        with self.errors.check(self._at("[parameters]")):
            check_used(self.parts.settings, declared, complete)
        for text in () if any(rivals) else self.parts.sections.constraints:
            # With no model to name the parameters, any name may be one.
            self.errors.attempt(self._at("[parameters]"), constraint, text, None)
        return [self._space(rival, settled) for rival in _sound(rivals)]

    def judge(self, dataset: Dataset | None, parameters: Sequence[str]) -> Judge | None:
        parts, errors = self.parts, self.errors
        reserved = ["weight", "structure"] if parts.sections.structures else ["weight"]
        for name in set(reserved) & set(parameters):
            with errors.check(self._at("[parameters]")):
                raise InputError(f'the runs\' table has its own "{name}". Rename this parameter.')
        for rule in _sound(parts.criteria) if parts.sampler else ():
            errors.attempt(rule.place, check_suits, rule.used, parts.sampler)
        aimed = [
            None if dataset is None else errors.attempt(score.place, with_outputs, score, dataset)
            for score in self.scores
        ]
        if not all(parts.scores):
            return None
        with errors.check(self.source):
            scores = _sound(aimed) if all(aimed) else self.scores
            return judge_of(
                with_names(scores, [*parameters, *reserved]),
                parts.sections.likelihood,
                _sound(parts.criteria),
                dataset if all(aimed) else None,
                self.folder,
            )
        return None

    def check_censored(self, judge: Judge, dataset: Dataset) -> None:
        sections = _sound([self.parts.data, *self.parts.observations])
        limits = _sound([section.detection_limit for section in sections])
        for score in judge.scores if all(x.outputs for x in judge.scores) else ():
            self.errors.attempt(score.place, check_censored, score, dataset, limits)

    def lessons(self, judge: Judge | None, dataset: Dataset | None) -> list[Lesson]:
        lessons: list[Lesson] = []
        if judge and dataset and all(self.parts.criteria):
            for lesson in _sound(self.parts.lessons):
                with self.errors.check(lesson.place):
                    taken = [each.aim.name for each in lessons]
                    lessons.append(with_target(lesson, judge, dataset, taken))
        return lessons

    def _declared(self, rival: Rival) -> list[Parameter]:
        of_measures = (parameter for x in self.scores for parameter in x.measure.parameters)
        return [*rival.model.component.parameters, *of_measures]

    def _space(self, rival: Rival, settled: bool) -> ParameterSpace | None:
        parts, errors, declared = self.parts, self.errors, self._declared(rival)
        place = rival.place if len(parts.rivals) > 1 else self._at("[parameters]")
        settings, stand_ins = {**parts.settings, **rival.settings}, parts.stand_ins or {}
        constraints = (*parts.sections.constraints, *rival.keys.constraints)
        complete, before = settled and all(parts.scores), errors.count
        errors.attempt(place, check_used, rival.settings, declared, complete)
        errors.attempt(place, check_priors, declared, settings, stand_ins, settled)
        names = [each.name for each in declared] + ([] if complete else list(settings))
        for text in constraints:
            errors.attempt(place, constraint, text, names)
        if not complete or errors.count > before or None in settings.values():
            return None
        return errors.attempt(place, parameter_space, declared, settings, stand_ins, constraints)

    def _at(self, section: str) -> str:
        return place_of(self.source, section)


def _sound(parts: Sequence[T | None]) -> list[T]:
    return [part for part in parts if part is not None]
