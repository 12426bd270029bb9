"""Fitting a line to a sample, under one model of its errors."""

import math

import attrs
import numpy as np

from equifinal import Floats, InputError

from . import autocorrelation, sandwich
from .design import Sample
from .diagnostics import Diagnostics
from .least_squares import Solution, evaluate, solve
from .line import LastRow, Line, Scenario
from .passes import line_and_variance, weighted_sums
from .times import TimeSteps

SERIAL = ("newey-west", "arma", "ar1")
FEWEST_SERIAL_DOF = 3


@attrs.frozen
class _ErrorFit:
    scenarios: list[Scenario]
    lags: int | None = None
    shift: Floats | None = None
    """How far generalised least squares moves the coefficients, in units of sigma."""
    lone_directions: int = 0


def fit_line(sample: Sample, intercept: bool, errors: str, lags: int | None) -> Line:
    root_weights = sample.root_weights()
    solution = solve(sample.matrix, sample.target, root_weights, intercept, sample.ranges)
    rows, rank = len(sample.target), solution.root.shape[1]
    if rank == 0:
        raise InputError("there is nothing to fit: no intercept, and no term that is not 0.")
    for term in np.flatnonzero(solution.unresolved)[:1]:
        raise InputError(
            f'16 digits cannot tell whether "{sample.names[term - 1]}" is collinear with the terms '
            "before it. If it is, leave it out. If not, subtract a typical value from inputs that "
            "lie far from 0, as center(x) and poly(x, 3) do in a formula."
        )
    dof = rows - rank
    sigma = solution.residual_length / math.sqrt(dof) if dof else math.nan
    fitted, leverage = line_and_variance(sample.matrix, solution.coefficients, solution.root)
    residuals = np.subtract(sample.target, fitted, out=fitted)
    residuals *= root_weights
    residuals *= 0 if solution.rounding or not sigma > 0 else 1 / sigma

    coefficients, last_row = solution.coefficients, None
    total = math.hypot(solution.explained_length, solution.residual_length)
    unexplained = solution.residual_length
    model = _fit_errors(sample, solution, residuals, errors, lags)
    if model.shift is not None:
        coefficients = coefficients + sigma * model.shift
        residuals -= root_weights * evaluate(sample.matrix, model.shift)
        unexplained = sigma * np.linalg.norm(residuals)
        last_row, residuals = _end_of_series(sample, residuals, sigma, model.scenarios)

    slopes = rank - intercept
    classical = errors == "classical" and slopes and sigma > 0 and not solution.rounding
    log_likelihood = math.nan
    if sigma > 0 and not solution.rounding and errors not in ("arma", "ar1"):
        log_likelihood = -rows * (math.log(unexplained) + math.log(math.tau * math.e / rows) / 2)
        log_likelihood += 0 if sample.weights is None else np.log(root_weights).sum()
    return Line(
        coefficients=coefficients,
        kept=solution.kept,
        root=solution.root,
        relations=solution.relations,
        sizes=solution.sizes,
        errors=errors,
        lags=model.lags,
        scenarios=model.scenarios,
        last_row=last_row,
        sigma=sigma,
        r2=1 - (unexplained / total) ** 2 if solution.target_varies else math.nan,
        f_statistic=(solution.explained_length / sigma) ** 2 / slopes if classical else math.nan,
        rows=rows,
        dropped=sample.dropped,
        typical_weight=1.0 if sample.weights is None else 1 / np.mean(1 / sample.weights),
        weighted=sample.weights is not None,
        most_leverage=leverage.max(),
        diagnostics=_diagnose(sample, solution, residuals),
        rounding=solution.rounding,
        log_likelihood=log_likelihood,
        groups=0 if sample.groups is None else int(sample.groups.max() + 1),
        lone_directions=model.lone_directions,
    )


def _fit_errors(
    sample: Sample, solution: Solution, residuals: Floats, errors: str, lags: int | None
) -> _ErrorFit:
    root = solution.root
    if errors in SERIAL and len(residuals) < root.shape[1] + FEWEST_SERIAL_DOF:
        raise InputError(
            f"{len(residuals)} rows are too few to judge autocorrelation beside {root.shape[1]} "
            f"coefficients. It takes at least {root.shape[1] + FEWEST_SERIAL_DOF}."
        )
    if errors == "classical" or not residuals.any():
        return _ErrorFit([Scenario(root)])
    basis = evaluate(sample.matrix, root)
    if sample.weights is not None:
        basis *= sample.root_weights()[:, None]
    if sample.groups is not None:
        meat, lone = sandwich.clustered(basis, residuals, sample.groups, errors)
        return _ErrorFit([Scenario(root @ sandwich.matrix_root(meat))], lone_directions=lone)
    if sample.times is None or errors not in SERIAL:
        meat = sandwich.heteroscedastic(basis, residuals, errors)
        return _ErrorFit([Scenario(root @ sandwich.matrix_root(meat))])
    spacing = TimeSteps.between(sample.times)
    if errors == "newey-west":
        lags = sandwich.automatic_lags(residuals) if lags is None else lags
        meat = sandwich.newey_west(basis, residuals, spacing.steps(), lags)
        return _ErrorFit([Scenario(root @ sandwich.matrix_root(meat))], lags)
    if errors == "arma":
        return _ErrorFit(autocorrelation.allow_for_autocorrelation(basis, residuals, spacing, root))
    shift, scenarios = autocorrelation.fit_ar1(basis, residuals, spacing, root)
    return _ErrorFit(scenarios, shift=shift)


def _end_of_series(
    sample: Sample, residuals: Floats, sigma: float, scenarios: list[Scenario]
) -> tuple[LastRow, Floats]:
    """The last row, and the innovations that the AR(1) process leaves."""
    assert sample.times is not None
    spacing, root_weight = TimeSteps.between(sample.times), sample.root_weights()[-1]
    residual = sigma * residuals[-1] / root_weight
    rho = sum(scenario.probability * scenario.rho for scenario in scenarios)
    decay = spacing.decay(rho)
    innovations = (residuals - decay * np.roll(residuals, 1)) / np.sqrt(1 - decay**2)
    terms = sample.matrix[-1].copy()
    return LastRow(terms, residual, root_weight**2, sample.times[-1], spacing.step), innovations


def _diagnose(sample: Sample, solution: Solution, residuals: Floats) -> Diagnostics:
    """The test of constant variance regresses the squared residuals on the weighted terms."""
    squares = residuals**2
    squares -= squares.sum() / len(squares)
    if sample.weights is not None:
        squares *= sample.root_weights()
    along = weighted_sums(sample.matrix, squares) @ solution.root
    # Centring has removed the constant's direction, unless weights bend it.
    slopes = len(along) - (solution.kept[0] and sample.weights is None)
    return Diagnostics.of(residuals, float(along @ along), slopes)
