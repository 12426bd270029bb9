"""A result as one netCDF file. docs/results.md describes the format."""

import io
import itertools
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import attrs
import h5netcdf
import h5py
import numpy as np
from numpy.typing import NDArray

from .._contracts.analysis import Finding
from .._errors import InputError
from .._study.dataset import Cells, Dataset
from .bounds import Bounds
from .ensemble import Ensemble
from .result import Result
from .sampling_report import SamplingReport

FORMAT = 1

_TIME_UNITS = {
    "D": "days",
    "s": "seconds",
    "ms": "milliseconds",
    "us": "microseconds",
    "ns": "nanoseconds",
}
_OUR_NAMES = ("chain", "draw", "draws", "data", "bounds", "posterior", "observed_data")
_EPOCH = " since 1970-01-01"


def write_result(path: Path, result: Result) -> None:
    """It is made in memory, because HDF5 crashes the process if the disk fills under it."""
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        file.attrs["equifinal_format"] = FORMAT
        file.attrs["record"] = json.dumps(result.record)
        file.attrs["sampling"] = json.dumps(attrs.asdict(result.sampling))
        _write_draws(file.create_group("draws"), result.ensemble)
        _write_data(file.create_group("data"), result.data)
        _write_bounds(file.create_group("bounds"), result)
        file.attrs["analyses"] = json.dumps(list(result.findings))
        for name, finding in result.findings.items():
            _write_finding(file.create_group(_variable(name)), finding)
        if result.ensemble.chains:
            _write_chains(file, result)
    path.write_bytes(content.getvalue())


def read_record(path: Path) -> dict[str, Any]:
    with _opened(path) as file:
        return json.loads(file.attrs["record"])


def read_result(path: Path) -> Result:
    with _opened(path) as file:
        data = _read_data(file["data"])
        analyses = json.loads(file.attrs["analyses"])
        return Result(
            record=json.loads(file.attrs["record"]),
            data=data,
            ensemble=_read_draws(file["draws"]),
            sampling=SamplingReport(**json.loads(file.attrs["sampling"])),
            bands=_read_bounds(file["bounds"], data),
            findings={name: _read_finding(file[_variable(name)]) for name in analyses},
            folder=path.parent,
        )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if not path.is_file():
        raise InputError("there is no such result.", str(path))
    try:
        with h5netcdf.File(path, "r", decode_vlen_strings=True) as file:
            if (found := file.attrs["equifinal_format"]) > FORMAT:
                problem = f"this result has format {found}, and this release reads up to {FORMAT}."
                raise InputError(f"{problem} Upgrade Equifinal to open it.", str(path))
            yield file
    except (OSError, KeyError, json.JSONDecodeError) as error:
        raise InputError("this is not an Equifinal result, or it is damaged.", str(path)) from error


def _write_draws(group: Any, ensemble: Ensemble) -> None:
    group.attrs["chains"] = ensemble.chains
    _put(group, "run_id", ("draw",), ensemble.run_ids)
    _put(group, "structure", ("draw",), ensemble.structures.astype(np.int16))
    _put_named(group, "parameters", ("parameter", "draw"), ensemble.parameters)
    _put_named(group, "scores", ("score", "draw"), ensemble.scores)
    if ensemble.margins.size:
        _put(group, "margins", ("draw", "criterion"), ensemble.margins)
    _put(group, "log_ratio", ("draw",), ensemble.log_ratio)
    _put(group, "log_likelihood", ("draw",), ensemble.log_likelihood)
    _put(group, "weight", ("draw",), ensemble.weights)


def _read_draws(group: Any) -> Ensemble:
    ids = _get(group["run_id"])
    return Ensemble(
        run_ids=ids,
        structures=_get(group["structure"]).astype(np.int64),
        parameters=_get_named(group, "parameters"),
        scores=_get_named(group, "scores"),
        margins=_get(group["margins"]) if "margins" in group.variables else np.empty((len(ids), 0)),
        log_ratio=_get(group["log_ratio"]),
        log_likelihood=_get(group["log_likelihood"]),
        chains=int(group.attrs["chains"]),
    )


def _write_data(group: Any, data: Dataset) -> None:
    every = list(data.cells.values())
    group.attrs["warmup"], group.attrs["timed"] = data.warmup, int(data.timed)
    _put(group, "time", ("row",), data.times)
    _put(group, "start", (), np.asarray(data.start))
    _put(group, "held_out", ("row",), data.held_out)
    _put_named(group, "inputs", ("input", "row"), data.inputs)
    _put_named(group, "labels", ("label", "row"), data.labels)
    if data.periods is not None:
        _put(group, "period", ("row",), data.periods)
    _put_named(
        group, "cell_counts", ("output",), {x: np.array(len(c.rows)) for x, c in data.cells.items()}
    )
    _put(group, "cell_row", ("cell",), np.concatenate([cells.rows for cells in every]))
    _put(group, "observed", ("cell",), np.concatenate([cells.values for cells in every]))
    columns = {x: np.concatenate([cells.columns[x] for cells in every]) for x in every[0].columns}
    _put_named(group, "columns", ("column", "cell"), columns)


def _read_data(group: Any) -> Dataset:
    rows, values, columns = (
        _get(group["cell_row"]),
        _get(group["observed"]),
        _get_named(group, "columns"),
    )
    parts = _parts(_get_named(group, "cell_counts"))
    return Dataset(
        times=_get(group["time"]),
        inputs=_get_named(group, "inputs"),
        labels=_get_named(group, "labels"),
        cells={
            output: Cells(rows[part], values[part], {name: x[part] for name, x in columns.items()})
            for output, part in parts.items()
        },
        warmup=int(group.attrs["warmup"]),
        held_out=_get(group["held_out"]),
        start=_get(group["start"])[()],
        timed=bool(group.attrs["timed"]),
        periods=_get(group["period"]) if "period" in group else None,
    )


def _parts(counts: Mapping[str, Any]) -> dict[str, slice]:
    edges = itertools.pairwise(itertools.accumulate(counts.values(), initial=0))
    return dict(zip(counts, itertools.starmap(slice, edges), strict=True))


def _write_bounds(group: Any, result: Result) -> None:
    bands = result.bands
    _put(group, "time", ("row",), result.data.times[result.data.warmup :])
    _put(group, "probability", ("probability",), bands.probabilities)
    _put_named(group, "quantiles", ("output", "row", "probability"), bands.quantiles)
    _put_named(group, "noise_free", ("noisy_output", "row", "probability"), bands.noise_free)
    _put(group, "errors", ("output", "row", "probability"), np.stack(list(bands.errors.values())))
    _put(group, "crps", ("cell",), np.concatenate(list(bands.crps.values())))
    if bands.recordable:
        unlimited = {x: np.full((2, len(c)), [[-np.inf], [np.inf]]) for x, c in bands.crps.items()}
        limits = np.hstack(list((unlimited | dict(bands.recordable)).values()))
        _put(group, "recordable", ("side", "cell"), limits)


def _read_bounds(group: Any, data: Dataset) -> Bounds:
    quantiles, noise_free, errors = (
        _get_named(group, x) for x in ("quantiles", "noise_free", "errors")
    )
    crps, parts = _get(group["crps"]), _parts({x: len(c.rows) for x, c in data.cells.items()})
    by_output = {output: crps[part] for output, part in parts.items()}
    limits = _get(group["recordable"]) if "recordable" in group.variables else np.empty((2, 0))
    recordable = {
        x: limits[:, part] for x, part in parts.items() if np.isfinite(limits[:, part]).any()
    }
    return Bounds(_get(group["probability"]), quantiles, noise_free, errors, by_output, recordable)


def _write_finding(group: Any, finding: Finding) -> None:
    about = {"summary": finding.summary, "text": finding.text, "arrays": list(finding.arrays)}
    group.attrs["finding"] = json.dumps(about)
    for name, (dimensions, values) in finding.arrays.items():
        _put(group, _escaped(name), tuple(map(_escaped, dimensions)), values)


def _read_finding(group: Any) -> Finding:
    about = json.loads(group.attrs["finding"])
    variables = {name: group[_escaped(name)] for name in about["arrays"]}
    arrays = {name: (tuple(map(unquote, x.dimensions)), _get(x)) for name, x in variables.items()}
    return Finding(about["summary"], about["text"], arrays)


def _write_chains(file: Any, result: Result) -> None:
    """The groups that ArviZ looks for. They repeat what stands above, and are never read back."""
    posterior, chains = file.create_group("posterior"), result.ensemble.chains
    _put(posterior, "chain", ("chain",), np.arange(chains))
    _put(posterior, "draw", ("draw",), np.arange(len(result.ensemble) // chains))
    for name, values in result.ensemble.parameters.items():
        _put(posterior, _variable(name), ("chain", "draw"), values.reshape(chains, -1))
    observed = file.create_group("observed_data")
    for name in result.data.observed_outputs:
        scored = result.data.cells[name].values[result.judged_cells(name)]
        _put(observed, _variable(name), (f"{_variable(name)}_dim_0",), scored)


def _escaped(name: str) -> str:
    """To netCDF, a slash starts another group."""
    return name.replace("%", "%25").replace("/", "%2F")


def _variable(name: str) -> str:
    return _escaped(name) + "_" * (name in _OUR_NAMES)


def _put(group: Any, name: str, dimensions: tuple[str, ...], values: NDArray[Any]) -> None:
    for dimension, size in zip(dimensions, values.shape, strict=True):
        if dimension not in group.dimensions:
            group.dimensions[dimension] = size
    if values.dtype.kind == "M":
        variable = group.create_variable(name, dimensions, data=values.view(np.int64))
        variable.attrs["units"] = _TIME_UNITS[np.datetime_data(values.dtype)[0]] + _EPOCH
        variable.attrs["calendar"] = "proleptic_gregorian"
    elif values.dtype.kind in "OU":
        group.create_variable(name, dimensions, h5py.string_dtype(), values.astype(object))
    elif values.dtype.kind == "b":
        group.create_variable(name, dimensions, data=values.view(np.int8)).attrs["dtype"] = "bool"
    else:
        group.create_variable(name, dimensions, data=values)


def _get(variable: Any) -> NDArray[Any]:
    values = np.asarray(variable[...])
    for code, unit in _TIME_UNITS.items():
        if variable.attrs.get("units") == unit + _EPOCH:
            return values.view(f"datetime64[{code}]")
    return values.astype(bool) if variable.attrs.get("dtype") == "bool" else values


def _put_named(
    group: Any, name: str, dimensions: tuple[str, ...], named: Mapping[str, NDArray[Any]]
) -> None:
    """Users' names are a coordinate, where any text is allowed, rather than variables' names."""
    if named:
        _put(group, dimensions[0], dimensions[:1], np.array(list(named), dtype=object))
        _put(group, name, dimensions, np.stack(list(named.values())))


def _get_named(group: Any, name: str) -> dict[str, NDArray[Any]]:
    if name not in group.variables:
        return {}
    return dict(zip(_get(group[group[name].dimensions[0]]), _get(group[name]), strict=True))
