"""A study's model structures: each with its priors, and all that is needed to judge its runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from .._components import Used
from .._contracts.model import Model, Parameter, StudyNames
from .._errors import Gathering
from .._options import option
from .._priors.prior import Prior
from .._priors.space import ParameterSpace, constraint
from .dataset import Dataset
from .judge import Judge
from .parameters import (
    Settings,
    check_priors,
    check_used,
    parameter_space,
    setting,
    with_hyperparameters,
    with_parameters,
)
from .scores import Score


@attrs.frozen(kw_only=True)
class Structure:
    """The keys that every `[[structures]]` section takes, besides `use` and its model's options."""

    name: str = option("", "The structure's name. By default, its model's.")
    probability: float = option(1.0, "Its prior odds against the others.", above=0, below=1e300)
    parameters: Mapping[str, Any] = option({}, "Its own priors, which come before [parameters].")
    constraints: tuple[str, ...] = option((), "Its own constraints, besides those of the study.")


@attrs.frozen(eq=False)
class Problem:
    """A structure as checked. This is what goes to a worker."""

    name: str
    probability: float
    """The structure's prior probability."""
    model: Used[Model]
    space: ParameterSpace
    whole: frozenset[str]
    """The parameters that the study gives as whole numbers."""
    dataset: Dataset
    judge: Judge
    seed: tuple[int, int]
    """The study's seed and the structure's number."""
    defaulted: Sequence[str] = ()
    """The parameters to which the study gives no prior of its own."""

    @property
    def outputs(self) -> list[str]:
        """The model's, and then their means and sums over the observed intervals."""
        return [*self.model.component.outputs, *self.dataset.aggregates]


@attrs.frozen
class Candidate:
    """A structure on its way from the study file to a `Problem`."""

    keys: Structure
    model: Used[Model]
    settings: Settings
    """The study's priors and fixed values, with its own in their place."""
    constraints: Sequence[str]
    """The study's and its own."""
    place: str
    declared: Sequence[Parameter] = ()
    """Once it is resolved: the parameters of its model, of the measures, and of their priors."""

    @property
    def name(self) -> str:
        return self.keys.name or self.model.short_name

    def resolved(self, offered: StudyNames, sampler_priors: Mapping[str, Prior]) -> "Candidate":
        """With its model as it stands among these columns and the study's parameters."""
        taken = {*with_parameters(offered, self.settings).parameters, *offered.columns}
        supplied = {name: setting(x) for name, x in sampler_priors.items() if name not in taken}
        model = self.model.resolved(with_parameters(offered, {**self.settings, **supplied}))
        return attrs.evolve(self, model=model)

    def declaring(self, scores: Sequence[Score], sampled: Mapping[str, Prior]) -> "Candidate":
        of_measures = [parameter for score in scores for parameter in score.measure.parameters]
        declared = [*self.model.component.parameters, *of_measures]
        declared = with_hyperparameters(declared, self.settings, sampled, self.constraints)
        return attrs.evolve(self, declared=declared)

    def space(
        self, sampler_priors: Mapping[str, Prior], names_known: bool, measures_known: bool
    ) -> ParameterSpace | None:
        """None if a mistake elsewhere leaves its parameters in doubt."""
        errors, declared, settings = Gathering(), self.declared, self.settings
        complete = names_known and measures_known and None not in settings.values()
        errors.attempt("", check_used, self.keys.parameters, declared, complete)
        errors.attempt("", check_priors, declared, settings, sampler_priors, names_known)
        names = [name for parameter in declared for name in (parameter.name, *parameter.columns)]
        for text in self.constraints:
            errors.attempt("", constraint, text, names if complete else [*names, *settings])
        errors.settle()
        if not complete:
            return None
        return parameter_space(declared, settings, sampler_priors, self.constraints)
