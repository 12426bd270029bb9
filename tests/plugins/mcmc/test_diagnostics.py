from types import SimpleNamespace

import numpy as np
import pytest
from scipy import signal

from equifinal_mcmc.diagnostics import chain_figures
from equifinal_mcmc.sampling.convergence import assess


def autoregressive(rho, shape):
    return signal.lfilter([1], [1, -rho], np.random.default_rng(0).standard_normal(shape))


@pytest.mark.parametrize("rho", [0, 0.5, 0.8])
def test_the_effective_size_of_an_autoregression_is_its_closed_form(rho):
    figures = chain_figures(autoregressive(rho, (4, 20_000)))
    assert figures["ess_bulk"] == pytest.approx(80_000 * (1 - rho) / (1 + rho), rel=0.1)


@pytest.mark.parametrize(
    "draws",
    [
        autoregressive(0.7, (4, 501)),
        np.exp(autoregressive(0.9, (3, 800))),
        np.round(autoregressive(0.5, (4, 400))),
        autoregressive(0.5, (4, 400)) * [[1], [1], [1], [3]] + [[0], [0.3], [0], [0]],
    ],
)
def test_the_figures_are_arvizs(draws):
    arviz = pytest.importorskip("arviz_stats.base").array_stats
    low, high = arviz.hdi(draws.ravel(), 0.94)
    expected = {
        "ess_bulk": arviz.ess(draws, method="bulk"),
        "ess_tail": arviz.ess(draws, method="tail", prob=(0.05, 0.95)),
        "r_hat": arviz.rhat(draws),
        "mcse_mean": arviz.mcse(draws, method="mean"),
        "hdi_low": low,
        "hdi_high": high,
    }
    assert chain_figures(draws) == pytest.approx(
        {k: float(x) for k, x in expected.items()}, rel=0.01
    )


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (0, None),
        (np.linspace(0, 0.2, 32), "drifting"),
        (np.array([0, 0, 0, 0.13])[:, None, None], "ensembles differ"),
    ],
)
def test_faults_too_small_for_r_hat_are_caught(fault, said):
    draws = np.random.default_rng(0).standard_normal((4, 64, 32)) + fault
    chains = SimpleNamespace(values=draws[..., None], log_density=0 * draws, walkers=256)
    convergence = assess(chains, ["a"], 1000)
    assert convergence.figures["a"]["r_hat"] < 1.01
    assert [said in problem for problem in convergence.problems] == [True] * bool(said)
