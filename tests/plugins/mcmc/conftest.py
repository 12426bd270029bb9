import attrs
import numpy as np
import pytest

import equifinal


@attrs.frozen
class AsItIs(equifinal.Measure):
    direction = "higher"

    def bind(self, observed):
        return lambda simulated: simulated[:, 0].copy()

    def log_likelihood(self, scores):
        return scores


@pytest.fixture
def sampled():
    """Samples priors x a log-likelihood, which is a function of the parameters by name."""

    def run(log_likelihood, priors, seed=0, options=(), **keys):
        def model(**parameters):
            return np.maximum(log_likelihood(**parameters), -1e300)[:, None]

        return equifinal.Study(
            data={"file": {"y": [0.0]}, "observed": {"y": "y"}},
            model={"use": model, "batch": True},
            parameters=priors,
            sampler={"use": "emcee", **dict(options)},
            measures=AsItIs(),
            seed=seed,
            **keys,
        ).run(workers=1)

    return run
