"""Columns as functions of time: tables of knots, with a row of `(time, value, slope)` for each."""

import numpy as np

from equifinal import Floats, InputError

from .experiments import Experiment


def knots(times: Floats, values: Floats | float, slopes: Floats | float = 0.0) -> Floats:
    table = np.empty((*times.shape, 3))
    table[..., 0], table[..., 1], table[..., 2] = times, values, slopes
    return table


def in_time_order(table: Floats) -> Floats:
    """Each run's knots, of `(runs, knots, 3)`. Those at one time keep their order."""
    return table[np.arange(len(table))[:, None], table[:, :, 0].argsort(kind="stable")]


def forcing_knots(experiment: Experiment, name: str, interpolated: bool) -> Floats:
    """A column that is held from each value to the next, or joins them with lines.

    Before the start, it has the value that it has then.
    """
    readings = _joined(*_readings(experiment, name), interpolated)
    later = readings[readings[:, 0] > experiment.start, 0]
    times = np.unique(np.r_[experiment.origin, experiment.start, later])
    table = _joined(times, read_at(readings, np.maximum(times, experiment.start)), interpolated)
    _, values, slopes = table.T
    return table[np.r_[True, (np.diff(values) != 0) | (slopes[1:] != 0)]]


def read_at(table: Floats, times: Floats) -> Floats:
    latest = np.maximum(np.searchsorted(table[:, 0], times, side="right") - 1, 0)
    since, value, slope = table[latest].T
    return value + slope * (times - since)


def _joined(times: Floats, values: Floats, interpolated: bool) -> Floats:
    return knots(times, values, np.r_[np.diff(values) / np.diff(times), 0] if interpolated else 0)


def _readings(experiment: Experiment, name: str) -> tuple[Floats, Floats]:
    """The distinct times at which the column has a value, and those values.

    Other periods on the same time axis lend theirs, for times at which this one has none.
    """
    own, data = experiment.column(name), experiment.data
    experiment.refuse(np.isinf(own), name, f"{name} must be finite.")
    rows = np.r_[experiment.rows, experiment.time_axis[::-1]]
    rows = rows[np.isfinite(data.inputs[name][rows])]
    if not len(rows):
        experiment.refuse(0, name, f"{name} has no value{experiment.within}.")
    times, first = np.unique(data.times[rows], return_index=True)
    values, given = data.inputs[name][rows[first]], ~np.isnan(own)
    problem = (
        f"{name} has two values at one time{experiment.within}. Leave one blank, or, if the rows "
        'belong to different experiments, name their column in "experiments".'
    )
    clashes = own != read_at(knots(times, values), experiment.times)
    experiment.refuse(given & clashes, name, problem)
    throughout = len(np.unique(rows)) > 1 or rows[0] == experiment.time_axis.min()
    constant = throughout and (values == values[0]).all()
    if times[0] > experiment.start and not constant:
        raise InputError(
            f"{name} is first given at {times[0]:.15g}, and the model needs it from the start"
            f"{experiment.within}. Add a row that gives it at {experiment.start:.15g}.",
            data.place(name, int(rows[first[0]])),
        )
    return times, values
