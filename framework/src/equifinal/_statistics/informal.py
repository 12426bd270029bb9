"""Log-likelihoods for scores that are no densities."""

import numpy as np

from .._arrays import Floats


@np.errstate(divide="ignore")
def log_skill(scores: Floats) -> Floats:
    """The log-likelihood of a score that is better when higher, and worthless at or below 0."""
    return np.log(np.minimum(np.fmax(scores, 0), 1e300))


def log_inverse_error(scores: Floats) -> Floats:
    """The log-likelihood of a score that is best at 0. A floor keeps a perfect run's finite."""
    size = np.maximum(np.abs(scores), 1e-150)
    return np.where(size < 1e300, -np.log(size), -np.inf)
