"""A study's sections, joined and checked against each other before anything runs."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from .._components import Used, under_contract, use
from .._contracts.model import Model, StudyNames
from .._contracts.sampler import Sampler
from .._errors import InputError, blamed, located
from .._options import build
from .._priors.space import ParameterSpace
from .._tables.reading import read_table
from .data import Data, input_names, read_dataset
from .dataset import Dataset
from .judge import Judge, likelihood_columns, rule_for
from .parameters import parameter_space, read_settings, whole_names
from .scores import read_score, with_names, with_outputs
from .sections import Sections


@attrs.frozen(eq=False)
class Problem:
    """All that a worker needs to simulate and judge a parameter set."""

    model: Used[Model]
    dataset: Dataset
    space: ParameterSpace
    judge: Judge
    seed: int


@attrs.frozen(eq=False)
class Assembly:
    """A study made ready: the problem, how to sample it, and where its data came from."""

    problem: Problem
    sampler: Used[Sampler]
    data: Data
    checksum: str


def assemble(sections: Sections, folder: Path, source: str) -> Assembly:
    """`folder` anchors relative paths, and `source` is the study's name in messages."""
    place = functools.partial(_place, source)
    with located(place("[data]")):
        data = _data(sections.data, folder)
        table = read_table(data.file, data)
    with located(place("[sampler]")):
        sampler = use("sampler", sections.sampler, folder)
        with blamed(sampler):
            stand_ins = sampler.component.default_priors()
    scores = []
    for where, spec in _numbered(place("[[measures]]"), sections.measures):
        with located(where):
            scores.append(read_score(spec, folder, where))
    settings = read_settings(sections.parameters, place("[parameters]"))

    columns = input_names(data, table)
    given = [name for name in stand_ins if name not in settings and name not in columns]
    scored = [output for score in scores for output in score.outputs]
    names = StudyNames(
        parameters=(*settings, *given),
        whole=whole_names({**{name: stand_ins[name] for name in given}, **settings}),
        observed=tuple(dict.fromkeys([*data.observed, *scored])),
        columns=columns,
    )
    with located(place("[model]")):
        model = _resolved(use("model", sections.model, folder), names)
    with located(place("[data]")):
        wanted = [column for score in scores for column in score.measure.columns]
        dataset = read_dataset(data, table, model.component, wanted)
    with located(place("[parameters]")):
        own = [parameter for score in scores for parameter in score.measure.parameters]
        declared = [*model.component.parameters, *own]
        space = parameter_space(declared, settings, stand_ins, sections.constraints)
    for index, score in enumerate(scores):
        with located(score.place):
            scores[index] = with_outputs(score, model.component.outputs, list(dataset.observed))
    with located(source):
        if not scores:
            raise InputError('a study needs a measure, as in [[measures]] use = "nse".')
        scores = with_names(scores, space.names)
        judge = Judge(scores, likelihood_columns(sections.likelihood, scores), ())
    for where, spec in _numbered(place("[[criteria]]"), sections.criteria):
        with located(where):
            judge = _with_criterion(judge, use("criterion", spec, folder), sampler)
    return Assembly(
        Problem(model, dataset, space, judge, sections.seed), sampler, data, table.checksum
    )


def _place(source: str, section: str) -> str:
    return f"{source}, {section}" if source else section


def _numbered(place: str, specs: tuple[Any, ...]) -> list[tuple[str, Any]]:
    if len(specs) == 1:
        return [(place, specs[0])]
    return [(f"{place} {number}", spec) for number, spec in enumerate(specs, 1)]


def _data(spec: Any, folder: Path) -> Data:
    if isinstance(spec, Data):
        return spec
    return build(Data, spec if isinstance(spec, Mapping) else {"file": spec}, folder)


def _resolved(model: Used[Model], names: StudyNames) -> Used[Model]:
    with blamed(model):
        resolved = model.component.resolve(names)
    return attrs.evolve(model, component=under_contract("model", resolved, str(model)))


def _with_criterion(judge: Judge, criterion: Used[Any], sampler: Used[Sampler]) -> Judge:
    if criterion.component.population and sampler.component.targeted:
        raise InputError(
            f"{criterion} ranks runs against each other, which needs draws from the prior or a "
            f"design, and {sampler} seeks out good runs. Use a threshold."
        )
    rule = rule_for(criterion, judge.scores)
    judge.margin(rule, np.empty((0, len(judge.scores))))  # Its chance to refuse these measures.
    return attrs.evolve(judge, rules=(*judge.rules, rule))
