"""A model's conventions for its table, and censored observations."""

import numpy as np
import pytest
from scipy import stats

import equifinal

FLAGGED = {
    "x": [1.0, 9, 2, 3, 4],
    "y": [2.0, 9, 5, 0, 8],
    "flag": ["<", "note", "ok", "void", ">"],
}
GAUSSIAN = {"use": "gaussian", "sigma": 1}


def read_flags(table):
    table = table.without(table.text("flag") == "note")
    flags = table.text("flag")
    return equifinal.Interpretation(
        table.with_columns({"hours": 24 * table.numbers("x")}),
        time="hours",
        censored={"y": (flags == ">").astype(int) - (flags == "<")},
        observations=lambda found: {
            x: np.where(flags == "void", np.nan, values) for x, values in found.items()
        },
    )


class Flagged(equifinal.Model):
    parameters = (equifinal.Parameter("slope", "uniform(1, 3)"),)
    inputs, outputs, conventions = ("x",), ("y",), staticmethod(read_flags)

    def bind(self, data):
        return lambda parameters: (parameters * data.inputs["x"])[:, :, None]


def study(data, measures=GAUSSIAN, **keys):
    sampler = {"use": "monte-carlo", "runs": 20}
    return equifinal.Study(data=data, model=Flagged(), sampler=sampler, measures=measures, **keys)


def test_conventions_give_comments_times_observations_and_censoring():
    result = study(FLAGGED).run()
    slope = result.runs.slope.to_numpy()
    right = stats.norm.logcdf(2 - slope) + stats.norm.logpdf(5 - 2 * slope)
    np.testing.assert_allclose(result.runs.gaussian, right + stats.norm.logsf(8 - 4 * slope))
    assert result.data.times.tolist() == [24, 48, 72, 96]
    assert equifinal.predict(result, FLAGGED).data.times.tolist() == [24, 48, 72, 96]


def test_a_result_keeps_which_observations_are_censored(tmp_path):
    study(FLAGGED).run(tmp_path / "out")
    stored = equifinal.open_result(tmp_path / "out").data
    assert stored.observations(["y"], np.ones(4, bool)).censored.tolist() == [-1, 0, 1]


@pytest.mark.parametrize("measure", ["rmse", {"use": "ar1", "sigma": 1, "rho": 0.5}])
def test_a_measure_that_cannot_censor_is_refused_at_the_files_own_row(measure):
    data = {"file": FLAGGED | {"flag": ["ok", "note", "ok", "ok", ">"]}}
    for validation in [], [96]:
        with pytest.raises(equifinal.InputError, match=r"row 5.*take it as measured"):
            study(data | {"validation": validation}, measure)


@pytest.mark.parametrize(
    ("formula", "value", "term"),
    [
        ("ng", 2, stats.norm.logcdf),
        ("ng / 1000", 0.002, stats.norm.logcdf),
        ("1 / ng", 0.5, stats.norm.logsf),
        ("1 if ng <= 2 else ng", 1, stats.norm.logpdf),
    ],
)
def test_a_non_detect_is_censored_as_its_formula_leaves_it(line_study, formula, value, term):
    table = {"x": [1.0], "ng": ["<2"]}
    data = {"file": table, "detection_limit": 2, "derived": {"y": formula}, "observed": {"y": "y"}}
    runs = line_study(data=data, measures=GAUSSIAN, criteria=[]).run().runs
    np.testing.assert_allclose(runs.gaussian, term(value - runs.slope - runs.intercept))


def test_a_limit_that_was_not_converted_with_its_column_is_refused(line_study):
    table = {"x": [9.0, 9, 9], "ng": ["15", "BLQ", "70"]}
    data = {"file": table, "detection_limit": 9, "derived": {"y": "ng / 1000"}}
    data["observed"] = {"y": "y"}
    with pytest.raises(equifinal.InputError, match=r"row 2.*unconverted"):
        line_study(data=data, measures=GAUSSIAN | {"censored_below": 9}, criteria=[])
    with pytest.raises(equifinal.InputError, match=r"row 2.*as measured"):
        line_study(data=data)
