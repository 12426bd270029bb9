"""A learner, refitted from the runs that a result stores, standing in for that result's model."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from .._components import component
from .._contracts.arrays import Floats
from .._contracts.example import Example
from .._contracts.learner import Learner
from .._contracts.model import Model, ModelData, Parameter, Simulation, Simulator, StudyNames
from .._errors import InputError
from .._options import option, options_of
from .._priors.spelling import prior
from .._results.folder import open_result
from .._results.result import Result
from .._study.dataset import Dataset
from .._study.learners import Aim
from .._study.times import spelled
from .._surrogates.sections import lessons_in

_NEIGHBOURS = 20
# A set is outside the region if its nearest training run is this many times further off than
# any training run is from the next.
_REACH = 1.5
_GOOD_ENOUGH = 0.95


@attrs.frozen
class Emulator:
    """Stands in for the model of a result whose `[[learners]]` learned an output's whole series.

    Each run is the learner's prediction plus the held-out error of a training run near it, chosen
    at random. So the emulator's error enters the likelihood, the criteria and the bounds. A prior
    that passes the training runs' range is refused, and a run in a hole among them fails.
    """

    result: Path | Result = option(help="The folder of that result.")
    learner: Learner | None = option(None, "By default, the one that the result names.")

    @classmethod
    def examples(cls) -> list[Example]:
        from .emulator_example import trained

        result, data = trained()
        return [Example(cls(result), data=data, outputs=("y",))]

    def resolve(self, names: StudyNames) -> Model:
        result = self.result if isinstance(self.result, Result) else open_result(self.result)
        lessons = {name: x for name, x in lessons_in(result).items() if "series" in x.arrays}
        if not lessons or len(result.structure_names) > 1:
            raise InputError(
                "an emulator needs a result of one model, with [[learners]] whose `target` is "
                "an output. `equifinal revise` can add those."
            )
        recorded = {each["name"]: each for each in result.record["study"]["learners"]}
        stand_ins = {
            lesson.summary["target"]: _StandIn.fit(
                self.learner or _recorded_learner(recorded[name]),
                lesson.arrays["values"][1],
                lesson.arrays["series"][1],
            )
            for name, lesson in lessons.items()
        }
        sampled = next(iter(lessons.values())).arrays["parameter"][1]
        values = np.concatenate([each.values for each in stand_ins.values()])
        priors = result.record["study"].get("parameters", {})
        parameters = [_within(x, priors.get(x), v) for x, v in zip(sampled, values.T, strict=True)]
        fixed = [
            Parameter(x, v, low=v, high=v) for x, v in priors.items() if not isinstance(v, str)
        ]
        files = (
            ()
            if isinstance(self.result, Result) or self.result.is_file()
            else (self.result / "runs.csv",)
        )
        return _Emulation((*parameters, *fixed), stand_ins, result.data, files)


def _recorded_learner(recorded: Mapping[str, Any]) -> Any:
    return component("learner", {k: v for k, v in recorded.items() if k not in options_of(Aim)})


def _within(name: str, spelling: Any, values: Floats) -> Parameter:
    """The training prior is the default, if the runs come close to both of its ends."""
    low, high = float(values.min()), float(values.max())
    with suppress(InputError):
        trained = prior(spelling)
        slack = 10 * (high - low) / len(values)
        low = trained.low if low - trained.low < slack else low
        high = trained.high if trained.high - high < slack else high
        if (low, high) == (trained.low, trained.high):
            return Parameter(name, spelling, low=low, high=high)
    return Parameter(name, low=low, high=high)


@attrs.frozen(eq=False)
class _StandIn:
    """One output's fitted learner, with its training runs and their held-out errors."""

    fitted: Any
    values: Floats
    errors: Floats
    tree: Any
    reach: float
    explained: float

    @classmethod
    def fit(cls, learner: Any, values: Floats, series: Floats) -> "_StandIn":
        from scipy.spatial import KDTree

        from .._learning.abilities import calling, fresh_learner, name_of
        from .._surrogates.series_learner import (
            SeriesLearner,
            explained,
            held_out_errors,
            standardised,
        )

        learner, scaled = fresh_learner(learner, {}, 0, timed=False), standardised(values, values)
        with calling(name_of(learner)):
            fitted = SeriesLearner.fit(learner, scaled, series)
            errors = held_out_errors(learner, scaled, series)
        tree = KDTree(scaled)
        reach = _REACH * np.max(tree.query(scaled, [2])[0])
        return cls(fitted, values, errors, tree, reach, explained(series, errors))

    def __call__(self, values: Floats, seeds: Any) -> Floats:
        from .._surrogates.series_learner import standardised

        scaled, count = standardised(values, self.values), min(_NEIGHBOURS, len(self.values))
        usable = np.isfinite(scaled).all(axis=1)
        scaled[~usable] = 0
        distances, neighbours = self.tree.query(scaled, count)
        picked = neighbours[np.arange(len(values)), (seeds % np.uint64(count)).astype(int)]
        series = self.fitted.predict(scaled) + self.errors[picked]
        series[~usable | (distances[:, 0] > self.reach)] = np.nan
        return series


@attrs.frozen(eq=False)
class _Emulation(Model):
    parameters: tuple[Parameter, ...]
    stand_ins: Mapping[str, _StandIn]
    trained_on: Dataset
    files: tuple[Path, ...]

    stochastic = True

    @property
    def outputs(self) -> list[str]:
        return list(self.stand_ins)

    @property
    def inputs(self) -> list[str]:
        return list(self.trained_on.inputs)

    sparse_inputs = inputs

    @property
    def labels(self) -> list[str]:
        return list(self.trained_on.labels)

    def bind(self, data: ModelData) -> Simulator:
        self._check_same_rows(data)
        warmup = self.trained_on.warmup

        def simulate(parameters: Floats, seeds: Any) -> Simulation:
            series = np.full((len(parameters), data.rows, len(self.stand_ins)), np.nan)
            for output, stand_in in enumerate(self.stand_ins.values() if len(parameters) else ()):
                sampled = parameters[:, : stand_in.values.shape[1]]
                series[:, warmup:, output] = stand_in(sampled, seeds)[:, : data.rows - warmup]
            outside = np.flatnonzero(np.isnan(series[:, -1]).any(axis=1))
            series[outside] = np.nan
            why = "the set lies outside the region that the emulator was trained on"
            return Simulation(series, dict.fromkeys(outside.tolist(), why))

        return simulate

    def notes(self, data: ModelData) -> list[str]:
        return [
            f"The emulator of {output} explains {max(each.explained, 0):.1%} of held-out runs. "
            + "The rest is noise to it, so the parameters look less certain than they are."
            * (each.explained < _GOOD_ENOUGH)
            for output, each in self.stand_ins.items()
        ]

    def _check_same_rows(self, data: ModelData) -> None:
        known = self.trained_on
        if not known.warmup < data.rows <= len(known):
            raise InputError(
                f"the emulator knows rows {known.warmup + 1:,} to {len(known):,} only."
            )
        given = {
            "time": data.times if data.dates is None else data.dates,
            **data.inputs,
            **data.labels,
        }
        for name, trained in {"time": known.times, **known.inputs, **known.labels}.items():
            ours, theirs = trained[: data.rows], given[name]
            same = ours.dtype.kind == theirs.dtype.kind and (ours == theirs) | (ours != ours) & (
                theirs != theirs
            )
            if not np.all(same):
                raise InputError(
                    f"the {name} differs from what the emulator was trained on, at "
                    f"{spelled(known.times[np.argmin(same)])}. It knows only those rows and inputs."
                )
