"""The top-level keys of a study."""

from collections.abc import Mapping
from typing import Any

import attrs

from .._errors import InputError
from .._options import option


@attrs.frozen(kw_only=True)
class Sections:
    """The top level of a study file. Plain keys stand above the first section."""

    data: Any = option(help="The [data] section names the table and its columns.")
    model: Any = option(help="The [model] section names the model with `use`.")
    parameters: Mapping[str, Any] = option({}, "Each parameter's prior, or a number that fixes it.")
    constraints: tuple[str, ...] = option((), 'Conditions on the parameters, such as "ks < kq".')
    sampler: Any = option(help="The [sampler] section names the sampler with `use`.")
    measures: tuple[Any, ...] = option(help="Each [[measures]] section names a measure with `use`.")
    criteria: tuple[Any, ...] = option((), "What a run must meet to be behavioural.")
    likelihood: tuple[str, ...] | None = option(None, "The scores that multiply into the weights.")
    quantiles: tuple[float, ...] = option((), "Bounds to give besides 0.05, 0.5 and 0.95.")
    seed: int = option(0, "Fixes every random number.", at_least=0, below=2**63)

    def __attrs_post_init__(self) -> None:
        if not all(0 < probability < 1 for probability in self.quantiles):
            raise InputError('"quantiles" must lie between 0 and 1, as in [0.025, 0.975].')
