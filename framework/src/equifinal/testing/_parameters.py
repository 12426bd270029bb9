"""Values for the parameters that a model or a measure declares."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import Floats, Parameter, Prior
from .._engine.arguments import columns_of
from .._study import parameters
from ._rule import Breach, given


class Parameters:
    """Each takes the example's prior, or else its own default, or else one made up in its range."""

    def __init__(self, declared: Sequence[Parameter], chosen: Mapping[str, Any]) -> None:
        self.declared, settings = declared, settings_of(chosen)
        every = parameters.with_hyperparameters(declared, settings, {}, ())
        made_up = {name: _made_up(each) for each in declared for name in each.columns}
        self.space = parameters.parameter_space(every, settings, made_up, ())
        self._with_fixed = columns_of(declared, self.space)

    def at(self, shares: ArrayLike) -> Floats:
        """The sets at these `(runs, sampled parameters)` quantiles of the priors."""
        sets = self.space.from_unit(shares)
        forbidden = ~self.space.allowed(sets)
        sets[forbidden] = self.space.draw(forbidden.sum(), np.random.default_rng(0))
        return self._with_fixed(sets)

    def typical(self, runs: int, seed: int = 0) -> Floats:
        """Sets from the middle 80% of each prior."""
        return self.at(np.random.default_rng(seed).uniform(0.1, 0.9, (runs, len(self.space.names))))


def settings_of(chosen: Mapping[str, Any]) -> parameters.Settings:
    return {name: parameters.setting(spec) for name, spec in chosen.items()}


def _made_up(parameter: Parameter) -> Any:
    low, high = parameter.low, parameter.high
    if low <= 0.5 and high >= 2:
        low, high = 0.5, 2
    elif math.isinf(high - low):
        low, high = (high - 2, high - 0.5) if math.isinf(low) else (low + 0.5, low + 2)
    return f"uniform({low}, {high})" if low < high else low


def expect_distinct(role: str, names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise Breach(f"Two {role} share a name.", list(names), "each name once")


def expect_sound(declared: Sequence[Parameter]) -> None:
    expect_distinct("parameters", [each.name for each in declared])
    expect_distinct("parameters", [column for each in declared for column in each.columns])
    for each in declared:
        if not each.columns:
            raise Breach(f'The vector "{each.name}" is empty.', each.size, "a size of at least 1")
        if each.prior is not None:
            with given(parameter=each.name):
                made = parameters.setting(each.prior).value
                low, high = (made.low, made.high) if isinstance(made, Prior) else (made, made)
                if low < each.low or high > each.high:
                    within = f"from {each.low:g} to {each.high:g}"
                    raise Breach("A default passes its parameter's range.", each.prior, within)
