"""Every installed component keeps its contract, and combines with every other or says why not.

Components are found through the registry, so a new one cannot be missed.
"""

import contextlib
import functools
import re

import attrs
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import equifinal
from equifinal import testing
from equifinal._components import under_contract
from equifinal._registry import registry
from equifinal.testing._measures import MeasureTrial
from equifinal.testing._models import ModelTrial
from equifinal.testing._subjects import subjects

KINDS = ("sampler", "model", "measure", "criterion")


SLOW = re.compile(
    "sampler-surrogate-|learner-gaussian-process-|learner-(polynomial|layers)-estimator"
    "|measure-(.*student-t|laplace|negative-binomial|ar1)-(normalised|noise-agrees)"
)


def marked(check):
    return pytest.param(check, marks=[pytest.mark.slow] * bool(SLOW.match(str(check))))


@pytest.mark.parametrize("check", [marked(each) for each in testing.checks()], ids=str)
def test_every_installed_component_keeps_its_contract(check):
    outcome = check.run()
    assert outcome.status != "failed", outcome.message


@functools.cache
def examples(kind, name):
    return subjects(name, kind)[0].examples()


def listed(kind):
    return [listing.qualified_name for listing in registry().listings(kind)]


def as_written(parameters):
    return {**parameters.space.priors, **parameters.space.fixed}


def study_of(sampler, model, measure, criterion, seed):
    """The model's own data and priors, with observations near one of its runs."""
    modelled, measured = ModelTrial(model), MeasureTrial(measure)
    data, output = modelled.data, modelled.model.outputs[0]
    runs = modelled.bound(**modelled.batch(8))[..., 0]
    truth = runs[np.isfinite(runs).sum(axis=1).argmax()]
    observed = np.ceil(truth * np.random.default_rng(seed).uniform(0.9, 1.1, data.rows))
    columns = {name: np.resize(x, data.rows) for name, x in measured.observed.columns.items()}
    table = {
        **columns,
        **model.data,
        "t": data.times,
        **data.inputs,
        **data.labels,
        "observed": observed,
    }
    judged = under_contract("criterion", criterion.component, "criterion")
    names = dict.fromkeys(judged.measures or ["score"])
    return equifinal.Study(
        data={"file": table, "time": "t", "observed": {output: "observed"}},
        model=model.component,
        parameters=as_written(measured.parameters) | as_written(modelled.parameters),
        sampler=sampler,
        measures=[{"use": measure.component, "name": name, "output": output} for name in names],
        likelihood=list(names)[:1],
        criteria=[criterion.component],
        seed=seed,
    )


class Counted:
    """A sampler that counts the runs it has asked for."""

    def __init__(self, sampler):
        self.sampler, self.asked = sampler, 0

    def __getattr__(self, name):
        return getattr(self.sampler, name)

    def resolve(self, study):
        self.sampler = self.sampler.resolve(study) or self.sampler

    def sample(self, space, rng, evaluate):
        class Counting:
            def __getattr__(_, name):
                return getattr(evaluate, name)

            def __call__(_, values, **options):
                self.asked += len(values)
                return evaluate(values, **options)

        return self.sampler.sample(space, rng, Counting())


def on_a_small_budget(sampler, model):
    """A targeted sampler needs many runs to get past its start, which only a quick model allows."""
    ample = getattr(sampler, "targeted", False) and ModelTrial(model).model.compiled
    for runs in [20_000] if ample else [300, 3000]:
        with contextlib.suppress(TypeError, ValueError):  # It has no such option, or needs more.
            return attrs.evolve(sampler, runs=runs)
    return sampler


@pytest.mark.slow
def test_any_combination_runs_or_is_refused_before_its_first_run():
    statuses = []

    @settings(max_examples=40, phases=[Phase.generate])
    @given(st.tuples(*(st.sampled_from(listed(kind)) for kind in KINDS)), st.integers(0, 99))
    def holds(names, seed):
        sampler, *others = (each[seed % len(each)] for each in map(examples, KINDS, names))
        counted = Counted(on_a_small_budget(sampler.component, others[0]))
        try:
            result = study_of(counted, *others, seed).run(workers=1, progress=False)
        except equifinal.InputError as refusal:
            assert str(refusal).strip()
            assert not counted.asked, refusal
        else:
            assert result.summary["runs"] == counted.asked > 0
            total = result.ensemble.weights.sum()
            assert np.isclose(total, 1) or (total == 0 and result.status != "done")
            statuses.append(result.status)

    holds()
    assert len(statuses) >= 10, "nearly every combination was refused"
