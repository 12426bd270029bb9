"""Structures that each have chains and an evidence, from the terminal to ArviZ."""

import numpy as np
import pytest
import xarray
from scipy import stats

import equifinal

X = np.linspace(-1, 1, 12)
Y = 1 + 0.5 * X + np.random.default_rng(1).normal(0, 0.5, 12)
DESIGNS = {"flat": np.ones((12, 1)), "line": np.column_stack([np.ones(12), X])}


def log_evidence(design):
    return stats.multivariate_normal.logpdf(Y, cov=design @ design.T + 0.25 * np.eye(12))


class Conjugate(equifinal.Sampler):
    ratio, targeted, evidence = "unnormalised", True, True

    def sample(self, space, rng, evaluate):
        count = len(space.names)
        design, size = [*DESIGNS.values()][count - 1], 400 * count
        covariance = np.linalg.inv(np.eye(count) + 4 * design.T @ design)
        runs = evaluate(rng.multivariate_normal(4 * covariance @ design.T @ Y, covariance, size))
        return equifinal.Draws(
            runs.ids,
            -runs.log_likelihood,
            chains=2 * count,
            effective_size=size,
            diagnostics={"method": ["Draws are exact.", f"It made {size} of them."]},
            parameter_diagnostics={
                name: {"r_hat": 1 + count / 500, "ess_bulk": size} for name in space.names
            },
            log_evidence=log_evidence(design),
            log_evidence_error=0.01 * count,
        )


def study(**keys):
    return equifinal.Study(
        data={"file": {"x": X, "y": Y}, "time": "x", "observed": {"y": "y"}},
        parameters={"a": "normal(0, 1)", "b": "normal(0, 1)"},
        sampler=Conjugate(),
        measures={"use": "gaussian", "sigma": 0.5},
        **keys,
    )


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    structures = [
        {"name": "flat", "use": "equations", "equations": "y = a"},
        {"name": "line", "use": "equations", "equations": "y = a + b * t"},
    ]
    return study(structures=structures).run(tmp_path_factory.mktemp("both"), workers=1)


def test_each_structure_keeps_its_own_diagnostics(both):
    opened = equifinal.open_result(both.folder)
    flat, line = opened.summary["structures"].values()
    odds = np.exp(log_evidence(DESIGNS["line"]) - log_evidence(DESIGNS["flat"]))
    assert line["share"] / flat["share"] == pytest.approx(odds)
    assert (flat["effective_size"], line["effective_size"]) == (400, 800)
    assert (flat["parameters"]["a"]["r_hat"], line["parameters"]["a"]["r_hat"]) == (1.002, 1.004)
    for words in "parameter of flat", "parameter of line", "1.002", "1.004", "log evidence":
        assert words in str(opened)
    assert opened.summary["analyses"]["loo"]["observations"] == 12


def test_the_report_has_each_structures_chains_and_method(both):
    page = (both.folder / "report.html").read_text()
    for words in "The chains converged", "6 chains made", "R-hat 1.002", "R-hat 1.004":
        assert words in page
    assert page.index("Draws are exact. It made 400") < page.index("Draws are exact. It made 800")


def test_arviz_gets_a_posterior_for_each_structure(both):
    data = xarray.load_datatree(both.folder / "result.nc")
    assert [*data.posterior_flat.data_vars] == ["a"]
    assert data.posterior_line["b"].shape == (4, 200)
    mean = both.summary["structures"]["line"]["parameters"]["b"]["mean"]
    assert float(data.posterior_line["b"].mean()) == pytest.approx(mean)


def test_a_revision_that_changes_the_weights_keeps_only_the_method(both):
    same = equifinal.revise(both, {"quantiles": [0.1, 0.9]}, workers=1)
    assert same.summary["structures"] == both.summary["structures"]
    floor = float(both.runs["gaussian"].median())
    cut = equifinal.revise(both, {"criteria": [{"use": "threshold", "min": floor}]}, workers=1)
    assert "evidence" not in str(cut)
    assert "r_hat" not in str(cut)
    assert cut.diagnostics(1) == {"method": ["Draws are exact.", "It made 800 of them."]}


def test_a_prediction_pools_the_structures_by_their_shares(both):
    median = equifinal.predict(both, times=[0.0], workers=1).bounds["noise_free_q50"].iloc[-1]
    assert median == pytest.approx(4 * Y.sum() / 49, abs=0.02)


def test_the_evidence_of_a_model_that_a_function_made_is_shown():
    class Line(equifinal.Model):
        outputs, parameters = ("y",), (equifinal.Parameter("a"), equifinal.Parameter("b"))

        def bind(self, data):
            return lambda sets: (sets @ DESIGNS["line"].T)[..., None]

    shown = f"is {log_evidence(DESIGNS['line']):.2f}, with a standard error of 0.02."
    assert shown in str(study(model=Line()).run(workers=1))
