import numpy as np
import pytest

from equifinal import write_csv


@pytest.fixture
def written(tmp_path):
    def written(columns):
        write_csv(tmp_path / "out.csv", columns)
        return (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()

    return written


def test_each_kind_of_column_has_its_format(written):
    assert written(
        {
            "day": np.array(["2020-01-01", "NaT"], "M8[ns]"),
            "hour": np.array(["2020-01-01T00", "2020-01-01T06"], "M8[h]"),
            "a": [0.1 + 0.2, np.inf],
            "b": [np.nan, -np.inf],
            "n": [2**62 + 1, -1],
            "text": np.array(['a, "b"', None]),
        }
    ) == [
        "day,hour,a,b,n,text",
        '2020-01-01,2020-01-01T00:00:00,0.30000000000000004,,4611686018427387905,"a, ""b"""',
        ",2020-01-01T06:00:00,inf,-inf,-1,",
    ]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "-1+1"])
def test_text_and_headers_never_become_formulas(written, text):
    assert written({text: [text]}) == [f"'{text}"] * 2


def test_a_row_of_gaps_is_not_an_empty_line(written):
    assert written({"a": [1.0, np.nan]}) == ["a", "1.0", "NaN"]


def test_long_strided_columns_are_written_whole(written):
    values = np.random.default_rng(0).normal(size=(30_000, 3))
    lines = written({"i": np.arange(30_000), "a": values[:, 0], "b": values[::-1, 2]})
    expected = np.column_stack([np.arange(30_000), values[:, 0], values[::-1, 2]])
    np.testing.assert_array_equal(np.loadtxt(lines[1:], delimiter=","), expected)


def test_no_rows_is_a_header_and_uneven_columns_are_a_fault(written):
    assert written({"a": np.array([])}) == ["a"]
    with pytest.raises(ValueError, match="one length"):
        written({"a": [1, 2], "b": [1]})
