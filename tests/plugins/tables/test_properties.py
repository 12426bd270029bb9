"""Whatever the notation, the values come back; whatever the bytes, no traceback does."""

import contextlib
import csv
import datetime
import io

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from equifinal import InputError, TableLayout, read_table, write_csv

FLOATS = st.floats(allow_infinity=False)
LABELS = st.text(st.sampled_from("ab1 é流,;|\t\n\"'=-@#%?"), min_size=1, max_size=6)
CELLS = ["1", "2.5", "1,234", "-999", "1e999", "x", "NA", "Total", "2020-01-13", "1/2/2020", "6:30"]
PIECES = [*'\n\n\n\n,,,;\t "#-:', *CELLS]


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(st.datetimes(), FLOATS, FLOATS, LABELS.map(str.strip).filter(bool)),
        min_size=1,
        max_size=8,
    ),
    kept=st.sampled_from(["a", "ab", "tab", "ats", "sa", "tabs"]),
)
@example(
    rows=[(datetime.datetime(2000, 1, 1), 0.0, 0.0, x) for x in ("1", "%", "#2", "'#")], kept="sa"
)
@example(
    rows=[(datetime.datetime(2000, 1, 1), 0.0, 0.0, x) for x in ("1", "%", "#2", "'#")], kept="as"
)
def test_what_is_written_is_read_back_exactly(tmp_path_factory, rows, kept):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    times, a, b, labels = zip(*rows, strict=True)
    columns = {"t": np.array(times, "M8[us]"), "a": a, "b": b, "s": labels}
    write_csv(path, {name: columns[name] for name in kept})
    table = read_table(path, TableLayout(missing=(), rows=len(rows)))
    assert table.columns == tuple(kept)
    for name in kept:
        convert = {"t": table.times, "s": table.text}.get(name, table.numbers)
        assert_array_equal(convert(name), columns[name])


@settings(max_examples=150)
@given(
    cents=st.lists(st.none() | st.integers(-9_000, 10**9), min_size=1, max_size=20),
    separator=st.sampled_from(",;\t "),
    marks=st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", "\u202f")]),
    dates=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y%m%d"]),
    title=st.sampled_from(["", "Daily flows\n", "# site 7, checked\n\n", "Flows, 2020; raw\n"]),
    units=st.booleans(),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_habits_of_saving_combine(
    read, cents, separator, marks, dates, title, units, quoting, newline, encoding
):
    days = [datetime.date(2020, 1, 13) + datetime.timedelta(i) for i in range(len(cents))]
    notation = str.maketrans(dict(zip(".,", marks, strict=True)))
    if separator == " " and marks[1].isspace():
        quoting = csv.QUOTE_ALL
    rows = [
        [day.strftime(dates), "NA" if cent is None else f"{cent / 100:,.2f}".translate(notation)]
        for day, cent in zip(days, cents, strict=True)
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([["Date", "Débit"], *[["(day)", "m³/s"]] * units, *rows])
    table = read((title + text.getvalue()).replace("\n", newline).encode(encoding))
    assert_array_equal(table.times("date"), np.array(days, "M8[s]"))
    assert_array_equal(table.numbers("débit"), np.array(cents, float) / 100)
    assert table.place(0) == f"data.csv, line {title.count(chr(10)) + units + 2}"


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.binary(), st.booleans())
def test_any_content_gives_whole_columns_or_an_input_error(read, content, headed):
    with contextlib.suppress(InputError):
        table = read(f"a,b\n{content}" if headed else content)
        for name in table.columns:
            for convert in (table.numbers, table.text, table.times):
                with contextlib.suppress(InputError):
                    assert len(convert(name)) == len(table)
