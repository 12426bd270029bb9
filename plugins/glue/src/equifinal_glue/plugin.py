"""What this plugin offers, by import path."""

import equifinal


@equifinal.hookimpl
def equifinal_samplers() -> dict[str, str]:
    return {
        "monte-carlo": "equifinal_glue.samplers:MonteCarlo",
        "latin-hypercube": "equifinal_glue.samplers:LatinHypercube",
        "sobol": "equifinal_glue.samplers:Sobol",
        "design": "equifinal_glue.design:Design",
    }


@equifinal.hookimpl
def equifinal_measures() -> dict[str, str]:
    return {
        "nse": "equifinal_glue.efficiencies:NashSutcliffe",
        "log-nse": "equifinal_glue.efficiencies:LogNashSutcliffe",
        "kge": "equifinal_glue.efficiencies:KlingGupta",
        "kge-2012": "equifinal_glue.efficiencies:KlingGupta2012",
        "rmse": "equifinal_glue.error_measures:RootMeanSquareError",
        "mae": "equifinal_glue.error_measures:MeanAbsoluteError",
        "bias": "equifinal_glue.error_measures:PercentBias",
        "inverse-variance": "equifinal_glue.error_measures:InverseVariance",
    }


@equifinal.hookimpl
def equifinal_criteria() -> dict[str, str]:
    return {
        "threshold": "equifinal_glue.criteria:Threshold",
        "best-fraction": "equifinal_glue.criteria:BestFraction",
        "best-count": "equifinal_glue.criteria:BestCount",
    }
