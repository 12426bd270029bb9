import pytest

from equifinal import TableLayout, read_table


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Saves text or bytes as data.csv, and reads that with the given options."""
    path = tmp_path_factory.mktemp("tables") / "data.csv"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, TableLayout(**options))

    return read
