"""Users' names and levels, as text to show."""

import re
from collections.abc import Sequence

_MONTH = r"(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = rf"""(?xi) ([a-z]{{3,9}},?\ )? (  # after any day of the week
    \d{{4}} [-/.年] \d\d? [-/.月] \d\d? 日?
    | \d\d? (st|nd|rd|th)? [-/.\ ]+ (\d\d? | [^\W\d]{{3,9}}) [-/.,\ ]+ \d\d(\d\d)?
    | [^\W\d]{{3,9}} \.?\ \d\d? (st|nd|rd|th)? ,?\ \d{{4}}
    | \d\d? {_MONTH} \d\d(\d\d)? | \d{{4}} [-/\ ] {_MONTH} ([-/\ ]\d\d?)? | \d{{8}} (?=T\d)
  ) ([T\ ,:].*)?
  | [12]\d{{3}} ([-/M] (0?\d | 1[0-2]) | [-\ ]? Q[1-4] | -? W\d\d (-?\d)?)  # no day
  | (\d\d? [-/] | Q[1-4] [-/\ ]) [12]\d{{3}} | {_MONTH} [-/\ ] \d\d(\d\d)?"""


def are_dates(levels: Sequence[str]) -> bool:
    """Whether text looks like dates, even in a spelling that needs `date_format` to be read."""
    sample = levels[:: 1 + len(levels) // 200]
    return 2 * sum(bool(re.fullmatch(_DATE, level)) for level in sample) > len(sample)
