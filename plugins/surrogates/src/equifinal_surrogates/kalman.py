"""One Kalman update of an ensemble, in which no member has a part in its own gain.

The gain is a ridge regression of the parameters on the residuals. Fitted to the members that it
then moves, it overfits them, and their spread collapses. Leaving a member out of a ridge regression
has a closed form, so each is moved by the gain of all the others at no further cost.
"""

import numpy as np

from equifinal import Floats


def principal_components(residuals: Floats) -> tuple[Floats, Floats, Floats]:
    """With U S V' the centred residuals: U, S, and S V' times their mean.

    The Gram matrix is that of the members or of the observations, whichever are fewer.
    """
    mean = residuals.mean(axis=0)
    centred = residuals - mean
    wide = centred.shape[0] < centred.shape[1]
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = squares > squares[-1] * np.finfo(float).eps * len(squares)
    singular = np.sqrt(squares[kept])
    left = vectors[:, kept] if wide else centred @ vectors[:, kept] / singular
    return left, singular, left.T @ (centred @ mean)


def cross_validated_update(
    members: Floats, residuals: Floats, power: float, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Assimilate the likelihood to this power, with perturbed observations.

    Returns the new members, each parameter's variance over that which the usual update gives, and
    each member's term in the shift of the mean that the update leaves out. Bayes' rule moves the
    mean by its covariance with the log-likelihood. A gain takes only the part that is linear in the
    residuals. The rest is half the squared Mahalanobis distance, which the leverage gives.
    """
    count = len(members)
    left, singular, mean = principal_components(residuals)
    noise = rng.normal(size=left.shape) / np.sqrt(power)
    innovations = (noise - noise.mean(axis=0)) * singular - left * singular**2 - mean
    penalised = singular**2 + (count - 1) / power
    weights, shrinkage = innovations / penalised, singular**2 / penalised

    centred = members - members.mean(axis=0)
    loadings = left.T @ centred
    usual = members + weights @ loadings
    unexplained = centred - (left * shrinkage) @ loadings
    leverage = 1 / count + left**2 @ shrinkage
    own_part = (weights * left).sum(axis=1) / np.maximum(1 - leverage, np.finfo(float).eps)
    moved = usual - unexplained * own_part[:, None]
    left_out = -unexplained * ((leverage - leverage.mean()) * (count - 1) / 2)[:, None]
    return moved, moved.var(axis=0) / usual.var(axis=0), left_out
