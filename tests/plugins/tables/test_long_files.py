"""Below its top, a file is cut many lines at a time."""

import numpy as np
import pytest

from equifinal import InputError, read_table

ROWS = 4000
TIMES = np.datetime64("2001-01-01T00:00") + 60 * np.arange(ROWS)
VALUES = np.random.default_rng(0).normal(size=ROWS)
FORMS = {"comma": "{},{}", "padded": " {} ;  {} ", "tab": "{}\t{}", "aligned": "{:>18} {:>25}"}


def lines(form):
    times = (time.replace("T", " ") for time in TIMES.astype(str).tolist())
    return [FORMS[form].format(*row) for row in [("time", "y"), *zip(times, VALUES, strict=True)]]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("form", FORMS)
def test_rows_keep_their_values_and_their_lines_among_comments(tmp_path, form, end):
    written = lines(form)
    written[2500:2500] = ["# checked", ""]
    (file := tmp_path / "long.txt").write_bytes(end.join(written).encode())
    table = read_table(file)
    np.testing.assert_array_equal(table.times("time"), TIMES)
    np.testing.assert_array_equal(table.numbers("y"), VALUES)
    places = [table.place(row).split()[-1] for row in (1500, 2498, 2499, ROWS - 1)]
    assert places == ["1502", "2500", "2503", str(ROWS + 3)]


@pytest.mark.parametrize("form", FORMS)
def test_a_short_row_is_refused_though_a_long_one_makes_up_for_it(tmp_path, form):
    written = lines(form)
    written[2000], written[2001] = "2001-03-25", FORMS[form].format(written[2001], 1)
    (file := tmp_path / "long.txt").write_text("\n".join([*written, ""]))
    with pytest.raises(InputError, match="line 2001: this row has 1 cell"):
        read_table(file)
