"""A result as one netCDF file. docs/results.md describes the format."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
import h5netcdf
import h5py
import numpy as np
from numpy.typing import NDArray

from .._errors import InputError
from .._study.dataset import Dataset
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
_EPOCH = " since 1970-01-01"


def write_result(path: Path, result: Result) -> None:
    with h5netcdf.File(path, "w") as file:
        file.attrs["equifinal_format"] = FORMAT
        file.attrs["record"] = json.dumps(result.record)
        file.attrs["sampling"] = json.dumps(attrs.asdict(result.sampling))
        _write_draws(file.create_group("draws"), result.ensemble)
        _write_data(file.create_group("data"), result.data)
        _write_bounds(file.create_group("bounds"), result)
        if result.ensemble.chains:
            _write_chains(file, result)


def read_record(path: Path) -> dict[str, Any]:
    with _opened(path) as file:
        return json.loads(file.attrs["record"])


def read_result(path: Path) -> Result:
    with _opened(path) as file:
        return Result(
            record=json.loads(file.attrs["record"]),
            data=_read_data(file["data"]),
            ensemble=_read_draws(file["draws"]),
            sampling=SamplingReport(**json.loads(file.attrs["sampling"])),
            bands=_read_bounds(file["bounds"]),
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
        parameters=_get_named(group, "parameters"),
        scores=_get_named(group, "scores"),
        margins=_get(group["margins"]) if "margins" in group.variables else np.empty((len(ids), 0)),
        log_ratio=_get(group["log_ratio"]),
        log_likelihood=_get(group["log_likelihood"]),
        chains=int(group.attrs["chains"]),
    )


def _write_data(group: Any, data: Dataset) -> None:
    group.attrs["warmup"] = data.warmup
    _put(group, "time", ("row",), data.times)
    _put_named(group, "inputs", ("input", "row"), data.inputs)
    _put_named(group, "labels", ("label", "row"), data.labels)
    _put_named(group, "observed", ("output", "row"), data.observed)
    _put_named(group, "columns", ("column", "row"), data.columns)


def _read_data(group: Any) -> Dataset:
    named = (_get_named(group, name) for name in ("inputs", "labels", "observed", "columns"))
    inputs, labels, observed, columns = named
    return Dataset(
        _get(group["time"]), inputs, labels, observed, columns, int(group.attrs["warmup"])
    )


def _write_bounds(group: Any, result: Result) -> None:
    bands = result.bands
    _put(group, "time", ("row",), result.data.times[result.data.warmup :])
    _put(group, "probability", ("probability",), bands.probabilities)
    _put_named(group, "quantiles", ("output", "row", "probability"), bands.quantiles)
    _put_named(group, "noise_free", ("noisy_output", "row", "probability"), bands.noise_free)


def _read_bounds(group: Any) -> Bounds:
    quantiles, noise_free = _get_named(group, "quantiles"), _get_named(group, "noise_free")
    return Bounds(_get(group["probability"]), quantiles, noise_free)


def _write_chains(file: Any, result: Result) -> None:
    """The groups that ArviZ looks for. They repeat what stands above, and are never read back."""
    posterior, chains = file.create_group("posterior"), result.ensemble.chains
    _put(posterior, "chain", ("chain",), np.arange(chains))
    _put(posterior, "draw", ("draw",), np.arange(len(result.ensemble) // chains))
    for name, values in result.ensemble.parameters.items():
        _put(posterior, _variable(name), ("chain", "draw"), values.reshape(chains, -1))
    observed = file.create_group("observed_data")
    for name, values in result.data.observed.items():
        scored = values[result.data.warmup :]
        _put(observed, _variable(name), (f"{_variable(name)}_dim_0",), scored[~np.isnan(scored)])


def _variable(name: str) -> str:
    return name.replace("/", "_") + "_" * (name in ("chain", "draw"))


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
    else:
        group.create_variable(name, dimensions, data=values)


def _get(variable: Any) -> NDArray[Any]:
    values = variable[...]
    for code, unit in _TIME_UNITS.items():
        if variable.attrs.get("units") == unit + _EPOCH:
            return values.view(f"datetime64[{code}]")
    return values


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
