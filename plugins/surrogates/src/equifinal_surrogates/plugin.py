"""What this plugin offers, by import path."""

import equifinal

EQUIFINAL_REQUIRES = ("fit", "glue", "optimise", "revise", "tables")


@equifinal.hookimpl
def equifinal_learners() -> dict[str, str]:
    return {
        "gaussian-process": "equifinal_surrogates.gaussian_process:GaussianProcess",
        "polynomial": "equifinal_surrogates.polynomial:Polynomial",
    }


@equifinal.hookimpl
def equifinal_samplers() -> dict[str, str]:
    return {
        "surrogate": "equifinal_surrogates.sampling.sampler:SurrogateSampler",
        "ensemble-smoother": "equifinal_surrogates.smoother:EnsembleSmoother",
    }


@equifinal.hookimpl
def equifinal_models() -> dict[str, str]:
    return {"emulator": "equifinal_surrogates.emulator:Emulator"}


@equifinal.hookimpl
def equifinal_analyses() -> dict[str, str]:
    return {
        "learners": "equifinal_surrogates.fitting:fit_surrogates",
        "emulator_error": "equifinal_surrogates.emulator_error:emulator_error",
    }


@equifinal.hookimpl(optionalhook=True)
def equifinal_sections() -> dict[str, str]:
    return {"learners": "equifinal_surrogates.sections:learners"}


@equifinal.hookimpl
def equifinal_study_sections() -> dict[str, str]:
    return {"learners": "equifinal_surrogates.specification:Surrogate"}
