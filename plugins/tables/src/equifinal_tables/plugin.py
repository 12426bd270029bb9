"""What this plugin offers, and the hooks by which others extend it."""

from collections.abc import Mapping
from typing import Any, Protocol

import equifinal


class Hooks(Protocol):
    @equifinal.hookspec(lists="reader")
    def equifinal_readers(self) -> Mapping[str, str]:
        """Functions `(path, layout)` that read a kind of file, by its suffix, such as ".nc".

        One returns a DataFrame, a dict of columns, or a list of rows with the header among them.
        """

    @equifinal.hookspec(lists="function")
    def equifinal_functions(self) -> Mapping[str, str]:
        """Functions for a table's `derived` columns, from arrays `(rows,)` to another.

        Two keywords are supplied to a function that names them: `dates`, and `step`, the days that
        each row of the study's data lasts.
        """

    @equifinal.hookspec(lists="table-check")
    def equifinal_table_checks(self) -> Mapping[str, str]:
        """Functions `(equifinal.TableUse)`, called for each table of every study.

        One raises `equifinal.InputError` if the study would misread the table.
        """


@equifinal.hookimpl
def equifinal_study_sections() -> dict[str, str]:
    return {
        "data": "equifinal_tables.data.sections:Data",
        "forcing": "equifinal_tables.data.keys:ForcingTable",
        "observations": "equifinal_tables.data.keys:ObservationTable",
    }


@equifinal.hookimpl
def equifinal_positions_of_rows(index: Any, data: Any, output: str) -> Any:
    from .data.returned_times import positions_of_rows

    return positions_of_rows(index, data, output)


@equifinal.hookimpl
def equifinal_readers() -> dict[str, str]:
    workbook = "equifinal_tables.reading.workbooks:read_workbook"
    parquet = "equifinal_tables.reading.parquet:read_parquet"
    netcdf = "equifinal_tables.reading.netcdf:read_netcdf"
    arff = "equifinal_tables.reading.arff:read_arff"
    return {".xlsx": workbook, ".xls": workbook, ".parquet": parquet, ".nc": netcdf, ".arff": arff}
