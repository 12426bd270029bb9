import numpy as np
import pandas as pd
import pytest
import xarray

import equifinal

AGES, T = ["young", "old"], np.arange(6.0)
TRUTH = np.outer(np.exp(0.3 * T), [3.0, 1.0])
LONG = pd.DataFrame({"t": T.repeat(2), "age": AGES * 6, "n": TRUTH.ravel() + np.sin(np.arange(12))})


def epidemic(t, rate):
    return {
        "cases": np.exp(np.multiply.outer(rate, t))[..., None] * [3, 1],
        "days": 0 * np.add.outer(rate, t),
    }


def study(table=LONG, measures="rmse", **model):
    return equifinal.Study(
        data={"t": T},
        observations={"file": table, "observed": {"cases": "n"}},
        model={"use": epidemic, "outputs": "days", "axes": {"cases": {"age": AGES}}, **model},
        parameters={"rate": "uniform(0.2, 0.4)"},
        sampler={"use": "sobol", "runs": 64},
        measures=measures,
    )


@pytest.mark.parametrize("batch", [False, True])
def test_one_measure_scores_every_element(batch, tmp_path):
    shuffled = LONG.sample(frac=1, random_state=0).iloc[1:]
    study(shuffled, batch=batch).run(tmp_path)
    result = equifinal.open_result(tmp_path)
    errors = epidemic(T, result.runs.rate.to_numpy())["cases"].reshape(64, -1) - LONG.n.to_numpy()
    expected = np.sqrt(np.mean(errors[:, shuffled.index] ** 2, axis=1))
    np.testing.assert_allclose(result.runs.rmse, expected)
    medians = result.bounds.pivot(index="time", columns="output", values="q50")
    np.testing.assert_allclose(medians["cases[young]"], 3 * medians["cases[old]"])


def test_a_measure_may_name_the_output_or_one_element():
    measures = [{"use": "mae", "output": x} for x in ("cases", "cases[old]")]
    result = study(measures=[*measures[:1], {**measures[1], "use": "gaussian", "sigma": 1}]).run()
    scores = result.record["scores"]
    assert scores["mae"]["outputs"] == ["cases[young]", "cases[old]"]
    assert scores["gaussian"]["outputs"] == ["cases[old]"]
    assert equifinal.revise(result).runs.equals(result.runs)
    later = equifinal.predict(result, {"t": [10.0]}).bounds
    assert set(later.output) == {"days", "cases[young]", "cases[old]"}


def test_an_output_with_axes_is_one_variable_in_each_of_arvizs_groups(tmp_path):
    class Chains(equifinal.Sampler):
        def sample(self, space, rng, evaluate):
            runs = evaluate(space.draw(6, rng))
            return equifinal.Draws(runs.ids, -runs.log_likelihood, chains=2, effective_size=6)

    table = LONG.iloc[1:]
    keys = study(table, {"use": "gaussian", "sigma": 1}).keys
    rates = equifinal.Study(**keys | {"sampler": Chains()}).run(tmp_path).runs.rate
    with xarray.open_datatree(tmp_path / "result.nc") as tree:
        observed, terms = tree["observed_data"].to_dataset(), tree["log_likelihood/cases"].load()
        assert list(observed.data_vars) == ["cases"]
        old = observed.cases[observed.cases_element == "cases[old]"].load()
    assert (list(old.time), list(old)) == (list(T), list(table.n[table.age == "old"]))
    errors = np.exp(rates[0] * T) - old.to_numpy()
    found = terms[0, 0, terms.cases_element == "cases[old]"]
    np.testing.assert_allclose(found, -(errors**2 + np.log(2 * np.pi)) / 2)


def test_a_label_that_the_axis_lacks_is_refused():
    with pytest.raises(equifinal.InputError, match=r'row 2, column "age".*Did you mean "old"'):
        study(LONG.replace("old", "olde"))


def test_an_array_of_another_shape_is_refused():
    with pytest.raises(equifinal.InputError, match=r"shape \(6, 2\).*here \(6, 3\)"):
        study(axes={"cases": {"age": [*AGES, "other"]}}).run(workers=1)


def test_an_axis_may_not_repeat_a_label(line_study):
    model = {"use": lambda x, slope, intercept: x, "axes": {"y": {"age": ["old", "old"]}}}
    with pytest.raises(equifinal.InputError, match="a label twice"):
        line_study(model=model)


def test_numbers_as_labels_are_found_however_the_file_writes_them(tmp_path):
    LONG.assign(age=[0.5, 2.0] * 6).to_csv(tmp_path / "long.csv", index=False)
    by_number = study(tmp_path / "long.csv", axes={"cases": {"age": [0.5, 2]}}).run()
    assert by_number.runs.equals(study().run().runs)


@pytest.mark.parametrize(
    "labelled",
    [
        lambda x: xarray.DataArray(x, {"age": AGES[::-1]}, ["row", "age"]),
        lambda x: xarray.DataArray(x, dims=["age", "row"]),
        lambda x: pd.DataFrame(x, columns=AGES[::-1]),
    ],
)
def test_labelled_values_in_another_order_are_refused(labelled):
    def cases(label):
        model = study(use=lambda rate: {"cases": label(TRUTH)}, outputs=[])
        return model.simulate({"rate": 0.3}).to_numpy()

    assert (cases(lambda x: xarray.DataArray(x, {"age": AGES}, ["row", "age"])) == TRUTH).all()
    with pytest.raises(equifinal.InputError, match='axis 1 must be "age"'):
        cases(labelled)


@pytest.mark.parametrize("output", [[], "cases", "cases_mean_by_month"])
def test_one_measure_scores_the_monthly_means_of_every_element(output):
    months = {"date": ["2024-01"] * 2, "age": AGES, "n": [9.0, 2.0]}
    keys = study().keys | {
        "data": {"date": pd.date_range("2024-01-01", "2024-01-31")},
        "observations": {"file": months, "observed": {"cases": "n"}, "aggregate": "mean"},
        "measures": {"use": "mae", "output": output},
    }
    runs = equifinal.Study(**keys).run().runs
    means = epidemic(np.arange(31.0), runs.rate.to_numpy())["cases"].mean(axis=1)
    np.testing.assert_allclose(runs.mae, np.abs(means - [9, 2]).mean(axis=1))


def test_an_output_with_axes_is_matched_to_the_column_of_its_name():
    keys = study().keys
    named = equifinal.Study(**keys | {"observations": LONG.rename(columns={"n": "cases"})})
    assert named.run(workers=1).runs.equals(study().run(workers=1).runs)
    with pytest.raises(equifinal.InputError, match=r'observed = { cases = "COLUMN" }'):
        equifinal.Study(**keys | {"observations": LONG})


def test_a_function_that_is_given_anew_keeps_its_recorded_options(tmp_path):
    def local(t, rate):
        return epidemic(t, rate[:])

    first = study(use=local, batch=True).run(tmp_path, workers=1)
    assert equifinal.revise(tmp_path, {"model": local}, workers=1).runs.equals(first.runs)
    later = equifinal.predict(tmp_path, {"t": [10.0]}, model=local, workers=1).bounds
    assert set(later.output) == {"days", "cases[young]", "cases[old]"}


def test_a_long_table_of_inputs_is_sent_to_the_observations():
    data = {"file": LONG.assign(rain=1.0), "observed": {"cases": "n"}}
    keys = study().keys | {"data": data, "observations": None}
    keys["model"] = keys["model"] | {"use": lambda t, rain, rate: epidemic(t, rate)}
    with pytest.raises(equifinal.InputError, match=r"under \[\[observations"):
        equifinal.Study(**keys)


def test_a_misspelt_output_is_traced_to_the_axes():
    misspelt = study(use=lambda t, rate: rate * t, outputs=["cases"], axes={"Cases": {"a": [1]}})
    with pytest.raises(equifinal.InputError, match='"Cases", since `outputs`, `axes`'):
        misspelt.simulate({"rate": 0.3})
