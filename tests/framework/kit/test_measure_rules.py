import threading
from typing import Literal

import attrs
import numpy as np
import pytest
from scipy import special

import equifinal
from equifinal import Parameter

ROOT_TWO_PI = np.sqrt(2 * np.pi)


class Informal(equifinal.Measure):
    direction = "lower"

    def bind(self, observed):
        return lambda simulated: self.score(simulated - observed.values)

    def score(self, errors):
        return np.abs(errors).mean(axis=1)

    def log_likelihood(self, scores):
        return -scores


@attrs.frozen
class Sharpened(Informal):
    shape: float = equifinal.option(1.0, above=0, changes_score=False)
    norm: Literal["one", "two"] = equifinal.option("one", changes_score=False)

    def log_likelihood(self, scores):
        return -self.shape * scores


class Powered(Sharpened):
    def score(self, errors):
        return (np.abs(errors) ** self.shape).mean(axis=1)


class Normed(Sharpened):
    def score(self, errors):
        return np.linalg.norm(errors, 1 if self.norm == "one" else 2, axis=1)


class Normal(equifinal.FormalMeasure):
    parameters = (Parameter("sigma", "uniform(1, 3)", low=0),)

    def pointwise(self, observed):
        return lambda run, sd: self.log_density((observed.values - run) / sd[:, None], sd[:, None])

    def log_density(self, z, sd):
        return -(z**2) / 2 - np.log(sd * ROOT_TWO_PI)

    def noise(self, cells):
        return lambda run, rng, sd: run + sd[:, None] * self.errors(rng, run.shape)

    def errors(self, rng, shape):
        return rng.standard_normal(shape)


class WithResiduals(Normal):
    """Its scale is the sum of a vector."""

    parameters = (Parameter("sigma", "uniform(0.5, 1.5)", size=2),)

    def pointwise(self, observed):
        return lambda run, sd: Normal().pointwise(observed)(run, sd.sum(axis=1))

    def noise(self, cells):
        return lambda run, rng, sd: Normal().noise(cells)(run, rng, sd.sum(axis=1))

    def residuals(self, observed):
        return lambda run, sd: self.scaled(run - observed.values, sd.sum(axis=1)[:, None])

    def scaled(self, errors, sd):
        return errors / sd


class Correlated(Normal):
    """Neighbours have a correlation of 0.6."""

    def log_density(self, z, sd):
        later = super().log_density((z[:, 1:] - 0.6 * z[:, :-1]) / 0.8, 0.8 * sd)
        return np.hstack([super().log_density(z[:, :1], sd), np.nan_to_num(later, nan=-np.inf)])

    def errors(self, rng, shape):
        z = rng.standard_normal(shape)
        for cell in range(1, shape[1]):
            z[:, cell] = 0.6 * z[:, cell - 1] + 0.8 * z[:, cell]
        return z


class Cauchy(Normal):
    def log_density(self, z, sd):
        return -np.log(np.pi * sd * (1 + z**2))

    def errors(self, rng, shape):
        return rng.standard_cauchy(shape)


class Uniform(Normal):
    def log_density(self, z, sd):
        return np.where(np.abs(z) <= 1, -np.log(2 * sd), -np.inf)

    def errors(self, rng, shape):
        return rng.uniform(-1, 1, shape)


class Stepped(Normal):
    """A density with a step inside its support."""

    def log_density(self, z, sd):
        return np.log(np.select([z < 0, z < 1, z < 4], [0, 0.7, 0.1], 0) / sd)

    def errors(self, rng, shape):
        return np.interp(rng.random(shape), [0, 0.7, 1], [0, 1, 4])


class Censored(Normal):
    """A value of 24.5 or less means only "no more than 24.5"."""

    def pointwise(self, observed):
        exact = super().pointwise(observed)
        return lambda run, sd: np.where(
            observed.values <= 24.5, special.log_ndtr((24.5 - run) / sd[:, None]), exact(run, sd)
        )

    def noise(self, cells):
        exact = super().noise(cells)
        return lambda *arguments: np.maximum(exact(*arguments), 24.5)


class ClaimsTails(Normal):
    def recordable(self, cells):
        return np.where(cells.censored < 0, cells.values, -np.inf), cells.values + np.inf


class ScoresTails(ClaimsTails):
    def pointwise(self, observed):
        exact = super().pointwise(observed)
        return lambda run, sd: np.where(
            observed.censored < 0,
            special.log_ndtr((observed.values - run) / sd[:, None]),
            exact(run, sd),
        )


class Counts(equifinal.FormalMeasure):
    def pointwise(self, observed):
        counts = observed.values
        if (counts < 0).any() or (counts % 1).any():
            raise equifinal.InputError("these are not counts.")
        constant = self.constant(counts)
        return lambda mean: np.where(mean > 0, counts * np.log(mean) - mean + constant, -np.inf)

    def constant(self, counts):
        return -special.gammaln(counts + 1)

    def noise(self, cells):
        return lambda mean, rng: rng.poisson(mean)


class Coin(equifinal.FormalMeasure):
    @classmethod
    def examples(cls):
        return [equifinal.Example(cls(), data={"y": [0, 1, 1]}, simulated=[0.2, 0.5, 0.7])]

    def pointwise(self, observed):
        if not np.isin(observed.values, (0, 1)).all():
            raise equifinal.InputError("a toss is 0 or 1.")
        return lambda chance: np.log(np.clip(np.where(observed.values, chance, 1 - chance), 0, 1))

    def noise(self, cells):
        return lambda chance, rng: rng.random(chance.shape) < chance


def broken(base=Informal, **members):
    functions = {name: staticmethod(x) if callable(x) else x for name, x in members.items()}
    return type("Broken", (base,), {"__module__": __name__, **functions})()


def subtracts_in_place(observed):
    return lambda run: np.abs(np.subtract(run, observed.values, out=run)).mean(axis=1)


def shares_a_buffer(observed):
    buffer = np.empty(1000)
    return lambda run: np.abs(run - observed.values).mean(axis=1, out=buffer[: len(run)])


def relative(observed):
    return lambda run: np.abs(run / observed.values - 1).mean(axis=1)


def refuses_negative(errors):
    if (errors < -1e6).any():
        raise ValueError("math domain error")
    return np.abs(errors).mean(axis=1)


def averaged(observed):
    return lambda run, sd: Normal().pointwise(observed)(run, sd).mean(axis=1)


def forgets_the_innovations_spread(z, sd):
    return Correlated().log_density(z, sd) + np.log(0.8) * (np.arange(z.shape[1]) > 0)


def lacks_a_constant(cells):
    def log_density(z, sd):
        return Normal().log_density(z, sd) + 0.05 * np.isin(np.arange(z.shape[1]), cells)

    return broken(Normal, log_density=log_density)


class Locked(Informal):
    def __init__(self):
        self.lock = threading.Lock()


class KeepsItsFirst(Informal):
    def bind(self, observed):
        return super().bind(vars(self).setdefault("observed", observed))


def one_scale_a_batch(cells):
    return lambda run, rng, sd: rng.normal(run, sd[0])


def adjusted(change):
    return broken(Normal, log_density=lambda z, sd: change(Normal().log_density(z, sd)))


NO_LOG_SIGMA = broken(Normal, log_density=lambda z, sd: -(z**2) / 2 - np.log(ROOT_TWO_PI))


class ReadsSpread(Normal):
    """Its scale is the model's output "sd", in a study that has one."""

    def resolve(self, names):
        return Spread() if "sd" in names.outputs else self


class Spread(Normal):
    parameters, further_outputs = (), ("sd",)

    def pointwise(self, observed):
        return lambda run, sd: self.log_density((observed.values - run) / sd, sd)

    def noise(self, cells):
        return lambda run, rng, sd: rng.normal(run, sd)


BROKEN = [
    ("further-outputs", broken(Spread, log_density=lambda z, sd: z / sd.max()), "another's"),
    ("declarations", broken(Normal, direction="lower"), "better when higher"),
    ("declarations", broken(Normal, parameters=(Parameter("s", -1, low=0),)), "range"),
    ("shape", broken(score=lambda errors: np.abs(errors).mean(axis=0)), "shape (3,)"),
    ("shape", broken(score=lambda errors: np.abs(errors).mean()), "wrong shape"),
    ("shape", broken(score=refuses_negative), "math domain error"),
    ("shape", broken(bind=subtracts_in_place), "read-only"),
    ("some-run-is-scored", broken(score=lambda errors: errors.sum(axis=1) * np.nan), "Every run"),
    ("scored-alone", broken(score=lambda e: np.abs(e).mean(axis=1) + np.ptp(e[:, 0])), "alone"),
    ("scored-alone", broken(log_likelihood=lambda x: x.min() - x), "other scores"),
    ("inputs-unchanged", broken(bind=subtracts_in_place), "changed the simulations"),
    ("perfect-run", broken(score=lambda errors: errors.mean(axis=1)), "beats a perfect run"),
    ("perfect-run", broken(direction="higher"), "beats a perfect run"),
    ("perfect-run", broken(bind=relative), "has no score"),
    ("likelihood-defined", broken(log_likelihood=lambda x: -np.log(x)), "value:    inf"),
    ("likelihood-defined", broken(log_likelihood=lambda x: np.log(1 - x)), "value:    nan"),
    ("likelihood-defined", broken(log_likelihood=lambda x: -x if x.max() else x), "zero-size"),
    ("likelihood-order", broken(log_likelihood=lambda x: x), "weighs more"),
    ("likelihood-order", broken(direction=0.0, score=lambda e: e.mean(axis=1)), "weighs more"),
    ("threads", broken(bind=shares_a_buffer), "thread"),
    ("worker", Locked(), "cannot be sent"),
    ("pointwise-terms", broken(Normal, bind=averaged), "do not sum"),
    ("pointwise-terms", broken(Normal, log_likelihood=lambda x: x / 2), "not the score"),
    ("noise-seeded", broken(Normal, errors=lambda _, n: np.random.default_rng().random(n)), "seed"),
    ("noise-seeded", broken(Normal, noise=lambda cells: lambda y, *_: y + cells.values), "finite"),
    ("normalised", broken(Normal, log_density=lambda z, sd: -(z**2) / 2 - np.log(sd)), "2.50"),
    ("normalised", NO_LOG_SIGMA, "constant"),
    ("normalised", broken(Counts, constant=lambda n: 0.03 - special.gammaln(n + 1)), "1.03"),
    ("normalised", broken(Correlated, log_density=forgets_the_innovations_spread), "before"),
    ("normalised", lacks_a_constant(range(2, 99)), "1.05"),
    ("normalised", lacks_a_constant([6]), "1.05"),
    (
        "normalised",
        equifinal.Example(lacks_a_constant(range(20, 99)), data={"y": [3] * 30}),
        "1.05",
    ),
    ("noise-agrees", broken(Normal, errors=lambda rng, n: rng.normal(0, 1.1, n)), "share"),
    ("noise-agrees", broken(Normal, errors=lambda rng, n: rng.laplace(0, 0.707, n)), "share"),
    ("noise-agrees", broken(Normal, errors=lambda rng, n: abs(rng.normal(0, 1, n))), "share"),
    ("noise-agrees", broken(Counts, noise=lambda _: lambda m, rng: rng.poisson(m) + 1), "share"),
    ("noise-agrees", broken(Correlated, errors=Normal().errors), "correlation"),
    ("noise-agrees", broken(Normal, errors=Correlated().errors), "correlation"),
    ("noise-agrees", broken(Normal, errors=lambda rng, n: rng.normal(0, 1.008, n)), "share"),
    ("noise-agrees", broken(Normal, noise=one_scale_a_batch), "share"),
    ("normalised", adjusted(lambda logs: logs + np.log(0.992)), "0.99"),
    ("normalised", adjusted(lambda logs: 0.8 * logs), "total is wrong"),
    ("pointwise-terms", broken(Normal, log_likelihood=lambda x: 0.8 * x), "not the score"),
    ("residuals", broken(WithResiduals, scaled=lambda errors, sd: errors / sd**2), "squares"),
    ("residuals", broken(WithResiduals, scaled=lambda errors, sd: -errors / sd), "falls"),
    ("worker", KeepsItsFirst(), "keep anything"),
    ("weights-only", Powered, "With shape = 0.5"),
    ("weights-only", Normed, "With norm = 'two'"),
    ("best-at-truth", NO_LOG_SIGMA, "score better"),
    ("censored-tails", ClaimsTails(), "not its tail"),
]


@pytest.mark.parametrize(("rule", "measure", "said"), BROKEN, ids=[case[0] for case in BROKEN])
def test_a_broken_measure_is_caught(outcome, rule, measure, said):
    found = outcome(rule, measure)
    assert found.status == "failed"
    assert said in found.message


@pytest.mark.slow
def test_every_rule_catches_a_broken_measure_and_passes_a_sound_one(verdicts, rule_names):
    sound = [
        Sharpened,
        ScoresTails,
        WithResiduals,
        equifinal.Example(ReadsSpread(), outputs=("sd",)),
    ]
    passed, failed = zip(*map(verdicts, sound), strict=True)
    assert not any(failed)
    assert {case[0] for case in BROKEN} == rule_names("measure") <= set().union(*passed)


LARGE_COUNTS = equifinal.Example(Counts(), data={"y": [40_000, 1, 3_000]})


@pytest.mark.parametrize(
    "measure", [Correlated, Cauchy, Uniform, Stepped, Censored, Counts, LARGE_COUNTS, Coin]
)
def test_awkward_but_true_densities_raise_no_alarm(measure):
    statistical = ("normalised", "noise-agrees", "best-at-truth")
    found = [x.run() for x in equifinal.testing.checks(measure) if x.rule.name in statistical]
    assert [(each.status, each.message) for each in found] == [("passed", "")] * 3


def test_a_measure_gets_read_only_time_major_simulations(outcome):
    seen = []

    def bind(observed):
        def score(simulated):
            flags = simulated.flags
            seen.append((flags.writeable, observed.values.flags.writeable, flags.f_contiguous))
            return simulated[:, 0]

        return score

    outcome("shape", broken(bind=bind))
    assert set(seen) == {(False, False, True)}
