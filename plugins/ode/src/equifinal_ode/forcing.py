"""Columns as functions of time: tables of knots, with a row of `(time, value, slope)` for each."""

import numpy as np

from equifinal import Floats, InputError

from .experiments import Experiment


def knots(times: Floats, values: Floats, slopes: Floats | float = 0.0) -> Floats:
    return np.column_stack(np.broadcast_arrays(times, values, slopes))


def forcing_knots(experiment: Experiment, name: str, interpolated: bool) -> Floats:
    """A column that is held from each value to the next, or joins them with lines."""
    times, values = _readings(experiment, name)
    slopes = np.zeros(len(times))
    if interpolated:
        slopes[:-1] = np.diff(values) / np.diff(times)
    news = np.r_[True, (np.diff(values) != 0) | (slopes[1:] != 0)]
    return knots(times, values, slopes)[news]


def read_at(table: Floats, times: Floats) -> Floats:
    latest = np.maximum(np.searchsorted(table[:, 0], times, side="right") - 1, 0)
    since, value, slope = table[latest].T
    return value + slope * (times - since)


def _readings(experiment: Experiment, name: str) -> tuple[Floats, Floats]:
    """The distinct times at which the column has a value, and those values."""
    cells = experiment.column(name)
    experiment.refuse(np.isinf(cells), name, f"{name} must be finite.")
    given = ~np.isnan(cells)
    if not given.any():
        place = experiment.data.place(name, int(experiment.rows[0]))
        raise InputError(f"{name} has no value{experiment.within}.", place)
    times, first, which = np.unique(experiment.times[given], return_index=True, return_inverse=True)
    values, clashes = cells[given][first], np.zeros_like(given)
    clashes[given] = cells[given] != values[which]
    problem = (
        f"{name} has two values at one time{experiment.within}. Leave one blank, or, if the rows "
        'belong to different experiments, name their column in "experiments".'
    )
    experiment.refuse(clashes, name, problem)
    constant = given.sum() > 1 and (values == values[0]).all()
    if times[0] > experiment.start and not constant:
        problem = (
            f"{name} is first given at {times[0]:.15g}, and the model needs it from the start"
            f"{experiment.within}. Add a row that gives it at {experiment.start:.15g}."
        )
        experiment.refuse(given, name, problem)
    return times, values
