"""The one list of rules, and the checks that apply them to components."""

import functools
import unittest
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Literal

import attrs
import numpy as np

from . import _analyses, _criteria, _densities, _learners, _measures, _models, _priors, _samplers
from ._example import Example
from ._extensions import arguments, both_alike, check_callable, options, recorded
from ._rule import Breach, Inapplicable, Notes, Rule, given, rules
from ._subjects import Subject, installed, subjects

_TRIALS: dict[str, Callable[[Example], Any]] = {
    "model": _models.ModelTrial,
    "measure": _densities.FormalTrial,
    "criterion": _criteria.CriterionTrial,
    "sampler": _samplers.SamplerTrial,
    "learner": _learners.LearnerTrial,
    "analysis": _analyses.AnalysisTrial,
}
"""What the rules of a kind get for each example. Those of other kinds get the `Subject`."""


def reachable(subject: Subject) -> None:
    """It can be imported, has the members of its contract, and can be made from its default
    options or its `examples()`."""
    check_callable(subject)
    _trials(subject)


def _trials(subject: Subject) -> list[Any]:
    if subject.kind not in _TRIALS:
        return [subject]
    return [_TRIALS[subject.kind](example) for example in subject.examples()]


RULES: tuple[Rule, ...] = (
    *rules("any", reachable),
    *rules("model", _models),
    *rules("measure", _measures, _densities),
    *rules("criterion", _criteria),
    *rules("sampler", _samplers),
    *rules("learner", _learners),
    *rules("analysis", _analyses),
    *rules("prior", _priors),
    *rules("study-section", options, recorded),
    *rules("transform", both_alike),
    *rules("hook", arguments),
)


@attrs.frozen
class Outcome:
    """What came of running one check."""

    status: Literal["passed", "failed", "not applicable"]
    message: str = ""
    """What went wrong, why the rule does not apply, or what a pass leaves out."""
    cause: BaseException | None = None
    """The exception that the component raised, if any."""
    finding: str = ""
    """A failure's message without its rule. One fault may give several rules the same."""


@attrs.frozen
class Check:
    """One rule, for one example of one component. Call it in a test, or `run` it."""

    kind: str
    component: str
    rule: Rule
    _test: Callable[[], Notes] = attrs.field(repr=False)

    def __str__(self) -> str:
        return f"{self.kind}-{self.component}-{self.rule.name}"

    def run(self) -> Outcome:
        # The host silences floating-point warnings, and no verdict may hang on a warning filter.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            try:
                with given():
                    return Outcome("passed", "\n".join(self._test() or ()))
            except Inapplicable as reason:
                return Outcome("not applicable", str(reason))
            except Breach as breach:
                message = f"Rule: {self.rule.statement}\n{breach}"
                return Outcome("failed", message, breach.__cause__, str(breach))

    def __call__(self) -> None:
        """Raise `AssertionError` if it fails, and `unittest.SkipTest` if it does not apply."""
        __tracebackhide__ = True
        outcome = self.run()
        if outcome.status == "failed":
            heading = f'The {self.kind} "{self.component}" breaks the rule "{self.rule.name}".'
            raise AssertionError(f"{heading}\n{outcome.message}") from outcome.cause
        if outcome.status == "not applicable":
            raise unittest.SkipTest(f'"{self.rule.name}" does not apply: {outcome.message}')
        if outcome.message:
            print(outcome.message)


def checks(*targets: Any, kind: str | None = None) -> list[Check]:
    """Every check for these targets, or with none for all that is installed.

    A target is the name of a plugin or a component, `"file.py:Class"`, a class, an object or an
    `equifinal.Example`. `kind` settles a name or an object that could be of several.
    """
    found = [each for target in targets for each in subjects(target, kind)]
    if not targets:
        found = [each for each in installed() if kind in (None, each.kind)]
    return [check for subject in found for check in _checks_of(subject)]


def _checks_of(subject: Subject) -> Iterator[Check]:
    first = Check(subject.kind, subject.name, RULES[0], functools.partial(reachable, subject))
    yield first
    its_rules = [rule for rule in RULES if rule.kind == subject.kind]
    if its_rules and first.run().status == "passed":
        with warnings.catch_warnings(action="ignore"):
            trials = _trials(subject)
        for number, trial in enumerate(trials, 1):
            name = f"{subject.name}#{number}" if len(trials) > 1 else subject.name
            for rule in its_rules:
                yield Check(subject.kind, name, rule, functools.partial(rule.test, trial))


def parametrize(*targets: Any, kind: str | None = None) -> Any:
    """A pytest decorator that gives a test each of `checks(...)` as its argument `check`."""
    import pytest

    return pytest.mark.parametrize("check", checks(*targets, kind=kind), ids=str)
