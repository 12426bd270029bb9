"""The files of a result folder, and which results this user made."""

import json
import os
from contextlib import suppress
from pathlib import Path
from time import perf_counter

import attrs
import numpy as np

from .._csv import write_csv
from .._drafts import drafted
from .._errors import survived
from .._registry import registry
from .._study.checksums import digest, inputs_of
from .netcdf import read_result, write_result
from .result import Result

NETCDF = "result.nc"
_OUR_FILES = ("summary.json", "runs.csv", "bounds.csv", "failures.csv", NETCDF)


def open_result(path: str | os.PathLike[str]) -> Result:
    """Read a result folder, or its `result.nc`. This runs no code from the study."""
    path = Path(path)
    return read_result(path / NETCDF if path.is_dir() else path)


def result_files() -> list[str]:
    reports = [listing.name for listing in registry().listings("report")]
    tables = [f"{listing.name}.csv" for listing in registry().listings("result-table")]
    return [*reports, *tables, *_OUR_FILES]


def files_behind(result: Result) -> list[Path]:
    """The inputs of whatever is made from a result: the result's own, and its files."""
    own = map(result.folder.joinpath, result_files()) if result.folder else ()
    return [*own, *inputs_of(result.record)]


def write_files(
    result: Result, folder: Path, timings: bool = False, reports: bool = True
) -> Result:
    """`result.nc` moves into place first, since it is what says whose the folder is."""
    started, result = perf_counter(), attrs.evolve(result, folder=folder)
    with drafted(folder, result_files()[::-1]) as draft:
        write_csv(draft / "runs.csv", result.run_columns())
        write_csv(draft / "bounds.csv", result.bound_columns())
        if failed := result.sampling.failed_runs:
            columns = {key: np.array([run[key] for run in failed], object) for key in failed[0]}
            write_csv(draft / "failures.csv", columns)
        for table in registry().listings("result-table"):
            with survived(f'the table "{table.name}"'):
                if found := table.load()(result):
                    write_csv(draft / f"{table.name}.csv", found)
        write_result(draft / NETCDF, result)
        # A netCDF file is data, like the tables, and so is written even without reports.
        for report in (x for x in registry().listings("report") if reports or ".nc" in x.name):
            with survived(f'the report "{report.name}"'):
                report.load()(result, draft / report.name)
        result.seconds["write"] = perf_counter() - started
        summary = result.summary | ({"seconds": result.seconds} if timings else {})
        text = json.dumps(summary, indent=2, ensure_ascii=False)
        (draft / "summary.json").write_text(text + "\n", encoding="utf-8")
    if result.study is not None:
        with suppress(OSError):  # With a read-only home, the result will only need `trust`.
            mark = _ownership_mark(result)
            mark.parent.mkdir(0o700, parents=True, exist_ok=True)
            mark.touch()
    return result


def is_own(result: Result) -> bool:
    """Whether this user made the result, so that its code may run without `trust`."""
    with suppress(OSError):
        return result.study is not None or _ownership_mark(result).is_file()
    return False


def _ownership_mark(result: Result) -> Path:
    """It stands in the user's data folder, so that a result holds nothing for a sender to copy."""
    import platformdirs

    name = digest(json.dumps([result.record["study"], result.record["checksums"]]).encode())
    return platformdirs.user_data_path("equifinal", appauthor=False) / "own-results" / name
