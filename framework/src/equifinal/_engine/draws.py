"""Checking a sampler's answer, so that each fault is named with its remedy."""

import numbers
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from .._arrays import Ints
from .._components import Used
from .._contracts.sampler import Draws, Sampler
from .._errors import PluginError
from .._results.ensemble import Ensemble
from .._results.summary import as_json
from .._returned import checked_array


def checked_draws(draws: Any, sampler: Used[Sampler], runs: int) -> Draws:
    """With a log-ratio for each id, and plain values in the other fields."""
    if not isinstance(draws, Draws):
        raise PluginError(f"{sampler} returned {draws!r:.60}; it must return equifinal.Draws.")
    ids = _ids(draws.ids, sampler, runs)
    log_ratio = 0.0 if sampler.component.ratio == "none" else draws.log_ratio
    log_ratio = np.full(len(ids), log_ratio) if np.ndim(log_ratio) == 0 else log_ratio
    return Draws(
        ids,
        checked_array(log_ratio, ids.shape, sampler, "a log_ratio for each id"),
        _chains(draws.chains, len(ids), sampler),
        _effective_size(draws, sampler),
        _problems(draws.problems, sampler),
        _plain("diagnostics", draws.diagnostics, sampler),
        _parameter_diagnostics(draws.parameter_diagnostics, sampler),
    )


def with_usable_ratios(ensemble: Ensemble, sampler: Used[Sampler]) -> Ensemble:
    """Minus the log of the target is +inf where the target is 0. Such a draw has no weight."""
    unusable = ~(ensemble.log_ratio < np.inf)
    if not unusable.any():
        return ensemble
    for draw in np.flatnonzero(
        unusable & ensemble.behavioural & (ensemble.log_likelihood > -np.inf)
    ):
        raise PluginError(
            f"{sampler} returned a log_ratio of {ensemble.log_ratio[draw]} for run "
            f"{ensemble.run_ids[draw]}, which is accepted and has a likelihood; it must be a "
            "number or -inf."
        )
    return attrs.evolve(ensemble, log_ratio=np.where(unusable, -np.inf, ensemble.log_ratio))


def _ids(returned: Any, sampler: Used[Sampler], runs: int) -> Ints:
    try:
        ids = np.asarray(returned)
    except ValueError:
        fault = "ids in parts of different lengths. Join them with numpy.concatenate"
    else:
        if ids.ndim != 1:
            fault = f"ids of shape {ids.shape}. They must be (draws,), with any chains end to end"
        elif not len(ids):
            fault = "no ids. If no run is accepted, return rejected ones"
        elif ids.dtype.kind not in "iu":
            fault = f"ids of type {ids.dtype}. They must be the integers that `evaluate` gave it"
        elif len(unknown := ids[(ids < 0) | (ids >= runs)]):
            fault = f"the id {unknown[0]}, which is none of the {runs:,} that `evaluate` gave it"
        else:
            return ids.astype(np.int64)
    raise PluginError(f"{sampler} returned {fault}.")


def _chains(chains: Any, draws: int, sampler: Used[Sampler]) -> int:
    if not isinstance(chains, numbers.Integral) or int(chains) < 0:
        raise PluginError(f"{sampler} returned chains = {chains!r:.60}; it must be their number.")
    if (count := int(chains)) and draws % count:
        raise PluginError(
            f"{sampler} returned {draws:,} ids, which are not {count:,} chains of one length."
        )
    return count


def _effective_size(draws: Draws, sampler: Used[Sampler]) -> float | None:
    if draws.effective_size is None:
        if draws.chains:
            raise PluginError(
                f"{sampler} returned chains without their effective_size, the smallest bulk "
                "effective size of any parameter."
            )
        return None
    size = checked_array(draws.effective_size, (), sampler, "one number as effective_size")
    # Chains that never move have no effective size, and must not pass for converged.
    return float(size) if np.isfinite(size) else 0.0


def _problems(problems: Any, sampler: Used[Sampler]) -> list[str]:
    if not isinstance(problems, list | tuple) or not all(isinstance(x, str) for x in problems):
        raise PluginError(
            f"{sampler} returned problems = {problems!r:.60}; it must be a list of sentences."
        )
    return list(problems)


def _parameter_diagnostics(returned: Any, sampler: Used[Sampler]) -> dict[str, Any]:
    by_name = _plain("parameter_diagnostics", returned, sampler)
    if not all(isinstance(figures, dict) for figures in by_name.values()):
        raise PluginError(
            f"{sampler} returned parameter_diagnostics = {by_name!r:.60}; it must have the form "
            '{parameter: {"r_hat": 1.01}}.'
        )
    return by_name


def _plain(field: str, returned: Any, sampler: Used[Sampler]) -> dict[str, Any]:
    if not isinstance(returned, Mapping):
        raise PluginError(f"{sampler} returned {field} = {returned!r:.60}; it must be a dict.")
    plain: dict[str, Any] = {}
    for key, value in returned.items():
        try:
            plain |= as_json({key: value})
        except TypeError as error:
            raise PluginError(
                f"{sampler} returned {field}[{key!r}] = {value!r:.60}, which JSON cannot hold."
            ) from error
    return plain
