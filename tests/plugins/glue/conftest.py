import numpy as np
import pytest

from equifinal import Evaluation


@pytest.fixture
def sampled():
    """A function that gives the parameter sets that a sampler draws, in one batch."""

    def run(sampler, space, seed=1):
        batches = []

        def evaluate(values):
            batches.append(values)
            zeros, none = np.zeros(len(values)), np.empty((len(values), 0))
            return Evaluation(np.arange(len(values)), none, zeros, none, zeros > 0, zeros == 0)

        draws = sampler.sample(space, np.random.default_rng(seed), evaluate)
        (values,) = batches
        assert draws.log_ratio == 0 and len(draws.ids) == sampler.budget
        return values[draws.ids]

    return run
