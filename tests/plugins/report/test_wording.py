import math

import pytest

from equifinal_report.privacy import without_folders
from equifinal_report.sections.record import criterion_in_words
from equifinal_report.wording import listing, number, percent, round_number, to_precision


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (number(1234.56), "1,235"),
        (number(0.99996), "1.00"),
        (number(-1e300), "-1e300"),
        (number(1.234e-7), "1.23e-7"),
        (number(-math.inf), "-\N{INFINITY}"),
        (round_number(0.1 + 0.2), "0.3"),
        (round_number(20_000), "20,000"),
        (round_number(1e9), "1e9"),
        (to_precision(1000.001234, 0.0003), "1,000.00123"),
        (to_precision(0.999, 0.5), "1.00"),
        (percent(0.99999), ">99.9%"),
        (percent(0.00016), "0.016%"),
        (percent(1), "100%"),
        (listing("abc"), "a, b and c"),
        (listing("abcde", 3), "a, b and 3 more"),
    ],
)
def test_spelling(text, expected):
    assert text.replace("\N{MINUS SIGN}", "-") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("python /home/ana/bin/run.py --in=/data/rain.csv", "python run.py --in=rain.csv"),
        (r"no file 'C:\Users\Ana Silva\rain.csv'", "no file 'rain.csv'"),
        (r"\\server\share\model.exe", "model.exe"),
        ("~/work/model.py:simulate", "model.py:simulate"),
        ("mm/day and/or m3/s, 1 / 2, %d/%m/%Y", "mm/day and/or m3/s, 1 / 2, %d/%m/%Y"),
    ],
)
def test_folders_are_removed(glue, text, expected):
    assert without_folders(text, glue) == expected


@pytest.mark.parametrize(
    ("criterion", "expected"),
    [
        ({"use": "threshold", "measure": "bias", "min": 0.5, "max": 2.0}, "0.5 ≤ bias ≤ 2"),
        ({"use": "threshold", "max": 0.25}, "nse ≤ 0.25"),
        ({"use": "best-fraction", "fraction": 0.07}, "best 7% by nse"),
        ({"use": "best-count", "count": 1000}, "best 1,000 by nse"),
        ({"use": "limits", "measures": ["peaks"]}, "within the limits of peaks"),
        ({"use": "theirs", "strict": True}, "theirs: strict = true"),
    ],
)
def test_a_criterion_is_worded_by_its_plugin_or_else_by_its_options(glue, criterion, expected):
    assert criterion_in_words(glue, criterion) == expected
