"""The target, and the scale on which it is fitted."""

from collections.abc import Callable

import attrs
import numpy as np

from equifinal import Floats, InputError

_Function = Callable[[Floats], Floats]

# Each is increasing, so that its inverse carries an interval back exactly.
TRANSFORMS: dict[str, tuple[_Function, _Function]] = {
    "log": (np.log, np.exp),
    "log2": (np.log2, np.exp2),
    "log10": (np.log10, lambda values: 10.0**values),
    "log1p": (np.log1p, np.expm1),
    "sqrt": (np.sqrt, lambda values: np.maximum(values, 0) ** 2),
}


@attrs.frozen
class Response:
    name: str | None = None
    transform: str | None = attrs.field(
        default=None, validator=attrs.validators.in_([None, *TRANSFORMS])
    )

    def __str__(self) -> str:
        name = self.name or "y"
        return f"{self.transform}({name})" if self.transform else name

    def forward(self, target: Floats) -> Floats:
        if self.transform is None:
            return target
        with np.errstate(all="ignore"):
            values = TRANSFORMS[self.transform][0](target)
        undefined = np.flatnonzero(np.isfinite(target) & ~np.isfinite(values))
        if len(undefined):
            raise InputError(
                f"{self} is undefined where the target is {target[undefined[0]]:g}. "
                f"Remove such rows ({len(undefined):,} in all), or change the formula."
            )
        return values

    def back(self, values: Floats) -> Floats:
        if self.transform is None:
            return values
        with np.errstate(over="ignore"):
            return TRANSFORMS[self.transform][1](values)
