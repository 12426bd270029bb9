from . import strategies as strategies
from ._checks import RULES as RULES
from ._checks import Check as Check
from ._checks import Outcome as Outcome
from ._checks import checks as checks
from ._checks import parametrize as parametrize
from ._rule import Inapplicable as Inapplicable
from ._rule import Rule as Rule
