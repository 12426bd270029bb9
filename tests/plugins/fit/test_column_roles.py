"""What is an input, what dates the rows, and what only passes through."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from equifinal import InputError, TableLayout
from equifinal_fit import fit, load_learner

RNG = np.random.default_rng(0)
X = RNG.normal(size=60)
TABLE = pd.DataFrame({"x": X, "y": X + RNG.normal(size=60)})
MONTHS = pd.date_range("2001-01", periods=60, freq="MS")
LIMIT = TableLayout(detection_limit=0.05)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def censored(count):
    return ["<0.05"] * count + [f"{0.1 + n / 100:.2f}" for n in range(60 - count)]


@pytest.mark.parametrize("layout", [None, LIMIT])
@pytest.mark.parametrize("count", [1, 50])
@pytest.mark.parametrize("role", ["x", "y", "w"])
@pytest.mark.parametrize("learner", ["ols", "c45"])
def test_a_non_detect_is_no_measurement_and_no_label(learner, role, count, layout):
    table = TABLE.assign(y=1.0 * (X > 0), w=1.0).assign(**{role: censored(count)})
    with pytest.raises(InputError, match=rf'row 1, column "{role}".*a learner cannot fit'):
        fit(learner, table, "y", weights="w", layout=layout)


@pytest.mark.parametrize("layout", [None, LIMIT])
@pytest.mark.parametrize("cell", [">200", "<0.01", "BLQ"])
def test_no_limit_gets_the_advice_that_is_meant_for_a_study(cell, layout):
    with pytest.raises(InputError, match=r"row 3.*a learner cannot fit"):
        fit("ols", TABLE.assign(x=["1", "2", cell] * 20), "y", layout=layout)


def test_a_saved_learner_refuses_non_detects_only_where_it_needs_them():
    fit("ols", TABLE, "y", cv=0).learner.save("line.json")
    saved = load_learner("line.json", layout=LIMIT)
    with pytest.raises(InputError, match="cannot fit censored"):
        saved.predict({"x": censored(1)})
    with pytest.raises(InputError, match="cannot fit censored"):
        saved.judge(TABLE.assign(y=censored(1)), "y")
    assert saved.predict(TABLE.assign(y=censored(1)))["y"][0] == "<0.05"


@pytest.mark.parametrize(
    ("position", "ids"),
    [
        (1, np.arange(60)),
        (2, 1001 + 3 * np.arange(60)[::-1]),
        (1, 1 + RNG.permutation(60)),
        (1, 1.0 + RNG.permutation(60)),
        (1, 70240117093000123 + np.arange(60)),
    ],
    ids=["from 0", "falling, with gaps", "shuffled", "floats", "long"],
)
def test_a_row_number_is_an_input_only_if_it_is_named(position, ids):
    table = TABLE.copy()
    table.insert(position, "n", ids)
    with pytest.raises(InputError, match=r'"n" may only number the rows.*--exclude'):
        fit(LinearRegression(), table, "y")
    without = fit(LinearRegression(), table, "y", exclude=["n"], cv=0)
    assert without.learner.coef_ == pytest.approx(np.polyfit(X, TABLE.y, 1)[:1])
    assert without.fitted["n"].tolist() == ids.tolist()
    assert fit(LinearRegression(), table, "y", columns="n,x", cv=0).learner.n_features_in_ == 2


@pytest.mark.parametrize("rows", [TABLE.sample(30, random_state=0), pd.concat([TABLE, TABLE])])
def test_a_first_column_with_no_name_holds_row_numbers(rows):
    rows.to_csv("t.csv")
    for table in ("t.csv", pd.read_csv("t.csv")):
        with pytest.raises(InputError, match="may only number the rows"):
            fit(LinearRegression(), table, "y")


@pytest.mark.parametrize("area", [[120, 85, 200, 64, 150], [64.0, 85.0, 120.0, 150.0, 200.0]])
def test_a_first_column_of_whole_measurements_is_an_input(area):
    houses = pd.DataFrame({"area": area, "rooms": [3, 2, 5, 2, 3]})
    houses.assign(price=houses @ [2, 10]).to_csv("t.csv", index=False)
    assert fit(LinearRegression(), "t.csv", "price", cv=0).learner.coef_ == pytest.approx([2, 10])


def test_a_data_frames_columns_may_be_numbered():
    weights = np.linspace(0.1, 2, 60)
    found = fit(LinearRegression(), pd.DataFrame(np.c_[weights, TABLE]), 2, weights=0, cv=0)
    assert found.learner.coef_ == pytest.approx(np.polyfit(X, TABLE.y, 1, w=weights**0.5)[:1])


def test_a_formula_names_its_inputs_but_a_dot_does_not(command):
    TABLE.rename_axis("n").to_csv("t.csv")
    assert fit("ols", "t.csv", "y", options={"formula": "n"}, cv=0).learner.term_names_ == ["n"]
    assert command("fit", "ols", "t.csv", "--target", "y", "--formula", "y ~ .")[0] == 2


def test_counts_and_an_only_input_are_no_row_numbers():
    counts = TABLE.assign(tied=np.arange(60) // 2, spread=RNG.permutation(500)[:60])
    assert fit(LinearRegression(), counts, "y", cv=0).learner.n_features_in_ == 3
    line = fit(LinearRegression(), {"x": [1, 2, 3, 4], "y": [3, 5, 7, 9]}, "y", cv=0)
    assert line.learner.coef_ == pytest.approx([2])


RISING = pd.DataFrame({"x": np.arange(60) + 0.5, "y": np.arange(60.0)})
DATED = {
    "column": RISING.assign(when=MONTHS),
    "index": RISING.set_index(MONTHS),
    "periods": RISING.set_index(MONTHS.to_period()),
    "text": RISING.assign(when=MONTHS.strftime("%d %b %Y")),
    "digits": RISING.assign(when=MONTHS.strftime("%Y%m%d").astype(int)),
    "parts": RISING.assign(year=MONTHS.year, month=MONTHS.month, day=1),
    "months": RISING.assign(Year=MONTHS.year, Month=MONTHS.month),
    "month names": RISING.assign(year=MONTHS.year, month=MONTHS.month_name()),
    "quarters": RISING.assign(year=1990 + np.arange(60) // 4, quarter=np.arange(60.0) % 4 + 1),
    "Q1": RISING.assign(year=1990 + np.arange(60) // 4, quarter=["Q1", "Q2", "Q3", "Q4"] * 15),
    "years": RISING.assign(year=1950 + np.arange(60)),
}


@pytest.mark.parametrize("form", DATED)
@pytest.mark.parametrize("columns", [None, "x"])
def test_dated_rows_are_predicted_only_from_earlier_ones(form, columns):
    table = DATED[form].sample(frac=1, random_state=0)
    found = fit(KNeighborsRegressor(1), table, "y", columns=columns, cv=4).fitted
    assert found["observed"].tolist() == table["y"].tolist()
    judged = found.dropna()
    assert len(judged) == 40 and (judged["cross_validated"] < judged["observed"] // 10 * 10).all()


def test_rows_that_their_fold_cannot_predict_are_counted():
    table = TABLE.assign(date=MONTHS, gauge=["old"] * 55 + ["new"] * 5)
    assert "left out of the cross-validated scores: 5." in str(fit("ols", table, "y", cv=4))


def test_rows_can_be_declared_independent_of_their_dates():
    table = DATED["column"].assign(born=MONTHS[::-1])
    with pytest.raises(InputError, match=r'any of "when".*--shuffle'):
        fit(LinearRegression(), table, "y")
    assert fit(LinearRegression(), table, "y", shuffle=True, cv=2).cross_validated.rows == 60
    with pytest.raises(InputError, match="cannot be shuffled"):
        fit(LinearRegression(), table, "y", shuffle=True, time="when")
    assert fit(LinearRegression(), TABLE.assign(date=MONTHS[0]), "y").cross_validated.rows == 60


@pytest.mark.parametrize("pattern", ["%d/%m/%y", "%b-%y"])
def test_dates_that_cannot_be_read_are_no_labels(pattern):
    table = RISING.assign(when=MONTHS.strftime(pattern))
    with pytest.raises(InputError, match="date_format"):
        fit(LinearRegression(), table, "y")
    found = fit(LinearRegression(), table, "y", layout=TableLayout(date_format=pattern), cv=2)
    assert found.cross_validated.rows == 40 and found.learner.n_features_in_ == 2


ROWS = [
    ["site", "sample", "depth", "note", "note", "when", "x"],
    ["01491000", "20240117093000123", "1.10", "NA", 'a, "b"', "3.1.2024", "5"],
    ["007", "1e3", "-1,50", "", "'=kept", "<0.05", "6.50"],
    ["0", "-999", "inf", "-", "=1+1", "NaN", "NA"],
]


def cells(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file))


def test_other_columns_come_back_as_they_were_typed(command):
    with Path("new.csv").open("w", newline="") as file:
        csv.writer(file).writerows(ROWS)
    expected = [[cell.replace("=1+1", "'=1+1") for cell in row] for row in ROWS[1:]]
    TABLE.assign(site="007", depth="1.10").to_csv("t.csv", index=False)
    result = fit("ols", "t.csv", "y", columns="x", cv=0)
    Path("o").mkdir()
    result.learner.save("line.json")
    assert command("fit", "line.json", "new.csv", "--out", "o")[0] == 0
    assert [row[:7] for row in cells("o/predictions.csv")[1:]] == expected

    result.write("p", result.predict("new.csv"))
    assert [row[:6] for row in cells("p/predictions.csv")[1:]] == [row[:6] for row in expected]
    assert cells("p/fitted.csv")[1][1:3] == ["007", "1.10"]


def test_a_data_frames_columns_keep_their_types():
    new = pd.DataFrame({"id": pd.array([2**60 + 1, None]), "name": [" a ", None], "x": [1.0, 2]})
    result = fit(LinearRegression(), TABLE, "y", cv=0)
    pd.testing.assert_frame_equal(result.predict(new)[list(new)], new)
    result.write("o", result.predict(new))
    assert [row[0] for row in cells("o/predictions.csv")] == ["id", str(2**60 + 1), ""]


def test_a_saved_learner_reads_labels_as_labels():
    table = {"site": ["01", "1"] * 5, "y": ["wet", "dry"] * 5}
    fit("c45", table, "y", layout=TableLayout(categorical=("site",)), cv=0).learner.save("t.json")
    assert load_learner("t.json").predict(table)["prediction"].tolist() == table["y"]


def test_a_table_that_was_predicted_for_is_not_replaced():
    TABLE.to_csv("predictions.csv", index=False)
    result = fit(LinearRegression(), TABLE, "y", cv=0)
    with pytest.raises(InputError, match="an input"):
        result.write(".", result.predict("predictions.csv"), overwrite=True)
