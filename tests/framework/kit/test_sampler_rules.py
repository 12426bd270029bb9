import random
import sys

import numpy as np
import pytest
from scipy.special import logsumexp, ndtr, ndtri

import equifinal
from equifinal import Draws
from equifinal.testing._problems import LINEAR


class Plain(equifinal.Sampler):
    runs = 5000
    extensible = True

    def sample(self, space, rng, evaluate):
        return Draws(evaluate(self.draw(space, rng)).ids)

    def draw(self, space, rng):
        return space.draw(self.runs, rng)


class Leaning(Plain):
    """Importance sampling, which draws each prior's share u with the density 2u."""

    extensible = False

    def sample(self, space, rng, evaluate):
        values = space.draw_from(lambda n: np.sqrt(rng.random((n, len(space.names)))), self.runs)
        allowed = space.allowed(space.from_unit(rng.random((20_000, len(space.names)))))
        drawn = space.allowed(space.from_unit(np.sqrt(rng.random((20_000, len(space.names))))))
        log_ratio = -np.log(2 * space.to_unit(values)).sum(axis=1)
        shift = np.log(drawn.mean() / allowed.mean())
        return Draws(evaluate(values).ids, self.reported(log_ratio + shift))

    def reported(self, log_ratio):
        return log_ratio


class Metropolis(equifinal.Sampler):
    """Many short chains of independent proposals from the prior, of which the ends are kept."""

    ratio = "unnormalised"
    targeted = True

    def sample(self, space, rng, evaluate):
        chains = 2000
        ids, logs = np.zeros(chains, int), np.full(chains, -np.inf)
        for _ in range(12):
            new = evaluate(space.draw(chains, rng))
            move = new.accepted & (np.log(rng.random(chains)) < new.log_likelihood - logs)
            ids[move], logs[move] = new.ids[move], new.log_likelihood[move]
        return Draws(ids, self.reported(np.where(logs > -np.inf, logs, np.inf)))

    def reported(self, logs):
        return -logs


class Chains(equifinal.Sampler):
    """Independence Metropolis, which updates its arrays in place and keeps every later step."""

    ratio = "unnormalised"
    targeted = True

    def sample(self, space, rng, evaluate):
        runs = evaluate(space.draw(400, rng))
        ids, logs, steps = runs.ids, np.where(runs.accepted, runs.log_likelihood, -np.inf), []
        for _ in range(30):
            new = evaluate(space.draw(400, rng))
            move = new.accepted & (np.log(rng.random(400)) + logs < new.log_likelihood)
            ids[move], logs[move] = new.ids[move], new.log_likelihood[move]
            steps.append((ids.copy(), logs.copy()))
        ids, logs = (self.laid_out(np.array(x)) for x in zip(*steps[20:], strict=True))
        return Draws(ids, -logs, chains=400, effective_size=self.size(len(ids)))

    def laid_out(self, by_step):
        return by_step.T.ravel()

    def size(self, draws):
        return draws / 6


class Resampled(equifinal.Sampler):
    ratio = "unnormalised"
    targeted = evidence = True

    def sample(self, space, rng, evaluate):
        runs = evaluate(space.draw(10_000, rng))
        logs = np.where(runs.accepted, runs.log_likelihood, -np.inf)
        if logs.max() == -np.inf:
            return Draws(runs.ids, log_evidence=-np.inf)
        weights = self.weights(logs)
        kept = rng.choice(len(logs), 2000, p=weights / weights.sum())
        log_evidence, error = self.estimate(logs), self.error(weights)
        return Draws(
            runs.ids[kept], -logs[kept], log_evidence=log_evidence, log_evidence_error=error
        )

    def weights(self, logs):
        return np.exp(logs - logs.max())

    def estimate(self, logs):
        return logsumexp(logs) - np.log(len(logs))

    def error(self, weights):
        return weights.std() / weights.mean() / len(weights) ** 0.5


class Smoother(equifinal.Sampler):
    """ES-MDA (Emerick and Reynolds, 2013)."""

    needs = ("residuals",)
    targeted = True
    members, inflation, perturbation = 300, 4, 2

    def sample(self, space, rng, evaluate):
        values, width = space.draw(self.members, rng), len(space.names)
        runs = evaluate(values)
        for _ in range(4):
            values, residuals = values[~runs.failed], runs.residuals[~runs.failed]
            if len(values) < 2:
                break
            joint = np.cov((z := ndtri(space.to_unit(values))).T, residuals.T)
            inflated = joint[width:, width:] + self.inflation * np.eye(residuals.shape[1])
            noise = self.perturbation * rng.normal(size=residuals.shape)
            z = z + (noise - residuals) @ np.linalg.solve(inflated, joint[width:, :width])
            moved = space.from_unit(ndtr(z))
            runs = evaluate(values := np.where(space.allowed(moved)[:, None], moved, values))
        return Draws(runs.ids, kind="ensemble")


class Climbing(equifinal.Sampler):
    """A search that returns every run."""

    ratio = "none"
    targeted = True
    sign, kind = 1, "sample"

    def sample(self, space, rng, evaluate):
        values, ids = space.draw(100, rng), []
        for step in range(1, 6):
            ids.append((runs := evaluate(values)).ids)
            best = space.to_unit(values[np.argmax(self.sign * runs.log_likelihood)])
            near = np.clip(best + rng.normal(0, 0.2 / step, (100, len(best))), 0.001, 0.999)
            values = (values := space.from_unit(near))[space.allowed(values)]
        return Draws(np.concatenate(ids), kind=self.kind)


class Importing(Plain):
    """Imports a module that uses the global generators as it loads."""

    runs = 10

    def draw(self, space, rng):
        import restless  # noqa: F401

        return super().draw(space, rng)


class Backwards(Plain):
    def draw(self, space, rng):
        return super().draw(space, rng)[::-1]


def broken(base=Plain, **members):
    functions = {name: staticmethod(x) if callable(x) else x for name, x in members.items()}
    return type("Broken", (base,), {"__module__": __name__, **functions})()


def reseeds_the_global_generator(space, rng):
    random.seed(int(rng.integers(2**32)))
    return space.draw(100, rng)


def uses_numpys_global_generator(space, rng):
    return space.draw_from(lambda n: np.random.rand(n, len(space.names)), 100)  # noqa: NPY002


def returns_the_accepted(space, rng, evaluate):
    runs = evaluate(space.draw(100, rng))
    return Draws(runs.ids[runs.accepted])


def returns_those_that_ran(space, rng, evaluate):
    runs = evaluate(space.draw(100, rng))
    return Draws(runs.ids[~runs.failed])


def constrains_too_late(space, rng, evaluate):
    values = unconstrained(space, rng)
    return Draws(evaluate(values).ids[space.allowed(values)])


def tries_until_one_is_accepted(space, rng, evaluate):
    for _ in range(100):
        if (runs := evaluate(space.draw(100, rng))).accepted.any():
            break
    return Draws(runs.ids)


def answering(**fields):
    def sample(space, rng, evaluate):
        return Draws(**{"ids": evaluate(space.draw(12, rng)).ids} | fields)

    return broken(sample=sample)


def unconstrained(space, rng):
    return space.from_unit(rng.random((100, len(space.names))))


def spoilt(spoil):
    """Prior draws whose later coordinates in the unit cube are spoilt."""

    def draw(space, rng):
        def source(count):
            u = rng.random((count, len(space.names)))
            return np.hstack([u[:, :2], spoil(u[:, 2:], u[:, :1])])

        return space.draw_from(source, 5000)

    return draw


def among_the_accepted(logs):
    return logsumexp(logs) - np.log(np.isfinite(logs).sum())


BROKEN = [
    ("returns-draws", broken(sample=lambda space, rng, evaluate: space.draw(9, rng)), "Draws"),
    ("returns-draws", broken(sample=lambda *_: Draws(np.arange(9))), "the id 0"),
    ("returns-draws", answering(ids=np.arange(12).reshape(3, 4)), "shape (3, 4)"),
    ("returns-draws", answering(ids=[[0, 1], [2]]), "concatenate"),
    ("returns-draws", answering(ids=np.zeros(3)), "float64"),
    ("returns-draws", answering(log_ratio=np.inf), "inf for run 0"),
    ("returns-draws", answering(log_ratio=np.nan), "nan for run 0"),
    ("returns-draws", answering(chains=3), "without their effective_size"),
    ("returns-draws", answering(chains=5, effective_size=9), "12 ids, which are not 5 chains"),
    ("returns-draws", answering(chains=np.zeros((3, 4))), "their number"),
    ("returns-draws", answering(effective_size=[9, 8]), "one number as effective_size"),
    ("returns-draws", answering(problems="It is stuck."), "list of sentences"),
    ("returns-draws", answering(diagnostics={"kernel": object()}), "diagnostics['kernel']"),
    ("returns-draws", answering(parameter_diagnostics={"a": 1.01}), "r_hat"),
    ("support", broken(draw=lambda space, rng: space.draw(100, rng) - 0.1), "impossible"),
    ("support", broken(draw=lambda space, rng: space.draw(9, rng) * (1 - 1e-9)), "integer"),
    ("support", broken(draw=unconstrained), "a < b"),
    ("support", broken(sample=constrains_too_late), "a < b"),
    ("seeded", broken(draw=lambda space, _: space.draw(9, np.random.default_rng())), "same seed"),
    ("seeded", broken(draw=lambda space, _: space.draw(9, np.random.default_rng(0))), "Seed 1"),
    ("global-state", broken(draw=reseeds_the_global_generator), "global"),
    ("global-state", broken(draw=uses_numpys_global_generator), "global"),
    ("budget", broken(budget=4999), "at most 4999"),
    ("extensible", Backwards(), "not the first"),
    ("untargeted", broken(Metropolis, targeted=False), "Another likelihood"),
    ("nothing-accepted", broken(sample=returns_the_accepted), "no ids"),
    ("nothing-accepted", broken(sample=tries_until_one_is_accepted), "too many runs"),
    ("nothing-accepted", broken(sample=returns_those_that_ran), "every run fails"),
    ("chains", broken(Chains, laid_out=np.ravel), "interleaved"),
    ("chains", broken(Chains, size=lambda draws: draws), "autocorrelation"),
    ("known-answer", broken(Leaning, reported=np.negative), "sign of log_ratio reversed"),
    ("known-answer", broken(Leaning, reported=lambda log_ratio: 0), "is wrong"),
    ("known-answer", broken(Leaning, reported=lambda log_ratio: log_ratio / 2), "is wrong"),
    ("known-answer", broken(Metropolis, reported=lambda logs: 0), "log_ratio = -log_likelihood"),
    ("known-answer", broken(runs=20), "too few"),
    ("returns-draws", broken(Resampled, weights=np.exp), "near -5,000"),
    ("returns-draws", broken(sample=answering(log_ratio=1).sample, ratio="none"), "ignored"),
    ("known-answer", broken(Resampled, weights=lambda x: np.exp(x.clip(-99, 99))), "underflow"),
    ("known-answer", broken(Resampled, weights=lambda x: np.exp(0.8 * (x - x.max()))), "mean log"),
    ("known-answer", broken(draw=spoilt(lambda later, _: later**1.3)), "share with c"),
    ("known-answer", broken(draw=spoilt(lambda later, first: later * 0 + first)), "wrong"),
    ("ensemble", broken(Smoother, inflation=1, perturbation=1), "exactly once"),
    ("ensemble", broken(Smoother, perturbation=1), "perturb"),
    ("ensemble", broken(Smoother, members=50, inflation=5, perturbation=5**0.5), "exactly once"),
    ("evidence", broken(Resampled, estimate=lambda x: np.log(np.exp(x).mean())), "underflow"),
    ("optima", broken(Climbing, sign=-1), "seek the highest"),
    ("optima", broken(Climbing, sign=-1, kind="optima", ratio="normalised"), "seek the highest"),
    ("design", broken(draw=spoilt(lambda later, _: later * 0 + 0.5), ratio="none"), '"c" never'),
    ("design", broken(draw=spoilt(lambda later, first: later * 0 + first), ratio="none"), '"c"'),
    ("evidence", broken(Resampled, estimate=among_the_accepted), "stated error"),
    ("evidence", broken(Resampled, estimate=logsumexp, error=lambda _: None), "is wrong"),
    ("normalised-ratio", broken(Leaning, reported=lambda log_ratio: log_ratio + 0.3), "mean"),
    ("normalised-ratio", broken(Metropolis, ratio="normalised"), "mean weight"),
]


@pytest.mark.parametrize(("rule", "sampler", "said"), BROKEN, ids=[case[0] for case in BROKEN])
def test_a_broken_sampler_is_caught(outcome, rule, sampler, said):
    found = outcome(rule, sampler)
    assert found.status == "failed"
    assert said in found.message


@pytest.mark.slow
def test_every_rule_catches_a_broken_sampler_and_passes_a_sound_one(verdicts, rule_names):
    sound = [Plain, Leaning, Chains, Resampled, Smoother, Climbing, broken(ratio="none")]
    passed, failed = zip(*map(verdicts, sound), strict=True)
    assert not any(failed)
    assert {case[0] for case in BROKEN} == rule_names("sampler") <= set().union(*passed)


@pytest.mark.slow
def test_a_small_ensemble_passes_and_is_told_what_would_not_be_seen(outcome):
    found = outcome("ensemble", broken(Smoother, members=50))
    assert found.status == "passed"
    assert "with 50 members, an error below 0.1" in found.message


def test_an_import_that_uses_the_global_generators_is_no_fault(outcome, tmp_path, monkeypatch):
    (tmp_path / "restless.py").write_text(
        "import random, numpy\nrandom.seed(); numpy.random.rand()"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert outcome("global-state", Importing).status == "passed"
    del sys.modules["restless"]


def test_a_sampler_may_refuse_priors_that_name_parameters(outcome):
    def singly(space, rng):
        return np.column_stack([x.quantile(rng.random(9)) for x in space.priors.values()])

    found = outcome("returns-draws", broken(draw=singly))
    assert (found.status, "refuses the problem" in found.message) == ("passed", True)


def test_a_search_that_needs_particular_parameters_is_checked_on_those(verdicts):
    def sample(space, rng, evaluate):
        if space.sizes != {"knots": 3}:
            raise equifinal.InputError("it needs three knots.")
        return Climbing().sample(space, rng, evaluate)

    parameters = {"knots": {"prior": "normal(0, 1)", "size": 3}, "scale": 2}
    search = equifinal.Example(broken(Climbing, sample=sample), parameters=parameters)
    passed, failed = verdicts(search)
    assert ("support" in passed, failed) == (True, {})


def test_the_quadrature_has_the_closed_form_of_a_normal_hierarchy():
    # Two effects around mu ~ N(1, 1) with sd 0.7 are each seen once, with sd 1 / 1.5.
    covariance, offsets = 1 + np.eye(2) * (0.7**2 + 1.5**-2), np.array([2.2, 1.2]) - 1
    exponent = offsets @ np.linalg.solve(covariance, offsets)
    expected = 1000 - (exponent + np.log(np.linalg.det(1.5**2 * covariance))) / 2
    assert LINEAR[1].log_evidence == pytest.approx(expected, abs=0.002)


def decay_study(sampler):
    return equifinal.Study(
        data={"file": {"y": [1.0, 0.6, 0.4]}, "observed": {"y": "y"}},
        model={"use": lambda k: np.exp(-k[:, None] * np.arange(3)), "batch": True},
        parameters={"k": "uniform(0, 1)"},
        sampler=sampler,
        measures="rmse",
    )


def test_an_evaluation_shares_its_ids_with_nothing_else():
    journalled = np.arange(3)
    equifinal.Evaluation(journalled, *[np.zeros(3)] * 5).ids[:] = 7
    assert journalled.tolist() == [0, 1, 2]


def test_chains_with_no_effective_size_have_not_converged():
    sampler = broken(Chains, size=lambda draws: np.nan)
    assert decay_study(sampler).run(workers=1).status == "not converged"
