import numpy as np
import pytest
from scipy import stats

import equifinal


def line(x, slope):
    return slope * x


@pytest.mark.parametrize("measure", [{"use": "gaussian"}, {"use": "ar1", "rho": 0.3}])
def test_noisy_bounds_are_as_exact_as_4000_fresh_draws_a_row(measure):
    x, sigma = np.linspace(0, 1, 2500), 2.0
    result = equifinal.Study(
        data={"file": {"x": x, "y": x + np.sin(1e3 * x)}, "observed": {"y": "y"}},
        model=line,
        parameters={"slope": "uniform(0.999999, 1.000001)"},
        sampler={"use": "monte-carlo", "runs": 64},
        measures=measure | {"sigma": sigma},
        seed=1,
    ).run(workers=1)
    for name, share in ("q05", 0.05), ("q50", 0.5), ("q95", 0.95):
        z = stats.norm.ppf(share)
        standard_error = sigma * np.sqrt(share * (1 - share) / 4000) / stats.norm.pdf(z)
        errors = (result.bounds[name].to_numpy() - x - sigma * z) / standard_error
        assert abs(errors.mean()) < 0.15
        assert errors.std() == pytest.approx(1, abs=0.07)
