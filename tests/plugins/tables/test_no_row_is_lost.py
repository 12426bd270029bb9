"""Each line is data, or is passed over by a rule, or is refused. Here "|" ends a line."""

import pytest

from equifinal import InputError


@pytest.fixture
def lines(read):
    return lambda text, **options: read(text.replace("|", "\n"), **options)


def first_column(table):
    return table.cells(0).tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y|1,2|x,y,z|1,2,3|4,5,6", "line 3: .*3 cells.*set rows.*set skip"),
        ("x,y,z|1,2,3|x,y|1,2|3,4", "line 3: .*2 cells"),
        ("x y|1 2|x y z|1 2 3|4 5 6", "line 4: .*3 cells"),
        ("a,b|x,y|a,b,c|p,q,r|s,t,u", "line 3: .*3 cells"),
        ("x,y|1,2|x,y|5,6", "line 3: the header stands here again.*rows = 1"),
        ("site,Q|A,1|site,Q,z|B,1,2|C,3,4", "line 1: .*skip = 2"),
        ("site,area|A,1|B,2||date,P,Q|2020-01-01,1,2", "line 1: .*skip = 4"),
        ("site,a,b|A,1,2|w,x,y,z|1,2,3,4", "line 1: .*skip = 2"),
        ("y|1|2|x,z|1,2|3,4", "line 1: .*skip = 3"),
        ("a,b,c|x,y,z|p,q,r,s|1,2,3,4", "line 1: .*skip = 2"),
        ("Gauge,4711|site,Q|A,1|B,2", "line 1: .*skip = 1"),
        ("M,5|1,2|3,4", "line 1: .*no header.*header_rows"),
        ("#id,name|a,b|c,d", "line 2: no number tells.*header_rows"),
        ("site,Q|A,1|Big Creek", "line 3: this row has 1 cell"),
        ("time,Q|12:30,1|12:45", "line 3: this row has 1 cell"),
        ("x,note,y|1,a|2,b,3", "line 2: this row has 2 cells"),
        ('Title "a|"b|t,Q|0,1', "line 2: a quotation mark"),
    ],
)
def test_what_may_be_data_is_refused_with_its_line(lines, text, message):
    with pytest.raises(InputError, match=message):
        lines(text)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a,b,c|1,b,c|2,b,c", "1 2"),
        ("id,a,b|1,x,y|A2,x", "1 A2"),
        ("name,score|ann,absent|bob,3", "ann bob"),
        ("dose,effect|control,absent|1,2", "control 1"),
        ("# dose,result|control,neg|1,pos|2,neg", "control 1 2"),
        ("P Q|M M|1 2", "M 1"),
        ("P,Q|<0.1,<0.2|1,2", "<0.1 1"),
        ("P,Q|BLQ,ND|1,2", "BLQ 1"),
        ("P,Q|n/d,b/d|1,2", "n/d 1"),
        ("h,T|50%,12°C|60,13", "50% 60"),
        ("site,T|A,C|B,1", "A B"),
        ("unit,kind|m,s|kg,g", "m kg"),
        ("Flow (m3/s)|M|1.5", "M 1.5"),
        ("id,v|#1,2|%c,4|!d,5|//e,6", "#1 %c !d //e"),
        ("colour,kind|#f00,warm|#00f,cool", "#f00 #00f"),
        ("grade|C|7", "C 7"),
        ("c,t|1,0|2,1|<0.1,2", "1 2 <0.1"),
        ("Leaf River, 2020|site,Q|A,1", "A"),
        ("Leaf, raw|t site|0 A|1 B", "0 1"),
        ("#,name|1,a|2,b", "1 2"),
        ("x,y|#N/A,2|5,6", "#N/A 5"),
    ],
)
def test_rows_that_resemble_titles_units_or_comments_are_kept(lines, text, kept):
    assert first_column(lines(text)) == kept.split()


@pytest.mark.parametrize(
    "text",
    [
        "Leaf River, Mississippi|t,Q|0,5|1,7",
        "Station,Leaf||t,Q|0,5|1,7",
        "Report|2020-01-05|t,Q|0,5|1,7",
        "Station:,Leaf|Lat:,31.4|Lon:,-89|t,Q|0,5|1,7",
        "# station,Leaf|t,Q|0,5|# checked, fine|1,7",
        "t,Q|h,ng/mL|0,5|1,7|Source: NOAA, Boulder",
        "Tank output|t Q|0 5|1 7",
        "Tank, version 2.1|k = 0.3|n = 2|t Q|d mm/d|------|0 5|1 7|Done.",
        '"t" ,"Q" |"0" ,5|"1" ,7',
    ],
)
def test_what_cannot_be_data_is_passed_over(lines, text):
    table = lines(text)
    assert (table.columns, table.numbers("Q").tolist()) == (("t", "Q"), [5, 7])


def test_a_row_that_starts_like_a_comment_must_be_explained(lines):
    text = "x,y|1,2|#3,4|5,6"
    for use in lambda table: table.numbers("y"), lambda table: table.frame(["y"]):
        with pytest.raises(InputError, match=r'line 3: .*comment = "#"'):
            use(lines(text))
    assert lines(text, comment="#").numbers("y").tolist() == [2, 6]
    assert lines(text, comment="").numbers("y").tolist() == [2, 4, 6]
    assert lines("x,y|a,2|C,4|#b,6", comment="C").numbers("y").tolist() == [2, 6]


def test_header_rows_settles_what_no_rule_does(lines):
    with pytest.raises(InputError, match=r"line 2.*header_rows"):
        lines("t,n|s,widgets|0,5").numbers("n")
    assert lines("t,n|s,widgets|0,5", header_rows=2).numbers("n").tolist() == [5]
    assert lines("Title|t,0,1|0,5,7", skip=1, header_rows=1).numbers("1").tolist() == [7]
    with pytest.raises(InputError, match=r"line 1.*header_rows = 0"):
        lines("a,b|c,d", columns=["x", "y"])
    assert first_column(lines("a,b|c,d", columns=["x", "y"], header_rows=0)) == ["a", "c"]
    assert first_column(lines("a,b|c,d", columns=["x", "y"], header_rows=1)) == ["c"]
    assert first_column(lines("a,b|c,b", columns=["x", "y"])) == ["a", "c"]


def test_a_header_that_was_taken_for_a_row_is_pointed_to(lines):
    with pytest.raises(InputError, match="If line 2 is the header, set skip = 1"):
        lines("Station,Leaf|t,Q|0,1").numbers("Q")


def test_numbers_among_many_words_are_not_labels_unless_declared(lines):
    text = "x,n|low,1|low,2|high,3|4.5,4"
    with pytest.raises(InputError, match=r'line 2.*categorical = \["x"\]'):
        lines(text).frame()
    assert lines(text, categorical="x").frame()["x"].tolist() == ["low", "low", "high", "4.5"]
