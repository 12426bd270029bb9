"""Encodings and compression."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from equifinal import InputError, Study, load_study

TEXT = b"t,Q\n0,1.5\n1,2.5\n"


def zipped(*contents):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._0.csv", b"\0")
        for number, content in enumerate(contents):
            archive.writestr(f"{number}.csv", content)
    return file.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zipped]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_needs_no_option(read, encoding):
    table = read("Débit (m³/s),Река\n0.44,流\n".encode(encoding))
    assert (table.columns, table.text("Река").tolist()) == (("Débit (m³/s)", "Река"), ["流"])


def test_excels_code_page_needs_no_option_where_its_letters_do_not_matter(read):
    text = "Rivière\nT (°C);Débit;site\n°C;m³/s;\n1,5;1\xa0204,5;Süd\n"
    table = read(text.encode("cp1252"))
    assert table.column_keys == ("T (°C)", "column 2", "site")
    assert (table.numbers("T"), table.numbers("Débit")) == ([1.5], [1204.5])


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1252", "Süd"),
        ("cp1250", "Łódź"),
        ("cp1251", "Ці"),
        ("gbk", "流量"),
        ("gbk", "蛋"),  # the bytes of µ°
        ("mac_roman", "Café"),
    ],
)
def test_a_label_in_a_code_page_is_refused_until_that_is_declared(read, encoding, word):
    content = f"site,n,note\nx,1,°\n{word},2,°\n".encode(encoding)
    table = read(content)
    assert table.numbers("n").tolist() == [1, 2]
    uses = lambda x: table.frame([x]), lambda _: table.cells(0), lambda x: table.cell(1, x)
    for use in table.text, *uses:
        with pytest.raises(InputError, match=r'line 3, column "site": .*set encoding'):
            use("site")
    assert read(content, encoding=encoding).text("site").tolist() == ["x", word]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1252", "Débit (m³/s)"),
        ("cp1251", "Расход (m3/s)"),
        ("cp1250", "Przepływ"),
        ("shift_jis", "ポンプ表あ"),  # with the bytes of a bar, a backslash and a no-break space
        ("gbk", "蛋"),
    ],
)
def test_a_name_in_a_code_page_is_found_but_never_handed_on(read, encoding, name):
    content = f"n,{name}\n1,2\n".encode(encoding)
    table = read(content)
    for asked in name, name.upper(), name.split()[0], table.find(name), table.column_keys[1]:
        assert table.numbers(asked) == [2]
    assert table.place(0, name) == f'data.csv, line 2, column "{name}"'
    assert repr(table).isascii()
    for use in lambda: table.columns, table.frame, lambda: table.cells(1):
        with pytest.raises(InputError, match=r"the name of column 2: .*set encoding"):
            use()
    assert read(content, encoding=encoding).columns == ("n", name)


@pytest.mark.parametrize(
    ("encoding", "one", "two", "absent"),
    [
        ("cp1252", "côte", "cête", "câte"),
        ("cp1251", "Qв", "Qн", "Qж"),
        ("cp1250", "Qł", "Qś", "Q3"),  # In cp1252 the first is Q³.
        ("shift_jis", "流量", "雨量", "水位"),
        ("gbk", "流量", "雨量", "水位"),
    ],
)
def test_a_typed_name_finds_no_other_column_of_a_code_page(read, encoding, one, two, absent):
    table = read(f"{one},{two}\n1,2\n".encode(encoding))
    assert (table.numbers(one), table.numbers(two), table.find(absent)) == ([1], [2], None)
    with pytest.raises(InputError, match=r"no column .*\\x.*set encoding"):
        table.numbers(absent)


@pytest.mark.parametrize(
    ("encoding", "message"), [("utf-8", "line 3: this is not text in"), ("ansii", "no encoding")]
)
def test_a_wrong_encoding_is_refused(read, encoding, message):
    with pytest.raises(InputError, match=message):
        read(b"a,b\n1,x\n2,\xe9\n", encoding=encoding)


def test_a_control_character_is_no_blank(read):
    assert read("site,n\n \x1b[32mBern\t,1\n").text("site").tolist() == ["\x1b[32mBern"]


def test_a_study_finds_the_names_of_a_code_page_and_ignores_the_rest(tmp_path):
    rows = "".join(f"2020-01-0{day};{day};{2 * day};0;bon\n" for day in range(1, 5))
    (tmp_path / "d.csv").write_bytes(
        f"Journée;Précip;Débit;V (m³);Qualité\n{rows}".encode("cp1252")
    )

    def model(k, précip, V):
        return k * précip + V

    study = Study(
        data={"file": tmp_path / "d.csv", "observed": {"y": "Débit"}},
        model=model,
        parameters={"k": "choice(1, 2)"},
        sampler={"use": "sobol", "runs": 8},
        measures="nse",
        criteria={"use": "threshold", "min": 0.99},
    )
    assert study.run().best["k"] == 2


def test_a_study_file_is_refused_for_unknown_letters_outside_its_comments(tmp_path):
    (tmp_path / "study.toml").write_bytes('[data]\nfile = "débit.csv"\n'.encode("cp1252"))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load_study(tmp_path / "study.toml")


@pytest.mark.parametrize("pack", PACKERS)
def test_a_compressed_table_is_read_whole_and_within_the_limit(read, pack, monkeypatch):
    assert read(pack(TEXT)).numbers("Q").tolist() == [1.5, 2.5]
    with pytest.raises(InputError, match="Save it again"):
        read(pack(TEXT)[:-9])
    monkeypatch.setattr("equifinal_tables.reading.reading.MOST_BYTES", 1_000)
    with pytest.raises(InputError, match="at most 1,000 bytes"):
        read(pack(TEXT + b"2,3.5\n" * 1_000))


def test_an_archive_of_several_files_is_refused(read):
    with pytest.raises(InputError, match=r'"0.csv" and "1.csv"'):
        read(zipped(TEXT, TEXT))
