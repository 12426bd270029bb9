"""One formula fitted to a family of curves: some constants are shared, and the rest are local.

The local constants are fitted curve by curve. The shared ones then take Gauss-Newton steps on what
the local ones cannot absorb, so the work grows only in step with the number of curves.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import attrs
import numpy as np

from equifinal import Floats

from ..algebra.skeletons import generalised
from ..trees import Node, by_level, constant
from .budget import Budget
from .curves import Curves
from .data import Data, Design
from .programs import Batch, Effort, Target, program

_MOST_STEPS = 12
_CLEARLY_VARIES = 30.0  # the median squared distance from a common value, in standard errors


@attrs.frozen(eq=False, slots=False)
class Family:
    """`theta` has a row a curve, and a column for each of `constants`, the `local` ones first.

    `factors` holds each curve's triangular factor of `[Jacobian, residual]`.
    """

    formula: Node
    curves: Curves
    constants: list[Node]
    local: int
    theta: Floats
    curve_rss: Floats
    factors: Floats

    @cached_property
    def rss(self) -> float:
        """A curve that could not be fitted counts as if the formula were 0 there."""
        data = self.curves.data
        failed = self.curves.totals((data.w * data.y) ** 2)
        return float(np.where(np.isfinite(self.curve_rss), self.curve_rss, failed).sum())

    @cached_property
    def dof(self) -> int:
        spare = np.maximum(np.diff(self.curves.edges) - self.local, 0).sum()
        return max(int(spare) - (len(self.constants) - self.local), 0)

    @cached_property
    def covariances(self) -> Floats:
        """Of each curve's local constants at unit noise; NaN where it does not determine them."""
        triangles = self.factors[:, : self.local, : self.local].copy()
        undetermined = (np.diagonal(triangles, axis1=1, axis2=2) == 0).any(axis=1)
        triangles[undetermined] = np.eye(self.local)
        roots = np.linalg.inv(triangles)
        roots[undetermined] = np.nan
        return roots @ roots.transpose(0, 2, 1)

    def scatter(self, noise: float) -> float:
        """The standard deviation of the residuals, taken to be at least `noise`."""
        return max(noise, math.sqrt(self.rss / max(self.dof, 1)))

    def values(self) -> dict[Node, Floats]:
        return dict(zip(self.constants, self.theta.T, strict=False))

    def settled(self, tables: Mapping[Node, Node]) -> Node:
        """The formula with each constant's table, or else its value on the first curve."""
        fitted = {each: constant(values[0]) for each, values in self.values().items()}
        return self.formula.substitute({**fitted, **tables}).transform()

    def variation(self, k: int, noise: float) -> tuple[float, Floats]:
        """A common value for local constant `k`, and each curve's squared distance from it."""
        precision = 1 / self.covariances[:, k, k] / self.scatter(noise) ** 2
        known = np.isfinite(precision) & (precision > 0)
        if not known.any():
            return float(self.theta[0, k]), np.zeros(1)
        values, precision = self.theta[known, k], precision[known]
        order = np.argsort(values)
        cap = np.sort(precision)[3 * len(precision) // 4]  # no one curve may decide
        weight = np.cumsum(np.minimum(precision[order] / cap, 1))
        common = float(values[order[weight.searchsorted(weight[-1] / 2)]])
        return common, (values - common) ** 2 * precision


def fit_family(
    formula: Node,
    local: Sequence[Node],
    start: Mapping[Node, Floats | float],
    curves: Curves,
    noise: float,
    budget: Budget,
) -> Family:
    """A constant that `start` does not list starts from its own value."""
    constants = [*local, *(each for each in formula.constants() if each not in local)]
    batch = Batch.of([program(formula, constants)], free=len(local))
    target = Target.of_curves(curves, noise)

    def with_local_fitted(theta: Floats) -> Family:
        factors = np.zeros((len(curves), len(constants) + 1, len(constants) + 1))
        fitted, rss = batch.fit(target, Effort(20, 1), budget, theta, factors)
        return Family(formula, curves, constants, len(local), fitted[0], rss[0], factors)

    theta = np.repeat(batch.theta, len(curves), axis=0)
    for k, each in enumerate(constants):
        theta[:, k] = start.get(each, each.value)
    family = with_local_fitted(theta)
    target = target._replace(variance=math.inf)
    for _ in range(_MOST_STEPS if len(local) < len(constants) else 0):
        step, promised = _shared_step(family)
        if promised <= 0.05 * family.scatter(1e-3 * noise) ** 2:
            break
        trials = (with_local_fitted(family.theta + length * step) for length in (1, 0.3, 0.05))
        better = next((trial for trial in trials if trial.rss < family.rss), None)
        if better is None:
            break
        family = better
    return family


def _shared_step(family: Family) -> tuple[Floats, float]:
    """The Gauss-Newton step, and the fall in the RSS that it promises."""
    shared = slice(family.local, len(family.constants))
    matrix = family.factors[:, shared, shared].reshape(-1, shared.stop - shared.start)
    residual = family.factors[:, shared, -1].ravel()
    sizes = np.abs(matrix).max(axis=0)
    sizes[sizes == 0] = 1
    step = np.zeros(family.theta.shape[1])
    step[shared] = np.linalg.lstsq(matrix / sizes, residual, rcond=1e-9)[0] / sizes
    return step, float(np.sum((matrix @ step[shared]) ** 2))


def tied(family: Family, noise: float, budget: Budget) -> Family:
    """Share every local constant that varies no more than the noise explains."""
    extra, refused = len(family.curves) - 1, set()
    while True:
        local = family.constants[: family.local]
        found = {each: family.variation(k, noise) for k, each in enumerate(local)}
        typical = {each: np.median(found[each][1]) for each in local if each not in refused}
        steadiest = min(typical, key=typical.__getitem__, default=None)
        if steadiest is None or typical[steadiest] > _CLEARLY_VARIES:
            return family
        local.remove(steadiest)
        start: dict[Node, Floats | float] = {**family.values()}
        start[steadiest] = found[steadiest][0]
        trial = fit_family(family.formula, local, start, family.curves, noise, budget)
        allowed = 1.2 * extra + 4 * math.sqrt(2 * extra) + 1
        scatter = family.scatter(noise) if family.dof else noise
        if trial.rss - family.rss <= allowed * scatter**2:
            family = trial
        else:
            refused.add(steadiest)


def parameter_data(family: Family, k: int, noise: float, budget: Budget) -> Data | None:
    """Local constant `k` as the output of a problem with one input fewer, at unit noise."""
    curves, errors = family.curves, standard_errors(family, k, noise, budget)
    known = np.flatnonzero(np.isfinite(errors) & (errors > 0))
    if len(known) == 0:
        return None
    x = np.ascontiguousarray(curves.settings[:, known])
    inputs = tuple(i for i in curves.data.inputs if i != curves.along and np.ptp(x[i]) > 0)
    return Data(Design(x, inputs), family.theta[known, k], 1 / errors[known], resolution=1.0)


def standard_errors(family: Family, k: int, noise: float, budget: Budget) -> Floats:
    """Of local constant `k` on each curve, or NaN where the linearisation fails.

    One standard error along the valley should raise the RSS by one variance. On a weak curve it may
    rise far more, and the error, which can look tiny there, is then not to be trusted.
    """
    scatter = family.scatter(noise)
    errors = scatter * np.sqrt(family.covariances[:, k, k])
    if scatter < 1e-7 * family.curves.data.spread:
        return np.maximum(errors, 1e-12 * np.nanmedian(np.abs(family.theta[:, k])))
    step = np.zeros_like(family.theta)
    step[:, : family.local] = family.covariances[:, k] * (scatter**2 / errors)[:, None]
    batch = Batch.of([program(family.formula, family.constants)], free=0)
    target = Target.of_curves(family.curves, math.inf)
    sides = [batch.fit(target, Effort(0, 0), budget, family.theta + s)[1][0] for s in (step, -step)]
    rise = (np.maximum(*sides) - family.curve_rss) / scatter**2
    return np.where(rise < 100, errors * np.maximum(rise, 1) ** 0.25, np.nan)


def level_means(data: Data, category: int, levels: int) -> Node:
    """A level that these rows lack starts from the mean of all."""
    codes, weights = data.x[category].astype(int), (data.w / data.w.max()) ** 2
    means = np.bincount(codes, weights * data.y, levels) / np.bincount(codes, weights, levels)
    return by_level(category, np.nan_to_num(means, nan=data.mean))


def fitted_by_level(formula: Node, data: Data, category: int, levels: int, budget: Budget) -> Node:
    """The formula's skeleton fitted to each level, with what does not vary among them tied."""
    rows = data.take(np.argsort(data.x[category], kind="stable"))
    codes, starts = np.unique(rows.x[category], return_index=True)
    curves = Curves(rows, category, np.append(starts, len(rows)), codes[:, None], len(rows))
    general = generalised(formula)
    family = fit_family(general, general.constants(), {}, curves, data.resolution, budget)
    if not math.isfinite(family.curve_rss.sum()):
        return formula
    family = tied(family, data.resolution, budget)
    local = list(family.values().items())[: family.local]
    tables = {each: by_level(category, np.interp(range(levels), codes, own)) for each, own in local}
    return family.settled(tables)
