"""One output's fitted learner, which adds its own error and stays where it was trained."""

from typing import Any

import attrs
import numpy as np

import equifinal_fit
from equifinal import Floats

from .series_learner import SeriesLearner, explained, held_out_errors, standardised

_NEIGHBOURS = 20
# A set is outside the region if its nearest training run is this many times further off than
# any training run is from the next.
_REACH = 1.5


@attrs.frozen(eq=False)
class StandIn:
    fitted: SeriesLearner
    values: Floats
    """The training runs' parameters."""
    errors: Floats
    """Their series, less what a fit that had not seen them predicts."""
    tree: Any
    reach: float
    explained: float

    @classmethod
    def fit(cls, learner: Any, values: Floats, series: Floats) -> "StandIn":
        from scipy.spatial import KDTree

        learner, scaled = equifinal_fit.seeded(learner, 0), standardised(values, values)
        fitted = SeriesLearner.fit(learner, scaled, series)
        errors, tree = held_out_errors(learner, scaled, series), KDTree(scaled)
        reach = _REACH * np.max(tree.query(scaled, [2])[0])
        return cls(fitted, values, errors, tree, reach, explained(series, errors))

    def __call__(self, values: Floats, seeds: Any) -> Floats:
        scaled, count = standardised(values, self.values), min(_NEIGHBOURS, len(self.values))
        usable = np.isfinite(scaled).all(axis=1)
        scaled[~usable] = 0
        distances, neighbours = self.tree.query(scaled, count)
        picked = neighbours[np.arange(len(values)), (seeds % np.uint64(count)).astype(int)]
        series = self.fitted.predict(scaled) + self.errors[picked]
        series[~usable | (distances[:, 0] > self.reach)] = np.nan
        return series
