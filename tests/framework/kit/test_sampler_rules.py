import random

import numpy as np
import pytest

import equifinal
from equifinal import Draws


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


def tries_until_one_is_accepted(space, rng, evaluate):
    for _ in range(100):
        if (runs := evaluate(space.draw(100, rng))).accepted.any():
            break
    return Draws(runs.ids)


def unconstrained(space, rng):
    return space.from_unit(rng.random((100, len(space.names))))


BROKEN = [
    ("returns-draws", broken(sample=lambda space, rng, evaluate: space.draw(9, rng)), "Draws"),
    ("returns-draws", broken(sample=lambda *_: Draws(np.arange(9))), "run ids"),
    ("support", broken(draw=lambda space, rng: space.draw(100, rng) - 0.1), "impossible"),
    ("support", broken(draw=lambda space, rng: space.draw(9, rng) * (1 - 1e-9)), "integer"),
    ("support", broken(draw=unconstrained), "a < b"),
    ("seeded", broken(draw=lambda space, _: space.draw(9, np.random.default_rng())), "same seed"),
    ("seeded", broken(draw=lambda space, _: space.draw(9, np.random.default_rng(0))), "Seed 1"),
    ("global-state", broken(draw=reseeds_the_global_generator), "global"),
    ("global-state", broken(draw=uses_numpys_global_generator), "global"),
    ("budget", broken(budget=4999), "at most 4999"),
    ("extensible", Backwards(), "not the first"),
    ("untargeted", broken(Metropolis, targeted=False), "Another likelihood"),
    ("nothing-accepted", broken(sample=returns_the_accepted), "run ids"),
    ("nothing-accepted", broken(sample=tries_until_one_is_accepted), "too many runs"),
    ("known-answer", broken(Leaning, reported=lambda log_ratio: 0), "weighted share"),
    ("known-answer", broken(Leaning, reported=lambda log_ratio: log_ratio / 2), "weighted share"),
    ("known-answer", broken(Metropolis, reported=lambda logs: 0), "weighted share"),
    ("known-answer", broken(runs=20), "too few"),
    ("normalised-ratio", broken(Leaning, reported=lambda log_ratio: log_ratio + 0.3), "mean"),
    ("normalised-ratio", broken(Metropolis, ratio="normalised"), "mean weight"),
]


@pytest.mark.parametrize(("rule", "sampler", "said"), BROKEN, ids=[case[0] for case in BROKEN])
def test_a_broken_sampler_is_caught(outcome, rule, sampler, said):
    found = outcome(rule, sampler)
    assert found.status == "failed"
    assert said in found.message


def test_every_rule_catches_a_broken_sampler_and_passes_a_sound_one(verdicts, rule_names):
    passed, failed = zip(*map(verdicts, [Plain, Leaning, Metropolis]), strict=True)
    assert not any(failed)
    assert {case[0] for case in BROKEN} == rule_names("sampler") <= set().union(*passed)
