"""Columns of labels: the levels that are declared, and the slips that would make new ones."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any

import pandas as pd

from equifinal import InputError
from equifinal_tables import Table

from .arrays import level_name
from .columns import read_values, refuse

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_PANDAS_GAPS = {"", "nan", "<NA>"}


def declare_levels(inputs: pd.DataFrame, source: Any, table: Table) -> list[str]:
    """Columns keep the levels that a DataFrame or file declares, in order. Gives their names."""
    typed: Any = source.select_dtypes("category") if isinstance(source, pd.DataFrame) else {}
    declared = {str(name): list(map(level_name, x.cat.categories)) for name, x in typed.items()}
    for name, levels in {**declared, **table.levels}.items():
        if name in inputs and inputs[name].dropna().isin(levels).all():
            inputs[name] = inputs[name].cat.set_categories(pd.Index(levels))
    return [*declared, *table.levels]


def read_groups(table: Table, name: str, declared: Collection[str]) -> Any:
    """Labels as they are written. A slip would put one group on both sides of a fold."""
    labels = read_values(table, name, "category")
    if name not in declared:
        _refuse_near_duplicates(table, labels)
    return labels.to_numpy(object)


def refuse_lost_labels(table: Table, inputs: pd.DataFrame, nominal: Collection[str]) -> None:
    """Of inputs that were read as numbers. Text that pandas could convert, and was not asked to,
    may as well be codes. Other text, as with "?" for gaps, needed the reader."""
    for name in inputs.select_dtypes("number").columns:
        if name in table.text_columns and name not in nominal:
            cells = set(table.cells(table.column_keys.index(name))) - _PANDAS_GAPS
            if cells and pd.to_numeric(pd.Series([*cells]), errors="coerce").notna().all():
                raise InputError(
                    f'"{name}" holds text such as "{min(cells)}", which may be codes or amounts. '
                    'Convert it with .astype("category"), or with pandas.to_numeric.'
                )
        if name in nominal or name in table.text_columns:
            refuse_merged(table, inputs[name])


def refuse_merged(table: Table, numbers: pd.Series) -> None:
    """Two labels, such as 01 and 1, must not become one number."""
    name = str(numbers.name)
    written = pd.Series(table.text(name, gaps=True))
    first = written.groupby(numbers).transform("first")
    if (merged := (numbers.notna() & (written != first)).to_numpy()).any():
        row = int(merged.argmax())
        problem = f'"{written[row]}" and "{first[row]}" are the same number. {_remedy(name)}'
        refuse(table, name, merged, problem)


def _remedy(name: Any) -> str:
    return f'Write them alike or, if they do differ, set categorical = ["{name}"].'


def refuse_doubtful_levels(table: Table, columns: pd.DataFrame, declared: Collection[str]) -> None:
    """Text that may be no set of labels must be `declared` as one."""
    exempt = set(map(table.find, declared))
    for name, column in columns.items():
        if name not in exempt and column.dtype.kind == "O":
            _refuse_numbers_among_text(table, column)
            _refuse_near_duplicates(table, column)


def _refuse_numbers_among_text(table: Table, column: pd.Series) -> None:
    """Measurements that are mostly non-detects look like this."""
    levels = column.dropna().unique()
    words = [level for level in levels if not _NUMBER.fullmatch(level)]
    if 0 < len(words) < len(levels):
        problem = (
            f'"{words[0]}" stands among numbers. If it is a non-detect, a learner cannot fit it; '
            f'if all are labels, set categorical = ["{column.name}"].'
        )
        refuse(table, str(column.name), (column == words[0]).to_numpy(), problem)


def _refuse_near_duplicates(table: Table, column: pd.Series) -> None:
    """A label that differs only in case, a full stop or how a number is written is likelier a
    slip than a level."""
    first: dict[str, str] = {}
    for level in column.value_counts().loc[lambda counts: counts > 0].index:
        folded = unicodedata.normalize("NFKC", level).casefold().rstrip(". ")
        folded = re.sub(r"^(\d+)\.0+$", r"\1", folded)
        if (usual := first.setdefault(folded, level)) != level:
            problem = f'"{level}" is nearly "{usual}". {_remedy(column.name)}'
            refuse(table, str(column.name), (column == level).to_numpy(), problem)
