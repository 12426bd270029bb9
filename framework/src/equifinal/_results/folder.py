"""The result folder: which files it holds, and writing them without losing others."""

import json
import os
import tempfile
from pathlib import Path
from time import perf_counter

from .._errors import InputError
from .._tables.writing import write_csv
from .netcdf import read_record, read_result, write_result
from .result import Result

FILES = ("summary.json", "runs.csv", "bounds.csv", "result.nc")


def open_result(path: str | os.PathLike[str]) -> Result:
    """Read a result folder, or its `result.nc`. This runs no code from the study."""
    path = Path(path)
    return read_result(path / "result.nc" if path.is_dir() else path)


def claim(folder: Path, fingerprint: str, overwrite: bool) -> None:
    """Make sure that the result can be written to `folder`, and that nothing would be lost."""
    taken = [name for name in FILES if (folder / name).exists()]
    if taken and not overwrite and _fingerprint_in(folder) != fingerprint:
        held = "the result of another study" if "result.nc" in taken else f'a file "{taken[0]}"'
        raise InputError(
            f"this folder holds {held}. Choose another, or ask to replace it with --overwrite "
            "(in Python, overwrite=True).",
            str(folder),
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        problem = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"the result cannot be written here: {problem}.", str(folder)) from error


def save(result: Result, folder: Path, overwrite: bool, timings: bool) -> list[Path]:
    """Files take their places only once all are whole."""
    started = perf_counter()
    claim(folder, result.record["fingerprint"], overwrite)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as name:
        draft = Path(name)
        write_csv(draft / "runs.csv", result.run_columns())
        write_csv(draft / "bounds.csv", result.bound_columns())
        write_result(draft / "result.nc", result)
        result.seconds["write"] = perf_counter() - started
        summary = result.summary | ({"seconds": result.seconds} if timings else {})
        text = json.dumps(summary, indent=2, ensure_ascii=False)
        (draft / "summary.json").write_text(text + "\n", encoding="utf-8")
        return [(draft / name).replace(folder / name) for name in FILES]


def _fingerprint_in(folder: Path) -> str | None:
    try:
        return read_record(folder / "result.nc")["fingerprint"]
    except InputError:
        return None
