import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from equifinal import InputError, TableLayout, read_table

HEAD = "@relation r\n@attribute grade {3, 1, 'a b'}\n@attribute x real\n@data\n"


@pytest.fixture
def arff(tmp_path):
    def read(content, name="data.arff", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, TableLayout(**options))

    return read


def test_every_type_with_quotes_comments_and_any_letter_case(arff):
    table = arff(
        r"""% A comment, with an apostrophe's quote
        @RELATION 'the ponds'
        @Attribute "pond's code" {01, 1.0, NA, '?', '50%', Total}  % labels
        @attribute depth	NUMERIC [0, 10]
        @attribute note String
        @attribute seen DATE "dd MMM yyyy 'at' HH:mmZ"
        @ATTRIBUTE state{wet,dry}

        @DATA
        01, 1.5e1, 'it\'s, "deep"', '03 Feb 2020 at 10:30+0100', dry
        % between rows
        1.0	?	12	?	dry % tabs
        NA,-2,NULL,"04 Feb 2020 at 00:00+0000",?,
        '?' '3' "a\\b" ? 'dry'
        ?,4,?,?,dry,{1}
        Total,20,x,?,dry
        """
    )
    frame = table.frame(["pond's code", "depth", "note", "state"])
    assert table.text("pond's code", gaps=True).tolist() == ["01", "1.0", "NA", "?", "", "Total"]
    assert frame["pond's code"].cat.codes.tolist() == [0, 1, 2, 3, -1, 5]
    assert_array_equal(frame.depth, [15, np.nan, -2, 3, 4, 20])
    assert frame.note.fillna("").tolist() == ['it\'s, "deep"', "12", "NULL", "a\\b", "", "x"]
    assert list(frame.state.cat.categories) == table.levels["state"] == ["wet", "dry"]
    dates = np.array(["2020-02-03T09:30", "NaT", "2020-02-04"], "M8[s]")
    assert_array_equal(table.cells(3)[:3], dates)
    assert (table.target, table.place(1, "depth")) == (
        "state",
        'data.arff, line 12, column "depth"',
    )


def test_a_sparse_row_leaves_out_zeros_and_first_labels(arff):
    frame = arff(HEAD + "{1 2.5}\n{0 'a b'}\n{}\n{0 ?, 1 ?}, {1.0}\n1,7").frame()
    assert frame.grade.cat.codes.tolist() == [0, 2, 0, -1, 1]
    assert_array_equal(frame.x, [2.5, 0, 0, np.nan, 7])


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("DATA.ARFF", lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")),
        ("data.arff", lambda text: text.replace("\n", "\r").encode("utf-16")),
        ("data.arff", lambda text: f"% Universität\n{text}".encode("cp1252")),
        ("data.arff.gz", lambda text: gzip.compress(text.encode())),
    ],
)
def test_however_it_was_saved(arff, name, saved):
    assert arff(saved(HEAD + "1,2\n3,4\n"), name).frame().to_numpy().tolist() == [
        ["1", 2],
        ["3", 4],
    ]


def test_the_layout_applies(arff):
    table = arff(HEAD + "1,-999\n3,4\n3,5\nbroken", rows=3, missing=[-999], columns=["g", "y"])
    assert_array_equal(table.numbers("y"), [np.nan, 4, 5])
    assert (list(table.levels), table.target) == (["g"], "y")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + "1,2\n2,2", 'line 6, column "grade": the header declares no label "2"'),
        (HEAD + "1,1_0", 'line 5, column "x": "1_0" is not a number'),
        (HEAD + "1,2,5", "line 5: this row has 3 values, but there are 2"),
        (HEAD + "1,", "line 5: this row has 1 values"),
        (HEAD + "'a b,2", "line 5: a quote is not closed"),
        (HEAD + "1,2,{0.5}", "line 5: instance weights"),
        (HEAD + "{0 1}, {3}", "line 5: instance weights"),
        (HEAD + "{2 1}", "line 5: a sparse row"),
        (HEAD + "{1 1, 1 2}", "line 5: a sparse row"),
        (HEAD + "{1 1", "line 5: a sparse row"),
        (HEAD.replace("real", "string") + "{0 1}", 'line 5: this sparse row leaves out "x"'),
        (HEAD.replace("real", "date") + "1,2020-01-01", "line 5, .* no date of the form"),
        (HEAD.replace("real", "date dd/MM/yy"), 'line 3: "yy" in a date'),
        (HEAD.replace("real", "relational"), "line 3: relational attributes"),
        (HEAD.replace("x real", "x y real"), 'line 3: "y" is no type'),
        (HEAD.replace("x real", "grade real"), 'line 3: two attributes are named "grade"'),
        (HEAD.replace("3,", "1,"), "line 2: a label is empty, or is given twice"),
        (HEAD.replace("}", ""), "line 2: the labels must end"),
        (HEAD.replace("a b", "é").encode("cp1252"), "line 2: this has letters that are not UTF-8"),
        (HEAD.replace("@data", ""), "no line @data"),
        (HEAD, "no rows of data"),
        ("a,b\n1,2", "line 1: an ARFF header has"),
    ],
)
def test_errors_name_the_line(arff, content, message):
    with pytest.raises(InputError, match=message):
        arff(content)
