import numpy as np
import pytest
from scipy import stats

import equifinal


def sloped(x, slope, level):
    return slope[:, None] * x + level[:, None]


def flat(x, level):
    return np.add.outer(level, 0 * x)


X = np.linspace(-1, 1, 12)
Y = 0.6 * X + 0.3 + np.random.default_rng(3).normal(0, 0.7, 12)


def rivals(**keys):
    usual = {
        "data": {"file": {"x": X, "y": Y}, "observed": {"y": "y"}},
        "structures": [
            {
                "use": sloped,
                "batch": True,
                "name": "sloped",
                "parameters": {"slope": "normal(0, 1)"},
            },
            {"use": flat, "batch": True, "name": "flat", "probability": 3},
        ],
        "parameters": {"level": "normal(0, 1)"},
        "sampler": {"use": "sobol", "runs": 2**14},
        "measures": {"use": "gaussian", "sigma": 0.7},
    }
    return equifinal.Study(**usual | keys)


def test_structures_get_their_analytic_probabilities_and_pooled_bounds(tmp_path):
    result = rivals().run(tmp_path)
    designs = {"sloped": np.column_stack([X, np.ones(12)]), "flat": np.ones((12, 1))}
    evidence = {
        name: stats.multivariate_normal(cov=x @ x.T + 0.49 * np.eye(12)).pdf(Y) * prior
        for (name, x), prior in zip(designs.items(), [0.25, 0.75], strict=True)
    }
    summary, reached = result.summary["structures"], 0
    for name, design in designs.items():
        share = evidence[name] / sum(evidence.values())
        assert 0.05 < share < 0.95
        assert summary[name]["share"] == pytest.approx(share, abs=0.002)
        covariance = np.linalg.inv(design.T @ design / 0.49 + np.eye(design.shape[1]))
        mean = covariance @ design.T @ Y / 0.49
        assert summary[name]["parameters"]["level"]["mean"] == pytest.approx(mean[-1], abs=0.003)
        spread = np.sqrt(np.einsum("ij,jk,ik->i", design, covariance, design))
        reached += share * stats.norm(design @ mean, spread).cdf(result.bounds.noise_free_q95)
    np.testing.assert_allclose(reached, 0.95, atol=0.004)
    assert list(summary["flat"]["parameters"]) == ["level"]
    assert result.runs.slope.isna().equals(result.runs.structure == "flat")
    assert equifinal.open_result(tmp_path).runs.equals(result.runs)


def test_population_criteria_judge_all_structures_pooled():
    keys = {"measures": "rmse", "criteria": {"use": "best-count", "count": 100}}
    runs = rivals(sampler={"use": "sobol", "runs": 500}, **keys).run().runs
    assert set(runs.index[runs.weight > 0]) == set(runs.rmse.nsmallest(100).index)


def test_a_sampler_without_a_normalised_ratio_cannot_weigh_structures():
    class Unnormalised(equifinal.Sampler):
        ratio = "unnormalised"

        def sample(self, space, rng, evaluate):
            return equifinal.Draws(evaluate(space.draw(8, rng)).ids)

    with pytest.raises(equifinal.InputError, match="only up to a constant"):
        rivals(sampler=Unnormalised())


def test_a_prior_that_no_structure_uses_is_refused():
    with pytest.raises(equifinal.InputError, match='nothing uses a parameter "levl"'):
        rivals(parameters={"level": 0.0, "levl": "normal(0, 1)"})
