import os
import threading

import attrs
import numpy as np
import pytest

import equifinal
from equifinal import Parameter, Simulation


class Sound(equifinal.Model):
    """Fails where `a` is negative."""

    parameters = (Parameter("a", "uniform(1, 2)"),)
    inputs = ("x",)
    outputs = ("y",)
    timing = "any"
    compiled = True

    def bind(self, data):
        return lambda sets, *seeds: self.spoil(np.sqrt(sets)[:, None] * data.inputs["x"][:, None])

    def spoil(self, values):
        return values


class Noisy(Sound):
    stochastic = True

    def bind(self, data):
        def simulate(sets, seeds):
            noise = [np.random.default_rng(seed).random((data.rows, 1)) for seed in seeds]
            return sets[:, None] + noise

        return simulate


class Scalable(Sound):
    def ranges(self, data):
        return {"y": (0, np.inf)}

    def bind_scaled(self, data, inputs):
        return lambda sets, factors: self.bind(data)(sets) * self.arranged(factors["x"])

    def arranged(self, factors):
        return factors.T[..., None]


class Grouped(Sound):
    """`a` acts on the first row alone."""

    timing = "rows"

    def independent_groups(self, data):
        return np.arange(data.rows).clip(max=1), {"a": 0}

    def bind(self, data):
        return lambda sets: self.spoil(sets[:, None] * (np.arange(data.rows) == 0)[:, None])


class Stepper:
    """Accumulates its parameter."""

    def __init__(self, rows):
        self.rows = rows

    def __call__(self, sets):
        return self.start(sets)(self.rows)

    def start(self, sets):
        done = 0

        def advance(rows):
            nonlocal done
            done += rows
            return sets[:, None] * np.arange(done - rows, done)[:, None]

        return advance


class Stepping(Sound):
    timing = "steps"
    stepper = Stepper

    def bind(self, data):
        return self.stepper(data.rows)


def broken(base=Sound, **members):
    return type("Broken", (base,), {"__module__": __name__, **members})()


def spoilt(spoil):
    return broken(spoil=staticmethod(spoil))


def binding(bind, base=Sound):
    return broken(base, bind=staticmethod(bind))


def one_generator_a_batch(data):
    return lambda sets, seeds: np.random.default_rng(seeds[0]).random((len(sets), data.rows, 1))


def raises_for_all(values):
    if np.isnan(values).any():
        raise ArithmeticError("a is negative")
    return values


def doubles_its_input(data):
    data.inputs["x"][:] *= 2
    return Sound().bind(data)


def doubles_its_parameters(data):
    return lambda sets: Sound().bind(data)(np.multiply(sets, 2, out=sets))


def keeps_its_store(data):
    store = []
    return lambda sets: store.append(1) or Sound().bind(data)(sets) + len(store)


def shares_a_buffer(data):
    buffer = np.empty((1000, data.rows, 1))
    return lambda sets: np.multiply(sets[:, None], data.times[:, None], out=buffer[: len(sets)])


class Restarting(Stepper):
    def start(self, sets):
        return lambda rows: sets[:, None] * np.arange(rows)[:, None]


class Locked(Sound):
    def __init__(self):
        self.lock = threading.Lock()


class Labelled(Sound):
    labels = ("site",)

    def bind(self, data):
        data = attrs.evolve(data, **{x: self.kept(x, getattr(data, x)) for x in self.keeps})
        series = data.inputs["x"] + data.times + (data.labels["site"] == "a")
        return lambda sets: sets[:, None] * series[:, None]


def keeping(part, holder):
    """A model that keeps this part of its first data in the dict that `holder(model)` gives."""
    kept = {"keeps": [part], "kept": lambda model, key, new: holder(model).setdefault(key, new)}
    return broken(Labelled, shared={}, **kept)


KEPT = {}


def in_this_module(model):
    return KEPT


class KeepsTheLast(Sound):
    def bind(self, data):
        self.data = data
        return lambda sets: sets[:, None] * self.data.inputs["x"][:, None]


class Ages(Sound):
    """A vector parameter, and an output with an axis."""

    parameters = (Parameter("a", "uniform(1, 2)", size=2),)
    axes = {"y": {"age": ["young", "old"]}}  # noqa: RUF012

    def ranges(self, data):
        return {"y": (0, np.inf)}


BROKEN = [
    ("declarations", broken(parameters=(Parameter("a", "normal(1, 1)", low=0),)), "range"),
    ("declarations", broken(parameters=(Parameter("a", "unifrom(0, 1)"),)), "uniform"),
    ("declarations", broken(outputs=("y", "y")), "share a name"),
    (
        "declarations",
        broken(
            Ages,
            axes={
                "y": {"age": []},
            },
            outputs=("y", "z"),
        ),
        "empty",
    ),
    ("declarations", broken(parameters=(Parameter("a", 1, size=0),)), "empty"),
    ("shape", broken(Ages, spoil=lambda _, values: values[..., :1]), "here (1, 2, 2)"),
    ("ranges", broken(Ages, spoil=lambda _, values: values * [1, -1]), '"y[old]" out of'),
    ("shape", spoilt(lambda values: values[..., 0]), "shape (1, 2)"),
    ("shape", spoilt(np.squeeze), "wrong shape"),
    ("shape", binding(lambda data: lambda sets: np.ones((len(sets), 24, 1))), "wrong shape"),
    ("some-run-succeeds", spoilt(lambda values: values * np.nan), 'gave "y"'),
    ("ranges", broken(ranges=lambda *_: {"z": (0, 1)}), "not sound"),
    ("ranges", broken(ranges=lambda *_: {"y": (0, 0.1)}), "out of its range"),
    ("batch-independence", spoilt(lambda values: values + 1e-8 * values.mean(axis=0)), "alone"),
    ("batch-independence", spoilt(lambda y: y[np.arange(len(y)) % 128]), "changes a run"),
    ("batch-independence", spoilt(lambda values: 1e-30 * values * len(values)), "Run 0"),
    ("batch-independence", binding(one_generator_a_batch, Noisy), "seeds"),
    ("failed-runs", spoilt(raises_for_all), "a is negative"),
    ("failed-runs", spoilt(lambda values: values + 0 * values.sum()), "runs beside it"),
    ("failed-runs", spoilt(lambda values: Simulation(values, {1: "too stiff"})), "too stiff"),
    ("failed-runs", spoilt(lambda values: Simulation(values, {7: "too stiff"})), "no run"),
    ("independent-groups", broken(Grouped, spoil=lambda _, y: y[:, ::-1]), "another group"),
    ("inputs-unchanged", binding(doubles_its_input), 'input "x"'),
    ("inputs-unchanged", binding(doubles_its_parameters), "the parameters"),
    ("repeatable", spoilt(lambda y: y + np.random.default_rng().random()), "second call"),
    ("repeatable", binding(keeps_its_store), "second call"),
    ("seeds-matter", broken(stochastic=True), "same runs"),
    ("any-time", spoilt(lambda values: values.cumsum(axis=1)), "order"),
    ("stepping", broken(Stepping, stepper=Restarting), "pauses = {1}"),
    ("scaled-inputs", broken(Scalable, arranged=lambda _, x: x[:, :1]), "Run 1"),
    ("threads", binding(shares_a_buffer), "thread"),
    ("worker", keeping("inputs", vars), "keep anything"),
    ("worker", keeping("times", lambda model: model.shared), "keep anything"),
    ("worker", keeping("labels", in_this_module), "keep anything"),
    ("worker", KeepsTheLast(), "keep anything"),
    ("worker", Locked(), "cannot be sent"),
    ("worker", spoilt(lambda values: values + os.getpid()), "worker's values"),
]


@pytest.mark.parametrize(("rule", "model", "said"), BROKEN, ids=[case[0] for case in BROKEN])
def test_a_broken_model_is_caught(outcome, rule, model, said):
    found = outcome(rule, model)
    assert found.status == "failed"
    assert said in found.message


def test_a_label_that_stands_twice_along_an_axis_is_caught(verdicts):
    _, failed = verdicts(broken(Ages, axes={"y": {"age": ["old", "old"]}}))
    assert "a label twice" in failed["reachable"]


def test_every_rule_catches_a_broken_model_and_passes_a_sound_one(verdicts, rule_names):
    passed, failed = zip(*map(verdicts, [Scalable, Noisy, Stepping, Ages, Grouped]), strict=True)
    assert not any(failed)
    assert {case[0] for case in BROKEN} == rule_names("model") <= set().union(*passed)


def test_a_function_is_checked_in_the_context_of_its_example(verdicts):
    def tank(rain, k):
        return k * np.cumsum(rain)

    context = {"parameters": {"k": "uniform(0, 1)"}, "data": {"rain": [1, 0, 2]}, "outputs": ("q",)}
    passed, failed = verdicts(equifinal.Example(tank, **context))
    assert "batch-independence" in passed
    assert not failed


def test_values_outside_a_declared_range_are_never_tried(outcome):
    model = broken(parameters=(Parameter("a", low=0),), spoil=staticmethod(raises_for_all))
    found = outcome("failed-runs", model)
    assert found.status == "not applicable"
    assert "made a run fail" in found.message
