"""Every subjective choice, since the bounds hold only under those choices."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from equifinal import Result, hooks

from ..blocks import Blocks, Choices, Heading, Listing, Table, section
from ..privacy import file_name, without_folders
from ..terms import structures
from ..wording import counted, isolated, listing, moment, percent, round_number

_MATHEMATICS = ("equations", "states", "expression")
_LONGEST_VALUE = 4000
_CHECKSUM_DIGITS = 16
Lines = list[str | Listing]


@section("The record of choices", order=100)
def record(result: Result) -> Blocks:
    """Models, priors, data, method and versions."""
    study = result.record["study"]
    yield (
        "The result holds only under these choices. Other priors, measures or criteria would give "
        "other bounds, and a reader is entitled to disagree with any of them."
    )
    every = zip(model_names(result), structures(result), result.models, strict=True)
    for name, structure, model in every:
        yield Heading(
            f"Structure {isolated(name)}" if "structures" in study else "Model and priors"
        )
        yield from _structure(result, structure, model)
    yield Heading("Data")
    yield Choices(list(_data(result)))
    yield Heading("Sampling and judging")
    yield Choices(list(_method(result)))
    yield Heading("Provenance")
    yield Choices(list(_provenance(result)))


def model_names(result: Result) -> list[str]:
    model = result.record["study"].get("model", {})
    if not model:
        return result.structure_names
    name = model["function"] if model["use"] == "python" else model["use"]
    return [name.rpartition(":")[2].rpartition(".")[2]]


def criterion_in_words(result: Result, criterion: Mapping[str, Any]) -> str:
    score = next(iter(result.ensemble.scores))
    phrase = hooks().equifinal_criterion_phrase(criterion=criterion, score=score)
    return phrase or ", ".join(map(str, _component(result, criterion)))


def _structure(result: Result, structure: Mapping[str, Any], model: Mapping[str, Any]) -> Blocks:
    entries: list[tuple[str, Lines]] = [("Model", _component(result, model))]
    if "probability" in structure:
        total = sum(each["probability"] for each in structures(result))
        entries.append(("Prior probability", [percent(structure["probability"] / total)]))
    if structure["constraints"]:
        entries.append(("Constraints", list(structure["constraints"])))
    yield Choices(entries)
    units = result.record["units"]
    rows = [
        [name, prior if isinstance(prior, str) else f"fixed at {prior}", units.get(name, "")]
        for name, prior in structure["parameters"].items()
    ]
    yield Table(["Parameter", "Prior", "Unit"], rows, words=range(3))


def _data(result: Result) -> Iterator[tuple[str, Lines]]:
    study, data, origin = result.record["study"], result.data, result.record.get("origin", {})
    yield "Calibration table" if result.is_prediction else "Table", _table(result, study["data"])
    for table in study["observations"]:
        yield "Observations", _table(result, table)
    if result.is_prediction:
        source = counted(origin["times"], "given time") if "times" in origin else origin["data"]
        yield "Predicted for", [without_folders(source, result)]
    times = data.times[data.warmup :]
    period = f"{counted(len(times), 'row')}, {moment(times.min())} to {moment(times.max())}"
    warmed = data.warmup and "times" not in origin
    yield "Period", [period + f", after {data.warmup:,} of warm-up" * bool(warmed)]
    if data.held_out.any() and not result.is_prediction:
        held = data.times[data.held_out]
        yield "Held out", [f"{moment(held.min())} to {moment(held.max())}"]


def _table(result: Result, table: Mapping[str, Any]) -> Lines:
    name = file_name(table["file"]) if table["file"] else "given in Python"
    options = {key: x for key, x in table.items() if key != "file" and x != 0}
    return _described(result, name, options)


def _method(result: Result) -> Iterator[tuple[str, Lines]]:
    study = result.record["study"]
    yield "Sampler", _component(result, study["sampler"])
    yield "Seed", [str(study["seed"])]
    measures = [
        _component(result, {k: x for k, x in each.items() if (k, x) != ("name", each["use"])})
        for each in study["measures"]
    ]
    yield "Measures", [line for lines in measures for line in lines]
    names = study["likelihood"]
    product = " \N{MULTIPLICATION SIGN} ".join(map(isolated, names))
    yield "Likelihood", [product or "none: every kept run counts alike"]
    criteria = [line for each in study["criteria"] for line in _component(result, each)]
    yield "Criteria", criteria or ["none"]
    if learners := study.get("learners"):
        yield "Learners", [line for each in learners for line in _component(result, each)]
    yield "Quantiles", [listing([round_number(x) for x in result.bands.probabilities], 99)]


def _provenance(result: Result) -> Iterator[tuple[str, Lines]]:
    checksums, origin = result.record["checksums"], result.record.get("origin")
    if origin:
        yield "Origin", [f"a {origin['kind']} from study {origin['of'][0][:_CHECKSUM_DIGITS]}"]
    sums = [("data", checksums["data"]), *checksums["models"].items(), *checksums["other"].items()]
    sums += [("predicted for", origin["checksum"])] if origin and "checksum" in origin else []
    yield (
        "Checksums",
        [f"{without_folders(x, result)}: {y[:_CHECKSUM_DIGITS]}" for x, y in sums if y],
    )
    by_version: dict[str, list[str]] = {}
    for name, version in result.record["versions"].items():
        by_version.setdefault(version, []).append(name)
    yield "Versions", [f"{', '.join(names)} {version}" for version, names in by_version.items()]


def _component(result: Result, component: Mapping[str, Any]) -> Lines:
    options = {key: value for key, value in component.items() if key != "use"}
    return _described(result, without_folders(component["use"], result), options)


def _described(result: Result, name: str, options: Mapping[str, Any]) -> Lines:
    """A name with its options on one line, and then any text of several lines."""
    given = {key: value for key, value in options.items() if value not in (None, "", [], {})}
    long = {key: x for key, x in given.items() if isinstance(x, str) and "\n" in x.strip()}
    settings = [
        f"{key} = {_as_toml(result, key, x)}" for key, x in given.items() if key not in long
    ]
    texts = [x if key in _MATHEMATICS else without_folders(x, result) for key, x in long.items()]
    line = isolated(name) + f": {', '.join(settings)}" * bool(settings)
    if len(line) > _LONGEST_VALUE:
        line = line[:_LONGEST_VALUE] + "\N{HORIZONTAL ELLIPSIS} (the rest is in result.nc)"
    return [line, *(Listing(text.strip("\n")) for text in texts)]


def _as_toml(result: Result, key: str, value: Any) -> str:
    if isinstance(value, str):
        return (
            '"' + isolated(value if key in _MATHEMATICS else without_folders(value, result)) + '"'
        )
    if isinstance(value, Mapping):
        inner = (
            f"{isolated(k)} = {_as_toml(result, key if key in _MATHEMATICS else k, x)}"
            for k, x in value.items()
        )
        return "{ " + ", ".join(inner) + " }"
    if isinstance(value, Sequence):
        return "[" + ", ".join(_as_toml(result, key, item) for item in value) + "]"
    return json.dumps(value) if isinstance(value, bool) else str(value)
