"""Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024)."""

import math

import numpy as np

from equifinal import Floats


@np.errstate(all="ignore")
def smoothed(log_ratios: Floats, efficiency: float) -> tuple[Floats, Floats]:
    """Steadier log-ratios, up to a constant a row, and each row's Pareto k.

    Each row is one set of ratios in rising order. `efficiency` is the effective size a draw.
    """
    draws = log_ratios.shape[1]
    tail = math.ceil(min(draws / 5, 3 * math.sqrt(draws / efficiency)))
    log_ratios = log_ratios - log_ratios[:, -1:]
    cutoff = np.exp(log_ratios[:, -tail - 1, None])
    k, scale = _generalised_pareto(np.exp(log_ratios[:, -tail:]) - cutoff)
    fitted = np.isfinite(k)
    survival = 1 - (np.arange(tail) + 0.5) / tail
    quantiles = cutoff + (scale / k)[:, None] * np.expm1(-k[:, None] * np.log(survival))
    log_ratios[fitted, -tail:] = np.minimum(np.log(quantiles[fitted]), 0)
    # No law fits a tail of ties. They are harmless, unless the largest ratio towers over them.
    return log_ratios, np.where(fitted, k, np.where(cutoff[:, 0] * tail > 1, 0, np.inf))


def _generalised_pareto(excesses: Floats) -> tuple[Floats, Floats]:
    """The shape and scale of each sorted row, as Zhang and Stephens (2009) estimate them."""
    n = excesses.shape[1]
    points = 30 + math.isqrt(n)
    spacing = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    grid = 1 / excesses[:, -1] + spacing[:, None] / (3 * excesses[:, int(n / 4 + 0.5) - 1])

    def shape_at(theta: Floats) -> Floats:
        return np.log1p(-theta[:, None] * excesses).mean(axis=1)

    shapes = np.array([shape_at(theta) for theta in grid])
    profile = n * (np.log(-grid / shapes) - shapes - 1)
    weights = np.exp(profile - profile.max(axis=0))
    theta = (weights * grid).sum(axis=0) / weights.sum(axis=0)
    k = shape_at(theta)
    # Ten imagined draws with k = 0.5 steady the estimate from a short tail.
    return (n * k + 5) / (n + 10), -k / theta
