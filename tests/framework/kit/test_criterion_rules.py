import threading

import numpy as np
import pytest

import equifinal


class Positive(equifinal.Criterion):
    def margin(self, scores, directions):
        return self.judge(equifinal.merit(scores[:, 0], directions[0]))

    def judge(self, merits):
        return merits


class Pareto(equifinal.Criterion):
    measures = ("first", "second")
    population = True

    def margin(self, scores, directions):
        merits = np.column_stack(list(map(equifinal.merit, scores.T, directions)))
        beaten = (merits[:, None] > merits).all(axis=2).sum(axis=0)
        return np.where(np.isnan(scores).any(axis=1), np.nan, -beaten)


def judging(judge, **members):
    return type("Broken", (Positive,), {"judge": staticmethod(judge), **members})()


def best(count):
    """Splits ties by position."""
    return judging(
        lambda x: np.where(np.isnan(x), -1, count - 1 - (-x).argsort().argsort()), population=True
    )


class Locked(Positive):
    def __init__(self):
        self.lock = threading.Lock()


class Heedless(Positive):
    def margin(self, scores, directions):
        return scores[:, 0]


class Remembering(Positive):
    population, best = True, None

    def judge(self, merits):
        if self.best is None:
            self.best = np.nanmax(merits)
        return merits - self.best + 1


class OneDirection(Positive):
    measures = ("first", "second")

    def margin(self, scores, directions):
        return equifinal.merit(scores, directions[0]).min(axis=1)


BROKEN = [
    ("shape", judging(lambda merits: merits[:, None]), "shape (1, 1)"),
    ("shape", judging(lambda merits: merits[~np.isnan(merits)]), "wrong shape"),
    ("order", judging(lambda merits: merits - merits[0], population=True), "order"),
    ("order", best(1), "twins"),
    ("order", best(100), "twins"),
    ("monotone", Heedless(), "lower"),
    ("monotone", judging(lambda merits: 1 - np.abs(merits)), "worse run"),
    ("judged-alone", judging(lambda merits: merits - np.nanmedian(merits)), "alone"),
    ("failed-runs", judging(np.nan_to_num), "failed, and is kept"),
    ("failed-runs", judging(lambda x: x - np.median(x), population=True), "No run is kept"),
    ("empty-tables", judging(lambda x: x - np.nanmax(x), population=True), "zero-size"),
    ("empty-tables", judging(lambda x: np.where(x < 0, -1, 1)), "failed run is kept"),
    ("monotone", OneDirection(), "worse run"),
    ("worker", Remembering(), "keep anything"),
    ("worker", Locked(), "cannot be sent"),
]


@pytest.mark.parametrize(("rule", "criterion", "said"), BROKEN, ids=[case[0] for case in BROKEN])
def test_a_broken_criterion_is_caught(outcome, rule, criterion, said):
    found = outcome(rule, criterion)
    assert found.status == "failed"
    assert said in found.message


def test_every_rule_catches_a_broken_criterion_and_passes_a_sound_one(verdicts, rule_names):
    passed, failed = zip(*map(verdicts, [Positive, Pareto]), strict=True)
    assert not any(failed)
    assert {case[0] for case in BROKEN} == rule_names("criterion") <= set().union(*passed)
