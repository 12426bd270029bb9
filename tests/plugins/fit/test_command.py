"""`equifinal fit`."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from equifinal._cli.app import main

pytest.importorskip("equifinal_ols")

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": np.arange(20) * 1.5, "z": RNG.normal(size=20), "y": RNG.normal(size=20)})
LINEAR = "sklearn.linear_model:LinearRegression"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)
    Path("new.csv").write_text("name,z,x\n=1+1,0,5\nfar,0,90\n")

    def command(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        out, error = capsys.readouterr()
        assert ended.value.code == status, error
        return out + error

    return command


def test_fit_predict_and_predict_again_from_the_file(run):
    shown = run("fit ols t.csv --target y --predict new.csv --level 0.9 --out o")
    assert "cross-validated" in shown and "Extrapolated beyond the fitted rows: 1 of 2" in shown
    found = pd.read_csv("o/predictions.csv")
    expected = smf.ols("y ~ x + z", TABLE).fit().get_prediction(found).conf_int(True, 0.1)
    np.testing.assert_allclose(found[["lower", "upper"]], expected, rtol=1e-9)
    assert found["name"][0] == "'=1+1"
    assert Path("o/figure.png").read_bytes().startswith(b"\x89PNG")

    run("fit o/learner.json new.csv --level 0.9")
    assert (
        Path("new-predictions/predictions.csv").read_text() == Path("o/predictions.csv").read_text()
    )
    assert "RMSE" in run("fit o/learner.json t.csv --target y --out o")
    assert Path("o/learner.json").exists()


def test_options_are_given_either_way(run):
    run("fit ols t.csv --target y --errors HC3 --no-fit-intercept --set formula=x+z --cv 0")
    options = json.loads(Path("t-fit/learner.json").read_text())["options"]
    assert (options["errors"], options["fit_intercept"], options["formula"]) == (
        "HC3",
        False,
        "x+z",
    )


@pytest.mark.parametrize("columns", ["x,z", "x z", "x --columns z", "x --positive z"])
def test_columns_are_listed_in_any_way(run, columns):
    run(f"fit {LINEAR} t.csv --target y --cv 0 --columns {columns}")
    assert json.loads(Path("t-fit/fit.json").read_text())["inputs"] == ["x", "z"]


@pytest.mark.parametrize(
    "options",
    ["--missing -99,-98 --set table.columns=x,y", "--missing=[-99,-98] --table-columns x,y"],
)
def test_the_layout_is_reachable(run, options):
    Path("bare.csv").write_text("1;1,5\n2;-99\n3;3,5\n4;-98\n5;5,5\n")
    shown = run(f"fit {LINEAR} bare.csv --target y --separator ';' --decimal , {options}")
    assert "3 used, 2 dropped" in shown
    np.testing.assert_allclose(pd.read_csv("bare-fit/fitted.csv")["fitted"], [1.5, 3.5, 5.5])


@pytest.mark.parametrize("declaration", ["--time x", "--time-series", "--errors arma"])
@pytest.mark.slow
def test_a_time_series_reaches_the_learner_and_the_folds(run, declaration):
    shown = run(f"fit ols t.csv --target y --cv 2 {declaration}")
    assert "autocorrelated" in shown and "from the rows before it" in shown


@pytest.mark.parametrize("typed", ["--class-weight 0=1,1=9", "--set 'class_weight={ 1 = 9 }'"])
def test_groups_a_splitter_and_class_weights(run, typed):
    TABLE.assign(y=[0, 0, 0, 1] * 5, site=np.arange(20) // 4).to_csv("c.csv", index=False)
    folds = "--group site --cv sklearn.model_selection:GroupKFold --set cv.n_splits=3"
    run(f"fit sklearn.linear_model:RidgeClassifier c.csv --target y --alpha 1e9 {folds} {typed}")
    record = json.loads(Path("c-fit/fit.json").read_text())
    assert (record["inputs"], record["cross_validation"]) == (["x", "z"], "3 folds by GroupKFold")
    assert record["training"]["recall(1)"] == 1 > record["training"]["precision(1)"]


def test_a_saved_line_is_inverted(run):
    TABLE.assign(y=TABLE.x + TABLE.y).to_csv("standards.csv", index=False)
    Path("samples.csv").write_text("y,z,n\n10,0,4\n")
    run("fit ols standards.csv --target y --cv 0 --out o")
    assert "interval" in run("fit o/learner.json samples.csv --inverse x --replicates n --out p")
    lower = pd.read_csv("p/predictions.csv")["lower"]
    line = smf.ols("y ~ x + z", pd.read_csv("standards.csv")).fit()
    there = line.get_prediction(pd.DataFrame({"x": lower, "z": 0}), weights=4)
    assert there.conf_int(obs=True)[0, 1] == pytest.approx(10)


def test_only_a_fits_own_files_are_replaced(run):
    line = f"fit {LINEAR} t.csv --target y --cv 0 --out o"
    run(f"{line} --predict new.csv")
    Path("o/notes.txt").write_text("mine")
    run(line)
    assert not Path("o/predictions.csv").exists()

    Path("o/summary.txt").write_text("edited")
    assert "--overwrite" in run(line, 2)
    assert Path("o/summary.txt").read_text() == "edited"
    run(f"{line} --overwrite")
    assert "LinearRegression" in Path("o/summary.txt").read_text()
    assert Path("o/notes.txt").read_text() == "mine"
    assert "an input" in run(f"fit {LINEAR} o/fitted.csv --target observed --out o --overwrite", 2)


def test_a_fit_outlives_a_slip_in_the_second_table(run):
    Path("new.csv").write_text("x\n1\n")
    assert 'no column "z"' in run(f"fit {LINEAR} t.csv --target y --predict new.csv", 2)
    assert Path("t-fit/fitted.csv").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ols t.csv", "--target"),
        ("olz t.csv --target y", 'Did you mean "ols"'),
        ("ols t.csv --target y --erors HC3", 'Did you mean "errors"'),
        ("ols t.csv --target y --errors", "needs a value"),
        ("ols t.csv --target y --lags many", "a whole number"),
        ("ols t.csv --target y --formula y ~ x", "Quote text"),
        ("ols t.csv --target y --cv many", '"cv" must be'),
        ("ols t.csv --target y --out t.csv", "this is a file"),
        ("ols t.csv --target y --predict none.csv", "no such file"),
        ("--errors HC3 ols t.csv --target y", "first"),
        ("none.json t.csv", "cannot be read"),
        ("none.json t.csv --group z", "takes no --group"),
        ("ols t.csv --target y --inverse x", "--predict"),
        ("ols t.csv --target y --cv sklearn.model_selection:LeavePOut", "cv.p=VALUE"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(run, line, message):
    assert message in run(f"fit {line}", 2)
    assert sorted(path.name for path in Path().iterdir()) == ["new.csv", "t.csv"]


def test_the_intervals_demo(run):
    assert "34.34%" in run("demo intervals --out d")
    assert pd.read_csv("d/fit/predictions.csv")["extrapolated"].tolist() == [False, False, True]


@pytest.mark.parametrize(
    "line",
    [
        "fit c45 t.csv --target y --class-weight 1=2,1=5",
        "fit c45 t.csv --target y --class-weight 1=2 --class-weight 1=5",
        "fit c45 t.csv --target y --class-weight 1=2 --set class_weight=1=5",
        "fit ols t.csv --target y --set errors=HC1 --errors HC3",
    ],
)
def test_a_repeated_key_is_refused(run, line):
    pytest.importorskip("equifinal_c45")
    assert "Keep one." in run(line, status=2)
