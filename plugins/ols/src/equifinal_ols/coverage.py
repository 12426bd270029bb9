"""How often the intervals miss, by simulation on a design of the user's choice."""

import numbers
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy import special

from equifinal import Floats, InputError
from equifinal_fit import as_weights, check_aligned, check_level

from .autocorrelation import decayed_sums
from .design import Sample
from .fitting import fit_line
from .inputs import as_table
from .least_squares import evaluate
from .line import KINDS, Estimate, Line, Points, pointwise
from .regressor import OLSRegressor
from .times import TimeSteps

BATCH_CELLS = 1 << 16


def simulate_coverage(
    X: Any,
    at: Any,
    learner: OLSRegressor | None = None,
    *,
    noise_sd: Any = 1.0,
    noise_sd_at: Any = None,
    rho: float = 0.0,
    sample_weight: Any = None,
    weight_at: Any = None,
    level: float = 0.95,
    simulations: int = 10_000,
    seed: int = 0,
) -> pd.DataFrame:
    """Fit `learner` to many sets of noisy observations at `X`, and count its misses at `at`.

    The errors are normal, with `noise_sd` (a number, or one a row) and a correlation of `rho`
    between successive rows. New observations are independent of them, with `noise_sd_at` (by
    default the root mean square of `noise_sd`). The true line's coefficients do not matter.

    Returns a row for each point and kind: the share of simulations `outside_interval` and
    `outside_one_se`, each with the share `expected` and its Monte Carlo `error`.
    """
    check_level(level)
    if not (isinstance(simulations, numbers.Integral) and simulations > 0):
        raise InputError(f'"simulations" must be a whole number above 0, not {simulations!r}.')
    if not -1 < rho < 1:
        raise InputError(f'"rho" must lie between -1 and 1, not {rho!r}.')
    learner, rng = learner or OLSRegressor(), np.random.default_rng(seed)
    flat = not isinstance(X, pd.Series | pd.DataFrame | dict) and np.ndim(X) == 1
    table = as_table(np.reshape(X, (-1, 1)) if flat else X)
    check_aligned({"X": table, "noise_sd": noise_sd})
    design, sample, line = learner.fit_parts(table, rng.uniform(1, 2, len(table)), sample_weight)
    line.require_spare_rows()
    matrix = design.matrix(design.read(at, weight_at=weight_at, noise_sd_at=noise_sd_at))
    if not np.isfinite(matrix).all():
        raise InputError('a point of "at" is missing an input, or has a term that is undefined.')
    weights = line.typical_weight if weight_at is None else as_weights(weight_at, len(matrix))
    points = Points(matrix, weights, None)
    sd = _deviations(noise_sd, len(table))[sample.positions]
    sd_at = _deviations(np.mean(sd**2) ** 0.5 if noise_sd_at is None else noise_sd_at, len(matrix))

    counts = np.zeros((len(KINDS), 3, len(matrix)))
    batch = max(1, BATCH_CELLS // (len(sd) + len(matrix)))
    for done in range(0, simulations, batch):
        size = min(batch, simulations - done)
        errors = sd[:, None] * _correlated(rng.standard_normal((len(sd), size)), rho, sample)
        truths = {"estimate": 0.0, "prediction": sd_at * rng.standard_normal((size, len(matrix)))}
        if line.errors == "classical":
            found = _at_once(line, sample, errors, points)
        else:
            found = _in_turn(line, sample, errors, points, learner.lags)
        for count, kind, estimate in zip(counts, KINDS, found, strict=True):
            t = np.abs(estimate.centre - truths[kind]) / estimate.standard_error
            count[0] += (t > pointwise(level, estimate.dof)).sum(axis=0)
            count[1] += (t > 1).sum(axis=0)
            count[2] += size * np.mean(np.atleast_2d(2 * special.stdtr(estimate.dof, -1)), axis=0)
    return _table(counts / simulations, level, simulations)


def _deviations(values: Any, count: int) -> Floats:
    values = np.asarray(values, dtype=float)
    if values.shape not in ((), (count,)) or not ((values > 0) & np.isfinite(values)).all():
        raise InputError(f"a noise sd must be above 0: one number, or {count:,} of them.")
    return np.broadcast_to(values, count)


def _correlated(noise: Floats, rho: float, sample: Sample) -> Floats:
    """A stationary AR(1) series in each column."""
    if rho == 0:
        return noise
    times = np.arange(len(noise), dtype=float) if sample.times is None else sample.times
    decay = TimeSteps.between(times).decay(rho)
    innovations = noise * np.sqrt(1 - decay**2)[:, None]
    return innovations + decayed_sums(innovations, decay, np.zeros(noise.shape[1]))


def _at_once(line: Line, sample: Sample, errors: Floats, points: Points) -> Iterator[Estimate]:
    """Classical fits share one factorisation, and their standard errors differ only by sigma."""
    root_weights = sample.root_weights()[:, None]
    basis, weighted = evaluate(sample.matrix, line.root) * root_weights, errors * root_weights
    along = basis.T @ weighted
    sigmas = np.sqrt(((weighted - basis @ along) ** 2).sum(axis=0) / line.dof)
    centres = (evaluate(points.matrix, line.root) @ along).T
    for kind in KINDS:
        per_sigma = line.at(points, kind).standard_error / line.sigma
        yield Estimate(centres, np.outer(per_sigma, sigmas).T, line.dof)


def _in_turn(
    line: Line, sample: Sample, errors: Floats, points: Points, lags: int | None
) -> Iterator[Estimate]:
    samples = (attrs.evolve(sample, target=target) for target in errors.T)
    refits = (fit_line(each, line.intercept, line.errors, lags) for each in samples)
    found = [[refit.at(points, kind) for kind in KINDS] for refit in refits]
    for estimates in zip(*found, strict=True):
        parts = [np.broadcast_arrays(e.centre, e.standard_error, e.dof) for e in estimates]
        yield Estimate(*np.swapaxes(parts, 0, 1))


def _table(shares: Floats, level: float, simulations: int) -> pd.DataFrame:
    outside_interval, outside_one_se, expected_one_se = shares.transpose(1, 2, 0).reshape(3, -1)
    columns: dict[str, Any] = {}
    for name, found, expected in (
        ("interval", outside_interval, 1 - level),
        ("one_se", outside_one_se, expected_one_se),
    ):
        columns[f"outside_{name}"] = found
        columns[f"expected_{name}"] = expected
        columns[f"error_{name}"] = np.sqrt(expected * (1 - expected) / simulations)
    index = pd.MultiIndex.from_product([range(shares.shape[2]), KINDS], names=["point", "kind"])
    return pd.DataFrame(columns, index=index)
