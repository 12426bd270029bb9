"""Columns as numbers, text, times and frames."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from equifinal import InputError, TableLayout, read_table


@pytest.fixture
def column(read):
    """A table whose column "x" holds these cells, from line 2 on."""
    return lambda *cells, **options: read("x;n\n" + "".join(f"{c};1\n" for c in cells), **options)


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("-.19", -0.19),
        ("760.", 760),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\xa0234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1.234.567", 1234567),
        ("0,125", 0.125),
        ("\u22122.5", -2.5),
        ("1.5D+03", 1500),
        ("1.234E+01", 12.34),
        ("1.234-105", 1.234e-105),
        ("-0.1234-305", -0.1234e-305),
        ("+007", 7),
        ("\uff11\uff0e\uff15", 1.5),
    ],
)
def test_formats_of_a_number(column, cell, number):
    assert column(cell, 7).numbers("x").tolist() == [number, 7]


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "?", "***", "#N/A", "--", "."])
def test_formats_of_a_gap(column, gap):
    assert_array_equal(column(1, gap, 2).numbers("x"), [1, np.nan, 2])


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("trace", '"trace" is not a number'),
        ("<0.1", "not a number"),
        ("1_0", "not a number"),
        ("1.5-100", "not a number"),
        ("(0.5)", "minus sign"),
        ("0.5-", "minus sign"),
        ("1 2", "not a number"),
        ("#DIV/0!", "not a number"),
        ("2,5", "does not fit the decimal mark"),
        ("inf", "infinite"),
        ("1e999", "infinite"),
        ("-999", r"missing = \[-999\]"),
        ("-9999.00", r"missing = \[-9999\]"),
        ("-99.9", r"missing = \[-99.9\]"),
        ("9999", "code for a gap"),
        ("9.96921e36", "code for a gap"),
    ],
)
def test_a_doubtful_number_is_refused_in_its_place_and_only_if_used(column, cell, message):
    table = column(1.5, cell, 2, 3)
    assert table.numbers("n").tolist() == [1] * 4
    for convert in (table.numbers, lambda name: table.frame([name])):
        with pytest.raises(InputError, match=f'^data.csv, line 3, column "x": .*{message}'):
            convert("x")


def test_declared_codes_are_gaps_in_any_format(column):
    table = column(1, "-999.0", "M", "-9.99e2", missing=[-999, "M"])
    assert_array_equal(table.numbers("x"), [1, np.nan, np.nan, np.nan])
    with pytest.raises(InputError, match=r"missing = \[-999.*, -9999\]"):
        column(1, -999, -9999, missing=-999).numbers("x")


def test_numbers_that_resemble_codes_can_be_real(column):
    assert column(1, -999, missing=[]).numbers("x").tolist() == [1, -999]
    assert column(-80, -99, 999, 1200).numbers("x").tolist() == [-80, -99, 999, 1200]


def test_a_mark_before_three_digits_is_settled_by_the_table_or_the_user(read):
    assert read("a;b\n1.234;5,5\n").numbers("a") == [1234]
    assert read("a;b\n1.234;5.5\n").numbers("a") == [1.234]
    assert read('a,b\n"1,234",5.5\n').numbers("a") == [1234]
    assert read("a,b\n1.234,5\n").numbers("a") == [1.234]
    assert read("a;b\n2;1\n1,5e3;5\n").numbers("a").tolist() == [2, 1500]
    assert read("a;b\n" + "1.234;1\n" * 9 + "0.5;5\n", rows=10).numbers("a")[0] == 1.234
    assert read("a;b\n1.234;5\n", decimal=",").numbers("a") == [1234]
    for content in ("a;b\n1.234;5\n", "a\tb\n1,234\t5\n"):
        with pytest.raises(InputError, match="decimal mark or a thousands mark"):
            read(content).numbers("a")


@pytest.mark.parametrize(
    ("cell", "options", "moment"),
    [
        ("2024-01-31T06:30:15", {}, "2024-01-31T06:30:15"),
        ("2024-01-31 06:30:15.25", {}, "2024-01-31T06:30:15.25"),
        ("2024-01-31T06:30+02:00", {}, "2024-01-31T04:30"),
        ("2024-01-31T00:00+02:00", {}, "2024-01-31"),
        ("2024/1/31 24:00", {}, "2024-02-01"),
        ("31.01.2024 6:30", {}, "2024-01-31T06:30"),
        ("1/31/2024 12:30 AM", {}, "2024-01-31T00:30"),
        ("1/31/2024 1:30:00 PM", {}, "2024-01-31T13:30"),
        ("31-Jan-2024", {}, "2024-01-31"),
        ("January 31st, 2024", {}, "2024-01-31"),
        ("20240131T063015Z", {}, "2024-01-31T06:30:15"),
        ("2024-01-31 06:30-0330", {}, "2024-01-31T10:00"),
        ("2024-01-31T06", {}, "2024-01-31T06:00"),
        ("2020-W53-5", {}, "2021-01-01"),
        ("2024-03", {}, "2024-03-01"),
        ("Mar 2024", {}, "2024-03-01"),
        ("20240131", {}, "2024-01-31"),
        ("202401310630", {}, "2024-01-31T06:30"),
        ("1659-01-31", {}, "1659-01-31"),
        ("01/02/2024", {"dayfirst": True}, "2024-02-01"),
        ("01/02/2024", {"dayfirst": False}, "2024-01-02"),
        ("31.01.84", {"date_format": "%d.%m.%y"}, "1984-01-31"),
        ("2024060", {"date_format": "%Y%j"}, "2024-02-29"),
        ("45322.25", {"date_format": "serial"}, "2024-01-31T06:00"),
    ],
)
def test_formats_of_a_date(column, cell, options, moment):
    assert column(cell, **options).times("x") == [np.datetime64(moment)]


def test_one_row_settles_day_or_month_first_for_all(column):
    assert column("01/02/2024", "13/02/2024").times("x")[0] == np.datetime64("2024-02-01")
    assert column("01/02/2024", "01/13/2024").times("x")[0] == np.datetime64("2024-01-02")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "02/01/2024"], "line 3.*2 January or 1 February.*dayfirst"),
        (["13/01/2024", "01/14/2024"], "line 3.*not a real date"),
        (["2023-02-28", "2023-02-29"], "line 3.*not a real date"),
        (["2024-01-01", "", "2024-01-03"], "line 3.*time is missing"),
        (["1", "-", "3"], "line 3.*time is missing"),
        (["2024-01-01 23:00", "2024-01-01 23:60"], "line 3.*not a real date"),
        (["2020-W53-1", "2021-W53-1"], "line 3.*not a real date"),
        (["2024-01-13", "14.01.2024"], "line 3.*not a real date"),
        (["31/01/84"], "two digits"),
        (["2024-01-01T01:00Z", "2024-01-01T02:00"], "line 3.*time zone"),
        (["31.01.2024", "now"], "line 3.*not a real date"),
        (["2024-01-31", "today"], "line 3.*not a real date"),
        (["today"], "known kind of date"),
    ],
)
def test_doubtful_dates_are_refused(column, cells, message):
    with pytest.raises(InputError, match=message):
        column(*cells).times("x")


def test_numeric_times_stay_numbers_unless_they_may_be_serial_dates(read):
    assert read("year,y\n1900,1\n1901.5,2\n").times("year").tolist() == [1900, 1901.5]
    with pytest.raises(InputError, match='date_format = "serial"'):
        read("date,y\n45322,1\n").times("date")
    assert read("date,y\n45322,1\n", date_format="number").times("date") == [45322]


def test_times_from_several_columns(read):
    table = read("y m d h day clock\n2024 02 29 24 2024-02-29 6:30\n")
    assert table.times(("y", "m")) == [np.datetime64("2024-02-01")]
    assert table.times(("y", "m", "d", "h")) == [np.datetime64("2024-03-01")]
    assert table.times(("day", "clock")) == [np.datetime64("2024-02-29T06:30")]
    with pytest.raises(InputError, match=r"line 3.*29 is not a day of that month"):
        read("y,m,d\n2023,2,28\n2023,2,29\n").times(("y", "m", "d"))


def test_finding_a_column(read):
    table = read("t,T,Rain (mm),Q [l/s],Q [mm],a,a\n1,2,3,4,5,6,7\n")
    found = [table.find(name) for name in ("t", "T", " rain", "Q", "q[MM]", "snow")]
    assert found == ["t", "T", "Rain (mm)", None, "Q [mm]", None]
    with pytest.raises(InputError, match=r'Did you mean "Rain \(mm\)"'):
        table.numbers("Rian (mm)")
    for name in ("Q", "a"):
        with pytest.raises(InputError, match="fits the columns"):
            table.numbers(name)


def test_text_keeps_leading_zeros_and_refuses_gaps(column):
    assert column("007", "none", "-").text("x").tolist() == ["007", "none", "-"]
    with pytest.raises(InputError, match=r"line 3.*missing"):
        column("a", "?").text("x")


def test_an_accent_apart_from_its_letter_makes_no_other_label(column):
    assert column("Su\u0308d", "S\xfcd").text("x").tolist() == ["S\xfcd"] * 2


def test_a_cell_is_given_as_it_stands(column):
    assert column("1,50", "***").cell(1, "X") == "***"


def test_a_frame_has_numbers_text_and_gaps(read):
    content = "size,kind,doors\n1.5,none,2\n?,?,4\n2,b,5more\n"
    with pytest.raises(InputError, match=r'line 4, column "doors"'):
        read(content).frame()
    frame = read(content, categorical="doors").frame()
    assert_array_equal(frame["size"], [1.5, np.nan, 2])
    assert frame["kind"].fillna("gap").tolist() == ["none", "gap", "b"]
    assert frame["doors"].tolist() == ["2", "4", "5more"]


@pytest.mark.parametrize("cell", ["<0.05", "< .05", "<=5e-2", "BLQ", "bql", "BLOQ", "<LOD", "ND"])
def test_a_non_detect_is_read_as_the_limit_only_once_that_is_declared(cell):
    def numbers(**layout):
        return read_table({"c": ["1.5", cell, "2.5"]}, TableLayout(**layout)).numbers("c").tolist()

    assert numbers(detection_limit=0.05) == [1.5, 0.05, 2.5]
    with pytest.raises(InputError, match="Set detection_limit"):
        numbers()


def test_a_non_detect_with_another_limit_is_refused():
    table = read_table({"c": ["1.5", "<0.1", "2.5"]}, TableLayout(detection_limit=0.05))
    with pytest.raises(InputError, match=r"is not the detection limit of 0\.05"):
        table.numbers("c")


@pytest.mark.parametrize("last", [(238.2, 3.05), (238, 183), (238.2, 183.0)])
def test_a_last_row_of_rounded_sums_or_of_sums_and_means_is_refused(last):
    rain, flow = np.linspace(0, 7.94, 60), np.linspace(1, 5.1, 60)
    with pytest.raises(InputError, match="its sums or means mark"):
        read_table({"rain": np.append(rain, last[0]), "flow": np.append(flow, last[1])})
    assert len(read_table({"rain": np.append(rain, 3.97), "flow": np.append(flow, 3.05)})) == 61


def test_a_lone_negative_that_dwarfs_its_column_is_taken_for_a_code():
    with pytest.raises(InputError, match="-777 looks like a code"):
        read_table({"flow": [1.5, 2, 0.1, -777, 8, 4.2]}).numbers("flow")
    assert read_table({"net": [150, 200, 10, -777, 80, 42]}).numbers("net")[3] == -777


@pytest.mark.parametrize(
    ("cell", "advice"),
    [
        ("08:30", "a clock time with no date"),
        ("1/13/00 8:30", '"%d/%m/%y %H:%M" or "%m/%d/%y %H:%M"'),
    ],
)
def test_a_time_that_cannot_be_read_gets_advice_that_fits(read, cell, advice):
    with pytest.raises(InputError, match=advice):
        read(f"t,y\n{cell},1\n").times("t")
