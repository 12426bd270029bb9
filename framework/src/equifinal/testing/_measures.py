"""The rules for all measures."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, get_args

import attrs
import numpy as np

from .. import Floats, InputError, Measure, Observations, Option, component, merit, options_of
from .._components import _WithDefaults, unwrapped
from .._contracts.model import StudyNames
from .._engine.arguments import by_parameter
from .._study.parameters import with_parameters
from . import strategies
from ._arrays import TOLERANCE, expect_same, read_only, shaped
from ._example import Example
from ._parallel import THREADS, WorkerCopy, expect_same_on_threads
from ._parameters import Parameters, expect_distinct, expect_sound, settings_of
from ._rule import Breach, Refusal, expect, given, may_refuse, only_if
from ._search import examples_of

_CELLS = 12
_SERIES = 30


@functools.cache
def _made_up_series(columns: tuple[str, ...], outputs: int) -> list[Observations]:
    return examples_of(strategies.observations(columns, outputs), _SERIES)


def _with_further_outputs(measure: Measure, method: str, cells: Observations) -> Any:
    function = getattr(measure, method)(cells)

    def supplied(simulated: Floats, *arguments: Any) -> Any:
        made_up = read_only(np.broadcast_to(0.5 + cells.rows % 4 / 10, simulated.shape))
        return function(simulated, *arguments, *[made_up] * len(measure.further_outputs))

    return supplied


def _no_residuals(cells: Observations) -> None:
    return None


class Bound:
    """A measure bound to observations, and called as the host calls it."""

    def __init__(self, measure: Measure, observed: Observations) -> None:
        if not measure.needs_observations:
            observed = attrs.evolve(observed, values=read_only(observed.values * np.nan))
        with may_refuse():
            self.scorer, self.declared = measure.bind(observed), measure.parameters

    def raw(self, simulated: Floats, own: Floats) -> Floats:
        """Neither the arguments nor the result are copied."""
        scores = self.scorer(simulated, *by_parameter(self.declared, own))
        return shaped(scores, (len(simulated),), "(runs,)")

    def __call__(self, simulated: Floats, own: Floats) -> Floats:
        return self.raw(read_only(simulated), own.copy()).copy()


class MeasureTrial:
    """A measure, with observations that suit it."""

    def __init__(self, example: Example) -> None:
        self.example = example
        self.measure: Any = self.prepared(example.component)
        self.copy = WorkerCopy(self.measure)

    @property
    def names(self) -> StudyNames:
        example = self.example
        columns = tuple(name for name in example.data if name != "y")
        names = StudyNames(observed=("y",), columns=columns, outputs=example.outputs, time="t")
        return with_parameters(names, settings_of(example.parameters))

    def resolved(self, given: Any) -> Measure:
        """An example that gives no names stands outside any study."""
        measure, example = component("measure", given), self.example
        if not (example.parameters or example.outputs):
            return measure
        with may_refuse():
            return component("measure", measure.resolve(self.names))

    def prepared(self, given: Any) -> Any:
        """With any further outputs supplied, so that the rules can call it as any other."""
        measure = self.resolved(given)
        if not measure.further_outputs:
            return measure
        methods = ["bind", *["pointwise", "noise"] * measure.formal]
        supplied = {x: functools.partial(_with_further_outputs, measure, x) for x in methods}
        return _WithDefaults(measure, Measure, supplied | {"residuals": _no_residuals})

    @functools.cached_property
    def parameters(self) -> Parameters:
        return Parameters(self.measure.parameters, self.example.parameters)

    @functools.cached_property
    def observed(self) -> Observations:
        """The example's observations, with whatever it leaves out made up."""
        data, run, rng = self.example.data, self.example.simulated, np.random.default_rng(0)
        cells = len(next(iter(data.values()), range(_CELLS) if run is None else run))
        counts = rng.integers(3, 30, cells)
        columns = {x: data.get(x, rng.uniform(0.5, 2, cells)) for x in self.measure.columns}
        return Observations(
            values=read_only(data.get("y", counts)),
            rows=read_only(range(cells), np.int64),
            times=read_only(data.get("t", range(cells))),
            outputs=read_only([0] * cells, np.int64),
            columns={name: read_only(column) for name, column in columns.items()},
        )

    def perfect(self, observed: Observations) -> Floats:
        run = self.example.simulated
        return observed.values if run is None else np.array(run, dtype=float)

    def batch(self, runs: int, seed: int = 0) -> dict[str, Floats]:
        """Runs within a fifth of the perfect one, and their own parameters."""
        perfect = self.perfect(self.observed)
        factors = np.random.default_rng(seed).uniform(0.8, 1.2, (runs, len(perfect)))
        own = self.parameters.typical(runs, seed)
        return {"simulated": read_only(perfect * factors), "own": own}

    def try_all(self, holds: Callable[..., object], extreme: bool = False) -> None:
        """Try `holds(observed, simulated, own)`, on the shortest observations first."""
        series = [self.observed] * 4
        if not self.example.data and self.example.simulated is None:
            values, measure = self.observed.values, self.measure
            awkward = values - values.min(), values - 10.5, values**0  # A zero, signs, no spread.
            made_up = _made_up_series(tuple(measure.columns), 1 + measure.spans_outputs)
            series = [*made_up, self.observed]
            series += [attrs.evolve(self.observed, values=read_only(x)) for x in awkward]

        rng, sampled = np.random.default_rng(0), len(self.parameters.space.names)
        for observed in series:
            runs = strategies.variations(self.perfect(observed), extreme)
            own = self.parameters.at(rng.uniform(0.001, 0.999, (len(runs), sampled)))
            try:
                _attempt(holds, observed, runs, own)
            except Refusal:
                if observed is self.observed:
                    raise
            except Breach:
                for run in range(len(runs)):  # One run makes a plainer message, if it fails alone.
                    _attempt(holds, observed, read_only(runs[[run]]), own[[run]])
                raise

    def log_likelihood(self, scores: Floats) -> Floats:
        return shaped(self.measure.log_likelihood(scores.copy()), scores.shape, "(runs,)").copy()

    def weighed(self, observed: Observations, runs: Floats, own: Floats) -> tuple[Floats, Floats]:
        """The scores and log-likelihoods of these runs and of perfect ones, less any that fail."""
        score = Bound(self.measure, observed)
        perfect = np.broadcast_to(self.perfect(observed), runs.shape)
        scores = np.concatenate([score(runs, own), score(perfect, own)])
        scores = scores[~np.isnan(scores)]
        return scores, self.log_likelihood(scores)


def _attempt(holds: Any, observed: Observations, simulated: Floats, own: Floats) -> None:
    with given(observed=observed, simulated=simulated, **({"own": own} if own.size else {})):
        holds(observed, simulated, own)


def declarations(trial: MeasureTrial) -> None:
    """Its names are distinct, each default prior lies in its range, and a formal one is better
    when higher."""
    measure = trial.measure
    expect_distinct("columns", measure.columns)
    expect_distinct("further_outputs", measure.further_outputs)
    expect_sound(measure.parameters)
    if measure.formal and measure.direction != "higher":
        raise Breach("A log-density is better when higher.", measure.direction, "higher")


def further_outputs(trial: MeasureTrial) -> None:
    """It raises nothing if a further output is not finite, and other runs keep their scores."""
    measure = trial.resolved(trial.example.component)
    only_if(measure.further_outputs, "it reads no further outputs")
    score, (simulated, own) = Bound(measure, trial.observed), trial.batch(4).values()

    def scores(further: Floats) -> Floats:
        more = [read_only(further)] * len(measure.further_outputs)
        return np.array(score.scorer(simulated, *by_parameter(score.declared, own), *more))

    sound = np.full(simulated.shape, 0.5)
    spoilt = sound * np.array([[1], [np.nan], [np.inf], [-np.inf]])
    with given(simulated=simulated, further=spoilt):
        problem = "One run's further output changes another's score."
        expect_same(problem, scores(spoilt)[:1], scores(sound)[:1], TOLERANCE)


def shape(trial: MeasureTrial) -> None:
    """It gives one score a run for any finite simulations, and raises nothing once bound."""
    trial.try_all(lambda observed, *batch: Bound(trial.measure, observed)(*batch), extreme=True)


def some_run_is_scored(trial: MeasureTrial) -> None:
    """Some run near the observations gets a score that is not NaN."""
    with given(observed=trial.observed, **(batch := trial.batch(8))):
        scores = Bound(trial.measure, trial.observed)(**batch)
        expect(not np.isnan(scores).all(), "Every run fails.", scores, "numbers")


def scored_alone(trial: MeasureTrial) -> None:
    """A run's score and log-likelihood do not depend on other runs or earlier calls, to 1e-10."""

    def holds(observed: Observations, simulated: Floats, own: Floats) -> None:
        score = Bound(trial.measure, observed)
        together = score(simulated, own)
        alone = np.concatenate([score(simulated[[x]], own[[x]]) for x in range(len(simulated))])
        expect_same("A score in its batch is not that score alone.", together, alone, TOLERANCE)
        scores = together[~np.isnan(together)]
        each = np.array([trial.log_likelihood(one)[0] for one in scores[:, None]])
        problem = "A log-likelihood depends on the other scores."
        with given(scores=scores):
            expect_same(problem, trial.log_likelihood(scores), each, TOLERANCE)

    trial.try_all(holds)


def inputs_unchanged(trial: MeasureTrial) -> None:
    """It changes neither the observations nor the simulations, which are read-only."""
    observed, (simulated, own) = trial.observed, trial.batch(2).values()
    values, handed = observed.values.copy(), simulated.copy(order="F")
    with given(observed=observed, simulated=simulated):
        Bound(trial.measure, attrs.evolve(observed, values=values)).raw(handed, own)
        expect_same("It changed the observations.", values, observed.values)
        expect_same("It changed the simulations.", handed, simulated)


def perfect_run(trial: MeasureTrial) -> None:
    """Under an informal measure, a perfect run has a score, and no run beats it."""
    measure = trial.measure
    only_if(not measure.formal, "it is formal")
    only_if(measure.needs_observations, "it needs no observations, so no run is perfect")

    def holds(observed: Observations, simulated: Floats, own: Floats) -> None:
        score = Bound(measure, observed)
        scores = score(simulated, own)
        best = score(np.broadcast_to(trial.perfect(observed), simulated.shape), own)
        remedy = "a number, or an InputError from bind() for these observations"
        expect(not np.isnan(best).any(), "A perfect run has no score.", np.nan, remedy)
        lead = merit(scores, measure.direction) - merit(best, measure.direction)
        for run in np.flatnonzero(lead > 1e-9 * np.clip(np.abs(best), 1, 1e300)):
            problem = f"Run {run} beats a perfect run, with direction = {measure.direction!r}."
            raise Breach(problem, scores[run], f"no better than {best[run]:.12g}")

    trial.try_all(holds, extreme=True)


def likelihood_defined(trial: MeasureTrial) -> None:
    """A log-likelihood is never NaN or +inf, even for a perfect or an absurd run, and no scores
    give no log-likelihoods."""

    def holds(*case: Any) -> None:
        scores, logs = trial.weighed(*case)
        for run in np.flatnonzero(~(logs < np.inf)):
            problem = f"The score {scores[run]:.12g} has no usable log-likelihood."
            raise Breach(problem, logs[run], "a number or -inf")

    trial.try_all(holds, extreme=True)
    with given(scores=np.empty(0)):
        trial.log_likelihood(np.empty(0))


def likelihood_order(trial: MeasureTrial) -> None:
    """By its declared direction, a worse score never has a higher log-likelihood."""
    direction = trial.measure.direction

    def holds(*case: Any) -> None:
        scores, logs = trial.weighed(*case)
        merits, slack = merit(scores, direction), TOLERANCE * np.clip(np.abs(logs), 1, 1e300)
        wrong = (merits[:, None] < merits) & (logs[:, None] > logs + slack)
        for worse, better in np.argwhere(wrong):
            problem = f"The score {scores[worse]:.12g} weighs more than {scores[better]:.12g}"
            problem += f", which is better with direction = {direction!r}."
            raise Breach(problem, logs[worse], f"at most {logs[better]:.12g}")

    trial.try_all(holds, extreme=True)


def weights_only(trial: MeasureTrial) -> list[str]:
    """An option declared `changes_score=False` changes no score."""
    original = unwrapped(trial.measure)
    declared = [x for x in options_of(type(original)).values() if not x.changes_score]
    only_if(declared, "no option is declared so")
    untried = []
    for each in declared:
        others = list(map(trial.prepared, _with_other_values(original, each)))
        untried += [] if others else [f'"{each.name}" is untried: the kit has no other value.']
        for other in others:
            trial.try_all(functools.partial(_scores_alike, trial.measure, other, each.name))
    return untried


def _with_other_values(measure: Any, option: Option) -> Iterator[Measure]:
    """The measure with each value that this option accepts, of the examples' and some nearby."""
    value = getattr(measure, option.name)
    examples = [getattr(x, "component", x) for x in getattr(measure, "examples", list)()]
    values = [option.default, *(getattr(x, option.name) for x in examples)]
    for other in [*values, *_nearby(value, option.annotation)]:
        with contextlib.suppress(InputError):
            if other is not attrs.NOTHING and not np.array_equal(other, value):
                changed = attrs.evolve(measure, **{option.name: other})
                yield component("measure", changed)


def _nearby(value: Any, annotation: Any) -> list[Any]:
    if isinstance(value, tuple):
        return list(zip(*(_nearby(item, Any) for item in value), strict=False))
    if isinstance(value, bool):
        return [not value]
    choices = [x for kind in (annotation, *get_args(annotation)) for x in get_args(kind)]
    number = value if isinstance(value, int | float) else 1
    return [*choices, number / 2, number * 3, number - 1, number + 1]


def _scores_alike(measure: Measure, other: Measure, name: str, cells: Any, *batch: Floats) -> None:
    problem = f"With {name} = {getattr(other, name)!r} the scores differ. Drop the declaration."
    expect_same(problem, Bound(other, cells)(*batch), Bound(measure, cells)(*batch))


def threads(trial: MeasureTrial) -> None:
    """Threads can share one scorer."""
    batches = [trial.batch(256, seed) for seed in range(THREADS)]
    expect_same_on_threads(Bound(trial.measure, trial.observed).raw, batches)


def worker(trial: MeasureTrial) -> None:
    """It can be sent to a worker process, and gives the same scores there, whatever observations
    it is bound to before or after."""
    cells = trial.observed
    columns = {name: read_only(np.roll(x, 1)) for name, x in cells.columns.items()}
    moved = attrs.evolve(cells, values=read_only(np.roll(cells.values, 1)), columns=columns)
    values, times = read_only(2 * moved.values), read_only(2 * moved.times)
    doubled = attrs.evolve(moved, values=values, times=times)
    trial.copy.expect_same(Bound, [cells, moved, doubled], **trial.batch(3))
