"""A study as checked: its sections read, held against each other and joined, before anything runs.

All that is wrong is reported at once. What a mistake keeps from being made stands as None, and no
check says anything that a mistake elsewhere could have caused.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from .._components import Used, section_of, use
from .._contracts.analysis import Analysis
from .._contracts.executor import Executor
from .._contracts.model import Model, Parameter, StudyNames
from .._contracts.sampler import Sampler
from .._errors import Gathering, blamed, nearest
from .._options import build, options_of, split_off
from .._priors.prior import Prior
from .._priors.space import ParameterSpace, constraint
from .._registry import registry
from . import parameters
from .data import DataReader, DataSection
from .dataset import Dataset, distinct
from .judge import Judge, judge_of, read_rule
from .scores import read_score, with_names, with_outputs
from .structures import Problem, Structure
from .written import StudyKeys, read_keys

T = TypeVar("T")


class CheckedStudy:
    """What the engine runs, and what analyses and sections of a study may read."""

    written: StudyKeys
    source: str
    """The study's name in messages."""
    problems: Sequence[Problem]
    """One a structure."""
    sampler: Used[Sampler]
    executor: Used[Executor] | None
    analyses: Sequence[Used[Analysis]]
    sections: dict[str, Any]
    """`[data]` and those that plugins own, by heading, if the study has them."""

    def _check(self, keys: Mapping[str, Any], folder: Path, held: Dataset | None) -> None:
        checker = _Checker(keys, folder, self.source)
        self.problems, errors = checker.problems(held), checker.errors
        self.written, self.sampler, self.executor = checker.keys, checker.sampler, checker.executor
        self.analyses, self.sections = checker.analyses, dict(checker.sections)
        for name, given in checker.sections.items():
            settled = checker.each(name, given, self._resolved)
            self.sections[name] = tuple(settled) if isinstance(given, tuple) else settled[0]
        for analysis in self.analyses:
            with errors.check(checker.at("[[analyses]]")), blamed(analysis):
                analysis.component.check(self)
        errors.settle()

    def _resolved(self, section: Any, place: str) -> Any:
        with blamed(f"the section {place}"):
            return section.resolve(self) if hasattr(section, "resolve") else section

    @property
    def data(self) -> DataSection:
        return self.sections["data"]

    @property
    def dataset(self) -> Dataset:
        return self.problems[0].dataset

    @property
    def judge(self) -> Judge:
        return self.problems[0].judge

    @property
    def models(self) -> list[Model]:
        return [problem.model.component for problem in self.problems]


class _Candidate(NamedTuple):
    """A structure that is being checked. Its `settings` are its own priors and fixed values."""

    keys: Structure
    model: Used[Model]
    settings: parameters.Settings
    place: str


class _Checker:
    def __init__(self, keys: Mapping[str, Any], folder: Path, source: str) -> None:
        """Read each section by itself."""
        self.folder, self.source, self.errors, top = folder, source, Gathering(), Gathering()
        self.keys = written = read_keys(keys, folder, top)
        self.errors.attempt(source, top.settle)
        (self.sampler,) = self.each("sampler", written.sampler, self._user("sampler"))
        (self.executor,) = self.each("executor", written.executor, self._user("executor"))
        self.stand_ins = self.errors.attempt(self.at("[sampler]"), self._stand_ins)
        place = self.at("[parameters]")
        self.settings = parameters.read_settings(written.parameters, place, self.errors)
        self.structures = self.each("structures", written.structures, self._structure)
        self.structures = self.structures or self.each("model", written.model, self._model)
        self.scores = self.each(
            "measures", written.measures, lambda x, at: read_score(x, folder, at)
        )
        self.scores = self.scores or [None]
        self.rules = self.each("criteria", written.criteria, lambda x, at: read_rule(x, folder, at))
        self.analyses = self.each("analyses", written.analyses, self._user("analysis"))
        owned = dict.fromkeys(x.name for x in registry().listings("study-section"))
        given = (name for name in distinct(["data"], owned) if keys.get(name) is not None)
        sections = {name: self._section(name, keys[name], name in owned) for name in given}
        self.sections = {name: section for name, section in sections.items() if section != ()}

    def at(self, heading: str) -> str:
        return f"{self.source}, {heading}" if self.source else heading

    def each(self, name: str, specs: Any, read: Callable[[Any, str], Any]) -> list[Any]:
        """What `read` makes of a `[name]`, or of each of a tuple of `[[name]]`, with its place."""
        if not isinstance(specs, tuple):
            place = self.at(f"[{name}]")
            return [None if specs is None else self.errors.attempt(place, read, specs, place)]
        numbers = (f" {number}" * (len(specs) > 1) for number in range(1, len(specs) + 1))
        places = (self.at(f"[[{name}]]") + number for number in numbers)
        return [self.errors.attempt(at, read, x, at) for x, at in zip(specs, places, strict=True)]

    def _user(self, kind: str) -> Callable[[Any, str], Used[Any]]:
        return lambda spec, place: use(kind, spec, self.folder)

    def _model(self, spec: Any, place: str) -> _Candidate:
        return _Candidate(Structure(), use("model", spec, self.folder), {}, place)

    def _structure(self, spec: Any, place: str) -> _Candidate:
        own, model = split_off(Structure, spec)
        keys = build(Structure, own, self.folder)
        settings = parameters.read_settings(keys.parameters, f"{place} parameters", self.errors)
        return _Candidate(keys, use("model", model, self.folder), settings, place)

    def _section(self, name: str, spec: Any, listed: bool) -> Any:
        owner = registry().find("study-section", name).load() if listed else DataSection
        if name != "data" and name in options_of(StudyKeys):
            self.errors.add(
                f'a plugin lists a section "{name}", which is the host\'s.', self.source
            )
        if repeated := getattr(owner, "repeated", False):
            spec = tuple(spec) if isinstance(spec, list | tuple) else (spec,)
        elif isinstance(spec, list | tuple):
            self.errors.add(f"a study has one [{name}], in single brackets.", self.source)
            return None
        found = self.each(name, spec, lambda x, place: self._read(owner, x, place))
        return (tuple(found) if None not in found else None) if repeated else found[0]

    def _read(self, owner: type, spec: Any, place: str) -> Any:
        """A misspelt key is an error, but is then taken as meant, so that the rest is checked."""
        section = self.errors.attempt(place, section_of, owner, spec, self.folder)
        if section is None and isinstance(spec, Mapping):
            meant = {nearest(str(key), options_of(owner)) or key: x for key, x in spec.items()}
            return Gathering().attempt(place, section_of, owner, meant, self.folder)
        return section

    def _stand_ins(self) -> Mapping[str, Prior] | None:
        """The priors that the sampler supplies, as a design does for its columns. They are unknown
        if it could not be made, and is one that supplies any."""
        if self.sampler:
            with blamed(self.sampler):
                return self.sampler.component.default_priors()
        name, none = split_off(Structure, self.keys.sampler)[1].get("use"), Sampler.default_priors
        classes = (x.load() for x in registry().called("sampler", str(name)))
        return {} if all(getattr(x, "default_priors", none) is none for x in classes) else None

    def problems(self, held: Dataset | None) -> list[Problem]:
        """Join the sections, or raise all that is wrong with them."""
        reader, offered = self._reader(held)
        settled = offered is not None and self.stand_ins is not None
        # A model's objections count only if it has been told all the names.
        errors, offered = self.errors if settled else Gathering(), offered or StudyNames()
        found = [x and errors.attempt(x.place, self._resolved, x, offered) for x in self.structures]
        structures, complete = _sound(found), settled and all(found)
        models = [structure.model.component for structure in structures]
        dataset = reader and self._dataset(reader, models if complete else [])
        spaces = self._spaces(structures, settled, complete and all(self.scores))
        judge = self._judge(dataset, models, distinct(*(x.names for x in _sound(spaces))))
        self._check_together()
        self.errors.settle()
        assert dataset and judge
        odds, problems = sum(x.keys.probability for x in structures), []
        for number, (each, space) in enumerate(zip(structures, _sound(spaces), strict=True)):
            settings = {**self.settings, **each.settings}
            problem = Problem(
                each.keys.name or each.model.short_name,
                each.keys.probability / odds,
                each.model,
                space,
                parameters.with_parameters(offered, settings).whole,
                dataset,
                judge,
                (self.keys.seed, number),
                parameters.defaulted(each.model.component.parameters, settings, space),
            )
            problems.append(problem)
        return problems

    @property
    def _measure_columns(self) -> list[str]:
        return [column for score in _sound(self.scores) for column in score.measure.columns]

    def _reader(self, held: Dataset | None) -> tuple[DataReader | None, StudyNames | None]:
        """The tables, and the names that they offer a model."""
        with self.errors.check(self.at("[data]")):
            if data := self.sections.get("data"):
                models = [structure.model.component for structure in _sound(self.structures)]
                usable = held and held.holds(self._measure_columns)
                reader = data.open(self.sections, models, held if usable else None)
                if None not in self.sections.values():
                    return reader, reader.names([x for s in _sound(self.scores) for x in s.outputs])
        return None, None

    def _resolved(self, structure: _Candidate, offered: StudyNames) -> _Candidate:
        settings, stand_ins = {**self.settings, **structure.settings}, self.stand_ins or {}
        taken = {*parameters.with_parameters(offered, settings).parameters, *offered.columns}
        settings |= {x: parameters.setting(stand_ins[x]) for x in stand_ins if x not in taken}
        names = parameters.with_parameters(offered, settings)
        return structure._replace(model=structure.model.resolved(names))

    def _dataset(self, reader: DataReader, models: Sequence[Model]) -> Dataset | None:
        place, dataset = self.at("[data]"), None
        with self.errors.check(place):
            if models:
                read = reader.dataset(models, self._measure_columns)
                dataset = self.sections["data"].checked(read, models)
        if dataset is None or all(self.scores):
            self.errors.attempt(place, reader.check, dataset)
        return dataset

    def _spaces(
        self, structures: Sequence[_Candidate], settled: bool, complete: bool
    ) -> list[ParameterSpace | None]:
        """Each structure takes, of the study's priors, those of the parameters that it has.

        Unless the names are `settled`, a model may have taken a column for a parameter.
        """
        place = self.at("[parameters]")
        declared = [x for structure in structures for x in self._declared(structure)]
        self.errors.attempt(place, parameters.check_used, self.settings, declared, complete)
        for text in () if structures else self.keys.constraints:
            # With no model to name the parameters, any name may be one.
            self.errors.attempt(place, constraint, text, None)
        return [self._space(structure, settled) for structure in structures]

    def _declared(self, structure: _Candidate) -> list[Parameter]:
        of_measures = (x for score in _sound(self.scores) for x in score.measure.parameters)
        return parameters.with_hyperparameters(
            [*structure.model.component.parameters, *of_measures],
            {**self.settings, **structure.settings},
            self.stand_ins or (),
            (*self.keys.constraints, *structure.keys.constraints),
        )

    def _space(self, structure: _Candidate, settled: bool) -> ParameterSpace | None:
        errors, declared = self.errors, self._declared(structure)
        place = structure.place if len(self.structures) > 1 else self.at("[parameters]")
        settings, stand_ins = {**self.settings, **structure.settings}, self.stand_ins or {}
        constraints = (*self.keys.constraints, *structure.keys.constraints)
        complete, before = settled and all(self.scores), errors.count
        errors.attempt(place, parameters.check_used, structure.settings, declared, complete)
        errors.attempt(place, parameters.check_priors, declared, settings, stand_ins, settled)
        names = [x for each in declared for x in (each.name, *each.columns)]
        names += [] if complete else list(settings)
        for text in constraints:
            errors.attempt(place, constraint, text, names)
        if not complete or errors.count > before or None in settings.values():
            return None
        return errors.attempt(
            place, parameters.parameter_space, declared, settings, stand_ins, constraints
        )

    def _judge(
        self, dataset: Dataset | None, models: Sequence[Model], sampled: Sequence[str]
    ) -> Judge | None:
        errors, scores = self.errors, _sound(self.scores)
        reserved = ["weight", "structure"] if self.keys.structures else ["weight"]
        for name in set(reserved) & set(sampled):
            problem = f'the runs\' table has its own "{name}". Rename this parameter.'
            errors.add(problem, self.at("[parameters]"))
        if dataset:
            aimed = [errors.attempt(x.place, with_outputs, x, dataset, models[0]) for x in scores]
            scores, dataset = (_sound(aimed), dataset) if all(aimed) else (scores, None)
        with errors.check(self.source):
            if all(self.scores):
                named = with_names(scores, [*sampled, *reserved])
                return judge_of(
                    named, self.keys.likelihood, _sound(self.rules), dataset, self.folder
                )
        return None

    def _check_together(self) -> None:
        """What components ask of each other."""
        sampler, structures = self.sampler and self.sampler.component, _sound(self.structures)
        names = Counter(x.keys.name or x.model.short_name for x in structures)
        for name, count in (pair for pair in names.items() if pair[1] > 1):
            problem = f'{count} structures go by one name, "{name}". Give each a `name`.'
            self.errors.add(problem, self.source)
        for name, count in Counter(map(str, _sound(self.analyses))).items():
            if count > 1:
                self.errors.add(f"{name} is asked for {count} times.", self.at("[[analyses]]"))
        for rule in _sound(self.rules) if sampler and sampler.targeted else ():
            if rule.used.component.population:
                self.errors.add(
                    f"{rule.used} ranks runs against each other, which needs draws from the prior "
                    f"or a design, and {self.sampler} seeks out good runs. Use a threshold.",
                    rule.place,
                )
        if (
            len(structures) > 1
            and sampler
            and sampler.ratio == "unnormalised"
            and not sampler.evidence
        ):
            self.errors.add(
                f"{self.sampler} cannot weigh structures against each other, because it knows each "
                "one's posterior only up to a constant. Sample from the priors, or run a study for "
                "each.",
                self.source,
            )


def _sound(parts: Iterable[T | None]) -> list[T]:
    return [part for part in parts if part is not None]
