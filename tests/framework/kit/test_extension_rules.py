"""Analyses, priors, transforms, study sections and hooks."""

import sys
import textwrap

import attrs
import numpy as np
import pytest

import equifinal
from equifinal import Finding, testing
from equifinal._registry import registry


class Spread(equifinal.Analysis):
    def run(self, result, workbench):
        runs = workbench.evaluator()(workbench.study.space.draw(5, self.rng(workbench)))
        return Finding({"runs": 5}, arrays={"logs": (("run",), runs.log_likelihood)})

    def rng(self, workbench):
        return workbench.rng()


class Pareto(equifinal.Prior):
    def __init__(self, shape: float, least: float = 1.0):
        self.shape, self.least, self.low = shape, least, least

    def raw_quantile(self, p):
        return self.least * (1 - p) ** (-1 / self.shape)

    def raw_cdf(self, x):
        return 1 - (self.least / x) ** self.shape

    def raw_log_density(self, x):
        return np.log(self.shape / x) + self.shape * np.log(self.least / x)


class Unbounded(Pareto):
    def __init__(self, shape: float, least: float = 1.0):
        self.shape, self.least = shape + 2, least + 10


class Geometric(equifinal.Prior):
    low, discrete, whole = 0.0, True, True

    def __init__(self, chance: float):
        self.chance = chance

    def raw_quantile(self, p):
        return np.ceil(np.log1p(-p) / np.log1p(-self.chance)) - 1

    def raw_cdf(self, x):
        return 1 - (1 - self.chance) ** (np.floor(x) + 1)

    def raw_log_density(self, x):
        return np.log(self.chance) + x * np.log1p(-self.chance)


@attrs.frozen
class Tariff(equifinal.StudySection):
    rates: tuple[float, ...] = equifinal.option((1.0, 2.0), above=0)


@attrs.frozen
class FreeOfCharge(equifinal.StudySection):
    rate: float = equifinal.option(0.0, above=0)


@attrs.frozen
class InPercent(equifinal.StudySection):
    rate: float = attrs.field(default=5.0, converter=lambda percent: percent / 100)


def changed(base, **members):
    return type(base.__name__, (base,), members)


def finding(found):
    return changed(Spread, run=lambda _, result, workbench: found(result))


def centred(centre):
    """A transform that takes the `centre` of the simulations off them."""
    return lambda cells: (
        attrs.evolve(cells, values=cells.values - cells.values.mean()),
        lambda series: series - centre(series),
    )


def off_by(amount):
    return changed(Pareto, raw_log_density=lambda x, at: Pareto.raw_log_density(x, at) + amount)


BROKEN = [
    ("storable", finding(lambda _: {"mean": 1.0}), "equifinal.Finding"),
    ("storable", finding(lambda _: Finding({"fit": object()})), "JSON"),
    ("storable", finding(lambda _: Finding(arrays={"x": (("a",), np.ones((2, 2)))})), "Error"),
    ("repeatable", changed(Spread, rng=lambda *_: np.random.default_rng()), "second call"),
    ("result-unchanged", finding(lambda result: result.ensemble.weights.sort()), '"runs" differs'),
    ("quantile-inverts-cdf", changed(Pareto, raw_cdf=lambda x, at: 1 - at**-x.shape), "is not p"),
    ("density", off_by(0.008), "1.008"),
    ("density", Unbounded, "Set `low`"),
    ("density", changed(Geometric, raw_log_density=lambda x, at: at * np.log(0.7)), "slope"),
    ("options", FreeOfCharge, "must be above 0"),
    ("recorded", InPercent, '"rate" does not survive'),
    ("recorded", changed(Tariff, resolve=lambda *_: None), "resolve() returned"),
]


@pytest.mark.parametrize(("rule", "component", "said"), BROKEN, ids=[case[0] for case in BROKEN])
def test_a_broken_extension_is_caught(outcome, rule, component, said):
    found = outcome(rule, component)
    assert found.status == "failed"
    assert said in found.message


@pytest.mark.parametrize("component", [Spread, Pareto, Geometric, Tariff])
def test_a_sound_extension_passes(verdicts, component):
    passed, failed = verdicts(component)
    assert len(passed) >= 3
    assert not failed


@pytest.mark.parametrize(
    ("centre", "status"),
    [
        (lambda series: series.mean(axis=0), "passed"),
        (np.mean, "failed"),
        (np.zeros_like, "failed"),
    ],
)
def test_a_transform_must_treat_each_run_as_it_treats_the_data(centre, status):
    assert testing.checks(centred(centre), kind="transform")[1].run().status == status


def refuse(*_):
    raise equifinal.InputError("it needs chains.")


@pytest.mark.parametrize(
    "analysis",
    [
        changed(Spread, check=refuse),
        finding(lambda result: result.study.sections["learners"]),
        finding(lambda _: None),
    ],
)
def test_an_analysis_that_needs_another_study_is_not_failed(outcome, analysis):
    for rule in "storable", "repeatable", "result-unchanged":
        assert outcome(rule, analysis).status == "not applicable"


@pytest.fixture
def install(tmp_path, monkeypatch):
    def as_plugin(source):
        (tmp_path / "trial.py").write_text("import attrs, equifinal\n" + textwrap.dedent(source))
        (metadata := tmp_path / "trial-1.dist-info").mkdir()
        (metadata / "METADATA").write_text("Name: trial\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text("[equifinal]\ntrial = trial\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry.cache_clear()

    yield as_plugin
    registry.cache_clear()
    sys.modules.pop("trial", None)


HOOK = """
    @equifinal.hookspec
    def equifinal_charges(result): ...
"""
SECTION = """
    @attrs.frozen
    class Tariff(equifinal.StudySection):
        per_run: float = equifinal.option(above=0)

    @equifinal.hookimpl
    def equifinal_study_sections():
        return {"tariff": "trial:Tariff"}
"""
ANALYSIS = """
    def invoice(result, workbench):
        return 1 / 0 if "tariff" in workbench.study.sections else None

    @equifinal.hookimpl
    def equifinal_analyses():
        return {"invoice": "trial:invoice"}
"""
EXAMPLES = """
    Tariff.examples = lambda: [Tariff(per_run=2)]
"""
IMPLEMENTED = """
    @equifinal.hookimpl
    def equifinal_charges(result): ...
"""
LISTS_NUMBERS = """
    class Hooks:
        @equifinal.hookspec(lists="constant")
        def equifinal_constants(self): ...

    @equifinal.hookimpl
    def equifinal_constants():
        return {"pi": "math:pi"}
"""
NEVER_GETS_IT = """
    class Hooks:
        @equifinal.hookspec
        def equifinal_charges(self, result): ...

    @equifinal.hookimpl
    def equifinal_charges(result=None): ...
"""
MISNAMED_PRIOR = """
    from equifinal_distributions.families import Cauchy

    class Lorentz(Cauchy):
        __str__ = equifinal.Prior.__str__

    @equifinal.hookimpl
    def equifinal_priors():
        return {"resonance": "trial:Lorentz"}
"""


@pytest.mark.parametrize(
    ("source", "status", "said"),
    [
        (HOOK, 0, 'hook "equifinal_charges": 2 passed'),
        (HOOK + SECTION, 0, 'study-section "tariff": 2 passed, 1 not applicable'),
        (LISTS_NUMBERS, 0, 'constant "pi": 1 passed'),
        (HOOK.replace("hookspec", "hookspec(lists='charge')"), 1, "It lists, and has arguments"),
        (NEVER_GETS_IT, 1, 'never gets "result"'),
        (SECTION.replace('"tariff"', '"sampler"'), 1, "hides it"),
        (MISNAMED_PRIOR, 1, "FAILED reads-back"),
        (SECTION + ANALYSIS, 0, 'analysis "invoice": 1 passed, 3 not applicable'),
        (SECTION + ANALYSIS + EXAMPLES, 1, "ZeroDivisionError"),
        (SECTION.replace("above=0", "1.0") + ANALYSIS, 1, "ZeroDivisionError"),
        (HOOK + IMPLEMENTED, 1, "method of a class"),
    ],
    ids=[
        "hook",
        "section",
        "values",
        "listing",
        "default",
        "heading",
        "prior",
        "idle",
        "example",
        "defaults",
        "own",
    ],
)
def test_a_plugin_without_components_is_checked(install, command, source, status, said):
    install(source)
    found, printed = command("check", "trial")
    assert (found, said in printed) == (status, True), printed
