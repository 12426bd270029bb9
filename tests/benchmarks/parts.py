"""The parts of the whole benchmark: what each runs, and what it needs."""

from typing import NamedTuple

PEERS = "PEERS"
"""Among a script's arguments, the interpreter that has JAX, NumPyro, pyoperon or pyPESTO."""


class Run(NamedTuple):
    """One process. Of a part's runs, some are only in the quick benchmark or in the full one."""

    command: str
    needs: str = ""
    """Packages, and folders of `../shared/data` with a closing slash."""
    when: str = "always"


PARTS = {
    "glue": [
        Run("glue_study.py --turns 3", "spotpy catchments/", "quick"),
        Run("glue_study.py", "spotpy catchments/", "full"),
        Run(f"jax_scan.py --peer {PEERS}", "jax catchments/"),
        Run("whole_run.py", "spotpy catchments/"),
    ],
    "judging": [
        Run("judging.py exact leaf", "catchments/"),
        Run("judging.py alarms --sets 100", when="quick"),
        Run("judging.py alarms", when="full"),
    ],
    "models": [Run("models.py", "grsuite")],
    "ode": [Run("ode.py")],
    "arrays": [Run("arrays.py")],
    "sbml": [Run("sbml.py", "libsbml sbml/")],
    "petab": [
        Run("petab_problems.py suite likelihoods start", "libsbml petab/"),
        Run("sbml_solver.py", "libsbml roadrunner petab/"),
    ],
    "bayes": [
        Run(f"bayes.py rate --peer {PEERS}", "numpyro ode/"),
        Run(f"bayes.py process --peer {PEERS}", "numpyro ode/"),
        Run("bayes.py accuracy", "ode/", "full"),
        Run("bayes.py twenty", when="full"),
    ],
    "posteriors": [
        Run("posteriors.py --seeds 3", "../cases/ ode/", "quick"),
        Run("posteriors.py", "../cases/ ode/", "full"),
        Run("posteriors.py --further --seeds 10", "../cases/", "full"),
    ],
    "hierarchies": [
        Run("hierarchies.py phenobarbital non-centred", "dosing/", "quick"),
        Run("hierarchies.py phenobarbital --seeds 3", "dosing/", "full"),
        Run("hierarchies.py experiments centred"),
        Run("hierarchies.py scaling centred", when="full"),
        Run("hierarchies.py known --seeds 20", when="full"),
    ],
    "adaptive": [
        Run("adaptive.py --seeds 3 --brute-runs 1000000", "catchments/", "quick"),
        Run(
            "adaptive.py screened --runs 10000 --seeds 3 --brute-runs 200000",
            "catchments/",
            "quick",
        ),
        Run("adaptive_posteriors.py --seeds 2 --runs 10000", "../cases/ ode/", "quick"),
        Run("adaptive_posteriors.py", "../cases/ ode/", "full"),
        Run("adaptive.py", "catchments/", "full"),
        Run("adaptive.py screened --runs 10000", "catchments/", "full"),
    ],
    "surrogate": [
        Run("surrogate.py --seeds 2", "ode/ catchments/", "quick"),
        Run("surrogate.py", "ode/ catchments/", "full"),
        Run("surrogate.py --hard", "../cases/ ode/", "full"),
    ],
    "smoother": [
        Run("smoother.py linear groundwater modes size --seeds 3", when="quick"),
        Run("smoother.py linear groundwater modes size", when="full"),
    ],
    "optimise": [
        Run("calibration.py", "spotpy catchments/"),
        Run(f"best_fits.py easy --peer {PEERS}", "pypesto petab/"),
        Run("best_fits.py hard --seeds 3", "libsbml petab/", "full"),
    ],
    "sensitivity": [
        Run("sensitivity.py speed map", "SALib catchments/"),
        Run("sensitivity.py coverage", when="full"),
        Run("sensitivity.py tails --seeds 100", "catchments/", when="full"),
    ],
    "maps": [Run("maps.py"), Run("maps.py --rows 4", when="full")],
    "ols": [
        Run("ols.py speed", "statsmodels"),
        Run("ols.py accuracy", "statsmodels regression/"),
        Run("ols.py coverage clusters inverse", "statsmodels", "full"),
        Run("censored.py optimise 100 0.5 400", when="full"),
        Run("censored.py emcee 30 0.5 100", when="full"),
    ],
    "c45": [Run("c45.py numeric mixed small compile"), Run("c45.py deep million", when="full")],
    "layers": [
        Run("layers.py grid", "formulas/"),
        Run(f"layers.py grid --operon {PEERS}", "pyoperon formulas/"),
        Run("layers.py grid --further"),
        *(
            Run(f"layers.py {suite}", "formulas/", "full")
            for suite in ("noisy", "scattered", "nikuradse", "nelson")
        ),
    ],
    "tables": [Run("tables.py")],
    "sites": [Run("sites.py"), Run("sites.py --workers 2", when="full")],
    "long": [
        Run("long_studies.py overhead scaling"),
        Run("long_studies.py kills", when="full"),
    ],
    "survey": [Run("gaps.py", when="quick"), Run("gaps.py --full", when="full")],
}
