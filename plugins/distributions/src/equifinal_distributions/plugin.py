"""What this plugin offers, by import path."""

import equifinal


@equifinal.hookimpl
def equifinal_priors() -> dict[str, str]:
    return {
        "beta": "equifinal_distributions.families:Beta",
        "cauchy": "equifinal_distributions.families:Cauchy",
        "exponential": "equifinal_distributions.families:Exponential",
        "gamma": "equifinal_distributions.families:Gamma",
        "halfcauchy": "equifinal_distributions.families:HalfCauchy",
        "laplace": "equifinal_distributions.families:Laplace",
        "student-t": "equifinal_distributions.families:StudentT",
        "truncated-normal": "equifinal_distributions.families:TruncatedNormal",
        "triangular": "equifinal_distributions.piecewise:triangular",
        "tabulated": "equifinal_distributions.piecewise:tabulated",
        "mixture": "equifinal_distributions.mixture:Mixture",
        "scipy": "equifinal_distributions.from_scipy:from_scipy",
    }
