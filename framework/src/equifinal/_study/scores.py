"""The `[[measures]]` sections: each measure with its name and the outputs that it scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from .._components import Used, use
from .._contracts.measure import Measure
from .._errors import InputError, did_you_mean, quoted
from .._option_types import conform


@attrs.frozen
class Score:
    """A measure as one study uses it: a column of the runs' table."""

    name: str
    used: Used[Measure]
    outputs: tuple[str, ...]
    place: str

    @property
    def measure(self) -> Measure:
        return self.used.component


def read_score(spec: Any, folder: Path, place: str) -> Score:
    """`name` and `output` belong to the host, and the other keys to the measure."""
    settings = dict(spec) if isinstance(spec, Mapping) else {"use": spec}
    name = conform("name", settings.pop("name", ""), str, folder)
    outputs = conform("output", settings.pop("output", ()), tuple[str, ...], folder)
    return Score(name, use("measure", settings, folder), outputs, place)


def with_outputs(score: Score, outputs: Sequence[str], observed: Sequence[str]) -> Score:
    """Settle which of the model's `outputs` it scores."""
    possible = observed if score.measure.needs_observations else outputs
    for output in score.outputs:
        if output not in outputs:
            raise InputError(f'the model has no output "{output}". {did_you_mean(output, outputs)}')
    unobserved = [name for name in score.outputs or possible or outputs if name not in possible]
    if unobserved:
        raise InputError(
            f'no column holds observations of "{unobserved[0]}". Name one under [data], as in '
            f'`observed = {{ {unobserved[0]} = "COLUMN" }}`.'
        )
    chosen = score.outputs or tuple(possible)
    if len(chosen) > 1 and not score.measure.spans_outputs:
        raise InputError(
            f"{score.used} scores one output: set `output` to one of {quoted(chosen)}."
        )
    return attrs.evolve(score, outputs=chosen)


def with_names(scores: Sequence[Score], parameters: Sequence[str]) -> list[Score]:
    """Name each unnamed score after its measure, and after its output if that is not enough."""
    if "weight" in parameters:
        raise InputError('"weight" names each run\'s weight; give the parameter another name.')
    unnamed = [score.used.short_name for score in scores if not score.name]
    named: list[Score] = []
    for score in scores:
        measure = score.used.short_name
        name = score.name or "_".join([measure, *score.outputs * (unnamed.count(measure) > 1)])
        if name in (*parameters, "weight", *(other.name for other in named)):
            problem = f'the runs\' table already has a column "{name}". Give this score a `name`.'
            raise InputError(problem, score.place)
        named.append(attrs.evolve(score, name=name))
    return named
