"""A learner, refitted from the runs that a result stores, standing in for that result's model."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import equifinal
from equifinal import (
    Dataset,
    Example,
    Floats,
    InputError,
    Ints,
    Learner,
    Model,
    ModelData,
    Parameter,
    Result,
    Simulation,
    Simulator,
    StudyNames,
    option,
)

from .series import OutputEmulator
from .specification import Surrogate, surrogates_in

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
        from .kit_example import trained

        result, data = trained()
        return [Example(cls(result), data=data, outputs=("y",))]

    def resolve(self, names: StudyNames) -> Model:
        result = (
            self.result if isinstance(self.result, Result) else equifinal.open_result(self.result)
        )
        fitted = {name: x for name, x in surrogates_in(result).items() if "series" in x.arrays}
        if not fitted or len(result.structure_names) > 1:
            raise InputError(
                "an emulator needs a result of one model, with [[learners]] whose `target` is "
                "an output. `equifinal revise` can add those."
            )
        recorded = {each["name"]: each for each in result.record["study"].get("learners", ())}
        emulators = {
            finding.summary["target"]: OutputEmulator.fit(
                self.learner or _recorded_learner(recorded[name], result),
                finding.arrays["values"][1],
                finding.arrays["series"][1],
            )
            for name, finding in fitted.items()
        }
        sampled = next(iter(fitted.values())).arrays["parameter"][1]
        values = np.concatenate([each.values for each in emulators.values()])
        priors = result.record["study"].get("parameters", {})
        parameters = [_within(x, priors.get(x), v) for x, v in zip(sampled, values.T, strict=True)]
        fixed = [Parameter(x, v, low=v, high=v) for x, v in priors.items() if type(v) is not str]
        in_folder = isinstance(self.result, Path) and self.result.is_dir()
        files = (result.folder / "runs.csv",) if in_folder and result.folder else ()
        return _Emulation((*parameters, *fixed), emulators, result.data, files)


def _recorded_learner(recorded: Mapping[str, Any], result: Result) -> Any:
    if code := equifinal.untrusted_code(result, {"learners": recorded}):
        raise InputError(
            f"this result was not made by this user, and its learner is code to import:\n{code}\n"
            "If you trust it, name it as the emulator's `learner`, or give `revise` or `predict` "
            "--trust.",
            str(result.folder or ""),
        )
    own_keys = attrs.fields_dict(Surrogate).keys() - {"use"}
    return equifinal.component("learner", {k: v for k, v in recorded.items() if k not in own_keys})


def _within(name: str, text: Any, values: Floats) -> Parameter:
    """The training prior is the default, if the runs come close to both of its ends."""
    low, high = float(values.min()), float(values.max())
    with suppress(InputError):
        trained = equifinal.prior(text)
        slack = 10 * (high - low) / len(values)
        low = trained.low if low - trained.low < slack else low
        high = trained.high if trained.high - high < slack else high
        if (low, high) == (trained.low, trained.high):
            return Parameter(name, text, low=low, high=high)
    return Parameter(name, low=low, high=high)


@attrs.frozen(eq=False)
class _Emulation(Model):
    parameters: tuple[Parameter, ...]
    emulators: Mapping[str, OutputEmulator]
    trained_on: Dataset
    files: tuple[Path, ...]

    stochastic = True

    @property
    def outputs(self) -> list[str]:
        return list(self.emulators)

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
            series = np.full((len(parameters), data.rows, len(self.emulators)), np.nan)
            for output, emulator in enumerate(self.emulators.values() if len(parameters) else ()):
                sampled = parameters[:, : emulator.values.shape[1]]
                series[:, warmup:, output] = emulator(sampled, seeds)[:, : data.rows - warmup]
            outside = np.flatnonzero(np.isnan(series[:, -1]).any(axis=1))
            series[outside] = np.nan
            why = "the set lies outside the region that the emulator was trained on"
            return Simulation(series, dict.fromkeys(outside.tolist(), why))

        return simulate

    def notes(self, data: ModelData) -> list[str]:
        return [
            f"The emulator of {output} explains {max(each.explained, 0):.1%} of the variance "
            + "of held-out runs. "
            + "The rest is noise to it, so the parameters look less certain than they are."
            * (each.explained < _GOOD_ENOUGH)
            for output, each in self.emulators.items()
        ]

    def _check_same_rows(self, data: ModelData) -> None:
        known = self.trained_on
        if not known.warmup < data.rows <= len(known):
            raise InputError(
                f"the emulator knows rows {known.warmup + 1:,} to {len(known):,} only."
            )
        times = data.times if data.dates is None else data.dates
        given = {"time": times, **data.inputs, **data.labels}
        for name, trained in {"time": known.times, **known.inputs, **known.labels}.items():
            if len(rows := _differing(trained[: data.rows], given[name])):
                raise InputError(
                    f"the {name} differs from what the emulator was trained on, in row "
                    f"{rows[0] + 1:,}. It knows only those rows and inputs."
                )


def _differing(one: Any, other: Any) -> Ints:
    """The rows in which two columns differ. Two gaps are the same."""
    if one.dtype.kind != other.dtype.kind:
        return np.arange(len(one))
    return np.flatnonzero((one != other) & ((one == one) | (other == other)))
