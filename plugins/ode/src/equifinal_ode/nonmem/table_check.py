"""The check that every study's tables meet. Most are no dosing tables, and load nothing more."""

from equifinal_tables import TableUse

_DOSING_COLUMNS = ("AMT", "AMOUNT", "DOSE", "DV", "EVID", "MDV")


def check_records(use: TableUse) -> None:
    """Refuses a study that would read a dosing table otherwise than NONMEM does."""
    if any(map(use.table.find, _DOSING_COLUMNS)) or use.follows_conventions:
        from .comparison import compare_readings

        compare_readings(use)
