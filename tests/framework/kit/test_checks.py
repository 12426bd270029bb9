"""Which checks a target gets, and how they are reported by the command and by pytest."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

import attrs
import numpy as np
import pytest

import equifinal
from equifinal import testing

DOCS = Path(__file__).parents[3] / "docs" / "plugins"

SIGNED_ERROR = """
class SignedError:
    direction = "lower"

    def bind(self, observed):
        return lambda simulated: (simulated - observed.values).mean(axis=1)

    def log_likelihood(self, scores):
        return -scores
"""


@attrs.frozen
class Above(equifinal.Criterion):
    least: float = equifinal.option()
    monotone = False

    def margin(self, scores, directions):
        return scores[:, 0] - self.least


def with_examples(examples):
    return type("Above", (Above,), {"examples": classmethod(examples)})


class Incomplete(equifinal.Criterion):
    pass


class Choosy:
    direction = "higher"

    def bind(self, observed):
        raise equifinal.InputError("only on Sundays.")

    def log_likelihood(self, scores):
        return scores


@pytest.mark.parametrize(
    ("component", "said"),
    [
        (Above, 'it needs "least"'),
        (with_examples(lambda cls: []), "no examples"),
        (with_examples(lambda cls: [0.5]), "something else"),
        (with_examples(lambda cls: [cls(1 / 0)]), "ZeroDivisionError"),
        (Incomplete, "margin"),
        (type("Unsure", (Choosy,), {"direction": "up"}), "direction = 'up'"),
    ],
)
def test_a_component_that_no_rule_can_reach_fails(component, said):
    (check,) = testing.checks(component)
    assert (check.rule.name, check.run().status) == ("reachable", "failed")
    assert said in check.run().message


def test_a_component_that_refuses_every_input_fails(outcome):
    found = outcome("perfect-run", Choosy)
    assert found.status == "failed"
    assert "only on Sundays" in found.message
    assert "examples()" in found.message


def test_each_example_meets_every_rule(rule_names):
    checks = testing.checks(with_examples(lambda cls: [cls(0), equifinal.Example(cls(1))]))
    for example in "Above#1", "Above#2":
        assert {x.rule.name for x in checks if x.component == example} == rule_names("criterion")


def test_a_failure_names_the_rule_and_shows_the_smallest_input(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SIGNED_ERROR)
    status, printed = command("check", "mine.py:SignedError")
    assert status == 1
    assert 'measure "SignedError": 1 failed' in printed
    assert "FAILED perfect-run\n    Rule: Under an informal measure" in printed
    assert "observed = values: [1, 1, 1]" in printed
    assert "simulated = [[0.99, 0.99, 0.99]]" in printed
    assert "value:    -0.01\n    expected: no better than 0\n" in printed
    assert "not applicable, since it is informal" in " ".join(printed.split())
    assert [path.name for path in tmp_path.iterdir()] == ["mine.py"]


def test_a_fault_that_stops_several_rules_is_shown_once(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("class Mute:\n    def sample(self, space, rng, evaluate): ...")
    status, printed = command("check", "mine.py:Mute")
    assert status == 1
    assert printed.count("problem = skewed posterior") == 1
    assert "FAILED returns-draws" in printed
    assert "support, seeded, global-state" in printed


def test_an_exception_is_placed_in_the_components_code(outcome):
    class Faulty(Choosy):
        def bind(self, observed):
            return np.zeros(2) + np.zeros(3)

    line = Faulty.bind.__code__.co_firstlineno + 1
    assert f"(test_checks.py, line {line})" in outcome("shape", Faulty).message


def test_called_in_a_test_a_check_passes_fails_or_skips():
    checks = {check.rule.name: check for check in testing.checks(Above(0), Choosy)[::-1]}
    checks["shape"]()
    with pytest.raises(unittest.SkipTest, match="does not claim to be monotone"):
        checks["monotone"]()
    with pytest.raises(AssertionError, match='measure "Choosy" breaks the rule "perfect-run"'):
        checks["perfect-run"]()


@testing.parametrize("best-count")
def test_the_parametrisation_hands_over_each_check(check):
    assert (check.kind, check.component) == ("criterion", "best-count")


def test_a_plugins_name_stands_for_all_its_components():
    assert {"nse", "sobol", "best-count"} <= {x.component for x in testing.checks("equifinal-glue")}
    assert {x.kind for x in testing.checks("glue", kind="sampler")} == {"sampler"}
    assert {x.component for x in testing.checks("glue/nse")} == {"nse"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["gleu"], 'Did you mean "glue"?'),
        (["nse", "--kind", "mesure"], 'Did you mean "measure"?'),
        (["absent.py:Class"], "no file"),
        (["fractions:Fraction"], "follows none of the contracts"),
    ],
)
def test_a_wrong_target_is_bad_input(command, arguments, said):
    status, printed = command("check", *arguments)
    assert status == 2
    assert said in printed


def test_the_commands_load_nothing_heavy_until_they_run():
    code = (
        "import sys, equifinal._cli.app; sys.exit(bool({'numpy', 'hypothesis'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("kind", sorted({rule.kind for rule in testing.RULES} - {"any"}))
def test_the_manual_states_exactly_the_rules_of_each_kind(kind):
    own_page = (DOCS / f"{kind}.md").exists()
    text = (DOCS / f"{kind if own_page else 'hooks'}.md").read_text("utf-8")
    row = r"^\| " + ("" if own_page else rf"{kind} \| ") + r"`([a-z-]+)` \| (.*) \|$"
    stated = re.findall(row, text.partition("\n## Rules\n")[2], re.MULTILINE)
    kinds = (kind, "any") if own_page else (kind,)
    assert stated == [(x.name, x.statement) for x in testing.RULES if x.kind in kinds]
