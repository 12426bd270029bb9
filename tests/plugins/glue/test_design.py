import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from equifinal import InputError, ParameterSpace
from equifinal_glue import Design

PRIORS = {"a": "uniform(0, 1)", "b": "uniform(0, 1)"}
SPACE = ParameterSpace(PRIORS, {"m": 2}, ["a < b"])


@pytest.fixture
def design(tmp_path):
    def written(text, **layout):
        (tmp_path / "sets.csv").write_text(text)
        return Design(tmp_path / "sets.csv", **layout)

    return written


def test_sets_run_as_given_even_outside_the_priors(sampled, design):
    given = design("note,B,a,m,nse\nwet,50,-3,2,0.5\ndry,0.2,0.1,2,\n")
    assert_array_equal(sampled(given, SPACE), [[-3, 50], [0.1, 0.2]])
    assert given.ratio == "none"


def test_stored_parameters_keep_every_digit(sampled, design):
    values = np.sort(np.random.default_rng(0).lognormal(0, 10, (200, 2)))
    text = "a,b\n" + "".join(f"{a!r},{b!r}\n" for a, b in values.tolist())
    assert_array_equal(sampled(design(text), SPACE), values)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
def test_a_design_may_be_made_in_python(sampled, kind):
    given = pickle.loads(pickle.dumps(Design(kind({"b": [3, 4], "a": [1, 2]}))))
    assert_array_equal(sampled(given, SPACE), [[1, 3], [2, 4]])


def test_the_options_of_the_table_reader_apply(sampled, design):
    given = design("0,5;1,5\n2,5;3,5\n", columns=["a", "b"], rows=1)
    assert_array_equal(sampled(given, SPACE), [[0.5, 1.5]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n1,\n", 'sets.csv, line 3, column "b": b is missing'),
        ("a,b\n1,2\n1,inf\n", 'sets.csv, line 3, column "b"'),
        ("a,b\n1,2\n1,3\n5,4\n", 'sets.csv, line 4: .*"a < b"'),
        ("a,bb\n1,2\n", 'sets.csv: there is no column "b". Did you mean "bb"'),
        ("a,b,m\n1,2,2\n1,2,2.5\n", 'line 3, column "m": m is 2.5 here, .* fixes it at 2'),
    ],
)
def test_a_faulty_design_is_refused_with_its_place(sampled, design, text, message):
    with pytest.raises(InputError, match=message):
        sampled(design(text), SPACE)


def test_one_column_never_serves_two_parameters(sampled):
    given = Design({"k": [1, 2]})
    assert_array_equal(sampled(given, ParameterSpace({"k": PRIORS["a"]}, {"K": 9})), [[1], [2]])
    with pytest.raises(InputError, match='no column "K"'):
        sampled(given, ParameterSpace({"K": PRIORS["a"], "k": PRIORS["a"]}))


def test_default_priors_span_each_numeric_column(design):
    priors = design("x,n,c,gappy,note\n0.5,1,7,,wet\n-2,4,7,3.5,dry\n").default_priors()
    assert {name: str(each) for name, each in priors.items()} == {
        "x": "uniform(-2, 0.5)",
        "n": "integer(1, 4)",
        "c": "choice([7])",
        "gappy": "choice([3.5])",
    }
    assert "X" in priors and "y" not in priors


WITHOUT_TABLES = """
import sys
sys.modules["equifinal_tables"] = None
import equifinal
from equifinal_glue import Design

space = equifinal.ParameterSpace({"a": "uniform(0, 1)"})
print(Design({"a": [1, 2], "note": ["x", "y"]}).draw(space).tolist())
for file in {"b": [1]}, {"a": [1, float("nan")]}, "sets.csv":
    try:
        Design(file).draw(space)
    except equifinal.InputError as error:
        print(error)
"""


def test_without_the_tables_plugin_only_a_file_is_refused():
    said = subprocess.check_output([sys.executable, "-c", WITHOUT_TABLES], text=True).splitlines()
    assert said[0] == "[[1.0], [2.0]]" and 'column "a"' in said[1] and "row 2" in said[2]
    assert '"tables" plugin' in said[3]
