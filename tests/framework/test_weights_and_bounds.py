import attrs
import numpy as np
import pytest
from scipy import stats

import equifinal
from equifinal._engine import evaluator, run_series, series_store


def series_of(result, x):
    runs = result.runs
    return runs.slope.to_numpy()[:, None] * x + runs.intercept.to_numpy()[:, None]


@attrs.frozen
class Normal(equifinal.FormalMeasure):
    parameters = (equifinal.Parameter("sd", 1.0, low=0),)

    def pointwise(self, observed):
        return lambda simulated, sd: stats.norm.logpdf(observed.values, simulated, sd[:, None])

    def noise(self, cells):
        return lambda simulated, rng, sd: rng.normal(simulated, sd[:, None])


@attrs.frozen
class TowardsSteepLines(equifinal.Sampler):
    """Importance sampling, with a density of 2u for the first parameter's quantile."""

    runs: int = 20_000
    targeted = True

    def sample(self, space, rng, evaluate):
        unit = rng.random((self.runs, len(space.names)))
        unit[:, 0] **= 0.5
        return equifinal.Draws(evaluate(space.from_unit(unit)).ids, -np.log(2 * unit[:, 0]))


@attrs.frozen
class Metropolis(equifinal.Sampler):
    ratio = "unnormalised"
    targeted = True

    def sample(self, space, rng, evaluate):
        here = np.tile([2.0, 1.0], (64, 1))
        now = evaluate(here)
        ids, likelihood, visits = now.ids, now.log_likelihood, []
        for _ in range(500):
            there = here + rng.normal(size=here.shape) * [0.03, 0.2]
            new = evaluate(there)
            moves = np.log(rng.random(64)) < new.log_likelihood - likelihood
            here[moves] = there[moves]
            ids = np.where(moves, new.ids, ids)
            likelihood = np.where(moves, new.log_likelihood, likelihood)
            visits.append((ids, likelihood))
        ids, likelihood = (np.transpose(x).ravel() for x in zip(*visits[100:], strict=True))
        figures = {"slope": {"r_hat": np.float64(1.002)}}
        return equifinal.Draws(ids, -likelihood, 64, 900, parameter_diagnostics=figures)


def batch_line(x, slope, intercept):
    return slope[:, None] * x + intercept[:, None]


BATCH_LINE = {"use": batch_line, "batch": True}


def test_scores_weights_and_bounds_follow_their_definitions(line_study, line_data):
    result = line_study(warmup=5).run()
    x, y = line_data["x"][5:], line_data["y"][5:]
    series = series_of(result, x)
    nse = 1 - ((series - y) ** 2).sum(axis=1) / ((y - y.mean()) ** 2).sum()
    weights = np.where(nse >= 0.8, nse, 0) / nse[nse >= 0.8].sum()
    bounds = np.quantile(series, [0.05, 0.5, 0.95], axis=0, weights=weights, method="inverted_cdf")
    np.testing.assert_allclose(result.runs.nse, nse, rtol=1e-12)
    np.testing.assert_allclose(result.runs.weight, weights, rtol=1e-12)
    np.testing.assert_array_equal(result.bounds[["q05", "q50", "q95"]].T, bounds)
    summary = result.summary
    assert summary["behavioural"] == (nse >= 0.8).sum()
    assert summary["effective_size"] == pytest.approx(1 / (weights**2).sum())
    assert summary["coverage"]["y"] == np.mean((bounds[0] <= y) & (y <= bounds[2]))
    assert summary["parameters"]["slope"]["mean"] == pytest.approx(weights @ result.runs.slope)
    assert result.best["slope"] == result.runs.slope[nse.argmax()]


def test_bounds_are_the_same_when_series_spill_to_disk_or_are_run_again(line_study, monkeypatch):
    expected = line_study().run().bounds
    monkeypatch.setattr(series_store, "_IN_MEMORY", 1000)
    monkeypatch.setattr(series_store, "_BLOCK", 3000)
    monkeypatch.setattr(run_series, "_WINDOW_CELLS", 1)
    assert line_study().run().bounds.equals(expected)
    monkeypatch.setattr(evaluator.RunLog, "_keep", lambda log: "none")
    assert line_study().run().bounds.equals(expected)


def test_a_python_model_is_never_run_twice_for_the_bounds(line_study):
    calls = []

    def counted(x, slope, intercept):
        calls.append(slope)
        return slope * x + intercept

    line_study(model=counted).run(workers=1)
    assert len(calls) == 300


def test_the_log_ratio_makes_biased_draws_count_as_prior_draws(line_study):
    keys = {"model": BATCH_LINE, "criteria": [], "likelihood": []}
    result = line_study(sampler=TowardsSteepLines(), **keys).run()
    assert result.runs.slope.mean() == pytest.approx(1 + 2 * 2 / 3, abs=0.02)
    assert result.summary["parameters"]["slope"]["mean"] == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("sampler", [{"use": "sobol", "runs": 2**15}, Metropolis()])
def test_a_formal_likelihood_gives_the_analytic_posterior_and_band(line_study, line_data, sampler):
    result = line_study(model=BATCH_LINE, measures=Normal(), criteria=[], sampler=sampler).run()
    design = np.column_stack([line_data["x"], np.ones(40)])
    covariance = np.linalg.inv(design.T @ design)
    mean = covariance @ design.T @ line_data["y"]
    slope = result.summary["parameters"]["slope"]
    assert slope["mean"] == pytest.approx(mean[0], abs=0.01)
    assert slope["sd"] == pytest.approx(covariance[0, 0] ** 0.5, rel=0.1)
    variance = np.einsum("ij,jk,ik->i", design, covariance, design)
    for column, total in ("noise_free_q95", variance), ("q95", variance + 1):
        expected = design @ mean + stats.norm.ppf(0.95) * np.sqrt(total)
        np.testing.assert_allclose(result.bounds[column], expected, atol=0.07)


def test_chains_weigh_the_same_and_keep_their_diagnostics(line_study, tmp_path):
    xarray = pytest.importorskip("xarray")
    study = line_study(model=BATCH_LINE, measures=Normal(), criteria=[], sampler=Metropolis())
    result = study.run(tmp_path)
    assert result.runs.weight.nunique() == 1
    assert (result.summary["runs"], result.summary["draws"]) == (64 * 501, 64 * 400)
    assert result.summary["effective_size"] == 900
    assert result.summary["parameters"]["slope"]["r_hat"] == 1.002
    with xarray.open_dataset(tmp_path / "result.nc", group="posterior") as posterior:
        np.testing.assert_array_equal(posterior.slope[1], result.runs.slope[400:800])


def test_population_criteria_judge_what_the_others_left_out_of_all_draws(line_study):
    best, cap = (
        {"use": "best-fraction", "fraction": 0.1},
        {"use": "threshold", "min": 0, "max": 0.9},
    )
    for criteria in [best, cap], [cap, best]:
        runs = line_study(criteria=criteria).run().runs
        assert set(runs.index[runs.weight > 0]) == set(runs.nse[runs.nse <= 0.9].nlargest(30).index)


def test_population_criteria_are_refused_for_a_sampler_that_seeks_good_runs(line_study):
    with pytest.raises(equifinal.InputError, match="needs draws from the prior"):
        line_study(sampler=TowardsSteepLines(), criteria={"use": "best-count", "count": 5})


def test_only_the_listed_measures_weigh_and_they_multiply(line_study):
    keys = {"measures": ["nse", "rmse", "mae"], "criteria": []}
    runs = line_study(likelihood=["nse", "rmse"], **keys).run().runs
    product = runs.nse.clip(lower=0) / runs.rmse
    np.testing.assert_allclose(runs.weight, product / product.sum(), rtol=1e-12)
    assert line_study(likelihood=[], **keys).run().runs.weight.nunique() == 1
    with pytest.raises(equifinal.InputError, match="say which of"):
        line_study(**keys)


def test_two_formal_likelihoods_may_not_count_one_output_twice(line_study):
    with pytest.raises(equifinal.InputError, match="twice"):
        line_study(measures=[Normal(), {"use": Normal(), "name": "again"}], criteria=[])


def test_the_status_says_whether_the_bounds_can_be_used(line_study):
    statuses = [
        line_study(criteria=criterion).run()
        for criterion in (
            {"use": "threshold", "min": 0.999},
            {"use": "best-count", "count": 10},
            {"use": "best-count", "count": 50},
        )
    ]
    assert [result.exit_status for result in statuses] == [3, 4, 0]
    assert statuses[0].bounds.q50.isna().all()
    assert "The best nse of any run" in str(statuses[0])


def test_further_quantiles_stand_beside_the_usual_ones(line_study):
    bounds = line_study(quantiles=[0.025, 0.975]).run().bounds
    assert list(bounds)[3:] == ["q2.5", "q05", "q50", "q95", "q97.5"]
    assert (np.diff(bounds.iloc[:, 3:]) > 0).all()


def test_each_output_is_scored_on_its_own_observations(line_study, line_data):
    def both(x, slope, intercept):
        return {"y": slope * x + intercept, "z": slope * x**2}

    z = np.where(np.arange(40) % 3, np.nan, 2 * line_data["x"] ** 2)
    result = line_study(
        data={"file": {**line_data, "Z": z}, "observed": {"y": "y", "z": "Z"}},
        model=both,
        measures=[{"use": "mae", "output": "z"}, {"use": "mae", "output": "y"}],
        likelihood=["mae_z"],
        criteria=[],
    ).run()
    expected = abs(result.runs.slope - 2) * np.mean(line_data["x"][::3] ** 2)
    np.testing.assert_allclose(result.runs.mae_z, expected, rtol=1e-9)
    np.testing.assert_array_equal(result.bounds.query("output == 'z'").observed, z)


def test_a_plausibility_check_needs_no_observations(line_study, line_data):
    class Lowest:
        direction = "higher"
        needs_observations = False

        def bind(self, observed):
            return lambda simulated: simulated.min(axis=1)

        def log_likelihood(self, scores):
            return np.zeros(len(scores))

    table = {"x": line_data["x"], "y": np.where(line_data["x"] < 5, np.nan, line_data["y"])}
    runs = line_study(table, measures=Lowest(), criteria={"use": "threshold", "min": 0}).run().runs
    np.testing.assert_array_equal(runs.weight > 0, runs.intercept >= 0)


def test_a_measure_with_limits_of_its_own_rejects_unless_given_another_criterion(line_study):
    limits = {"use": "limits", "absolute": 4}
    result = line_study(measures=limits, criteria=[]).run()
    assert result.summary["behavioural"] == (result.runs.limits >= 0).sum() < 300
    lenient = line_study(measures=limits, criteria={"use": "threshold", "min": -99}).run()
    assert lenient.summary["behavioural"] == 300


def test_how_a_non_detect_is_written_changes_no_figure(line_study, line_data, tmp_path):
    def summary(written):
        table = line_data | {"y": np.where(line_data["y"] <= 8, written, line_data["y"])}
        measure = {"use": "gaussian", "sigma": 1, "censored_below": 8}
        line_study(table, measures=measure, criteria=[]).run(tmp_path / str(written))
        return equifinal.open_result(tmp_path / str(written)).summary

    at_the_limit, as_zero = summary(8), summary(0)
    assert at_the_limit["coverage"]["y"] > 0.85
    assert all(as_zero[key] == at_the_limit[key] for key in ("coverage", "crps", "analyses"))
