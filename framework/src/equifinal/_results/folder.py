"""The result folder: which files it holds, and writing them without losing others."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

import attrs
import numpy as np

from .._engine.journal import Journal
from .._errors import InputError, survived
from .._registry import registry
from .._study.record import anywhere, identity
from .._tables.writing import write_csv
from .netcdf import read_record, read_result, write_result
from .result import Result

_OUR_FILES = ("summary.json", "runs.csv", "bounds.csv", "failures.csv", "result.nc")
_DRAFT = ".unfinished"


def open_result(path: str | os.PathLike[str]) -> Result:
    """Read a result folder, or its `result.nc`. This runs no code from the study."""
    path = Path(path)
    return read_result(path / "result.nc" if path.is_dir() else path)


def save_result(result: Result, path: str | os.PathLike[str], overwrite: bool = False) -> Result:
    """Write a result folder. Another study's result is replaced only with `overwrite`."""
    with claimed(Path(path), result.record, overwrite) as folder:
        return folder.write(result)


def result_files() -> list[str]:
    return [*(listing.name for listing in registry().listings("report")), *_OUR_FILES]


@attrs.frozen
class Folder:
    path: Path
    journal: Journal

    def write(self, result: Result, timings: bool = False, reports: bool = True) -> Result:
        """Files take their places only once all are whole."""
        started, draft = perf_counter(), self.path / _DRAFT
        draft.mkdir(exist_ok=True)
        try:
            write_csv(draft / "runs.csv", result.run_columns())
            write_csv(draft / "bounds.csv", result.bound_columns())
            if failed := result.sampling.failed_runs:
                columns = {key: np.array([run[key] for run in failed], object) for key in failed[0]}
                write_csv(draft / "failures.csv", columns)
            write_result(draft / "result.nc", result)
            for report in registry().listings("report") if reports else ():
                with survived(f'the report "{report.name}"'):
                    report.load()(result, draft / report.name)
            result.seconds["write"] = perf_counter() - started
            summary = result.summary | ({"seconds": result.seconds} if timings else {})
            text = json.dumps(summary, indent=2, ensure_ascii=False)
            (draft / "summary.json").write_text(text + "\n", encoding="utf-8")
            for name in reversed(result_files()):
                if (draft / name).exists():
                    (draft / name).replace(self.path / name)
                else:  # It would describe the result that was here before.
                    (self.path / name).unlink(missing_ok=True)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return attrs.evolve(result, folder=self.path)


@contextmanager
def claimed(path: Path, record: Mapping[str, Any], overwrite: bool) -> Iterator[Folder]:
    """Hold the folder for this study, if nothing in it would be lost unasked."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        problem = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"the result cannot be written here: {problem}.", str(path)) from error
    fingerprint, runs = identity(record)

    def continues(other: tuple[Any, ...] | None) -> bool:
        return other is not None and other[0] == fingerprint and other[1] <= runs

    with closing(Journal(path)) as journal:
        holder, taken = journal.holder(), [x for x in result_files() if (path / x).exists()]
        if not overwrite and not continues(holder):
            if taken and not continues(_identity_in(path)):
                held = (
                    f"the result of another study{_differences(path, record)}"
                    if "result.nc" in taken
                    else f'"{taken[0]}"'
                )
                raise _occupied(path, held)
            if holder:
                raise _occupied(path, "the runs so far of another study")
        ended = bool(holder and holder[2])
        journal.begin(fingerprint, runs, afresh=not continues(holder) or (overwrite and ended))
        yield Folder(path, journal)


def _occupied(path: Path, held: str) -> InputError:
    return InputError(
        f"this folder holds {held}. Choose another, or ask to replace it with --overwrite "
        "(in Python, overwrite=True).",
        str(path),
    )


def _identity_in(folder: Path) -> tuple[str, int] | None:
    try:
        return identity(read_record(folder / "result.nc"))
    except InputError:
        return None


def _differences(folder: Path, record: Mapping[str, Any]) -> str:
    def facts(of: Mapping[str, Any]) -> dict[str, Any]:
        checksums = of["checksums"]
        code = [*checksums["models"].values(), *checksums["other"].values()]
        keys = {f"`{key}`": value for key, value in anywhere(of).items()}
        return keys | {
            "the data": checksums["data"],
            "code or files": code,
            "versions": of["versions"],
        }

    try:
        old, new = facts(read_record(folder / "result.nc")), facts(record)
    except InputError:
        return ""
    differing = [name for name in old | new if old.get(name) != new.get(name)]
    return f", which differs in {', '.join(differing)}" * bool(differing)
