"""A Gaussian mixture for weighted points, with as many components as they bear out."""

import numpy as np

from equifinal import Bools, Floats, Mixture, effective_size

_MOST_COMPONENTS = 48
_ITERATIONS = 5
_PATIENCE = 2
_NARROWEST = 1e-13


def fit_mixtures(points: Floats, weights: Floats) -> tuple[list[Mixture], float]:
    """Ever finer mixtures up to the best, and its merit. `weights` sum to 1.

    Each comes from the last by splitting its components and refining them by EM.
    """
    cloud, belonging = _Cloud(points, weights), np.ones((1, len(points)))
    mixtures = [cloud.maximised(belonging)]
    merits = [cloud.expected(mixtures[0])[1]]
    while len(merits) - np.argmax(merits) <= _PATIENCE:
        before, belonging = len(belonging), cloud.split(belonging)
        if len(belonging) == before:
            break
        for _ in range(_ITERATIONS):
            mixture = cloud.maximised(belonging)
            belonging, merit = cloud.expected(mixture)
        mixtures.append(mixture)
        merits.append(merit)
        if len(belonging) <= before:
            break
    return mixtures[: np.argmax(merits) + 1], max(merits)


def cholesky_factors(covariances: Floats) -> Floats:
    """With just enough on the diagonal that points in a plane, or all alike, have one."""
    padding = 1e-13 * covariances.diagonal(0, 1, 2) + _NARROWEST**2
    padded: Floats = covariances + padding[..., None] * np.eye(padding.shape[1])
    return np.asarray(np.linalg.cholesky(padded), dtype=float)


class _Cloud:
    """Weighted points. `belonging` is each point's share in each component, `(components, n)`."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        self.points, self.weights = points, weights
        self.size, self.dimension = effective_size(weights), points.shape[1]
        self.fewest = 2 * self.dimension + 4
        self._by_column = points.T.copy()

    def _sizes(self, belonging: Floats) -> Floats:
        mass = belonging @ self.weights
        return mass**2 / (belonging @ self.weights**2 + 1e-300)

    def maximised(self, belonging: Floats) -> Mixture:
        """The M step. It drops components with too few points, and widens those with few."""
        sizes = self._sizes(belonging)
        kept = sizes >= min(self.fewest, sizes.max())
        weights, sizes = belonging[kept] * self.weights, sizes[kept]
        shares = weights.sum(axis=1)
        weights /= shares[:, None]
        centres = weights @ self.points
        offsets = self._by_column - centres[..., None]
        scatter = (offsets * weights[:, None]) @ offsets.transpose(0, 2, 1)
        widening = (sizes + 1) / np.maximum(sizes - self.dimension - 2, 1)
        factors = cholesky_factors(scatter * widening[:, None, None])
        return Mixture(shares / shares.sum(), centres, factors)

    def expected(self, mixture: Mixture) -> tuple[Floats, float]:
        """The E step, and the mean log-density to expect of new points, after Akaike."""
        belonging, log_density = mixture.memberships(mixture.whitened(self.points))
        each = (self.dimension + 1) * (self.dimension + 2) / 2
        return belonging, self.weights @ log_density - 1.5 * len(mixture) * each / self.size

    def split(self, belonging: Floats) -> Floats:
        """Cut the largest components in two, where they have the points for it."""
        sizes = self._sizes(belonging)
        largest = np.argsort(-sizes)[: _MOST_COMPONENTS - len(belonging)]
        parts = list(belonging)
        for k in largest[sizes[largest] >= 3 * self.fewest]:
            side = self._far_side(belonging[k] * self.weights)
            parts[k] = belonging[k] * side
            parts.append(belonging[k] * ~side)
        return np.array(parts)

    def _far_side(self, weights: Floats) -> Bools:
        """The points past the centre along the longest axis, which a ridge or a gap follows."""
        weights = weights / weights.sum()
        offsets = self.points - weights @ self.points
        axis = np.linalg.eigh((offsets.T * weights) @ offsets).eigenvectors[:, -1]
        return offsets @ axis > 0
