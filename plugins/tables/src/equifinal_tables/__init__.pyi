from .reading.dates import Times as Times
from .reading.layout import TableLayout as TableLayout
from .reading.numbers import is_limit as is_limit
from .reading.reading import read_table as read_table
from .reading.table import Table as Table
