"""What a model promises: parameter sets in, simulated series out."""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, runtime_checkable

import attrs
from numpy.typing import NDArray

from .._arrays import Floats, Ints
from .._priors.space import element_names


@attrs.frozen
class Parameter:
    """A parameter of a model or a measure.

    `prior` is the default, written as in a study file; a number fixes the parameter. `low` and
    `high` bound the values that mean anything, and a study whose prior passes them is refused.
    """

    name: str
    prior: str | float | None = None
    unit: str = ""
    meaning: str = ""
    low: float = float("-inf")
    high: float = float("inf")
    like: str = ""
    """A name in the study whose prior it takes if it has none of its own: "k" for "k_site1"."""
    size: int | None = None
    """If it is a vector: how many elements, `name[0]` onwards, each with a column of its own."""

    @property
    def columns(self) -> list[str]:
        return element_names(self.name, self.size)


@attrs.frozen
class StudyNames:
    """The names in a study, for a model or a measure whose own names depend on them."""

    parameters: tuple[str, ...] = ()
    """Those that the study gives a prior or a value."""
    whole: frozenset[str] = frozenset()
    """The parameters that take whole numbers only."""
    observed: tuple[str, ...] = ()
    """The outputs that the study maps to columns. If there are none, columns match by name."""
    columns: tuple[str, ...] = ()
    """The names that can be inputs: the table's columns, and the study's names for them."""
    time: str | None = None
    """The name of the time column, if there is one."""
    levels: Callable[[str], tuple[str, ...]] = attrs.field(default=lambda column: (), eq=False)
    """The distinct texts in a column, in the order in which they first appear."""
    offered: tuple[str, ...] = ()
    """The columns of those tables of observations that map none: equal names are observed."""
    unobserved: bool = attrs.field(default=False, kw_only=True)
    """Whether no measure needs observations, so that an output need not be matched with any."""
    dataless: bool = attrs.field(default=False, kw_only=True)
    """Whether the study has no `[data]`, and so a single row with no time."""
    find: Callable[[str], str | None] = attrs.field(default=lambda name: None, eq=False)
    """As `Table.find`, which knows a name that the file has in an undeclared code page."""
    sizes: Mapping[str, int] = attrs.field(factory=dict, hash=False)
    """Those of the parameters that the study makes vectors."""
    fixed: Mapping[str, float] = attrs.field(factory=dict, hash=False, kw_only=True)
    """The parameters that have one value in every run."""
    wanted: tuple[str, ...] = ()
    """The measures' `free_names`. A model adds to its outputs any of these that it computes."""
    beside: tuple[str, ...] = ()
    """The columns that stand beside the observations, which only measures can read."""
    outputs: tuple[str, ...] = ()
    """For a measure: those of the models, once they are resolved."""
    stored: bool = False
    """Whether the `columns` are a result's own, and so spelt as its model read them."""

    def has_column(self, name: str) -> bool:
        """Whether `name` can be read from the table, whatever its case, spaces and underscores."""
        found = not name.isascii() and self.find(name) in self.columns
        return found or _letters(name) in map(_letters, self.columns)


def _letters(name: str) -> str:
    return "".join(name.replace("_", " ").split()).casefold()


def numbered_row(name: str, row: int) -> str:
    return f'"{name}", row {row + 1}'


@attrs.frozen(eq=False)
class ModelData:
    """What a model is bound to. Every array has one entry a row, and is read-only."""

    times: Floats
    """The time column's numbers, or days since the earliest for dates, or else 0, 1, 2, ..."""
    inputs: Mapping[str, Floats] = attrs.field(factory=dict)
    labels: Mapping[str, NDArray[Any]] = attrs.field(factory=dict)
    """The text columns that the model names in `labels`."""
    dated: bool = False
    """Whether the time column holds dates, so that `times` is in days."""
    place: Callable[[str, int], str] = numbered_row
    """Where an input's cell stands in the user's file: the `place` of an `InputError`."""
    start: float = attrs.Factory(lambda self: float(self.times.min()), takes_self=True)
    """The earliest time of the study's own data, which a prediction at other times keeps."""
    dates: NDArray[Any] | None = None
    """The dates themselves, if the times are dates."""
    timed: bool = True
    """False if the table has no time column, so that `times` merely numbers its rows."""
    matched: bool = False
    """Whether observations in other tables were put on these rows by their times and labels."""
    utc_offsets: Ints | None = None
    """If the `dates` have a zone: the seconds by which each is ahead of UTC."""
    interval: str | None = None
    """What each date names, if no instant: "day", "week", "month", "year" or pandas' frequency."""

    @property
    def rows(self) -> int:
        return len(self.times)


@attrs.frozen(eq=False)
class Simulation:
    """Simulated values, with the reason for each failed run by its position in the batch."""

    values: Floats
    failures: Mapping[int, str] = attrs.field(factory=dict)


Simulator: TypeAlias = Callable[..., Floats | Simulation]
"""Maps `(runs, parameters)` to `(runs, rows, outputs)`; that of a stochastic model also gets
one `uint64` seed a run. The values of a failed run are NaN."""


@runtime_checkable
class SteppingSimulator(Protocol):
    """A simulator that can pause, so that bounds for any number of runs need little memory."""

    def __call__(self, parameters: Floats, /) -> Floats | Simulation: ...

    def start(self, parameters: Floats, /) -> Callable[[int], Floats]:
        """A function that simulates the next so many rows, exactly as one whole call would."""


class Model(Protocol):
    """Maps parameter sets to series. A run's values never depend on the rest of its batch."""

    @property
    @abstractmethod
    def parameters(self) -> Sequence[Parameter]:
        """The columns of the array that the simulator gets, in order."""

    @property
    @abstractmethod
    def outputs(self) -> Sequence[str]:
        """The last axis of the array that the simulator returns, in order."""

    @property
    def axes(self) -> Mapping[str, Mapping[str, Sequence[Any]]]:
        """For an output that is an array in each row: the labels along each of its named axes.

        Its elements, in C order, take its place in the simulator's array. Each is an output with a
        name such as `cases[young]`, and one measure scores them all.
        """
        return {}

    @property
    def inputs(self) -> Sequence[str]:
        """The numeric columns that it reads."""
        return ()

    @property
    def sparse_inputs(self) -> Sequence[str]:
        """The inputs that may have gaps (NaN). The host refuses a gap in any other."""
        return ()

    @property
    def labels(self) -> Sequence[str]:
        """The text columns that it reads, such as the name of each row's experiment."""
        return ()

    @property
    def timing(self) -> Literal["steps", "rows", "any"]:
        """What it needs of the times.

        `"steps"`: one step a row, so they rise evenly. `"rows"`: it can be evaluated only on its
        rows. `"any"`: at any times, in any order, with repeats.
        """
        return "rows"

    @property
    def stochastic(self) -> bool:
        """Whether it draws random numbers, from the seeds that its simulator then gets."""
        return False

    @property
    def batched(self) -> bool:
        """Whether many runs at once cost less than one at a time."""
        return True

    @property
    def compiled(self) -> bool:
        """Whether its simulator is quick, thread-safe, and releases the GIL.

        It then runs on threads rather than processes, and kept runs are repeated for the bounds
        rather than stored.
        """
        return False

    @property
    def files(self) -> Sequence[Path]:
        """Files that decide its values, besides its `Path` options. A change forbids resuming."""
        return ()

    def ranges(self, data: ModelData) -> Mapping[str, tuple[float, float]]:
        """The least and the most that an input or an output can be, on rows like these.

        The host refuses data outside them, and cautions on bounds that pass them.
        """
        return {}

    def notes(self, data: ModelData) -> Sequence[str]:
        """What it assumed of this data that the user should know, in sentences for the summary."""
        return ()

    def periods(self, data: ModelData) -> Ints | None:
        """If it begins anew within an experiment, as at a reset: each row's period, from 1."""
        return None

    def independent_groups(self, data: ModelData) -> tuple[Ints, Mapping[str, int]] | None:
        """If it has groups of rows: each row's group, from 0, and by name the group of each
        parameter that changes no other group's rows. A failed run need then be NaN only in all
        the rows of each group that failed."""
        return None

    def resolve(self, names: StudyNames) -> "Model":
        """The model as it stands in this study. The host reads all else from the one returned.

        A class that only ever resolves to another needs no other member, and no base class.
        """
        return self

    @abstractmethod
    def bind(self, data: ModelData) -> Simulator:
        """Prepare once for this data. The host calls it again in each worker process."""


class ScalableModel(Model, Protocol):
    """A model that can give each run of a batch its own multiples of the inputs.

    Uncertain inputs then cost it little. Any other model is bound anew for each run.
    """

    @abstractmethod
    def bind_scaled(self, data: ModelData, inputs: Sequence[str]) -> Simulator:
        """Like `bind`, but the simulator takes the keyword `factors`, which maps each of these
        `inputs` to an array `(rows, runs)` that multiplies it.

        If the simulator can pause, each stretch takes the `factors` of its own rows.
        """


def elements(model: Model, output: str) -> list[str]:
    """The names of an output's elements, in C order. One with no axes is its own only element."""
    labels = itertools.product(*(map(str, x) for x in model.axes.get(output, {}).values()))
    return [f"{output}[{','.join(x)}]" if x else output for x in labels]
