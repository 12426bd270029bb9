"""A study: data, a model, priors, a sampler, measures and criteria."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from .._engine.evaluator import Engine
from .._engine.prediction_bounds import Members, prediction_bounds
from .._engine.progress import Progress
from .._engine.runner import Runner
from .._engine.sampling import sample
from .._engine.series_store import SeriesStore
from .._engine.workers import Workers
from .._errors import InputError, did_you_mean, located
from .._option_types import conform
from .._options import build
from .._priors.space import ParameterSpace
from .._results.bounds import STANDARD_PROBABILITIES
from .._results.folder import claim
from .._results.result import Result
from .problem import assemble
from .record import record_of
from .sections import Sections

if TYPE_CHECKING:
    import pandas as pd

MOST_WORKERS = 1024


class Study:
    """The keys of a study file, as arguments. A study that is wrong is refused here.

    `data` is a table, an `equifinal.Data`, or a dict of that section's keys. A component is a
    name, an object, or a dict with either as `use` and its options; a model may be a function.
    `folder` anchors relative paths, and `source` is the study's name in messages.
    """

    def __init__(
        self,
        *,
        data: Any,
        model: Any,
        sampler: Any,
        measures: Any,
        parameters: Mapping[str, Any] | None = None,
        constraints: str | Sequence[str] = (),
        criteria: Any = (),
        likelihood: str | Sequence[str] | None = None,
        quantiles: Sequence[float] = (),
        seed: int = 0,
        folder: str | os.PathLike[str] = "",
        source: str = "",
    ) -> None:
        keys = {
            "data": data,
            "model": model,
            "sampler": sampler,
            "measures": measures,
            "parameters": {} if parameters is None else parameters,
            "constraints": constraints,
            "criteria": criteria,
            "likelihood": likelihood,
            "quantiles": quantiles,
            "seed": seed,
        }
        with located(source):
            self._sections = build(Sections, keys, Path(folder))
        self._source = source
        self._assembly = assemble(self._sections, Path(folder), source)
        self._runner: Runner | None = None

    @property
    def space(self) -> ParameterSpace:
        """The sampled and fixed parameters, with their priors and constraints."""
        return self._assembly.problem.space

    def run(
        self,
        out: str | os.PathLike[str] | None = None,
        *,
        workers: int | None = None,
        overwrite: bool = False,
        timings: bool = False,
        progress: bool = True,
    ) -> Result:
        """Sample, weigh and bound on `workers` cores (by default, all), and write to `out`."""
        if (
            workers is not None
            and not 1 <= conform("workers", workers, int, Path()) <= MOST_WORKERS
        ):
            raise InputError(f'"workers" must be from 1 to {MOST_WORKERS:,}, not {workers}.')
        record = record_of(self._assembly, self._sections)
        if out is not None:
            claim(Path(out), record["fingerprint"], overwrite)
        with Progress(progress) as bar, located(self._source):
            result = self._result(record, workers, bar)
            if out is not None:
                bar.stage("Writing")
                result.save(out, overwrite, timings)
        return result

    def simulate(self, parameters: Mapping[str, float], run: int = 0) -> pd.DataFrame:
        """One run's outputs on every row, indexed by time. `run` seeds a stochastic model."""
        import pandas as pd

        runner, space = self._bound(), self.space
        for name in space.names:
            if name not in parameters:
                raise InputError(f'"{name}" needs a value. {did_you_mean(name, parameters.keys())}')
        for name, value in space.fixed.items():
            if parameters.get(name, value) != value:
                raise InputError(f'the study fixes "{name}" at {value}.')
        values = np.array([[parameters[name] for name in space.names]], dtype=float)
        simulation = runner.simulate(values, np.array([run]))
        for reason in simulation.failures.values():
            raise InputError(f"this run failed: {reason}")
        times = pd.Index(runner.problem.dataset.times, name="time")
        return pd.DataFrame(simulation.values[0], index=times, columns=list(runner.model.outputs))

    def _bound(self) -> Runner:
        self._runner = self._runner or Runner(self._assembly.problem)
        return self._runner

    def _result(self, record: dict[str, Any], cores: int | None, progress: Progress) -> Result:
        problem, sampler = self._assembly.problem, self._assembly.sampler
        seconds: dict[str, float] = {}
        with _timed(seconds, "compile"):
            progress.stage("Preparing")
            runner = self._bound()
        with Workers(runner, cores) as workers, closing(SeriesStore()) as store:
            with _timed(seconds, "sample"):
                progress.stage("Sampling", sampler.component.budget)
                ensemble, report = sample(sampler, problem, Engine(workers, store, progress))
            with _timed(seconds, "bounds"):
                draws, weights = ensemble.members
                members = Members(ensemble.run_ids[draws], ensemble.values(draws), weights)
                probabilities = sorted({*STANDARD_PROBABILITIES, *self._sections.quantiles})
                bounds = prediction_bounds(workers, store, members, probabilities, progress)
        report = attrs.evolve(report, notes=workers.notes)
        result = Result(record, problem.dataset, ensemble, report, bounds, seconds)
        with _timed(seconds, "analyses"):
            result.summary  # noqa: B018
        return result


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    started = perf_counter()
    yield
    seconds[stage] = perf_counter() - started
