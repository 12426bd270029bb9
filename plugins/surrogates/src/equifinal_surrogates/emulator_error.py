"""Whether the `emulator` model's error drowns what the likelihood and the criteria tell apart."""

import numpy as np

from equifinal import Finding, Result, Workbench, effective_size, normalised, resampled

_SETS, _REPEATS = 20, 40
_LEAST_KEPT = 0.5


def emulator_error(result: Result, bench: Workbench) -> dict[str, Finding]:
    """Repeats sets that have weight. Each repeat has another of the emulator's errors."""
    findings, ensemble = {}, result.ensemble
    for number, problem in enumerate(bench.study.problems):
        weights = np.where(ensemble.structures == number, ensemble.weights, 0)
        if problem.model.name != "emulator" or not weights.any():
            continue
        values = ensemble.values(resampled(weights, _SETS), problem.space.names)
        runs = bench.evaluator(number)(values.repeat(_REPEATS, axis=0))
        logs = np.where(runs.accepted, runs.log_likelihood, -np.inf).reshape(_SETS, _REPEATS)
        kept = float(np.mean([effective_size(normalised(each)) for each in logs])) / _REPEATS
        finite = np.ma.masked_invalid(runs.log_likelihood.reshape(logs.shape))
        spread = float(np.median(finite.std(axis=1).filled(0)))
        rejected = float(np.mean(logs == -np.inf))
        effects = [f"moves the log-likelihood by {spread:.2g}"] * (spread > 0.1)
        effects += [f"rejects {rejected:.0%} of repeats of sets that passed"] * (rejected > 0.1)
        text = (
            "The emulator's error is large beside what this study can tell apart, however much "
            f"variance it explains: by itself it {' and '.join(effects)}. That is the cause of a "
            "small effective size, since runs get their weight by chance, and more emulated runs "
            'will not mend it. Use the model itself, with the "surrogate" sampler.'
        )
        name = "emulator_error" + f" of {problem.name}" * (len(bench.spaces) > 1)
        summary = {"log_likelihood_sd": spread, "rejected": rejected, "efficiency": kept}
        findings[name] = Finding(summary, text if kept < _LEAST_KEPT else "")
    return findings
