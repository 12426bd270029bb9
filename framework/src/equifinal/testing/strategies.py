"""Hypothesis strategies for what the host hands each kind of component.

Arrays are laid out as the host lays them out, and are read-only where the host's are.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import ArrayLike, NDArray

from .. import Direction, Floats, ModelData, Observations, ParameterSpace
from ._arrays import read_only

_PRIORS = (
    "uniform(0, 1)",
    "uniform(-300, -200)",
    "normal(5, 2)",
    "normal(0, 1, low=1, high=1.5)",
    "halfnormal(0.001)",
    "lognormal(0, 1)",
    "integer(1, 6)",
)
_EXTREMES = (0.0, -1.0, 1e-300, 1e150, -1e150, 1e300, -1e300)


@functools.cache
def _hundredths(low: float, high: float) -> st.SearchStrategy[float]:
    return st.integers(round(low * 100), round(high * 100)).map(lambda whole: whole / 100)


def variations(perfect: Floats, extreme: bool) -> Floats:
    """Runs that are shifted, scaled or noisy; and if `extreme`, so in every cell or in one."""
    size, cells = np.abs(perfect).mean() or 1, np.arange(len(perfect))
    errors = np.random.default_rng(len(perfect)).uniform(-size, size, (3, len(perfect)))
    changes = np.array([[-0.01], [0.01], [-0.5], [0.5], [3]])
    runs = [
        *perfect + changes * size,
        *perfect * (1 + changes),
        *perfect + errors * changes[[1, 3, 4]],
    ]
    for value in _EXTREMES * extreme:
        runs += [np.full(len(cells), value), np.where(cells == 1 % len(cells), value, perfect)]
    return read_only(runs)


@functools.lru_cache(256)
def _list(elements: st.SearchStrategy[Any], size: int) -> st.SearchStrategy[list[Any]]:
    return st.lists(elements, min_size=size, max_size=size)


def _tables(rows: st.SearchStrategy[Any], columns: int, most: int) -> st.SearchStrategy[Floats]:
    listed = st.lists(rows, min_size=1, max_size=most)
    return listed.map(lambda table: np.array(table, dtype=float).reshape(len(table), columns))


def parameter_sets(space: ParameterSpace, max_runs: int = 5) -> st.SearchStrategy[Floats]:
    """`(runs, len(space.names))` from the priors. They shrink to one run at the medians."""
    shares = st.integers(-499, 499).map(lambda step: 0.5 + step / 1000)
    tables = _tables(_list(shares, len(space.names)), len(space.names), max_runs)
    return tables.map(space.from_unit).map(lambda sets: sets[space.allowed(sets)]).filter(len)


def run_seeds(runs: int) -> st.SearchStrategy[NDArray[np.uint64]]:
    """One seed a run, for a stochastic model."""
    return _list(st.integers(0, 2**64 - 1), runs).map(lambda seeds: np.array(seeds, np.uint64))


@st.composite
def model_data(
    draw: st.DrawFn, inputs: Sequence[str] = (), labels: Sequence[str] = ()
) -> ModelData:
    """2 to 20 rows at the times 0, 1, 2, ..., with inputs from 0 to 20 and two labels."""
    rows = draw(st.integers(2, 20))
    return ModelData(
        read_only(np.arange(rows)),
        {name: read_only(draw(_list(_hundredths(0, 20), rows))) for name in inputs},
        {name: read_only(draw(_list(st.sampled_from("ab"), rows)), object) for name in labels},
    )


@st.composite
def observations(
    draw: st.DrawFn, columns: Sequence[str] = (), max_outputs: int = 1
) -> Observations:
    """3 to 12 cells an output, at times with a gap in their rows.

    The values are positive whole numbers, which suit nearly any measure, or else have any sign.
    """
    cells, outputs = draw(st.integers(3, 12)), draw(st.integers(1, max_outputs))
    numbers = _hundredths(-50, 50) if draw(st.booleans()) else st.integers(1, 50)
    rows = np.tile(np.arange(cells) + (np.arange(cells) > draw(st.integers(0, 11))), outputs)
    return Observations(
        values=read_only(draw(_list(numbers, len(rows)))),
        rows=read_only(rows, np.int64),
        times=read_only(rows),
        outputs=read_only(np.arange(outputs).repeat(cells), np.int64),
        output_names=("y", *(f"y{number}" for number in range(2, outputs + 1))),
        columns={name: read_only(draw(_list(_hundredths(0.1, 5), len(rows)))) for name in columns},
    )


def simulations(
    perfect: ArrayLike, max_runs: int = 4, extreme: bool = False
) -> st.SearchStrategy[Floats]:
    """Finite `(runs, observations)`: the `perfect` run, scaled, shifted or with errors.

    With `extreme`, some runs are zero, negative, tiny or huge.
    """
    runs = variations(np.asarray(perfect, float), extreme).tolist()
    return st.lists(st.sampled_from(runs), min_size=1, max_size=max_runs).map(read_only)


def directions() -> st.SearchStrategy[Direction]:
    """Higher, lower, or a target."""
    return st.sampled_from(["higher", "lower", 0.0, 1.0])


def score_tables(measures: int = 1, max_runs: int = 25) -> st.SearchStrategy[Floats]:
    """`(runs, measures)` for a criterion, with ties, infinite scores, and NaN for failed runs."""
    scores = st.one_of(
        st.integers(-2, 2),
        _hundredths(0, 1),
        _hundredths(-100, 100),
        st.sampled_from([1e6, -1e6, 1e300, -1e300, np.inf, -np.inf]),
    )
    row = _list(scores, measures)
    rows = st.builds(lambda x, die: x if die < 5 else [np.nan] * measures, row, st.integers(0, 5))
    return _tables(rows, measures, max_runs)


@st.composite
def parameter_spaces(draw: st.DrawFn) -> ParameterSpace:
    """For a sampler: 1 to 3 priors, bounded, unbounded or whole, and at times a constraint."""
    priors = dict(zip("abc", draw(st.lists(st.sampled_from(_PRIORS), min_size=1)), strict=False))
    if not draw(st.booleans()):
        return ParameterSpace(priors)
    limit = ParameterSpace(priors).priors["a"].quantile(0.7)
    return ParameterSpace(priors, constraints=[f"a <= {limit:.6g}"])


@st.composite
def training_tables(draw: st.DrawFn, classes: int = 0) -> tuple[Floats, NDArray[Any]]:
    """`(X, y)` for a learner: 20 to 40 positive rows near a plane, cut into `classes` if any."""
    rows, columns = draw(st.integers(20, 40)), draw(st.integers(1, 3))
    slopes, noise = draw(_list(st.integers(-3, 3), columns)), draw(_hundredths(0.05, 2))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    X = rng.uniform(1, 5, (rows, columns)).round(2)
    y = (60 + X @ slopes + rng.normal(0, noise, rows)).round(3)
    return X, y.argsort().argsort() * classes // rows if classes else y
