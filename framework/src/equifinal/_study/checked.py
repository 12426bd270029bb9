"""A study as checked: its sections held against each other and joined, before anything runs.

All that is wrong is reported at once. A step gives None for what a mistake keeps it from making,
and no step says anything that a mistake elsewhere could have caused.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from .._components import Used, under_contract
from .._contracts.analysis import Analysis
from .._contracts.executor import Executor
from .._contracts.model import Model, StudyNames
from .._contracts.sampler import Sampler
from .._errors import Gathering, blamed, located
from .._priors.space import ParameterSpace, constraint
from .data import DataReader, DataSection
from .dataset import Dataset
from .judge import Judge, judge_of
from .parameters import check_used, defaulted, with_parameters
from .scores import Score, default_scores, with_names, with_outputs
from .sections import Sections
from .structures import Candidate, Problem
from .written import StudyKeys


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
        with located(self.source):
            study = Sections(keys, folder, self.source)
            self.problems = _problems(study, held)
            self.written, self.sections = study.written, dict(study.others)
            assert study.sampler
            self.sampler, self.executor = study.sampler, study.executor
            self.analyses = study.analyses
            self._let_plugins_check(study)

    def _let_plugins_check(self, study: Sections) -> None:
        """The sampler, sections and analyses see the study once all the rest of it is right."""
        with study.errors.check(study.place("[sampler]")), blamed(self.sampler):
            if (other := self.sampler.component.resolve(self)) is not None:
                other = under_contract("sampler", other, str(self.sampler))
                self.sampler = attrs.evolve(self.sampler, component=other)

        def resolved(section: Any, place: str) -> Any:
            with study.errors.check(place), blamed(f"the section {place}"):
                if hasattr(section, "resolve"):
                    return section.resolve(self)
            return section  # Even if it objected, since the checks that follow may read it.

        for name, given in study.others.items():
            if isinstance(given, tuple):
                self.sections[name] = tuple(map(resolved, given, study.places(name, len(given))))
            elif isinstance(given, dict):
                place = study.place(f"[{name}]")
                self.sections[name] = {x: resolved(given[x], f"{place} {x}") for x in given}
            else:
                self.sections[name] = resolved(given, study.place(f"[{name}]"))
        for analysis in self.analyses:
            with study.errors.check(study.place("[[analyses]]")), blamed(analysis):
                analysis.component.check(self)
        study.errors.settle()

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


def _problems(study: Sections, held: Dataset | None) -> list[Problem]:
    """Join the sections, or raise all that is wrong with them."""
    reader, offered = _open_tables(study, held)
    # Until all the names are known, a model may take a column for a parameter.
    names_known = offered is not None and study.sampler_priors is not None
    structures = _resolve_models(study, offered or StudyNames(), names_known)
    models = [structure.model.component for structure in structures]
    models_known = names_known and study.has_all_structures and len(models) == len(study.structures)
    can_reread = bool(held and reader and study.others["data"].file is not None)
    errors = study.errors if models_known and not can_reread else Gathering()
    scores = _resolve_measures(study, offered or StudyNames(), structures, errors)
    all_held = held and len(scores) == len(study.scores) and held.holds(_measure_columns(scores))
    if can_reread and not all_held:
        return _problems(study, None)
    study.scores = scores
    structures = [x.declaring(scores, study.sampler_priors or {}) for x in structures]
    dataset = _read_dataset(study, reader, models if models_known else [])
    _check_shared_parameters(study, structures, models_known)
    spaces = [_parameter_space(study, structure, names_known) for structure in structures]
    judge = _judge(study, dataset, models, [space for space in spaces if space])
    _check_distinct_names(study)
    _check_sampler_suits(study)
    study.errors.settle()

    odds, problems = sum(structure.keys.probability for structure in structures), []
    for number, (structure, space) in enumerate(zip(structures, spaces, strict=True)):
        assert dataset and judge and space
        share, seed = structure.keys.probability / odds, (study.written.seed, number)
        whole = with_parameters(StudyNames(), structure.settings).whole
        unset = defaulted(models[number].parameters, structure.settings, space)
        name, model = structure.name, structure.model
        problems.append(Problem(name, share, model, space, whole, dataset, judge, seed, unset))
    return problems


def _open_tables(
    study: Sections, held: Dataset | None
) -> tuple[DataReader | None, StudyNames | None]:
    """The tables, and the names that they offer a model."""
    data = study.others.get("data")
    with study.errors.check(study.place("[data]")):
        if data:
            models = [structure.model.component for structure in study.structures]
            reader = data.open(study.others, models, held)
            if None not in study.others.values():
                return reader, reader.names([x for score in study.scores for x in score.outputs])
    return None, None


def _measure_columns(scores: Sequence[Score]) -> list[str]:
    return [column for score in scores for column in score.measure.columns]


def _resolve_models(study: Sections, offered: StudyNames, names_known: bool) -> list[Candidate]:
    """A model's objections count only if it has been given all the names."""
    errors, resolved = study.errors if names_known else Gathering(), []
    wanted = tuple(name for score in study.scores for name in score.measure.free_names)
    unobserved, dataless = study.needs_no_observations, study.written.data is None
    names = attrs.evolve(offered, wanted=wanted, unobserved=unobserved, dataless=dataless)
    for structure in study.structures:
        with errors.check(structure.place):
            resolved.append(structure.resolved(names, study.sampler_priors or {}))
    return resolved


def _resolve_measures(
    study: Sections, offered: StudyNames, structures: Sequence[Candidate], errors: Gathering
) -> list[Score]:
    """Those that find their names. An output of which parameters are `like` is no parameter."""
    models = [structure.model.component for structure in structures]
    outputs = tuple(name for model in models for name in model.outputs)
    declared = [parameter for model in models for parameter in model.parameters]
    given: dict[str, Any] = dict.fromkeys(name for x in declared for name in x.columns)
    given |= {**dict.fromkeys(study.sampler_priors or {}), **study.settings}
    given |= {name: x for structure in structures for name, x in structure.settings.items()}
    for name in {parameter.like for parameter in declared}.intersection(outputs):
        given.pop(name, None)
    names = with_parameters(offered, given)
    fixed = {x: y for x, y in names.fixed.items() if x not in (study.sampler_priors or {})}
    for structure in structures:
        fixed = dict(fixed.items() & with_parameters(offered, structure.settings).fixed.items())
    names = attrs.evolve(names, outputs=outputs, fixed=fixed)
    return list(filter(None, (errors.attempt(x.place, x.resolved, names) for x in study.scores)))


def _read_dataset(
    study: Sections, reader: DataReader | None, models: Sequence[Model]
) -> Dataset | None:
    if reader is None:
        return None
    place, dataset = study.place("[data]"), None
    if study.written.data is None and any(x.inputs or x.timing == "steps" for x in models):
        study.errors.add("the model reads inputs or steps by rows, so the study needs [data].")
    elif models:
        with study.errors.check(place):
            series = reader.dataset(models, _measure_columns(study.scores))
            dataset = study.others["data"].checked(series, models)
    if dataset is None or study.has_all_scores:
        study.errors.attempt(place, reader.check, dataset)
    return dataset


def _check_shared_parameters(
    study: Sections, structures: Sequence[Candidate], models_known: bool
) -> None:
    """Each of `[parameters]` must serve some structure."""
    place, complete = study.place("[parameters]"), models_known and study.has_all_scores
    complete &= all(None not in x.settings.values() for x in structures)  # A prior may name one.
    declared = [parameter for structure in structures for parameter in structure.declared]
    study.errors.attempt(place, check_used, study.settings, declared, complete)
    if not structures:  # With no model to name the parameters, any name may be one.
        for text in study.written.constraints:
            study.errors.attempt(place, constraint, text, None)


def _parameter_space(study: Sections, each: Candidate, names_known: bool) -> ParameterSpace | None:
    place = each.place if len(study.written.structures) > 1 else study.place("[parameters]")
    priors = study.sampler_priors or {}
    return study.errors.attempt(place, each.space, priors, names_known, study.has_all_scores)


def _judge(
    study: Sections,
    dataset: Dataset | None,
    models: Sequence[Model],
    spaces: Sequence[ParameterSpace],
) -> Judge | None:
    errors, scores = study.errors, list(study.scores)
    sampled = [name for space in spaces for name in space.names]
    reserved = ["weight", "structure"] if study.written.structures else ["weight"]
    for name in sorted(set(reserved) & set(sampled)):
        problem = f'the runs\' table has its own "{name}". Rename this parameter.'
        errors.add(problem, study.place("[parameters]"))
    if dataset and study.default_measure and not study.written.measures:
        scores = default_scores(study.default_measure, dataset, study.place("[sampler]"))
    if dataset:
        found = [errors.attempt(x.place, with_outputs, x, dataset, models[0]) for x in scores]
        if all(found):
            scores = [score for score in found if score]
        else:  # The checks that need each score's cells must wait.
            dataset = None
    if scores and study.has_all_scores:
        with errors.check():
            scores = with_names(scores, [*sampled, *reserved])
            chosen = study.written.likelihood
            needed = not study.sampler or study.sampler.component.uses_likelihood
            if chosen is None and not needed and (len(scores) > 1 or study.needs_no_observations):
                chosen = tuple(score.name for score in scores if score.measure.formal)
            return judge_of(scores, chosen, study.rules, dataset, study.folder)
    return None


def _check_distinct_names(study: Sections) -> None:
    for name, count in Counter(structure.name for structure in study.structures).items():
        if count > 1:
            study.errors.add(f'{count} structures go by one name, "{name}". Give each a `name`.')
    for name, count in Counter(map(str, study.analyses)).items():
        if count > 1:
            study.errors.add(f"{name} is asked for {count} times.", study.place("[[analyses]]"))


def _check_sampler_suits(study: Sections) -> None:
    if study.sampler is None:
        return
    sampler = study.sampler.component
    for rule in study.rules:
        if sampler.targeted and rule.used.component.population:
            study.errors.add(
                f"{rule.used} ranks runs against each other, which needs draws from the prior or "
                f"a design, and {study.sampler} seeks out good runs. Use a threshold, or "
                'set the criteria aside with --set "criteria=[]".',
                rule.place,
            )
    if len(study.structures) > 1 and sampler.ratio == "unnormalised" and not sampler.evidence:
        study.errors.add(
            f"{study.sampler} cannot weigh structures against each other, because it knows each "
            "one's posterior only up to a constant. Sample from the priors, or run a study for "
            "each."
        )
