"""What samplers that learn from their runs read off the evaluations so far."""

import math
from collections.abc import Mapping

import attrs
import numpy as np
from scipy.special import logsumexp

from equifinal import Bools, Direction, Evaluation, Floats, merit

MAX_RUNS = 10_000_000

_LARGEST = 1e300


def joined(earlier: Evaluation, later: Evaluation) -> Evaluation:
    pairs = zip(attrs.astuple(earlier), attrs.astuple(later), strict=True)
    return Evaluation(*(np.concatenate(pair) for pair in pairs if pair[0] is not None))


def log_target(runs: Evaluation) -> Floats:
    """log(likelihood x accepted)."""
    return np.where(runs.accepted, runs.log_likelihood, -np.inf)


def shortfalls(runs: Evaluation, directions: Mapping[str, Direction]) -> Floats:
    """How far each run is from having any weight, in several columns, each on its own scale.

    A criterion gives one column. A likelihood of zero shows no way out, so for such runs each
    score gives one too. All are finite, 0 for a run with weight, and meaningless for a failed one.
    """
    unlikely: Bools = ~runs.failed & (runs.log_likelihood == -np.inf)
    columns = list(-runs.margins.T)
    for scores, direction in zip(runs.scores.T, directions.values(), strict=True):
        merits = np.nan_to_num(merit(scores, direction)).clip(-_LARGEST, _LARGEST)
        best = merits.max(where=~runs.failed, initial=-_LARGEST)
        columns.append(np.where(unlikely, best - merits, 0))
    return np.column_stack(columns).clip(0, _LARGEST)


def plain_runs(log_ratio: Floats, runs: Evaluation) -> float:
    """How many draws from the prior would have the effective size that these weighted ones have."""
    has_weight = log_target(runs) > -np.inf
    log_ratio, logs = log_ratio[has_weight], runs.log_likelihood[has_weight]
    logs = np.maximum(logs - logs.max(), -_LARGEST)
    gain = float(logsumexp(log_ratio + 2 * logs) - logsumexp(2 * (log_ratio + logs)))
    return len(runs.ids) * math.exp(min(gain, 600))
