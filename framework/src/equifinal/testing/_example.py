"""What a component tells the contract kit about how to use it."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs


@attrs.frozen(eq=False)
class Example:
    """A component with the context that it needs, as an item of its classmethod `examples()`.

    The kit makes up whatever is left out, so a bare component serves as an example too.
    """

    component: Any
    parameters: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True)
    """Priors or fixed values, as under `[parameters]`."""
    data: Mapping[str, Sequence[Any]] = attrs.field(factory=dict, kw_only=True)
    """Columns of one length: the times `t`, inputs, labels, and a measure's observations `y`."""
    outputs: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """The outputs that a study would observe, for a model whose outputs depend on that. For a
    measure, those that the model offers."""
    simulated: Sequence[float] | None = attrs.field(default=None, kw_only=True)
    """For a measure, a run that suits it, if the observations themselves are not one."""
