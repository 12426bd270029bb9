"""What agencies and loggers put around a table needs no option, and costs no row."""

import pytest

from equifinal import InputError

FIRST_COLUMNS = [["2020-01-01", "2020-01-02", "2020-01-03"], ["1", "2", "3"], ["A", "B", "D"]]


def table_of(first):
    return "at;Q\n" + "".join(f"{x};{y}\n" for x, y in zip(first, [1.5, 4.5, 2.5], strict=True))


@pytest.mark.parametrize("first", FIRST_COLUMNS)
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("Latitude:;47.1\n", ""),
        ("Latitude:;47.1;deg\nLongitude:;8.5;deg\n\n", ""),
        ("Lat: 47.1;Lon: 8.5\n", ""),
        ("", "1) estimated\n"),
        ("", "* provisional\n"),
        ("", "\nDownloaded on 2021-03-04\n"),
    ],
)
def test_details_and_footnotes_are_passed_over(read, first, above, below):
    assert read(above + table_of(first) + below).numbers("Q").tolist() == [1.5, 4.5, 2.5]


@pytest.mark.parametrize("first", FIRST_COLUMNS[:2])
@pytest.mark.parametrize(
    "above",
    [
        "Latitude;47.1\nLongitude;8.5\n",
        "Station;Bern\nLatitude:;47.1\nLongitude:;8.5\n",
        "Station;Bern\nRiver;Aare\n\n",
    ],
)
def test_a_detail_of_two_words_is_no_header_of_numbers(read, first, above):
    assert read(above + table_of(first)).numbers("Q").tolist() == [1.5, 4.5, 2.5]


@pytest.mark.parametrize("first", FIRST_COLUMNS)
@pytest.mark.parametrize(
    "above",
    ["Station;Bern\nLatitude;47.1\nLongitude;8.5\n", "Latitude;47.1;deg\nLongitude;8.5;deg\n\n"],
)
def test_details_that_could_be_a_table_need_skip(read, first, above):
    with pytest.raises(InputError, match=r"[Ss]et skip"):
        read(above + table_of(first)).numbers("Q")
    assert read(above + table_of(first), skip=3).numbers("Q").tolist() == [1.5, 4.5, 2.5]


@pytest.mark.parametrize(
    ("header", "units", "first"),
    [
        ("x;Q", "(depth);[percent]", "1"),
        ("x;Q", "m;mmol/L", "1"),
        ("x;Q", "m;kg m-2", "1"),
        ("time;Q", "s;mmHg", "1"),
        ("time;Q", "seconds;cells/mL", "1"),
        ("at;Q", ";cumecs", "2020-01-01"),
        ("TIMESTAMP;Q", "TS;Volts\n;Avg", "2020-01-01"),
        ("datetime;Q", "20d;14n", "2020-01-01"),
    ],
)
def test_units_are_known_by_their_notation_or_by_having_no_time(read, header, units, first):
    assert read(f"{header}\n{units}\n{first};1.5\n").numbers("Q").tolist() == [1.5]


@pytest.mark.parametrize("text", ["x;Q\nm;kg", "t;Q\npre;BLQ", "x;Q\ncontrol;pos/neg"])
def test_other_words_under_the_header_are_a_row(read, text):
    table = read(f"{text}\n1;1.5\n")
    assert len(table) == 2
    with pytest.raises(InputError, match=r"line 2.*header_rows"):
        table.numbers(table.columns[0])


def test_a_blank_in_a_label_far_down_does_not_cut_aligned_text(read):
    table = read("site  Q\n" + "Bern  1.5\n" * 300 + "Big Creek  2.5\n")
    assert (table.text("site")[-1], table.numbers("Q")[-1]) == ("Big Creek", 2.5)


def test_coordinates_under_the_header_are_rows(read):
    table = read("name,value\nlatitude,47.1\nriver,Aare\nlongitude,8.5\n")
    assert table.text("name").tolist() == ["latitude", "river", "longitude"]


def test_a_row_of_words_does_not_replace_the_header_of_dates(read):
    with pytest.raises(InputError, match=r'line 2, column "Q": "ice" is not a number'):
        read("date,Q\nunknown,ice\n2020-01-02,2\n2020-01-03,4\n").numbers("Q")


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Year Mnth\tprcp\n1980 01\t1.5\n1980 02\t0.5\n", ("Year", "Mnth", "prcp")),
        ("head count\tprcp\n1 980\t1.5\n2 100\t0.5\n", ("head count", "prcp")),
        ("x,P(a|b)\n1.5,0.2\n2.5,0.4\n", ("x", "P(a|b)")),
        ('"#","Time, GMT+01:00"\n1,0.5\n2,0.7\n', ("#", "Time, GMT+01:00")),
    ],
)
def test_names_are_cut_as_the_rows_are(read, content, columns):
    table = read(content)
    assert (table.columns, len(table)) == (columns, 2)


@pytest.mark.parametrize("rows", [None, 9_000])
def test_comments_and_empty_rows_are_counted_across_blocks(read, rows):
    content = "t,Q\n" + "".join(f"{t},{t}.5\n# checked\n,\n" for t in range(5_000))
    table = read(content, empty_rows="gaps", rows=rows)
    assert len(table) == (rows or 9_999)
    assert table.numbers("Q")[8_998] == 4_499.5
    assert table.place(8_998) == "data.csv, line 13499"
