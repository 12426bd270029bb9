"""All that was learned about one output, with no need of the rows."""

import math
from typing import Any, Literal, NamedTuple, get_args

import attrs
import numpy as np
from scipy.special import stdtrit

from equifinal import Floats

from ..algebra.listing import listed, unlisted
from ..algebra.trees import Node, constants_of
from ..fitting.programs import linearised

Verdict = Literal["exact", "noise", "approximate", "poor", "constant"]


class Rival(NamedTuple):
    """Errors are root mean squares in the output's units."""

    formula: Node
    rmse: float
    left_out: float


@attrs.frozen(eq=False)
class Finding:
    """The formula, how well it fits, and what its layers and intervals need.

    The noise has standard deviation `sigma`, times `hypot(knee, y)` if there is a knee. The
    constants have covariance `root @ root.T`. `order` lists inputs, innermost layer first.
    `settings` has a column for each curve of the first layer; `estimates` and `errors` have a row
    for each parameter of that layer, fitted to each curve alone, or none if there were no curves.
    """

    chosen: Rival
    rivals: list[Rival]
    verdict: Verdict
    explained: float
    sigma: float
    knee: float | None
    dof: float
    root: Floats
    order: list[int]
    settings: Floats
    estimates: Floats
    errors: Floats

    @property
    def formula(self) -> Node:
        return self.chosen.formula

    def interval(self, x: Floats, level: float) -> Floats:
        """`(rows, 2)`, for a new measurement, by the delta method."""
        centre, jacobian = linearised(self.formula, x, constants_of(self.formula))
        noise = self.sigma * (1.0 if self.knee is None else np.hypot(self.knee, centre))
        error = np.hypot(noise, np.linalg.norm(self.root.T @ jacobian, axis=0))
        half = stdtrit(self.dof, (1 + level) / 2) * error if self.dof > 0 else np.inf
        return np.column_stack([centre - half, centre + half])

    def to_dict(self) -> dict[str, Any]:
        chosen, *rivals = ([listed(r.formula), *r[1:]] for r in (self.chosen, *self.rivals))
        return attrs.asdict(self, recurse=False) | {"chosen": chosen, "rivals": rivals}

    @classmethod
    def from_dict(cls, stored: dict[str, Any], inputs: int) -> "Finding":
        chosen, *rivals = (
            Rival(unlisted(formula, inputs), float(rmse), float(left_out))
            for formula, rmse, left_out in (stored["chosen"], *stored["rivals"])
        )
        order, constants = list(stored["order"]), len(constants_of(chosen.formula))
        known = all(type(index) is int and 0 <= index < inputs for index in order)
        if (
            stored["verdict"] not in get_args(Verdict)
            or not known
            or not 0 <= stored["sigma"] < math.inf
        ):
            raise ValueError("its verdict, noise or order of layers is not valid")
        settings = np.array(stored["settings"], float).reshape(inputs, -1)
        estimates, errors = np.array([stored["estimates"], stored["errors"]], float).reshape(
            2, -1, settings.shape[1]
        )
        return cls(
            chosen=chosen,
            rivals=rivals,
            verdict=stored["verdict"],
            explained=float(stored["explained"]),
            sigma=float(stored["sigma"]),
            knee=None if stored["knee"] is None else float(stored["knee"]),
            dof=float(stored["dof"]),
            root=np.array(stored["root"], float).reshape(constants, -1 if constants else 0),
            order=order,
            settings=settings,
            estimates=estimates,
            errors=errors,
        )
