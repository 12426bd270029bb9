"""Writing a fit's folder, and reading its record. It lists its own files, to replace no others."""

import hashlib
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from equifinal import InputError, Result, drafted, write_csv

RECORD, SUMMARY, LEARNER = "fit.json", "summary.txt", "learner.json"
FIGURE, FITTED, PREDICTIONS = "figure.png", "fitted.csv", "predictions.csv"
FILES = (SUMMARY, FITTED, LEARNER, FIGURE, PREDICTIONS)
FORMAT = "equifinal fit"


def require_free(out: Path, names: Sequence[str], sources: Sequence[Path], overwrite: bool) -> None:
    """Refuse a folder in which writing `names` would destroy something."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError("this is a file. Name a folder to write to.", str(nearest))
    for path in (out / name for name in (*names, RECORD)):
        if not path.exists():
            continue
        if path.is_dir() or _is_among(path, sources):
            what = "a folder" if path.is_dir() else "an input"
            raise InputError(f"this is {what}, and would be replaced. Write elsewhere.", str(path))
        if not (overwrite or _is_ours(path)):
            raise InputError(
                "this file would be replaced, and it is not as a fit wrote it. "
                "Choose another folder, or add --overwrite.",
                str(path),
            )


def write(
    out: Path,
    writers: Mapping[str, Callable[[Path], object]],
    record: dict[str, Any] | None,
    keep: Sequence[Path] = (),
) -> list[str]:
    """With a `record` this is a new fit, and what an earlier one left is removed."""
    earlier = {name: _checksum(out / name) for name in FILES if _is_ours(out / name)}
    stale = [x for x in earlier if record and x not in writers and not _is_among(out / x, keep)]
    with drafted(out, [*stale, *writers, RECORD]) as draft:
        for name, writer in writers.items():
            writer(draft / name)
        files = {name: _checksum(draft / name) for name in writers}
        if record is None:
            record, files = _record(out), earlier | files
        content = {"format": FORMAT, **record, "files": files}
        (draft / RECORD).write_bytes(orjson.dumps(content, option=orjson.OPT_INDENT_2) + b"\n")
    return [*writers, RECORD]


def csv_writer(frame: Any) -> Callable[[Path], None]:
    return lambda path: write_csv(path, {x: _plain(frame[x]) for x in frame.columns}, verbatim=True)


def _plain(column: Any) -> Any:
    """Left to itself, pandas makes floats of integers that have gaps."""
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    return column.astype(object).where(column.notna(), None).to_numpy()


def png_writer(figure: Any) -> Callable[[Path], None]:
    def save(path: Path) -> None:
        with warnings.catch_warnings():  # The font lacks some scripts; the text files have them.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure.savefig(path, dpi=130, pil_kwargs={"compress_level": 3})

    return save


def _is_among(path: Path, others: Sequence[Path]) -> bool:
    return any(other.exists() and path.samefile(other) for other in others)


def _is_ours(path: Path) -> bool:
    record = _record(path.parent)
    if path.name == RECORD:
        return bool(record)
    return path.is_file() and record.get("files", {}).get(path.name) == _checksum(path)


def _record(out: Path) -> dict[str, Any]:
    try:
        record = json.loads((out / RECORD).read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    ours = isinstance(record, dict) and record.get("format") == FORMAT
    return record if ours and isinstance(record.get("files"), dict) else {}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def coverage_of_fits(compared: Mapping[str, Result | Path]) -> dict[str, dict[str, Any]]:
    """The coverage and width of the intervals in each folder that `equifinal fit` wrote."""
    records = {name: x / RECORD for name, x in compared.items() if isinstance(x, Path)}
    return {name: _coverage(record) for name, record in records.items() if record.is_file()}


def _coverage(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        if "learner" not in record:
            problem = "this folder holds predictions, and no fit to compare."
            raise InputError(problem, str(path.parent))
        rows = {"model": record["learner"], "status": "done"}
        tail, target = 50 * (1 - record["level"]), record["target"]
        for prefix, key in ("", "training"), ("cross-validated, ", "cross_validated"):
            skills = {target: record[key]} if isinstance(target, str) else record[key] or {}
            for name, skill in skills.items():
                if skill and "coverage" in skill:
                    rows["bounds"] = f"{tail:g}-{100 - tail:g}%"
                    rows[f"{prefix}{name}: coverage"] = skill["coverage"]
                    rows[f"{prefix}{name}: mean width"] = skill["width"]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError("this is not as `equifinal fit` wrote it.", str(path)) from error
    return rows
