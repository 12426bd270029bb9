"""What a sampler may ask for, and what it may say of its draws."""

import attrs
import numpy as np
import pytest
from scipy import stats

import equifinal

X = np.arange(1.0, 9)
Y = np.array([2.1, 3.7, np.nan, 8.4, 9.9, 12.3, 13.6, 16.2])
SEEN = ~np.isnan(Y)


@attrs.frozen
class Normal(equifinal.FormalMeasure):
    parameters = (equifinal.Parameter("sd", 1.0, low=0),)

    def pointwise(self, observed):
        return lambda simulated, sd: stats.norm.logpdf(observed.values, simulated, sd[:, None])

    def residuals(self, observed):
        return lambda simulated, sd: (simulated - observed.values) / sd[:, None]

    def noise(self, cells):
        return lambda simulated, rng, sd: rng.normal(simulated, sd[:, None])


@attrs.frozen
class Scripted(equifinal.Sampler):
    script: object
    needs: tuple = ()
    evidence: bool = False
    ratio: str = "normalised"
    targeted = True

    def sample(self, space, rng, evaluate):
        return self.script(space, rng, evaluate)


def line(x, slope):
    if slope > 2.9:
        raise ValueError("too steep")
    return slope * x


def study(sampler, **keys):
    usual = {
        "data": {"file": {"x": X, "y": Y}, "observed": {"y": "y"}, "warmup": 1},
        "parameters": {"slope": "uniform(1, 3)", "sd": "uniform(0.5, 2)"},
        "measures": Normal(),
    }
    model = {} if "structures" in keys else {"model": line}
    return equifinal.Study(sampler=sampler, **usual | model | keys)


SEEN_BY_SAMPLER = []


def two_batches(space, rng, evaluate):
    for values in space.draw(40, rng), np.empty((0, 2)), space.draw(70, rng):
        runs = evaluate(values)
        SEEN_BY_SAMPLER.append((values, runs, evaluate.observed))
    return equifinal.Draws(runs.ids)


def seen(*, model=line, **how):
    SEEN_BY_SAMPLER.clear()
    sampler = Scripted(two_batches, ("simulations", "residuals"))
    result = study(sampler, model=model).run(**how, progress=False)
    values, runs, observed = zip(*SEEN_BY_SAMPLER, strict=True)
    arrays = [np.concatenate([getattr(x, name) for x in runs]) for name in sampler.needs]
    return result, np.concatenate(values), observed[0], *arrays


def test_a_sampler_gets_the_scored_cells_simulations_and_residuals():
    _, values, observed, simulations, residuals = seen(workers=1)
    (slope, sd), scored = values.T[..., None], SEEN & (X > 1)
    expected = np.where(slope > 2.9, np.nan, slope * X[scored])
    assert np.isnan(expected).any()
    np.testing.assert_array_equal(observed, Y[scored])
    np.testing.assert_array_equal(simulations, expected)
    np.testing.assert_array_equal(residuals, (expected - Y[scored]) / sd)


@pytest.mark.parametrize("expensive", [True, False])
@pytest.mark.parametrize("model", [line, {"use": "equations", "equations": "y = slope * x"}])
def test_it_sees_the_same_bytes_on_resuming(tmp_path, monkeypatch, model, expensive):
    monkeypatch.setattr("equifinal._engine.evaluator._DISK_SPEED", 1e30 if expensive else 1e-30)
    monkeypatch.setattr("equifinal._engine.pipeline._SECONDS_WORTH_KEEPING", 0)
    _, *alone = seen(model=model, workers=1, out=tmp_path)
    result, *resumed = seen(model=model, workers=1, out=tmp_path)
    assert result.resumed == 110
    assert [x.tobytes() for x in resumed] == [x.tobytes() for x in alone]


def test_it_sees_the_same_bytes_from_workers():
    (_, *alone), (_, *shared) = seen(workers=1), seen(workers=2)
    assert [x.tobytes() for x in shared] == [x.tobytes() for x in alone]


def test_simulations_are_transformed_and_joined_as_the_likelihoods_measures_see_them():
    def script(space, rng, evaluate):
        runs = evaluate([[2.0]])
        np.testing.assert_allclose(evaluate.observed, [*np.sqrt(Y[SEEN][1:]), *Y[SEEN][1:]])
        np.testing.assert_allclose(
            runs.simulations, [[*np.sqrt(2 * X[SEEN][1:]), *2 * X[SEEN][1:]]]
        )
        assert runs.residuals is None
        return equifinal.Draws(runs.ids)

    measures = ["mae", {"use": "nse", "transform": "sqrt"}, "rmse"]
    keys = {"likelihood": ["sqrt-nse", "rmse"], "parameters": {"slope": "uniform(1, 3)"}}
    study(Scripted(script, ("simulations",)), measures=measures, **keys).run(workers=1)


@pytest.mark.parametrize(
    ("likelihood", "message"),
    [
        (["nse"], r'"nse" has none.*can have them: .*"gaussian"'),
        ([], "`likelihood` must name a measure"),
    ],
)
def test_a_likelihood_without_residuals_is_refused_before_any_run(likelihood, message):
    keys = {"measures": "nse", "likelihood": likelihood, "parameters": {"slope": "uniform(1, 3)"}}
    with pytest.raises(equifinal.InputError, match=message):
        study(Scripted(None, ("residuals",)), **keys).run(workers=1)


def returning(**fields):
    return lambda space, rng, evaluate: equifinal.Draws(evaluate(space.draw(20, rng)).ids, **fields)


@pytest.mark.parametrize(
    ("declared", "fields", "message"),
    [
        ({"ratio": "none"}, {"log_ratio": 1.0}, "would be ignored"),
        ({}, {"log_ratio": np.arange(20.0), "kind": "ensemble"}, "would be ignored"),
        ({}, {"kind": "best"}, 'the kinds are "sample"'),
        ({}, {"log_evidence": -3.0}, "must declare evidence"),
        ({"evidence": True}, {}, "no log_evidence"),
        ({"evidence": True}, {"log_evidence": np.nan}, "a number or -inf"),
        ({"evidence": True}, {"log_evidence": 0, "log_evidence_error": -1}, "at least 0"),
    ],
)
def test_draws_that_contradict_the_sampler_are_refused(declared, fields, message):
    with pytest.raises(equifinal.PluginError, match=message):
        study(Scripted(returning(**fields), **declared)).run(workers=1)


STRUCTURES = [
    {"use": line, "name": "one", "probability": 0.25},
    {"use": lambda x, slope: slope * x + 0.5, "name": "other", "probability": 0.75},
]


def test_structures_are_not_weighed_without_weights_or_evidence():
    with pytest.raises(equifinal.InputError, match="cannot weigh structures"):
        study(Scripted(returning(kind="optima")), structures=STRUCTURES).run(workers=1)


@pytest.mark.parametrize("kind", ["sample", "ensemble"])
def test_structures_share_the_weight_by_probability_times_evidence(kind):
    told = [(30, -5000.0, 20.0), (50, -5002.0, 40.0)]

    def script(space, rng, evaluate):
        count, log_evidence, size = told.pop(0)
        runs = evaluate(space.draw(count, rng))
        fields = {"log_ratio": -runs.log_likelihood, "chains": 1} if kind == "sample" else {}
        evidence = {"log_evidence": log_evidence, "log_evidence_error": 0.1}
        return equifinal.Draws(runs.ids, effective_size=size, kind=kind, **fields, **evidence)

    sampler = Scripted(script, evidence=True, ratio="unnormalised")
    result = study(sampler, structures=STRUCTURES).run(workers=1)
    first = 0.25 / (0.25 + 0.75 * np.exp(-2))
    shares = np.bincount(result.ensemble.structures, result.ensemble.weights)
    assert shares == pytest.approx([first, 1 - first])
    assert result.sampling.evidence == {"one": (-5000, 0.1), "other": (-5002, 0.1)}
    if kind == "sample":
        size = 1 / (first**2 / 20 + (1 - first) ** 2 / 40)
        assert result.sampling.effective_size == pytest.approx(size)


def test_the_chains_of_several_structures_are_worth_less_once_a_revision_rejects_some():
    def script(space, rng, evaluate):
        runs = evaluate(np.column_stack([np.linspace(1.5, 2.5, 100), np.ones(100)]))
        return equifinal.Draws(runs.ids, -runs.log_likelihood, 2, 50.0, log_evidence=-9.0)

    sampler = Scripted(script, evidence=True, ratio="unnormalised")
    structures = [{"use": line, "name": name} for name in ("one", "other")]
    result = study(sampler, structures=structures).run(workers=1)
    assert result.summary["effective_size"] == pytest.approx(100)
    for kept in 40, 10:
        least = np.sort(result.runs.Normal)[-kept]
        result = equifinal.revise(result, {"criteria": {"use": "threshold", "min": least}})
        assert result.summary["effective_size"] == pytest.approx(kept / 2)
    assert result.status == "not converged"


def test_further_runs_of_a_stochastic_model_have_seeds_of_their_own():
    def noisy(x, slope, rng):
        return slope * x + rng.normal()

    class Again(equifinal.Analysis):
        def run(self, result, workbench):
            draws, evaluate = np.arange(30), workbench.evaluator()
            same = result.ensemble.values(draws, ["slope", "sd"])
            return equifinal.Finding({"scores": [evaluate(same).scores[:, 0] for _ in range(2)]})

    sampler = {"use": "monte-carlo", "runs": 30}
    result = study(sampler, model=noisy, analyses=[Again]).run(workers=1)
    again = result.summary["analyses"]["Again"]["scores"]
    assert len(np.unique([result.runs.Normal, *again])) == 90


def test_further_runs_leave_the_studys_runs_and_its_journal_alone(tmp_path):
    class Further(equifinal.Analysis):
        def run(self, result, workbench):
            runs = workbench.evaluator(0, ("simulations",))([[2.5, 1.0], [2.95, 1.0]])
            return equifinal.Finding({"ids": runs.ids, "last": runs.simulations[:, -1]})

    sampler = {"use": "monte-carlo", "runs": 30}
    plain = study(sampler).run(workers=1)
    for resumed in 0, 30:
        result = study(sampler, analyses=[Further]).run(tmp_path, workers=1)
        assert result.summary["analyses"]["Further"] == {"ids": [0, 1], "last": [20.0, None]}
        assert (result.resumed, result.summary["runs"]) == (resumed, 30)
        assert result.runs.equals(plain.runs)
        assert result.bounds.equals(plain.bounds)


def test_a_field_that_overrides_a_contracts_property_reaches_workers():
    @attrs.frozen
    class Line(equifinal.Model):
        outputs: tuple = ("y",)
        parameters, inputs = (equifinal.Parameter("slope"),), ()

        def bind(self, data):
            return lambda sets: (sets * X)[..., None]

    there, here = (study({"use": "sobol", "runs": 8}, model=Line()).run(workers=n) for n in (2, 1))
    assert there.runs.equals(here.runs)
    assert there.sampling.notes == []
