"""Effective sizes, R-hat and intervals of `(chains, draws)`, after Vehtari et al. (2021)."""

import math
from collections.abc import Mapping

import numpy as np
import scipy

from equifinal import Floats

HDI_PROBABILITY = 0.94
MOST_R_HAT = 1.01
# About what a wall gives that cuts 0.5% off a normal posterior.
_MOST_FAILING_SHARE = 0.002


def normal_scores(draws: Floats) -> Floats:
    """Each draw's rank among all, as a normal quantile. Ties share their mean rank."""
    _, position, counts = np.unique(draws, return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return scipy.special.ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))[position]


def halves(draws: Floats) -> Floats:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def effective_size(chains: Floats) -> float:
    """For the mean, from autocorrelations cut off by Geyer's (1992) initial monotone sequence."""
    if chains.min() == chains.max():
        return float(chains.size)
    length = chains.shape[1]
    means = chains.mean(axis=1)
    padded = scipy.fft.next_fast_len(2 * length, real=True)
    spectra = scipy.fft.rfft(chains - means[:, None], padded)
    power = (spectra.real**2 + spectra.imag**2).mean(axis=0)
    covariances = scipy.fft.irfft(power, padded)[:length] / length
    within, overall = covariances[0] * length / (length - 1), covariances[0] + means.var(ddof=1)
    correlations = np.r_[1, 1 - (within - covariances[1:]) / overall]
    pairs = correlations[: length - length % 2].reshape(-1, 2).sum(axis=1)
    ends = np.flatnonzero(pairs <= 0)
    last = ends[0] if len(ends) else len(pairs) - 1
    time = 2 * np.minimum.accumulate(pairs[:last]).sum() - 1 + max(correlations[2 * last], 0)
    return float(chains.size / max(time, 1 / math.log10(chains.size)))


def tail_size(draws: Floats) -> float:
    """The smaller effective size of the 5% and 95% quantiles."""
    return min(effective_size(halves(draws <= q) * 1.0) for q in np.quantile(draws, [0.05, 0.95]))


def scale_reduction(chains: Floats) -> float:
    """The spread of all the chains together over the spread within one."""
    if chains.min() == chains.max():
        return 1.0
    within = chains.var(axis=1, ddof=1).mean()
    overall = chains.var(axis=1).mean() + chains.mean(axis=1).var(ddof=1)
    return math.sqrt(overall / within) if within else math.inf


def highest_density_interval(draws: Floats) -> tuple[float, float]:
    """The shortest interval that holds `HDI_PROBABILITY` of the draws."""
    ordered = np.sort(draws, axis=None)
    span = math.floor(HDI_PROBABILITY * len(ordered))
    first = int(np.argmin(ordered[span:] - ordered[: len(ordered) - span]))
    return float(ordered[first]), float(ordered[first + span])


def chain_figures(draws: Floats) -> dict[str, float]:
    """What ArviZ's summary gives for one parameter."""
    split = halves(draws)
    scores, folded = normal_scores(split), normal_scores(np.abs(split - np.median(split)))
    # Heavy tails can overflow a square.
    size = float(np.abs(draws).max()) or 1.0
    low, high = highest_density_interval(draws)
    return {
        "ess_bulk": effective_size(scores),
        "ess_tail": tail_size(draws),
        "r_hat": max(scale_reduction(scores), scale_reduction(folded)),
        "mcse_mean": size
        * float(np.std(draws / size, ddof=1) / effective_size(split / size) ** 0.5),
        "hdi_low": low,
        "hdi_high": high,
    }


def shortcomings(figures: Mapping[str, Mapping[str, float]], ess: float) -> list[str]:
    """Where the parameters' `chain_figures` fall short of that effective size, or of R-hat."""
    problems = []
    least, kind, name = min(
        (its[f"ess_{kind}"], kind, x) for x, its in figures.items() for kind in ("bulk", "tail")
    )
    if not least >= ess:
        problems.append(f'The {kind} effective size of "{name}" is {least:,.0f} of {ess:,.0f}.')
    r_hat, name = max((its["r_hat"], x) for x, its in figures.items())
    if not r_hat < MOST_R_HAT:
        problems.append(f'R-hat of "{name}" is {r_hat:.3f}, and must be under {MOST_R_HAT}.')
    return problems


def cut_off(share: float) -> list[str]:
    """The problem, if any, when this share of the runs a short step from the draws fail."""
    if share <= _MOST_FAILING_SHARE:
        return []
    return [
        f"{share:.1%} of runs beside the draws fail, so part of the posterior may be cut off. "
        "Mend the model there, or rule that region out with the priors or a constraint."
    ]
