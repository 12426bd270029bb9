"""A fit's intervals, set beside the bounds of studies."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from equifinal import InputError, Result

from .files import RECORD


def coverage_of_fits(compared: Mapping[str, Result | Path]) -> dict[str, dict[str, Any]]:
    """The coverage and width of the intervals in each folder that `equifinal fit` wrote."""
    records = {name: x / RECORD for name, x in compared.items() if isinstance(x, Path)}
    return {name: _rows(record) for name, record in records.items() if record.is_file()}


def _rows(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        if "learner" not in record:
            raise InputError(
                "this folder holds predictions, and no fit to compare.", str(path.parent)
            )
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
