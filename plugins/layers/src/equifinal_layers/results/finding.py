"""All that was learned about one output, and its stored form. Neither needs the rows."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import attrs
import numpy as np
from scipy.special import stdtrit

from equifinal import Floats, Ints

from ..algebra.dimensions import Units
from ..fitting.programs import jacobian_of, values_of
from ..search.interpolation import at_levels
from ..trees import FUNCTIONS, Node, constant, number, variable
from .decomposition import Estimates, layer_tree

Verdict = Literal["exact", "noise", "interpolating", "approximate", "poor", "constant"]
MOST_NODES, DEEPEST = 5000, 100
_ARGUMENTS = {"power": 2, "named": 1, **dict.fromkeys(FUNCTIONS, 1)}


class ScoredFormula(NamedTuple):
    """Errors are root mean squares in the output's units. `digits` suffice to print it."""

    formula: Node
    rmse: float
    left_out: float
    digits: int


class Outliers(NamedTuple):
    """Rows far from the formula: positions in the table, inputs (a row each) and output."""

    rows: Ints
    x: Floats
    y: Floats


@attrs.frozen(eq=False)
class Finding:
    """The formula, how well it fits, and what its layers and intervals need.

    At weight 1 the noise has standard deviation `sigma`, times `hypot(knee, y)` under a combined
    error model, which is additive below the `knee` and proportional above it.
    The constants of `unsnapped` have the mean square error `root @ root.T`. `interpolated` has the
    levels of inputs between which the formula knows nothing. `order` lists inputs, innermost layer
    first, and `estimates` has an entry for each layer. `outliers` are fitted unless `dropped`.
    `levels` names those of a category, and any `units` are those of the inputs and the output.
    """

    chosen: ScoredFormula
    runners_up: list[ScoredFormula]
    verdict: Verdict
    explained: float
    sigma: float
    knee: float | None
    dof: float
    unsnapped: Node
    root: Floats
    interpolated: dict[int, Floats]
    outliers: Outliers
    dropped: bool
    order: list[int]
    estimates: list[Estimates]
    levels: dict[int, list[str]] = attrs.field(factory=dict)
    units: Sequence[str] = ()

    @property
    def formula(self) -> Node:
        return self.chosen.formula

    def shown(self, index: int, values: Floats) -> Any:
        """An input's values as the user wrote them."""
        return np.array(self.levels[index])[values.astype(int)] if index in self.levels else values

    def interval(self, x: Floats, level: float, weights: Floats) -> Floats:
        """`(rows, 2)`, for a new measurement, by the delta method."""
        centre, jacobian = values_of(self.formula, x), jacobian_of(self.unsnapped, x)
        noise = self.sigma * (1.0 if self.knee is None else np.hypot(self.knee, centre))
        error = np.hypot(noise / np.sqrt(weights), np.linalg.norm(self.root.T @ jacobian, axis=0))
        for index, levels in self.interpolated.items():
            between = np.abs(x[index] - levels[:, None]).min(axis=0) > 1e-9 * np.ptp(levels)
            scatter = at_levels(self.formula, x, index, levels).std(axis=0, ddof=1)
            error = np.hypot(error, np.where(between, scatter, 0))
        half = stdtrit(self.dof, (1 + level) / 2) * error if self.dof > 0 else np.inf
        return np.column_stack([centre - half, centre + half])

    def to_dict(self) -> dict[str, Any]:
        stored = attrs.asdict(self, recurse=False)
        del stored["runners_up"]
        chosen, *others = ([serialised(x.formula), *x[1:]] for x in (self.chosen, *self.runners_up))
        return stored | {
            "chosen": chosen,
            "rivals": others,
            "unsnapped": serialised(self.unsnapped),
            "interpolated": list(map(list, self.interpolated.items())),
            "outliers": list(self.outliers),
            "estimates": list(map(list, self.estimates)),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any], inputs: int) -> "Finding":
        chosen, *runners_up = (
            ScoredFormula(deserialised(tree, inputs), float(rmse), float(out), min(int(digits), 17))
            for tree, rmse, out, digits in (stored["chosen"], *stored["rivals"])
        )
        order, unsnapped = list(stored["order"]), deserialised(stored["unsnapped"], inputs)
        interpolated = {index: np.array(levels, float) for index, levels in stored["interpolated"]}
        constants, (rows, x, y) = len(unsnapped.constants()), stored["outliers"]
        levels = {index: list(map(str, names)) for index, names in stored.get("levels", {}).items()}
        units, indices = list(map(str, stored.get("units", ()))), (*order, *interpolated, *levels)
        known = all(type(index) is int and 0 <= index < inputs for index in indices)
        known &= all(len(x.args) == len(levels[x.value[0]]) for x in chosen.formula.tables())
        known &= not units or len(Units.of(units).powers) == inputs + 1
        known &= stored["verdict"] in get_args(Verdict)
        if not (known and 0 <= stored["sigma"] < math.inf):
            raise ValueError("its verdict, noise, levels, units or order of layers is not valid")
        counts = [len(each.layer.parts) for each in layer_tree(chosen.formula, order)]
        if len(counts) != len(stored["estimates"]):
            raise ValueError("its parameter tables do not match its formula")
        x, y = np.array(x, float).reshape(inputs, len(rows)), np.array(y, float).reshape(len(rows))
        return cls(
            chosen=chosen,
            runners_up=runners_up,
            verdict=stored["verdict"],
            explained=float(stored["explained"]),
            sigma=float(stored["sigma"]),
            knee=None if stored["knee"] is None else float(stored["knee"]),
            dof=float(stored["dof"]),
            root=np.array(stored["root"], float).reshape(constants, -1 if constants else 0),
            unsnapped=unsnapped,
            interpolated=interpolated,
            outliers=Outliers(np.array(rows, np.int64), x, y),
            dropped=bool(stored.get("dropped", True)),  # files without it always dropped them
            order=order,
            levels=levels,
            units=units,
            estimates=[_estimates(x, inputs, counts[k]) for k, x in enumerate(stored["estimates"])],
        )


def _estimates(stored: list[Any], inputs: int, parameters: int) -> Estimates:
    settings = np.array(stored[0], float).reshape(inputs, -1)
    values, errors = np.array(stored[1:], float).reshape(2, parameters, settings.shape[1])
    return Estimates(settings, values, errors)


def serialised(formula: Node) -> list[list[Any]]:
    """`[operation, value, arguments]` for each node, where the arguments are earlier entries."""
    places: dict[Node, int] = {}
    entries: list[list[Any]] = []

    def place(node: Node) -> int:
        if node not in places:
            entries.append([node.op, node.value, [place(arg) for arg in node.args]])
            places[node] = len(entries) - 1
        return places[node]

    place(formula)
    return entries


def deserialised(entries: list[list[Any]], inputs: int) -> Node:
    """Anyone may have written the entries."""
    nodes: list[Node] = []
    depths: list[int] = []
    for op, value, places in entries:
        if not all(type(place) is int and 0 <= place < len(nodes) for place in places):
            raise ValueError("a node of the formula refers to no earlier one")
        args = tuple(nodes[place] for place in places)
        depths.append(1 + max((depths[place] for place in places), default=0))
        if len(nodes) + sum(arg.size for arg in args) > MOST_NODES or depths[-1] > DEEPEST:
            raise ValueError("the formula is too large")
        nodes.append(_node(op, value, args, inputs))
    return nodes[-1]


def _node(op: Any, value: Any, args: tuple[Node, ...], inputs: int) -> Node:
    if op == "input" and type(value) is int and 0 <= value < inputs:
        return variable(value)
    if op in ("number", "constant") and math.isfinite(value):
        return number(value) if op == "number" else constant(value)
    if op == "level" and args and all(arg.scalar for arg in args) and value[0] in range(inputs):
        return Node(op, args, (int(value[0]), f"k{int(value[1][1:])}"))
    complete = len(args) >= 2 if op in ("add", "multiply") else len(args) == _ARGUMENTS.get(op)
    is_name = isinstance(value, str) and value.isidentifier()
    if complete and (is_name if op == "named" else value is None):
        return Node(op, args, value)
    raise ValueError(f"the formula has a node that is not valid: {str(op)[:20]!r}")
