import subprocess
import sys

import attrs
import numpy as np
import pytest
from scipy import stats

import equifinal
from equifinal_glue import Design, plugin

FLAT = {"t": [0, 1, 2, 3], "y": [0.0, 0, 0, 0]}
UNIT = "uniform(0, 1)"


def run(equations, parameters, within=0.1, runs=4000, out=None, **keys):
    """The runs whose `y` stays within so much of zero are behavioural, with equal weights."""
    model = {"model": {"use": "equations", "equations": equations}} if equations else {}
    keys = {
        "data": FLAT,
        **model,
        "parameters": parameters,
        "sampler": {"use": "monte-carlo", "runs": runs},
        "measures": ["rmse"],
        "criteria": [{"use": "threshold", "measure": "rmse", "max": within}],
        "likelihood": [],
    } | keys
    return equifinal.Study(**keys).run(out, workers=1, progress=False, report=False)


def found(result, name):
    finding = result.findings[name]
    return finding.summary, {key: values for key, (_, values) in finding.arrays.items()}


def by_parameter(result):
    return {each["parameter"]: each for each in found(result, "sensitivity")[0]["parameters"]}


@attrs.frozen
class Leaning(equifinal.Sampler):
    """Importance sampling with the density 2u along every parameter."""

    @property
    def targeted(self):
        return True

    def sample(self, space, rng, evaluate):
        unit = np.sqrt(rng.random((6000, len(space.names))))
        return equifinal.Draws(evaluate(space.from_unit(unit)).ids, -np.log(2 * unit).sum(axis=1))


def test_sensitivity_is_the_kolmogorov_smirnov_distance_from_the_prior():
    result = run("y = a - 0.5 + 0 * b", {"a": UNIT, "b": "normal(3, 2)"})
    kept = result.runs[result.ensemble.behavioural]
    a, b = by_parameter(result).values()
    assert a["distance"] == pytest.approx(stats.kstest(kept.a, "uniform").statistic)
    assert b["distance"] == pytest.approx(stats.kstest(kept.b, stats.norm(3, 2).cdf).statistic)
    assert (a["sensitive"], b["sensitive"]) == (True, False)
    curves = found(result, "sensitivity")[1]
    assert curves["prior"][0] == pytest.approx(curves["values"][0])
    ramp = np.clip((curves["values"][0] - 0.4) / 0.2, 0, 1)
    assert curves["behavioural"][0] == pytest.approx(ramp, abs=0.05)


def test_neither_a_constraint_nor_discreteness_nor_the_sampler_passes_for_sensitivity():
    priors = {"a": UNIT, "b": UNIT, "c": UNIT, "n": "choice(1, 2, 5)"}
    result = run("y = a - 0.5 + 0 * (b + c + n)", priors, constraints=["b < c"])
    assert [x for x, each in by_parameter(result).items() if each["sensitive"]] == ["a"]
    leaning = run("y = a - 0.5 + 0 * b", {"a": UNIT, "b": UNIT}, sampler=Leaning())
    assert [x["sensitive"] for x in by_parameter(leaning).values()] == [True, False]
    assert set(found(leaning, "sample_size")[1]) == {"runs", "best", "behavioural"}


def test_a_design_is_compared_with_itself_and_claims_no_significance():
    result = run("y = a", {}, within=19.5, sampler=Design({"a": np.arange(100.0)}))
    summary = found(result, "sensitivity")[0]
    assert summary["reference"] == "design"
    assert summary["parameters"][0]["distance"] == pytest.approx(0.8)
    assert summary["parameters"][0]["sensitive"] is None
    assert found(result, "sample_size")[0]["enough"] is None


def test_a_subsample_of_many_runs_is_as_good_even_from_a_sobol_sequence():
    sampler = {"use": "sobol", "runs": 160_000}
    result = run("y = a + 0 * b", {"a": UNIT, "b": UNIT}, within=0.5, sampler=sampler)
    a, b = by_parameter(result).values()
    assert a["distance"] == pytest.approx(0.5, abs=0.001) and not b["sensitive"]


def test_interactions_see_a_ridge_and_a_ring_but_not_chance():
    priors = dict.fromkeys("abc", "uniform(-1, 1)")
    ridge = run("y = a + b + 0 * c", priors)
    first, *rest = found(ridge, "interactions")[0]["pairs"]
    kept = ridge.runs[ridge.ensemble.behavioural]
    assert first["correlation"] == pytest.approx(stats.spearmanr(kept.a, kept.b).statistic)
    assert first["clear"] and not any(pair["clear"] for pair in rest)
    ring = found(run("y = a^2 + c^2 - 0.7 + 0 * b", priors), "interactions")[0]["pairs"][0]
    assert ring["parameters"] == ["a", "c"] and ring["dependence"] > 0.8
    assert abs(ring["correlation"]) < 0.15


def test_equifinal_sets_lie_far_apart_along_the_ridge():
    result = run("y = (a + b - 1) * (1 + t)", {"a": UNIT, "b": UNIT}, runs=20_000)
    summary, arrays = found(result, "equifinal_sets")
    a, b = np.array([list(each["parameters"].values()) for each in summary["sets"]]).T
    assert summary["sets"][0]["draw"] == result.summary["best"]["draw"]
    assert len(a) == 5 and np.diff(np.sort(a)).min() > 0.1
    assert arrays["series"][..., 0] == pytest.approx(np.outer(a + b - 1, [1, 2, 3, 4]))


def test_the_sample_size_curves_are_those_of_smaller_studies():
    whole = run("y = a - 0.5", {"a": UNIT}, runs=4096)
    summary, arrays = found(whole, "sample_size")
    rmse = whole.runs.rmse.where(whole.ensemble.behavioural)
    np.testing.assert_array_equal(arrays["best"], [rmse[:n].min() for n in arrays["runs"]])
    counts = [rmse[:n].count() for n in arrays["runs"]]
    assert arrays["behavioural"].tolist() == counts
    assert arrays["effective_size"] == pytest.approx(counts)
    part = run("y = a - 0.5", {"a": UNIT}, runs=int(arrays["stage_runs"][-2]))
    assert arrays["lower"][-2, 0] == pytest.approx(part.bounds.q05.mean())
    assert arrays["upper"][-1, 0] == pytest.approx(whole.bounds.q95.mean())
    error = 0.2 * np.sqrt(0.05 * 0.95 / counts[-1])
    assert summary["bounds"]["y"]["error"] == pytest.approx(error, rel=0.4)
    assert summary["enough"]
    assert not found(run("y = a", {"a": UNIT}, runs=99), "sample_size")[0]["enough"]


@pytest.mark.parametrize(
    ("equations", "prior", "within", "sides"),
    [
        ("y = a - 1.1", UNIT, 0.3, ["high"]),
        ("y = a - 1", "loguniform(1, 100)", 0.5, ["low"]),
        ("y = a - 9", "integer(1, 8)", 1.5, ["high"]),
        ("y = a - 0.95", UNIT, 0.01, []),
        ("y = 0 * a", UNIT, 1, []),
        ("y = a", "halfnormal(1)", 0.1, []),
    ],
)
def test_a_parameter_presses_only_on_an_edge_that_it_reaches(equations, prior, within, sides):
    result = run(equations, {"a": prior}, within)
    assert [edge["side"] for edge in found(result, "sample_size")[0]["edges"]] == sides
    assert ("press" in str(result)) == bool(sides)


@pytest.mark.parametrize(("high", "pressed"), [(1, False), (0.99, False), (0.8, True)])
def test_a_physical_limit_is_no_edge(high, pressed):
    fixed = {"cmax": 1, "bexp": 1, "ks": 0.001, "kq": 0.9, "alpha": f"uniform(0, {high})"}
    result = run(
        None,
        fixed,
        model="hymod",
        data={"rain": [10.0] * 20, "pet": [0.0] * 20, "flow": [10.0] * 20},
        criteria=[{"use": "best-fraction", "fraction": 0.1}],
    )
    assert bool(found(result, "sample_size")[0]["edges"]) == pressed


def test_an_end_that_a_constraint_hides_is_no_edge():
    result = run("y = a - 2", {"a": UNIT}, 1.6, constraints=["a < 0.5"])
    assert result.status == "done" and "press" not in str(result)


def test_one_run_with_all_the_weight_asks_for_twenty_times_the_runs():
    sharp = {"use": "inverse-variance", "shape": 200}
    result = run(
        "y = a",
        {"a": UNIT},
        measures=[sharp],
        criteria=[],
        likelihood=["inverse-variance"],
        runs=500,
    )
    summary = found(result, "sample_size")[0]
    assert summary["runs_needed"] == pytest.approx(20 * 500, rel=0.01) and not summary["enough"]


def test_a_rejection_says_what_relaxing_would_keep_and_where_runs_miss(tmp_path):
    data = {"t": np.arange(10), "y": [0.0, 0, 0, 5, 5, 5, 0, 0, 0, -9]}
    result = run("y = a", {"a": "uniform(-1, 1)"}, data=data, out=tmp_path / "out")
    summary = found(equifinal.open_result(tmp_path / "out"), "rejection")[0]
    assert result.exit_status == 3 and "sample_size" not in result.findings
    assert summary["search"]["promising"] is False
    (criterion,) = summary["criteria"]
    assert criterion["removes"] == criterion["removes_alone"] == 4000
    for relaxed in criterion["relaxed"]:
        assert (result.runs.rmse <= 0.1 + relaxed["by"] + 1e-15).sum() == relaxed["keeps"]
        assert (result.runs.rmse <= float(relaxed["setting"][6:])).sum() >= relaxed["keeps"]
    stretch = summary["misses"]["outputs"]["y"]["spells"][0]
    assert (stretch["first"], stretch["last"], stretch["side"]) == ("3", "5", "low")
    assert stretch["gap"] == pytest.approx(5 - 0.6, abs=0.05)
    assert all(f"{number}. " in str(result) for number in (1, 2, 3, 4))


def test_a_thin_search_is_promising_and_a_short_prior_is_named():
    priors = dict.fromkeys("abcd", "uniform(-1, 1)")
    thin = run("y = sqrt(a^2 + b^2 + c^2 + d^2)", priors, runs=1000)
    assert found(thin, "rejection")[0]["search"]["promising"]
    short = found(run("y = a - 2", {"a": UNIT}), "rejection")[0]["search"]
    assert [(x["parameter"], x["edge"]) for x in short["edges"]] == [("a", 1)]


def test_criteria_that_conflict_are_told_apart_from_those_left_with_nothing():
    result = run(
        "y = a",
        {"a": UNIT},
        measures=["rmse", {"use": "mean", "min": 0.7}],
        criteria=[
            {"use": "threshold", "measure": "rmse", "max": 0.2},
            {"use": "limits", "measures": ["mean"]},
            {"use": "best-count", "measure": "rmse"},
        ],
    )
    a, summary = result.runs.a, found(result, "rejection")[0]
    counts = [(each["removes"], each["removes_alone"]) for each in summary["criteria"]]
    assert counts == [
        ((a > 0.2).sum(), (a >= 0.7).sum()),
        ((a < 0.7).sum(), (a <= 0.2).sum()),
        (0, 0),
    ]
    assert summary["together"]["keeps"] == 20


def test_a_likelihood_of_zero_is_a_rejection_too():
    data = {"t": [0, 1, 2], "y": [1.0, 2, 3]}
    weightless = run(
        "y = a", {"a": UNIT}, data=data, measures=["nse"], criteria=[], likelihood=None
    )
    assert "likelihood of zero" in found(weightless, "rejection")[0]["criteria"][0]["label"]


@pytest.mark.parametrize("within", [0.1, 1e-9])
@pytest.mark.parametrize("runs", [1, 2, 30, 2000])
def test_structures_failures_and_tiny_studies_are_analysed_alike_each_time(runs, within):
    structures = [
        {"use": "equations", "name": "line", "equations": "y = sqrt(a - 0.05) * b * n - 0.1"},
        {"use": "equations", "name": "level", "equations": "y = c - 0.5"},
    ]
    priors = {"a": UNIT, "b": UNIT, "c": UNIT, "n": "choice(1, 2)"}
    measures = ["rmse", {"use": "limits", "absolute": 0.2, "tolerate": 0.3}]
    first, second = (
        run(None, priors, within, runs, structures=structures, measures=measures) for _ in "12"
    )
    assert first.summary["analyses"] == second.summary["analyses"] != {}
    if runs == 2000 and within == 0.1:
        sets = found(first, "equifinal_sets")[0]["sets"]
        assert {each["structure"] for each in sets} == {"line", "level"}
        assert by_parameter(first)["c"]["structure"] == "level"


def test_the_observations_that_no_run_meets_are_listed():
    data = {"t": np.arange(5), "y": [0.5, 0.5, 7.0, 0.5, -0.0995]}
    result = run(
        "y = a",
        {"a": UNIT},
        data=data,
        sampler={"use": "latin-hypercube", "runs": 4000},
        measures=[{"use": "limits", "absolute": 0.1, "tolerate": 0.4}],
        criteria=["limits"],
    )
    summary, arrays = found(result, "limits")
    about = summary["scores"]["limits"]
    # Two runs in 4,000 meet the last, and neither is behavioural.
    assert about["exhaustive"] and [each["time"] for each in about["unmet"]] == ["2"]
    assert about["unmet"][0]["nearest"] == pytest.approx(-60, abs=0.01)
    assert arrays["met"] == pytest.approx([1, 1, 0, 1, 0])
    assert arrays["deviation"][0] == pytest.approx([-0.9, 0, 0.9], abs=0.01)


@pytest.mark.parametrize(("within", "further"), [(0.1, 0), (1e-9, 4)])
def test_a_dear_model_is_hardly_run_again(within, further):
    calls = []

    def expensive(t, a):
        calls.append(a)
        return 0 * t + a - 0.5

    measures = ["rmse", {"use": "limits", "absolute": 0.01, "tolerate": 0.3}]
    data = {"file": FLAT, "observed": {"y": "y"}}
    run(None, {"a": UNIT}, within, 200, model=expensive, data=data, measures=measures)
    assert 200 <= len(calls) <= 200 + further


def test_the_analyses_import_nothing_heavy():
    modules = ", ".join(path.partition(":")[0] for path in plugin.equifinal_analyses().values())
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "equifinal_glue.analyses.rejection" in loaded
    assert not {"scipy.stats", "pandas", "numba"} & set(loaded.split())


def test_chains_get_no_analysis_that_takes_draws_for_independent():
    sampler, measure = {"use": "emcee", "ess": 200}, {"use": "gaussian", "sigma": 0.2}
    priors = {"a": "normal(0, 1)", "b": "normal(0, 1)"}
    keys = {"sampler": sampler, "measures": [measure], "criteria": [], "likelihood": None}
    result = run("y = a + b * t", priors, **keys)
    assert result.ensemble.chains
    assert not {"sensitivity", "interactions", "equifinal_sets", "sample_size"} & {*result.findings}


def test_independent_draws_with_an_unnormalised_ratio_are_not_taken_for_chains():
    class UpToAConstant(equifinal.Sampler):
        ratio = "unnormalised"
        targeted = True

        def sample(self, space, rng, evaluate):
            return equifinal.Draws(evaluate(space.draw(500, rng)).ids, log_ratio=3.0)

    result = equifinal.Study(
        data={"file": {"y": [0.2]}, "observed": {"y": "y"}},
        model={"use": lambda a: a[:, None], "batch": True},
        parameters={"a": "uniform(0, 1)"},
        sampler=UpToAConstant(),
        measures="mae",
        criteria={"use": "threshold", "max": 0.1},
        likelihood=[],
    ).run(workers=1)
    (entry,) = result.findings["sensitivity"].summary["parameters"]
    assert entry["distance"] == pytest.approx(0.7, abs=0.03)
