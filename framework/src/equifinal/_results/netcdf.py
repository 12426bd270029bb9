"""A result as one netCDF file. docs/results.md describes the format."""

import io
import itertools
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
import h5netcdf
import numpy as np
from numpy.typing import NDArray

from .._contracts.analysis import Finding
from .._errors import InputError
from .._study.dataset import Aggregate, Cells, Dataset
from .._study.times import is_dated
from .bounds import Bounds
from .ensemble import Ensemble, SamplingReport
from .migration import from_format_1
from .netcdf_checksum import checksum_line, has_checksum, is_intact
from .netcdf_findings import read_finding, write_finding
from .netcdf_variables import escaped, get, get_named, put, put_named, put_time, time_dimension
from .result import Result

FORMAT = 2

_OUR_NAMES = ("chain", "draw", "draws", "data", "bounds", "posterior", "observed_data")
_REMEDY = "Restore it from a copy, or run the study again with --overwrite."
_CHANGED = f"this result was damaged or edited after it was written. {_REMEDY}"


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
            write_finding(file.create_group(_group(name)), finding, result)
        for name, finding in _for_arviz(result):
            write_finding(file.create_group(name), finding, result)
    with path.open("wb") as stored:
        stored.writelines([content.getbuffer(), checksum_line(content.getbuffer())])


def read_record(path: Path) -> dict[str, Any]:
    with _opened(path) as file:
        return json.loads(file.attrs["record"])


def read_result(path: Path) -> Result:
    with _opened(path) as file:
        data = _read_data(file["data"])
        analyses = json.loads(file.attrs["analyses"])
        result = Result(
            record=json.loads(file.attrs["record"]),
            data=data,
            ensemble=_read_draws(file["draws"]),
            sampling=SamplingReport(**json.loads(file.attrs["sampling"])),
            bands=_read_bounds(file["bounds"], data),
            findings={name: read_finding(file[_group(name)]) for name in analyses},
            folder=path.parent,
        )
        return from_format_1(result) if file.attrs["equifinal_format"] == 1 else result


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """HDF5 gets the very bytes that were checked, and no file, which it would try to lock."""
    if not path.is_file():
        raise InputError("there is no such result.", str(path))
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"this result cannot be read: {error.strerror}.", str(path)) from error
    if has_checksum(content) and not is_intact(content):
        raise InputError(_CHANGED, str(path))
    try:
        with h5netcdf.File(io.BytesIO(content), "r", decode_vlen_strings=True) as file:
            if (found := file.attrs["equifinal_format"]) > FORMAT:
                problem = f"this result has format {found}, and this release reads up to {FORMAT}."
                raise InputError(f"{problem} Upgrade Equifinal to open it.", str(path))
            # Only format 1 had none. A program that edits the file cuts the checksum off.
            if found != 1 and not has_checksum(content):
                raise InputError(_CHANGED, str(path))
            yield file
    except InputError:
        raise
    except Exception as error:  # Damage to a file with no checksum can show as any of them.
        problem = f"this is not an Equifinal result, or it is damaged. {_REMEDY}"
        raise InputError(problem, str(path)) from error


def _write_draws(group: Any, ensemble: Ensemble) -> None:
    group.attrs["chains"], group.attrs["kind"] = ensemble.chains, ensemble.kind
    put(group, "run_id", ("draw",), ensemble.run_ids)
    put(group, "structure", ("draw",), ensemble.structures.astype(np.int16))
    put_named(group, "parameters", ("parameter", "draw"), ensemble.parameters)
    put_named(group, "scores", ("score", "draw"), ensemble.scores)
    if ensemble.margins.size:
        put(group, "margins", ("draw", "criterion"), ensemble.margins)
    put(group, "log_ratio", ("draw",), ensemble.log_ratio)
    put(group, "log_likelihood", ("draw",), ensemble.log_likelihood)
    put(group, "weight", ("draw",), ensemble.weights)


def _read_draws(group: Any) -> Ensemble:
    ids = get(group["run_id"])
    ensemble = Ensemble(
        run_ids=ids,
        structures=get(group["structure"]).astype(np.int64),
        parameters=get_named(group, "parameters"),
        scores=get_named(group, "scores"),
        margins=get(group["margins"]) if "margins" in group.variables else np.empty((len(ids), 0)),
        log_ratio=get(group["log_ratio"]),
        log_likelihood=get(group["log_likelihood"]),
        chains=int(group.attrs["chains"]),
        kind=group.attrs.get("kind", "sample"),
    )
    # Another processor's `exp` would change their last digit.
    object.__setattr__(ensemble, "weights", get(group["weight"]))
    return ensemble


def _write_data(group: Any, data: Dataset) -> None:
    every, row = list(data.cells.values()), time_dimension("time", data.instants, "row")
    group.attrs["warmup"], group.attrs["timed"] = data.warmup, int(data.timed)
    aggregates = {name: attrs.asdict(each) for name, each in data.aggregates.items()}
    group.attrs["aggregates"] = json.dumps(aggregates)
    put(group, "start", (), np.asarray(data.start))
    by_row = {
        "clock": data.times if is_dated(data.times) else None,
        "utc_offset": data.utc_offsets,
        "held_out": data.held_out,
        "period": data.periods,
    }
    for name, values in by_row.items():
        if values is not None:
            put(group, name, (row,), values)
    put_named(group, "inputs", ("input", row), data.inputs)
    put_named(group, "labels", ("label", row), data.labels)
    put_named(
        group, "cell_counts", ("output",), {x: np.array(len(c.rows)) for x, c in data.cells.items()}
    )
    put(group, "cell_row", ("cell",), _cell_rows(data))
    put(group, "observed", ("cell",), np.concatenate([cells.values for cells in every]))
    columns = {x: np.concatenate([cells.columns[x] for cells in every]) for x in every[0].columns}
    put_named(group, "columns", ("column", "cell"), columns)
    put_time(group, "time", row, data.instants)
    put_time(group, "cell_time", "cell", data.instants[_cell_rows(data)])


def _cell_rows(data: Dataset) -> NDArray[Any]:
    return np.concatenate([cells.rows for cells in data.cells.values()])


def _read_data(group: Any) -> Dataset:
    rows, values, columns = (
        get(group["cell_row"]),
        get(group["observed"]),
        get_named(group, "columns"),
    )
    parts = _parts(get_named(group, "cell_counts"))
    aggregates = json.loads(group.attrs.get("aggregates", "{}"))
    return Dataset(
        times=get(group["clock" if "clock" in group else "time"]),
        inputs=get_named(group, "inputs"),
        labels=get_named(group, "labels"),
        cells={
            output: Cells(rows[part], values[part], {name: x[part] for name, x in columns.items()})
            for output, part in parts.items()
        },
        warmup=int(group.attrs["warmup"]),
        held_out=get(group["held_out"]),
        start=get(group["start"])[()],
        timed=bool(group.attrs["timed"]),
        periods=get(group["period"]) if "period" in group else None,
        utc_offsets=get(group["utc_offset"]) if "utc_offset" in group else None,
        aggregates={name: Aggregate(**each) for name, each in aggregates.items()},
    )


def _parts(counts: Mapping[str, Any]) -> dict[str, slice]:
    edges = itertools.pairwise(itertools.accumulate(counts.values(), initial=0))
    return dict(zip(counts, itertools.starmap(slice, edges), strict=True))


def _write_bounds(group: Any, result: Result) -> None:
    bands, data = result.bands, result.data
    row = time_dimension("time", times := data.instants[data.warmup :], "row")
    put(group, "probability", ("probability",), bands.probabilities)
    put_named(group, "quantiles", ("output", row, "probability"), bands.quantiles)
    put_named(group, "noise_free", ("noisy_output", row, "probability"), bands.noise_free)
    put(group, "errors", ("output", row, "probability"), np.stack(list(bands.errors.values())))
    put(group, "crps", ("cell",), np.concatenate(list(bands.crps.values())))
    if bands.recordable:
        unlimited = {x: np.full((2, len(c)), [[-np.inf], [np.inf]]) for x, c in bands.crps.items()}
        limits = np.hstack(list((unlimited | dict(bands.recordable)).values()))
        put(group, "recordable", ("side", "cell"), limits)
    put_time(group, "time", row, times)
    put_time(group, "cell_time", "cell", data.instants[_cell_rows(data)])


def _read_bounds(group: Any, data: Dataset) -> Bounds:
    quantiles, noise_free, errors = (
        get_named(group, x) for x in ("quantiles", "noise_free", "errors")
    )
    crps, parts = get(group["crps"]), _parts({x: len(c.rows) for x, c in data.cells.items()})
    by_output = {output: crps[part] for output, part in parts.items()}
    limits = get(group["recordable"]) if "recordable" in group.variables else np.empty((2, 0))
    recordable = {
        x: limits[:, part] for x, part in parts.items() if np.isfinite(limits[:, part]).any()
    }
    return Bounds(get(group["probability"]), quantiles, noise_free, errors, by_output, recordable)


def _for_arviz(result: Result) -> Iterator[tuple[str, Finding]]:
    """The groups that ArviZ looks for. They repeat what stands above, and are never read back."""

    def variable(name: str) -> str:
        return name + "_" * (name in ("chain", "draw"))

    data, chains = result.data, result.ensemble.chains
    if chains:
        posterior = {
            variable(name): (("chain", "draw"), values.reshape(chains, -1))
            for name, values in result.ensemble.parameters.items()
        }
        yield "posterior", Finding(arrays=posterior)
    if chains or any(score["formal"] for score in result.record["scores"].values()):
        observed = {
            variable(x): ((f"{x}_dim_0",), data.cells[x].values[result.judged_cells(x)])
            for x in data.observed_outputs
        }
        yield "observed_data", Finding(arrays=observed)


def _group(name: str) -> str:
    return escaped(name) + "_" * (name in _OUR_NAMES)
