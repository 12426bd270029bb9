"""Learning whole series with a learner of single numbers: one for each principal component."""

from typing import Any

import attrs
import numpy as np

import equifinal_fit
from equifinal import Floats

MOST_COMPONENTS, MOST_TOGETHER = 12, 48
"""For a learner of one target at a time, and for one of several."""
FOLDS = 5
_UNEXPLAINED = 1e-9
_NEIGHBOURS = 20
# A set is outside the region if its nearest training run is this many times further off than
# any training run is from the next.
_FARTHEST = 1.5


@attrs.frozen(eq=False)
class SeriesLearner:
    mean: Floats
    components: Floats
    learners: list[Any]

    @classmethod
    def fit(cls, learner: Any, values: Floats, series: Floats) -> "SeriesLearner":
        """`values` is `(runs, parameters)`, and `series` is `(runs, rows)`."""
        from sklearn.base import clone
        from sklearn.utils import get_tags
        from sklearn.utils.extmath import randomized_svd

        mean = series.mean(axis=0)
        centred = series - mean
        together = get_tags(learner).target_tags.multi_output
        count = min(MOST_TOGETHER if together else MOST_COMPONENTS, *series.shape)
        _, sizes, components = randomized_svd(centred, count, random_state=0)
        components = components[sizes**2 > _UNEXPLAINED * np.sum(sizes**2)]
        if together := together and len(components) > 1:
            # Mixed, each target is like the whole series, and no faint one sways a shared setting.
            mixing = np.random.default_rng(0).standard_normal((len(components),) * 2)
            components = np.linalg.qr(mixing).Q @ components
        # Many learners expect a target of about unit size.
        components = components * np.sqrt(np.mean((centred @ components.T) ** 2, axis=0))[:, None]
        scores = centred @ components.T / np.sum(components**2, axis=1)
        targets = [scores] if together else scores.T
        return cls(mean, components, [clone(learner).fit(values, each) for each in targets])

    def predict(self, values: Floats) -> Floats:
        return self.mean + self.scores(values) @ self.components

    def scores(self, values: Floats) -> Floats:
        """Of each component."""
        return np.column_stack([values[:, :0], *(each.predict(values) for each in self.learners)])


def held_out_errors(learner: Any, values: Floats, series: Floats) -> Floats:
    """Each run's series, less what a fit that has not seen that run predicts."""
    folds = np.random.default_rng(0).permutation(len(values)) % FOLDS
    errors = np.empty(series.shape)
    for unseen in (folds == fold for fold in range(FOLDS)):
        fitted = SeriesLearner.fit(learner, values[~unseen], series[~unseen])
        errors[unseen] = series[unseen] - fitted.predict(values[unseen])
    return errors


def standardised(values: Floats, like: Floats) -> Floats:
    spread = like.std(axis=0)
    return (values - like.mean(axis=0)) / np.where(spread > 0, spread, 1)


def explained(series: Floats, errors: Floats) -> float:
    """The share of the variance between runs that is not in the errors."""
    spread = np.mean((series - series.mean(axis=0)) ** 2)
    return float(1 - np.mean(errors**2) / spread) if spread else 1.0


@attrs.frozen(eq=False)
class OutputEmulator:
    """One output's fitted learner, which adds its own error and stays where it was trained."""

    fitted: SeriesLearner
    values: Floats
    """The training runs' parameters."""
    errors: Floats
    """Their series, less what a fit that had not seen them predicts."""
    tree: Any
    farthest: float
    explained: float

    @classmethod
    def fit(cls, learner: Any, values: Floats, series: Floats) -> "OutputEmulator":
        from scipy.spatial import KDTree

        learner, scaled = equifinal_fit.seeded(learner, 0), standardised(values, values)
        fitted = SeriesLearner.fit(learner, scaled, series)
        errors, tree = held_out_errors(learner, scaled, series), KDTree(scaled)
        farthest = _FARTHEST * np.max(tree.query(scaled, [2])[0])
        return cls(fitted, values, errors, tree, farthest, explained(series, errors))

    def __call__(self, values: Floats, seeds: Any) -> Floats:
        scaled, count = standardised(values, self.values), min(_NEIGHBOURS, len(self.values))
        usable = np.isfinite(scaled).all(axis=1)
        scaled[~usable] = 0
        distances, neighbours = self.tree.query(scaled, count)
        picked = neighbours[np.arange(len(values)), (seeds % np.uint64(count)).astype(int)]
        series = self.fitted.predict(scaled) + self.errors[picked]
        series[~usable | (distances[:, 0] > self.farthest)] = np.nan
        return series
