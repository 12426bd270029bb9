import pytest

from equifinal import testing


@pytest.fixture
def outcome():
    """What one rule makes of a component."""

    def run(rule, component):
        (check,) = (each for each in testing.checks(component) if each.rule.name == rule)
        return check.run()

    return run


@pytest.fixture
def verdicts():
    """The rules that a component passes, and the message of each that it fails."""

    def run(component):
        outcomes = {check.rule.name: check.run() for check in testing.checks(component)}
        passed = {rule for rule, each in outcomes.items() if each.status == "passed"}
        return passed, {rule: x.message for rule, x in outcomes.items() if x.status == "failed"}

    return run


@pytest.fixture
def rule_names():
    return lambda kind: {rule.name for rule in testing.RULES if rule.kind == kind}
