"""Predicting for a group that the study never saw, such as a new patient or site."""

from collections.abc import Sequence

import attrs
import numpy as np

from equifinal import (
    Dataset,
    Ensemble,
    Expression,
    InputError,
    Parameter,
    ParameterSpace,
    Prior,
    Problem,
    StudyNames,
    quoted,
)


def with_new_groups(
    ensemble: Ensemble, before: Sequence[Problem], after: Sequence[Problem]
) -> Ensemble:
    """Give each run a draw, from their prior, of the parameters that its structure has gained."""
    columns = dict(ensemble.parameters)
    for number, (old, new) in enumerate(zip(before, after, strict=True)):
        own = np.flatnonzero(ensemble.structures == number)
        distinct, places = ensemble.distinct(own)
        rng = np.random.default_rng([*old.seed, 1 << 22])
        known, gained = len(old.space.names), new.space.names[len(old.space.names) :]
        shares = rng.random((len(gained), len(distinct))).T
        values = np.hstack([ensemble.values(distinct, old.space.names), shares])
        for at, prior in new.space.factors(values):
            # Under a hierarchy, from each run's own population.
            values[:, at] = np.where(
                np.r_[at] >= known, prior.quantile(values[:, at]), values[:, at]
            )
        for name, drawn in zip(gained, values.T[known:], strict=True):
            columns.setdefault(name, np.full(len(ensemble), np.nan))[own] = drawn[places]
    return attrs.evolve(ensemble, parameters=columns)


def widened(problem: Problem, known: Dataset) -> Problem:
    """With the parameters that the new labels of its dataset need, after the others."""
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
        sizes=space.sizes,
    )
    settings: dict[str, Prior | float] = {**space.priors, **space.fixed}
    model = problem.model.resolved(
        attrs.evolve(names, parameters=(*settings, *space.sizes), whole=problem.whole)
    )
    new = {
        parameter.name: _shared_setting(parameter, before, space)
        for parameter in model.component.parameters
        if parameter.columns[0] not in settings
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
    constrained = {name for text in space.constraints for name in Expression(text).names}
    if new.size or len(set(map(str, settings))) != 1 or constrained & set(siblings):
        raise InputError(
            f'a new group needs "{new.name}", which can be drawn only if {quoted(siblings)} are '
            "single numbers that share one prior and have no constraint."
        )
    return settings[0]  # type: ignore[return-value]
