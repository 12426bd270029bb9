"""The layout of a text file: encodings, separators, headers, and rows that are not data."""

import hashlib
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from equifinal import InputError, TableLayout, read_table

CLEAN = "date,P,Q\n2020-01-01,1.5,10\n2020-01-02,0,20\n2020-01-03,2.25,15\n"
HEADER, ROWS = CLEAN.split("\n", 1)
VARIANTS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned blanks": CLEAN.replace(",", "   "),
    "blanks and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "aligned with runs of tabs": CLEAN.replace(",", "\t").replace("\t0", "\t\t0"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the rows only": f"{HEADER}\n" + ROWS.replace("\n", ",\n"),
    "a trailing separator in the header only": f"{HEADER},\n{ROWS}",
    "bare separators below": CLEAN + ",,\n,,\n",
    "a spacer among dated rows": CLEAN.replace("20\n2", "20\n,,\n2"),
    "a title": f'"Leaf" River, 2020\n\n{CLEAN}',
    "a padded title": f"Report,,\n,,\n{CLEAN}",
    "metadata": f"Station,Leaf\nLatitude,31.4\n{CLEAN}",
    "comments": f"# made 2020\n{HEADER}\n% checked\n{ROWS}# end\n",
    "a header in a comment": f"# {CLEAN}",
    "a line for Excel": f"sep=,\n{CLEAN}",
    "units": f"{HEADER}\nyyyy-mm-dd,mm,m3/s\n{ROWS}",
    "a unit of one": f"{HEADER}\n,mm,1\n{ROWS}",
    "dashes for units": f"{HEADER}\n,-,-\n{ROWS}",
    "units in the names": f"date P (mm) Q [m3/s]\n{ROWS.replace(',', ' ')}",
    "group names": f"When,Water,\n{CLEAN}",
    "other case and spaces": f"DATE ,p , q\n{ROWS}",
    "a footnote": CLEAN + "\nSource: a gauge\n",
    "remarks on one row": f"{HEADER},remark\n" + ROWS.replace("20\n", '20,"iced, over"\n'),
    "Markdown": "|date|P|Q|\n|---|---|---|\n"
    + "".join(f"|{row.replace(',', '|')}|\n" for row in ROWS.split()),
    "row names from R": '"date" "P" "Q"\n'
    + "".join(f'"{i}" {row.replace(",", " ")}\n' for i, row in enumerate(ROWS.split())),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_file(read, variant):
    table = read(VARIANTS[variant])
    assert_array_equal(table.times("date"), np.arange("2020-01-01", "2020-01-04", dtype="M8[D]"))
    assert table.numbers("P").tolist() == [1.5, 0, 2.25]
    assert table.numbers("Q").tolist() == [10, 20, 15]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("1 2\n3 4\n", "line 1: .*no header.*Set columns"),
        ("02064000 2000    79.00 A\n02064000 2001    78.00 A\n", "no header"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2: .*4 cells, but line 1 has 2 names"),
        ("Rain fall Q\n1 2\n3 4\n", "2 cells, but line 1 has 3 names"),
        (CLEAN + "2020-01-04,3\n", "line 5: this row has 2 cells"),
        (CLEAN + "2020-01-04,3,5,7\n", "line 5: this row has 4 cells"),
        ("a,b\n1\n2,3\n4,5\n", "line 2: this row has 1 cell"),
        ("P E Q\n" + "1 2 NA\n" * 5 + "2 3\n", "line 7: this row has 2 cells"),
        ('a,b,note\n1,2,"x\n3,4,y\n', "line 2: a quotation mark"),
        (CLEAN.replace("20\n2", "20\ngauge moved\n2"), 'line 4: "gauge moved" stands among'),
        (CLEAN + "Total,3.75,45\n", 'line 5: "Total" .* rows = 3'),
        (CLEAN + "合計,3.75,45\n", "line 5: .*totals"),
        (CLEAN + ",3.75,45\n", "line 5: .*totals"),
        (CLEAN + ",1.25,15\n", "line 5: .*totals"),
        (CLEAN + "Subtotal,3.75,45\n2020-01-04,1,1\n", "line 5: .*totals"),
        ("site,Q\nA,1\nB,5\nMean,3\n", "line 4: .*totals"),
        ("P,Q\n1,2\n3,1\n2,7\n4,1\n10,11\n", "line 6: .*totals"),
        ("P Q\n1 2\n3 1\nTotal 4 3\n", "line 4: .*totals"),
        (CLEAN.replace("20\n", "2\0\n"), "line 3: there is a zero byte"),
        (b"\x1f\x8b\x08\x81\x8d", "compressed"),
        (b"PK\x03\x04 cut short", "not a workbook"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=f"^data.csv.*{message}"):
        read(content)


def test_rows_stops_above_totals_and_whatever_follows(read):
    assert len(read(CLEAN + "Total,3.75,45\n1,2,3,4,5\n", rows=3)) == 3


def test_a_category_is_not_taken_for_totals(read):
    assert len(read("grade,n\naverage,1\ngood,5\naverage,3\n")) == 3


@pytest.mark.parametrize("first", ["NA,NA", "M,M", "M,NA", "?,"])
def test_a_first_row_of_gaps_is_not_taken_for_units(read, first):
    table = read(f"P,Q\n{first}\n1,2\n", missing="M")
    assert_array_equal(table.numbers("Q"), [np.nan, 2])


@pytest.mark.parametrize("content", ["Q\n5\n\n2\n4\n", "P,Q\n1,5\n,\n0,2\n3,4\n"])
def test_an_empty_row_that_could_shift_a_series_must_be_explained(read, content):
    with pytest.raises(InputError, match=r"line 3: this row is empty.*empty_rows"):
        read(content).numbers("Q")
    assert_array_equal(read(content, empty_rows="gaps").numbers("Q"), [5, np.nan, 2, 4])
    assert read(content, empty_rows="skip").numbers("Q").tolist() == [5, 2, 4]
    assert read(content).frame()["Q"].tolist() == [5, 2, 4]


def test_places_are_true_lines_of_the_file(read):
    table = read('junk\nTitle\n\nQ,note\n1,"two\nlines"\n\n# aside\n2,x\n', skip=1)
    assert table.place(0) == "data.csv, line 5"
    assert table.place(1, "q") == 'data.csv, line 9, column "Q"'


def test_columns_name_a_headerless_file_or_replace_a_header(read):
    assert read(ROWS, columns=["d", "r", "f"]).numbers("f").tolist() == [10, 20, 15]
    assert read(CLEAN, columns=["d", "r", "f"]).numbers("f").tolist() == [10, 20, 15]
    with pytest.raises(InputError, match="2 names, but the table has 3"):
        read(ROWS, columns=["d", "r"])


def test_names_may_be_numbers_and_labels_may_start_like_comments(read):
    assert read("date,0101,0102\n2020-01-01,1,2\n").columns == ("date", "0101", "0102")
    assert read("id,v\n#1,2\nb,4\n#3,5\n").text("id").tolist() == ["#1", "b", "#3"]


def test_one_column_keeps_its_blanks_and_decimal_commas(read):
    assert read("name\nBig Creek\nLeaf River\n").text("name").tolist() == [
        "Big Creek",
        "Leaf River",
    ]
    assert read("flow rate\n1,5\n2,5\n").numbers("flow rate").tolist() == [1.5, 2.5]


def test_the_checksum_is_that_of_the_bytes(read):
    assert read(CLEAN).checksum == hashlib.sha256(CLEAN.encode()).hexdigest()


def test_a_missing_file_and_a_bad_separator_are_input_errors(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: cannot read"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="one character"):
        TableLayout(separator="tab")


def test_oversized_tables_are_refused(read, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(1_000_000_001)
    with pytest.raises(InputError, match="at most 1,000,000,000 bytes"):
        read_table(tmp_path / "huge.csv")
    with pytest.raises(InputError, match="at most 20,000 columns"):
        read("a," * 20_000 + "a\n" + "1," * 20_000 + "1\n")
    with pytest.raises(InputError, match="a line may have at most"):
        read("," * 10_000_001)
    with pytest.raises(InputError, match=r"line 2: .*over 131,072 characters"):
        read(f"a,b\n1,{'x' * 131_073}\n2,y\n")
    monkeypatch.setattr("equifinal_tables.reading.body.MOST_CELLS", 5_000)
    with pytest.raises(InputError, match="at most 5,000 cells"):
        read("a,b\n" + "1,2\n" * 10_000)


def test_a_text_file_is_read_without_pandas(tmp_path):
    (tmp_path / "data.csv").write_text(CLEAN)
    script = (
        "import sys, equifinal; table = equifinal.read_table('data.csv');"
        "table.times('date'); table.numbers('Q'); sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
