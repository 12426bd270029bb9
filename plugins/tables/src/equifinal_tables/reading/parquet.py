"""The reader of Parquet files."""

from pathlib import Path
from typing import Any

from equifinal import InputError

from .body import refuse_oversize
from .layout import TableLayout


def read_parquet(path: Path, layout: TableLayout) -> Any:
    """A Parquet file, as a DataFrame."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError('Parquet files need pyarrow. Run "pip install pyarrow".') from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            refuse_oversize(file.metadata.num_rows, file.metadata.num_columns)
            return file.read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"this Parquet file is damaged ({error}). Save it again.") from None
