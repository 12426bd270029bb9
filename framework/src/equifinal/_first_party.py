"""The names in Equifinal's own plugins, so that a missing one can be pointed to."""

from collections.abc import Collection

#: By plugin and kind. A "name" is one in the plugin's package that is also `equifinal.NAME`.
FIRST_PARTY: dict[str, dict[str, str]] = {
    "c45": {"learner": "c45", "example": "sediment"},
    "dask": {"executor": "dask"},
    "distributions": {
        "prior": "beta cauchy exponential gamma halfcauchy laplace mixture scipy student-t "
        "tabulated triangular truncated-normal"
    },
    "equations": {"model": "equations"},
    "external": {"model": "external", "example": "external"},
    "fit": {"command": "fit", "name": "fit Storable seeded level_name are_dates typed_value"},
    "glue": {
        "sampler": "monte-carlo latin-hypercube sobol design grid adaptive screened",
        "measure": "nse log-nse kge kge-2012 rmse mae bias inverse-variance csi "
        "limits range mean total rate monotone",
        "criterion": "threshold best-fraction best-count limits pareto",
        "model": "input-error inadequacy",
        "transform": "log sqrt inverse",
        "example": "three-ways",
        "name": "log_skill log_inverse_error Mixture pareto_tail shares_and_log_total",
    },
    "hydro": {
        "model": "hymod gr4j hbv topmodel",
        "measure": "runoff-ratio baseflow-index flow-duration-slope peaks",
        "function": "oudin hargreaves cfs_to_mm m3s_to_mm",
        "example": "catchment rejected flood",
    },
    "layers": {"learner": "layers", "example": "curves"},
    "maps": {"name": "maps"},
    "mcmc": {
        "sampler": "emcee",
        "measure": "gaussian lognormal student-t skewed-student-t laplace ar1 poisson "
        "negative-binomial",
    },
    "ode": {"model": "ode", "example": "spring sir"},
    "ols": {"learner": "ols", "example": "intervals"},
    "optimise": {
        "sampler": "optimise least-squares cma-es dds sce-ua nsga-ii",
        "analysis": "profiles",
    },
    "report": {"hook": "equifinal_sections", "name": "Section shortened uncollected"},
    "revise": {
        "command": "revise predict compare",
        "hook": "equifinal_comparisons equifinal_comparison_rows",
        "name": "revise predict compare Comparison Estimate series_of untrusted_code",
    },
    "sbml": {"model": "sbml", "command": "import"},
    "sensitivity": {
        "sampler": "sobol-indices morris",
        "measure": "average",
        "analysis": "pawn indices",
    },
    "sites": {"name": "run_each Sites"},
    "statistics": {"study-section": "statistics"},
    "surrogates": {
        "model": "emulator",
        "learner": "gaussian-process polynomial",
        "sampler": "surrogate ensemble-smoother",
        "study-section": "learners",
    },
    "tables": {
        "hook": "equifinal_functions equifinal_readers equifinal_table_checks",
        "name": "is_limit read_table Table TableLayout Data ObservationTable TableUse"
        " ForcingTable Conventions Interpretation",
        "study-section": "forcing observations",
    },
}
#: What each depends on. pip must be given these too, since they are on no package index.
NEEDS = {
    "c45": "fit kernels report",
    "equations": "kernels",
    "external": "tables",
    "fit": "tables",
    "glue": "distributions",
    "hydro": "equations glue kernels tables",
    "layers": "fit kernels report",
    "mcmc": "glue optimise",
    "ode": "equations tables",
    "ols": "fit kernels report",
    "revise": "tables",
    "sbml": "ode",
    "sensitivity": "statistics",
    "sites": "report tables",
    "surrogates": "fit glue optimise revise",
}


def provider(kind: str | None, name: str) -> str | None:
    """The plugin that has something of this name, and of this kind if one is given."""
    for plugin, kinds in FIRST_PARTY.items():
        if any(name in names.split() for each, names in kinds.items() if kind in (None, each)):
            return plugin
    return None


def install_advice(kind: str | None, name: str, installed: Collection[str] = ()) -> str | None:
    """How to get the component called `name`, if a plugin that is not installed has it."""
    if (plugin := provider(kind, name)) and plugin not in installed:
        return f'It comes with the "{plugin}" plugin. {how_to_install(plugin)}'
    return None


def how_to_install(plugin: str = "NAME") -> str:
    plugins = [plugin]
    for each in plugins:
        plugins += [need for need in NEEDS.get(each, "").split() if need not in plugins]
    folders = " ".join(f"./plugins/{name}" for name in plugins)
    return f"In a checkout, run `pip install {folders}`, or `pip install .` for all."
