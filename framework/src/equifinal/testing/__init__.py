"""The contract kit: the rules that each kind of component must keep, as checks that run.

One list of checks serves `equifinal check` and pytest:

    @equifinal.testing.parametrize("my-plugin")
    def test_contract(check):
        check()
"""

from . import strategies
from ._checks import RULES, Check, Outcome, checks, parametrize
from ._rule import Rule

__all__ = ["RULES", "Check", "Outcome", "Rule", "checks", "parametrize", "strategies"]
