"""The rules for models."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from .. import Floats, Ints
from .._components import use
from .._contracts.model import Model, ModelData, Simulation, SteppingSimulator, StudyNames
from .._study.parameters import with_parameters
from . import strategies
from ._arrays import TOLERANCE, expect_same, read_only, shaped
from ._example import Example
from ._parallel import THREADS, WorkerCopy, expect_same_on_threads
from ._parameters import Parameters, expect_distinct, expect_sound, settings_of
from ._rule import Breach, Inapplicable, expect, given, may_refuse, only_if
from ._search import examples_of, for_all

_ROWS = 24
_CASES = 10
_CROWD = 150
"""More runs than a model is likely to vectorise together."""
_AWKWARD = (0.0, -1.0, -1000.0, 1000.0)
"""Nothing larger, since a model's time may grow with a parameter."""

Seeds = NDArray[np.uint64] | None


class Bound:
    """A model bound to data, and called as the host calls it."""

    def __init__(self, model: Model, data: ModelData) -> None:
        self.model, self.data = model, data
        with may_refuse():
            self.simulator = model.bind(data)

    def raw(self, parameters: Floats, seeds: Seeds = None) -> Simulation:
        """Neither the arguments nor the result are copied."""
        returned = self.simulator(parameters, *[seeds] * self.model.stochastic)
        simulation = returned if isinstance(returned, Simulation) else Simulation(returned)
        shape = len(parameters), self.data.rows, len(self.model.outputs)
        values = shaped(simulation.values, shape, "(runs, rows, outputs)")
        return Simulation(values, simulation.failures)

    def __call__(self, parameters: Floats, seeds: Seeds = None, runs: Any = slice(None)) -> Floats:
        picked = None if seeds is None else seeds[runs].copy()
        return self.raw(parameters[runs].copy(), picked).values.copy()


class ModelTrial:
    """A model as it would stand in a study of its example."""

    def __init__(self, example: Example) -> None:
        self.example = example
        used = use("model", example.component, Path())
        names = StudyNames(
            observed=example.outputs,
            columns=tuple(example.data),
            time="t",
            wanted=("a name that only a measure knows",),
            levels=lambda column: tuple(dict.fromkeys(map(str, example.data[column]))),
        )
        names = with_parameters(names, settings_of(example.parameters))
        with may_refuse():
            self.model: Model = used.resolved(names).component
        self.copy = WorkerCopy(self.model)

    @functools.cached_property
    def parameters(self) -> Parameters:
        return Parameters(self.model.parameters, self.example.parameters)

    @functools.cached_property
    def data(self) -> ModelData:
        columns, rng = self.example.data, np.random.default_rng(0)
        rows = len(next(iter(columns.values()), range(_ROWS)))
        halves = np.where(np.arange(rows) < rows / 2, "a", "b").tolist()
        return ModelData(
            read_only(columns.get("t", range(rows))),
            {x: read_only(columns.get(x, rng.gamma(2, 2, rows))) for x in self.model.inputs},
            {x: read_only(columns.get(x, halves), object) for x in self.model.labels},
        )

    @functools.cached_property
    def bound(self) -> Bound:
        return Bound(self.model, self.data)

    @functools.cached_property
    def groups(self) -> Ints:
        """Each row's. A model that declares none has one."""
        declared = self.model.independent_groups(self.data)
        return np.asarray(declared[0]) if declared else np.zeros(self.data.rows, np.int64)

    def batch(self, runs: int, seed: int = 0) -> dict[str, Any]:
        seeds = np.random.default_rng(seed).integers(2**64, size=runs, dtype=np.uint64)
        parameters = {"parameters": self.parameters.typical(runs, seed)}
        return parameters | ({"seeds": seeds} if self.model.stochastic else {})

    def batches(self, count: int = _CASES, **more: Iterable[Any]) -> Iterator[dict[str, Any]]:
        """Of one to five runs from anywhere in the priors, each with the next of any `more`."""
        rng, sampled = np.random.default_rng(0), len(self.parameters.space.names)
        for number, *others in zip(range(count), *more.values(), strict=False):
            sets = self.parameters.at(rng.uniform(0.001, 0.999, (number % 5 + 1, sampled)))
            batch = self.batch(len(sets), number) | {"parameters": sets}
            yield batch | dict(zip(more, others, strict=True))


def declarations(trial: ModelTrial) -> None:
    """It has an output, its names are distinct, no vector or axis is empty, and each default prior
    lies in its range."""
    model = trial.model
    expect(model.outputs, "It has no outputs.", model.outputs, "at least one name")
    for output, axes in model.axes.items():
        expect(all(map(len, axes.values())), f'An axis of "{output}" is empty.', axes, "labels")
    expect_distinct("outputs", model.outputs)
    expect_distinct("inputs", [*model.inputs, *model.labels])
    expect_sound(model.parameters)


def shape(trial: ModelTrial) -> None:
    """It returns `(runs, rows, outputs)`, for any number of runs and rows."""
    made_up = strategies.model_data(trial.model.inputs, trial.model.labels)
    tables = [trial.data] * _CASES if trial.example.data else examples_of(made_up, _CASES)
    for_all(trial.batches(data=tables), lambda data, **batch: Bound(trial.model, data)(**batch))


def some_run_succeeds(trial: ModelTrial) -> None:
    """Each output has a finite value in some run from the middle of the priors."""
    with given(**trial.batch(8)):
        simulation = trial.bound.raw(**trial.batch(8))
        for column in np.flatnonzero(~np.isfinite(simulation.values).any(axis=(0, 1))).tolist():
            reason = next(iter(simulation.failures.values()), "no finite value")
            problem = f'No run gave "{trial.model.outputs[column]}" a value.'
            raise Breach(problem, reason, "finite values")


def ranges(trial: ModelTrial) -> None:
    """Each of its `ranges` is that of an input or an output, and its runs keep within them."""
    model, declared = trial.model, trial.model.ranges(trial.data)
    only_if(declared, "it declares no ranges")
    for name, (low, high) in declared.items():
        if name not in (*model.inputs, *model.outputs, *model.axes) or not low < high:
            wanted = "the name of an input or an output, with (low, high)"
            raise Breach("A range is not sound.", {name: (low, high)}, wanted)
    with given(**(batch := trial.batch(8))):
        for name, values in zip(model.outputs, trial.bound(**batch).T, strict=True):
            low, high = declared.get(name, declared.get(name.split("[")[0], (-np.inf, np.inf)))
            for value in values[(values < low - TOLERANCE) | (values > high + TOLERANCE)][:1]:
                raise Breach(f'A run takes "{name}" out of its range.', value, (low, high))


def batch_independence(trial: ModelTrial) -> None:
    """Given its seed, a run does not depend on its batch or its place in it, to 1e-10."""

    def holds(parameters: Floats, seeds: Seeds = None) -> None:
        together = trial.bound(parameters, seeds)
        backwards = trial.bound(parameters, seeds, slice(None, None, -1))[::-1]
        expect_same("Reversing the batch changes a run.", backwards, together, TOLERANCE)
        for run in sorted({0, len(parameters) // 2, len(parameters) - 1}):
            alone = trial.bound(parameters, seeds, [run])
            expect_same(f"Run {run} differs from itself alone.", together[[run]], alone, TOLERANCE)

    for_all([*trial.batches(), trial.batch(_CROWD if trial.model.batched else 4)], holds)


def failed_runs(trial: ModelTrial) -> None:
    """A failed run is NaN, raises nothing, and leaves the other runs alone.

    Only values inside a parameter's declared range are tried, since the host passes no others.
    """
    batch, others, failures = trial.batch(3), [0, 2], 0
    expected = trial.bound(**batch, runs=others)
    for parameters in _with_awkward_middle(batch["parameters"], trial.parameters):
        with given(**batch | {"parameters": parameters}):
            simulation = trial.bound.raw(parameters.copy(), batch.get("seeds"))
            values = simulation.values
            for run, reason in simulation.failures.items():
                if run not in range(len(values)):
                    raise Breach("A failure names no run of the batch.", run, "0, 1 or 2")
                problem = f"Run {run} failed ({reason}), but has values."
                blank = [np.isnan(values[run, trial.groups == x]).all() for x in set(trial.groups)]
                expect(any(blank), problem, values[run], "NaN in all the rows of a group")
            expect_same("Run 1 changes the runs beside it.", values[others], expected, TOLERANCE)
            failures += not np.isfinite(values[1]).all()
    only_if(failures, "no value that the kit tried made a run fail")


def _with_awkward_middle(batch: Floats, parameters: Parameters) -> Iterator[Floats]:
    for column, each in enumerate(x for x in parameters.declared for _ in x.columns):
        prior = parameters.space.priors.get(each.columns[0])
        tails = prior.quantile([1e-3, 1 - 1e-3]).tolist() if prior and not prior.parents else []
        awkward = np.clip(_AWKWARD, each.low, each.high).tolist()
        for value in dict.fromkeys(awkward + tails):
            changed = batch.copy()
            changed[1, column] = value
            yield changed


def independent_groups(trial: ModelTrial) -> None:
    """A parameter that it gives to a group changes no row of another."""
    if not (declared := trial.model.independent_groups(trial.data)):
        raise Inapplicable("it declares no independent groups")
    shaped(declared[0], (trial.data.rows,), "groups (rows,)")
    batch, columns = trial.batch(3), [x for each in trial.model.parameters for x in each.columns]
    expected = trial.bound(**batch)
    for name, group in declared[1].items():
        expect(name in columns, "A group's parameter is not among its own.", name, columns)
        changed, others = batch["parameters"].copy(), trial.groups != group
        changed[:, columns.index(name)] = np.roll(changed[:, columns.index(name)], 1)
        with given(**batch, changed=changed):
            found = trial.bound(changed, batch.get("seeds"))[:, others]
            expect_same(f'"{name}" changes another group.', found, expected[:, others], TOLERANCE)


def inputs_unchanged(trial: ModelTrial) -> None:
    """It changes neither its data, which is read-only, nor the parameters and seeds it is given."""
    data, handed = trial.data, trial.batch(3)
    inputs = {name: values.copy() for name, values in data.inputs.items()}
    writable = attrs.evolve(data, times=data.times.copy(), inputs=inputs)
    with given(**trial.batch(3)):
        Bound(trial.model, writable).raw(**handed)
        expect_same("It changed the times.", writable.times, data.times)
        for name, values in data.inputs.items():
            expect_same(f'It changed the input "{name}".', inputs[name], values)
        for name, values in trial.batch(3).items():
            expect_same(f"It changed the {name}.", handed[name], values)


def repeatable(trial: ModelTrial) -> None:
    """The same call gives the same values, also after binding again. Randomness is declared
    with `stochastic`, and comes from the seeds alone."""
    again = Bound(trial.model, trial.data)

    def holds(**batch: Any) -> None:
        first = trial.bound(**batch)
        expect_same("A second call differs from the first.", trial.bound(**batch), first)
        expect_same("A second binding differs from the first.", again(**batch), first)

    for_all(trial.batches(_CASES // 2), holds)


def seeds_matter(trial: ModelTrial) -> None:
    """A stochastic model's runs change with their seeds."""
    only_if(trial.model.stochastic, "it is not stochastic")
    batch, seeds = trial.batch(8), trial.batch(8, seed=1)["seeds"]
    with given(**batch, other_seeds=seeds):
        values = trial.bound(batch["parameters"], seeds)
        if np.array_equal(values, trial.bound(**batch), equal_nan=True):
            raise Breach("Other seeds give the same runs.", values, "other values")


def any_time(trial: ModelTrial) -> None:
    """With `timing = "any"`, rows may come in any order and with repeats, to 1e-6."""
    only_if(trial.model.timing == "any", f'its timing is "{trial.model.timing}"')
    only_if(not trial.model.stochastic, "it is stochastic, so its rows may share random numbers")
    data, parameters = trial.data, trial.parameters.typical(2)
    expected = trial.bound(parameters)

    def holds(rows: list[int]) -> None:
        moved = ModelData(
            read_only(data.times[rows]),
            {name: read_only(values[rows]) for name, values in data.inputs.items()},
            {name: read_only(values[rows], object) for name, values in data.labels.items()},
        )
        values = Bound(trial.model, moved)(parameters)
        expect_same("A row's value depends on the order.", values, expected[:, rows], 1e-6)

    rng, rows = np.random.default_rng(0), [*range(data.rows), data.rows // 2]
    with given(parameters=parameters):
        for_all([{"rows": x} for x in (rows, rows[::-1], rng.permutation(rows).tolist())], holds)


def stepping(trial: ModelTrial) -> None:
    """If its simulator has `start`, a few rows at a time give exactly what one call gives."""
    simulator, rows = trial.bound.simulator, trial.data.rows
    if not isinstance(simulator, SteppingSimulator) or trial.model.stochastic:
        raise Inapplicable("it is not a deterministic model whose simulator has start()")

    def holds(parameters: Floats, pauses: set[int]) -> None:
        whole, advance = trial.bound(parameters), simulator.start(parameters.copy())
        pieces = []
        for count in np.diff([0, *sorted(pauses - {rows}), rows]).tolist():
            trial.bound(trial.parameters.typical(1))  # Other runs go on during a pause.
            wanted = len(parameters), count, whole.shape[2]
            pieces.append(shaped(advance(count), wanted, "(runs, rows, outputs)").copy())
        expect_same("The pieces differ from one call.", np.concatenate(pieces, axis=1), whole)

    later = np.random.default_rng(0).integers(1, rows + 1, (_CASES, 3)).tolist()
    for_all(trial.batches(pauses=[set(), {1}, *map(set, later)]), holds)


def scaled_inputs(trial: ModelTrial) -> None:
    """If it has `bind_scaled`, each run's factors give what scaling the data itself gives."""
    model: Any = trial.model
    only_if(hasattr(model, "bind_scaled") and model.inputs, "it has no inputs to bind_scaled")
    data, batch, name = trial.data, trial.batch(3), model.inputs[0]
    factors = np.random.default_rng(0).uniform(0.5, 1.5, (data.rows, 3))
    with given(**batch, scaled=name, factors=factors):
        scaled = Bound(model, data)
        simulator = model.bind_scaled(data, [name])
        scaled.simulator = functools.partial(simulator, factors={name: factors.copy()})
        values = scaled(**batch)
        for run in range(3):
            inputs = {**data.inputs, name: read_only(data.inputs[name] * factors[:, run])}
            expected = Bound(model, attrs.evolve(data, inputs=inputs))(**batch, runs=[run])
            expect_same(f"Run {run} is scaled wrongly.", values[[run]], expected, TOLERANCE)


def threads(trial: ModelTrial) -> None:
    """If it is `compiled`, threads can share one simulator."""
    only_if(trial.model.compiled, "it is not compiled, so it never runs on threads")
    batches = [trial.batch(_CROWD, seed) for seed in range(THREADS)]
    expect_same_on_threads(lambda **batch: trial.bound.raw(**batch).values, batches)


def worker(trial: ModelTrial) -> None:
    """It can be sent to a worker process, and gives the same values there, whatever labels, times
    and inputs it is bound to before or after."""
    data = trial.data
    labels = {name: read_only(np.roll(x, 1), object) for name, x in data.labels.items()}
    # Whole numbers may be codes, and later times may lie beyond what the model knows.
    factors = {name: 0.9 if (x % 1 > 0).any() else 1 for name, x in data.inputs.items()}
    inputs = {name: read_only(np.roll(x, 1) * factors[name]) for name, x in data.inputs.items()}
    relabelled = attrs.evolve(data, labels=labels)
    refilled = attrs.evolve(relabelled, inputs=inputs)
    retimed = attrs.evolve(refilled, times=read_only((data.times + data.start) / 2))
    tables = [data, *[relabelled] * bool(labels), *[refilled] * bool(inputs), retimed]
    trial.copy.expect_same(Bound, tables, **trial.batch(2))
