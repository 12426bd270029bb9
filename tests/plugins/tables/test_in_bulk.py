"""Cutting and converting many cells at once agrees with Python's ways to do so one by one."""

import datetime
import itertools
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from equifinal import InputError, TableLayout, read_table


def as_python_reads(cell):
    try:
        return float(cell.replace("D", "e"))
    except ValueError:
        return np.nan


def assert_same_bits(values, cells):
    assert_array_equal(values.view("i8"), np.array(list(map(as_python_reads, cells))).view("i8"))


@pytest.mark.parametrize("form", ["{!r}", "{:.18e}", "{:+.6E}", "{:.4f}", "{:.25g}"])
def test_numbers_of_every_size_are_correctly_rounded(read, form):
    random = np.random.default_rng(0)
    exponents = np.append(random.integers(-320, 300, 3_000), random.integers(-9, 20, 17_000))
    values = [0.0, -0.0, *(random.normal(size=20_000) * 10.0**exponents).tolist()]
    cells = list(map(form.format, values))
    assert_same_bits(read("\n".join(["x", *cells]), missing=()).numbers("x"), cells)


def test_numbers_at_or_near_halfway_between_two_doubles_are_correctly_rounded(read):
    lower = np.random.default_rng(0).lognormal(0, 20, 3_000)
    halves = [(Decimal(x) + Decimal(np.nextafter(x, np.inf))) / 2 for x in lower]
    cells = [f"{half:.{digits}e}" for half in halves for digits in (16, 17, 18)]
    cells += [str(2**power + step) for power in range(53, 66) for step in range(-9, 1100)]
    assert_same_bits(read("\n".join(["x", *cells]), missing=()).numbers("x"), cells)


def test_all_short_numbers_are_read_and_nothing_else():
    forms = (itertools.product("07.-+eDx", repeat=length) for length in range(1, 5))
    cells = list(map("".join, itertools.chain(*forms)))
    numbers = [cell for cell in cells if not np.isnan(as_python_reads(cell))]
    layout = TableLayout(missing=(), decimal=".", rows=len(numbers))
    assert_same_bits(read_table({"x": numbers}, layout).numbers("x"), numbers)
    others = [cell for cell in set(cells) - set(numbers) if cell.strip("-.")]
    table = read_table({f"x{i}": [cell] for i, cell in enumerate(others)}, layout)
    for name in table.columns:
        with pytest.raises(InputError, match="not a number"):
            table.numbers(name)


@pytest.mark.parametrize("cell", ["true", "[1]", '"1"', "1,2", "{}"])
def test_other_values_of_json_are_no_numbers(cell):
    with pytest.raises(InputError, match="row 2"):
        read_table({"x": ["1.5", cell]}).numbers("x")


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M", "%d %B %Y %H:%M", "%m/%d/%Y %I:%M %p"])
def test_a_long_column_of_dates_whose_lengths_vary(read, form):
    start, step = datetime.datetime(1896, 1, 1), datetime.timedelta(minutes=4001)
    moments = [start + row * step for row in range(20_000)]
    cells = [f"{moment:{form}}".lstrip("0").replace("/0", "/") for moment in moments]
    table = read("date;n\n" + "".join(f"{cell};1\n" for cell in cells))
    assert_array_equal(table.times("date"), np.array(moments, "M8[s]"))


def test_an_unreal_date_far_down_is_found_on_its_line(read):
    with pytest.raises(InputError, match=r"line 9002.*not a real date"):
        read("date,n\n" + "2023-02-28,1\n" * 9_000 + "2023-02-29,1\n").times("date")


def test_labels_that_are_many_long_or_nearly_alike_stay_apart(read):
    labels = [f"{'é' * (row % 50)}a{row % 9_000}" for row in range(20_000)]
    assert read("s,n\n" + "".join(f"{x},1\n" for x in labels)).text("s").tolist() == labels


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("7", "this row has 1 cell"),
        ("gauge moved", "stands among the rows"),
        ('7,"8"9', "a quotation mark"),
        ("7,8x", "not a number"),
        ("Total,8", "totals"),
    ],
)
def test_a_fault_far_down_is_found_on_its_line(read, fault, message):
    rows = "".join(f"{row},1.5\r\n" for row in range(40_000))
    with pytest.raises(InputError, match=f"line 40002.*{message}"):
        read(f"t,x\r\n{rows}{fault}\r\n{rows}").numbers("x")


def test_each_column_of_a_wide_table_keeps_its_own_numbers(read):
    values = np.arange(30 * 2_000).reshape(30, 2_000) / 8
    rows = [[f"x{i}" for i in range(2_000)], *values.astype(str).tolist()]
    assert_array_equal(read("\n".join(map(",".join, rows))).frame(), values)


@pytest.mark.parametrize(("separator", "blank"), [("§", ""), (",", "\xa0"), (" ", "\u3000")])
def test_separators_and_blanks_beyond_ascii(read, separator, blank):
    between = blank + separator + blank
    table = read(f"s{between}x\nç{between}1.5\n", separator=separator)
    assert (table.text("s").tolist(), table.numbers("x").tolist()) == (["ç"], [1.5])
