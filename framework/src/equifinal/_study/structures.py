"""A study's model structures: each with its priors, and all that is needed to judge its runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from .._components import Used
from .._contracts.model import Model
from .._options import option
from .._priors.space import ParameterSpace
from .dataset import Dataset
from .judge import Judge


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
