"""Predicting for a group that the study never saw, such as a new patient or site."""

from collections.abc import Sequence

import attrs
import numpy as np

from .._components import resolved
from .._contracts.model import Parameter, StudyNames
from .._errors import InputError, quoted
from .._priors.prior import Prior
from .._priors.space import ParameterSpace
from .._results.ensemble import Ensemble
from .._study.dataset import Dataset
from .._study.parameters import whole_names
from .._study.structures import Problem


def with_new_groups(
    problems: Sequence[Problem], known: Dataset, ensemble: Ensemble
) -> tuple[list[Problem], Ensemble, list[str]]:
    """Give each model the parameters that the new labels of its dataset need, and each run a draw
    of them from their prior. The names of those parameters come last."""
    widened, columns = [], dict(ensemble.parameters)
    for number, problem in enumerate(problems):
        widened.append(_widened(problem, known))
        own = np.flatnonzero(ensemble.structures == number)
        distinct, places = ensemble.distinct(own)
        rng = np.random.default_rng([*problem.seed, 1 << 22])
        for name in widened[-1].space.names[len(problem.space.names) :]:
            column = columns.setdefault(name, np.full(len(ensemble), np.nan))
            column[own] = widened[-1].space.priors[name].quantile(rng.random(len(distinct)))[places]
    drawn = [name for name in columns if name not in ensemble.parameters]
    return widened, attrs.evolve(ensemble, parameters=columns), drawn


def _widened(problem: Problem, known: Dataset) -> Problem:
    dataset, space = problem.dataset, problem.space
    levels = {
        name: tuple(dict.fromkeys([*known.labels[name], *labels]))
        for name, labels in dataset.labels.items()
    }
    before = problem.model.component.parameters
    if not any(parameter.like for parameter in before):
        return problem
    names = StudyNames(
        observed=tuple(x for x in dataset.cells if x not in dataset.aggregates),
        columns=(*dataset.inputs, *dataset.labels),
        levels=levels.__getitem__,
    )
    settings: dict[str, Prior | float] = {**space.priors, **space.fixed}
    unresolved = attrs.evolve(problem.model, component=problem.model.original)
    model = resolved(
        unresolved, attrs.evolve(names, parameters=tuple(settings), whole=whole_names(settings))
    )
    new = {
        parameter.name: _shared_setting(parameter, before, space)
        for parameter in model.component.parameters
        if parameter.name not in settings
    }
    priors = {**space.priors, **{name: x for name, x in new.items() if isinstance(x, Prior)}}
    fixed = {**space.fixed, **{name: x for name, x in new.items() if not isinstance(x, Prior)}}
    return attrs.evolve(
        problem, model=model, space=ParameterSpace(priors, fixed, space.constraints)
    )


def _shared_setting(
    new: Parameter, before: Sequence[Parameter], space: ParameterSpace
) -> Prior | float:
    """That of the known groups' parameters of the same kind, if they all have one and the same."""
    siblings = [parameter.name for parameter in before if new.like and parameter.like == new.like]
    settings = [space.priors.get(name, space.fixed.get(name)) for name in siblings]
    if len(set(map(str, settings))) != 1 or set(siblings) & set(space.constrained):
        raise InputError(
            f'a new group needs "{new.name}", which can be drawn only if {quoted(siblings)} share '
            "one prior and have no constraint."
        )
    return settings[0]  # type: ignore[return-value]
