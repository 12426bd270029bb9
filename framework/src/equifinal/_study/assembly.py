"""A study's sections, joined and checked against each other before anything runs."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import attrs
import numpy as np

from .._components import Used, under_contract, use
from .._contracts.executor import Executor
from .._contracts.model import Model, Parameter, StudyNames
from .._contracts.sampler import Sampler
from .._errors import Gathering, InputError, blamed, did_you_mean
from .._options import build, options_of
from .._priors.prior import Prior
from .._tables.reading import read_table
from .data import Data, ObservationTable
from .dataset import Dataset
from .judge import Judge, likelihood_columns, rule_for
from .learners import Lesson, read_lesson, with_target
from .observed import Source
from .parameters import parameter_space, read_settings, whole_names
from .problem import Problem
from .scores import Score, read_score, with_names, with_outputs
from .sections import Sections, Structure
from .tables import FileTables, StoredTables, Tables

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


@attrs.define
class _Rival:
    """A structure while it is being put together."""

    keys: Structure
    model: Used[Model]
    settings: dict[str, Prior | float]
    place: str


@attrs.define
class Assembler:
    """Reads the sections in rounds, and reports all that is wrong in a round at once.

    `folder` anchors relative paths, and `source` is the study's name in messages. `stored` is a
    dataset and its checksum, to use in place of the files.
    """

    sections: Sections
    folder: Path
    source: str
    stored: tuple[Dataset, str] | None = None
    _errors: Gathering = attrs.field(factory=Gathering, init=False)

    def assemble(self) -> Assembly:
        sections, folder, errors = self.sections, self.folder, self._errors
        with errors.check(self._place("[sampler]")):
            sampler = use("sampler", sections.sampler, folder)
            with blamed(sampler):
                stand_ins = sampler.component.default_priors()
        with errors.check(self._place("[executor]")):
            executor = (
                None if sections.executor is None else use("executor", sections.executor, folder)
            )
        shared = read_settings(sections.parameters, self._place("[parameters]"), errors)
        rivals = self._rivals()
        scores, criteria, observations = [], [], []
        for place, spec in self._each("[[measures]]", sections.measures):
            with errors.check(place):
                scores.append(read_score(spec, folder, place))
        for place, spec in self._each("[[criteria]]", sections.criteria):
            with errors.check(place):
                criteria.append((place, use("criterion", spec, folder)))
        for place, spec in self._each("[[observations]]", sections.observations):
            with errors.check(place):
                observations.append(self._table_section(ObservationTable, spec))
        lessons: list[Lesson] = []
        for place, spec in self._each("[[learners]]", sections.learners):
            with errors.check(place):
                lessons.append(read_lesson(spec, folder, place))
        columns = [column for score in scores for column in score.measure.columns]
        with errors.check(self._place("[data]")):
            data = self._table_section(Data, sections.data)
            tables = self._tables(data, observations, columns)
            offered = tables.names([output for score in scores for output in score.outputs])
        errors.settle()

        for rival in rivals:
            with errors.check(rival.place):
                rival.model = _resolved(rival, shared, stand_ins, offered)
        errors.settle()

        with errors.check(self._place("[data]")):
            dataset = tables.dataset([rival.model.component for rival in rivals], columns)
        spaces = self._spaces(rivals, scores, shared, stand_ins)
        errors.settle()

        judge = self._judge(
            scores, criteria, sampler, dataset, [x for s in spaces for x in s.names]
        )
        for index, lesson in enumerate(lessons):
            with errors.check(lesson.place):
                lessons[index] = with_target(
                    lesson, judge, dataset, [x.aim.name for x in lessons[:index]]
                )
        with errors.check(self.source):
            names = _structure_names(rivals, sampler)
        errors.settle()
        odds = sum(rival.keys.probability for rival in rivals)
        problems = [
            Problem(
                name,
                rival.keys.probability / odds,
                rival.model,
                space,
                whole_names(shared | rival.settings),
                dataset,
                judge,
                (sections.seed, number),
            )
            for number, (name, rival, space) in enumerate(zip(names, rivals, spaces, strict=True))
        ]
        return Assembly(
            sections,
            problems,
            sampler,
            executor,
            data,
            observations,
            tables.checksum,
            self.source,
            lessons,
        )

    def _place(self, section: str) -> str:
        return f"{self.source}, {section}" if self.source else section

    def _each(self, section: str, specs: Sequence[Any]) -> Iterator[tuple[str, Any]]:
        for number, spec in enumerate(specs, 1):
            yield self._place(section) + f" {number}" * (len(specs) > 1), spec

    def _table_section(self, kind: type[T], spec: Any) -> T:
        if isinstance(spec, kind):
            return spec
        keys = isinstance(spec, Mapping) and ("file" in spec or not _holds_columns(spec))
        return build(kind, spec if keys else {"file": spec}, self.folder)

    def _tables(self, data: Data, others: list[ObservationTable], columns: list[str]) -> Tables:
        if self.stored and (stored := StoredTables(data, *self.stored)).holds(columns):
            return stored
        return FileTables(data, [Source(x, read_table(x.file, x)) for x in (data, *others)])

    def _rivals(self) -> list[_Rival]:
        rivals, sections = [], self.sections
        for place, spec in self._each("[[structures]]", sections.structures):
            with self._errors.check(place):
                rest = dict(spec) if isinstance(spec, Mapping) else {"use": spec}
                own = {key: rest.pop(key) for key in options_of(Structure) if key in rest}
                keys = build(Structure, own, self.folder)
                settings = read_settings(keys.parameters, f"{place} parameters", self._errors)
                rivals.append(_Rival(keys, use("model", rest, self.folder), settings, place))
        if not sections.structures:
            with self._errors.check(place := self._place("[model]")):
                rivals.append(
                    _Rival(Structure(), use("model", sections.model, self.folder), {}, place)
                )
        return rivals

    def _spaces(
        self,
        rivals: list[_Rival],
        scores: list[Score],
        shared: dict[str, Prior | float],
        stand_ins: Mapping[str, Prior],
    ) -> list[Any]:
        """Each structure takes, of the study's priors, those of the parameters that it has."""
        spaces, several = [], len(rivals) > 1
        own = [parameter for score in scores for parameter in score.measure.parameters]
        declared = [[*rival.model.component.parameters, *own] for rival in rivals]
        every = [name for parameters in declared for name in _names(parameters)]
        for name in shared:
            with self._errors.check(self._place("[parameters]")):
                _check_used(name, every)
        for rival, parameters in zip(rivals, declared, strict=True):
            with self._errors.check(rival.place if several else self._place("[parameters]")):
                for name in rival.settings:
                    _check_used(name, _names(parameters))
                constraints = (*self.sections.constraints, *rival.keys.constraints)
                settings = shared | rival.settings
                spaces.append(parameter_space(parameters, settings, stand_ins, constraints))
        return spaces

    def _judge(
        self,
        scores: list[Score],
        criteria: list[tuple[str, Used[Any]]],
        sampler: Used[Sampler],
        dataset: Dataset,
        parameters: list[str],
    ) -> Judge:
        errors, rules = self._errors, []
        reserved = ["weight", *["structure"] * bool(self.sections.structures)]
        with errors.check(self._place("[parameters]")):
            for name in set(reserved) & set(parameters):
                raise InputError(f'the runs\' table has its own "{name}". Rename this parameter.')
        for index, score in enumerate(scores):
            with errors.check(score.place):
                scores[index] = with_outputs(score, dataset)
                scores[index].cells(dataset)
        errors.settle()
        scores = with_names(scores, [*parameters, *reserved])
        with errors.check(self.source):
            likelihood = likelihood_columns(self.sections.likelihood, scores, dataset)
        for place, criterion in criteria:
            with errors.check(place):
                _check_suits(criterion, sampler)
                rules.append(rule_for(criterion, scores))
                # This is its chance to refuse these measures.
                Judge(scores, (), ()).margin(rules[-1], np.empty((0, len(scores))))
        judged = {column for rule in rules for column in rule.columns}
        for score in (score for column, score in enumerate(scores) if column not in judged):
            with errors.check(score.place), blamed(score.used):
                if implied := score.measure.criterion(score.name):
                    rules.append(rule_for(use("criterion", implied, self.folder), scores))
        errors.settle()
        return Judge(scores, likelihood, rules)


def _holds_columns(spec: Mapping[str, Any]) -> bool:
    return bool(spec) and all(isinstance(x, list) or hasattr(x, "shape") for x in spec.values())


def _names(parameters: Sequence[Parameter]) -> list[str]:
    return [name for each in parameters for name in (each.name, each.like) if name]


def _check_used(name: str, names: Sequence[str]) -> None:
    if name not in names:
        raise InputError(f'nothing uses a parameter "{name}". {did_you_mean(name, names)}')


def _resolved(
    rival: _Rival,
    shared: Mapping[str, Prior | float],
    stand_ins: Mapping[str, Prior],
    offered: StudyNames,
) -> Used[Model]:
    settings = {**shared, **rival.settings}
    settings |= {x: stand_ins[x] for x in stand_ins if x not in (*settings, *offered.columns)}
    names = attrs.evolve(offered, parameters=tuple(settings), whole=whole_names(settings))
    with blamed(rival.model):
        resolved = rival.model.component.resolve(names)
    return attrs.evolve(rival.model, component=under_contract("model", resolved, str(rival.model)))


def _structure_names(rivals: Sequence[_Rival], sampler: Used[Sampler]) -> list[str]:
    names = [rival.keys.name or rival.model.short_name for rival in rivals]
    if len(set(names)) < len(names):
        raise InputError("two structures go by one name. Give each its own `name`.")
    if len(rivals) > 1 and sampler.component.ratio == "unnormalised":
        raise InputError(
            f"{sampler} cannot weigh structures against each other, because it knows each one's "
            "posterior only up to a constant. Sample from the priors, or run a study for each."
        )
    return names


def _check_suits(criterion: Used[Any], sampler: Used[Sampler]) -> None:
    if criterion.component.population and sampler.component.targeted:
        raise InputError(
            f"{criterion} ranks runs against each other, which needs draws from the prior or a "
            f"design, and {sampler} seeks out good runs. Use a threshold."
        )
