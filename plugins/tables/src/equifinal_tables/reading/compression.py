"""A table's file out of gzip, bzip2, xz or zip, which are known by their first bytes."""

import io
import re
from typing import IO, Any

from equifinal import InputError, quoted

_PACKED = re.compile(rb"\x1f\x8b|BZh[1-9](1AY&SY|\x17rE8P\x90)|\xfd7zXZ\0|PK\x03\x04")
_IN_WORKBOOKS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}


def unpacked(raw: bytes, most_bytes: int) -> bytes:
    """The file's content, of which no more than `most_bytes` and one are unpacked."""
    if not _PACKED.match(raw):
        return raw
    import bz2
    import gzip
    import lzma
    import zipfile
    import zlib

    openers: dict[bytes, Any] = {b"\x1f": gzip.open, b"B": bz2.open, b"\xfd": lzma.open}
    try:
        file = openers.get(raw[:1], _only_member)(io.BytesIO(raw))
        return raw if file is None else file.read(most_bytes + 1)
    # zipfile raises a RuntimeError for a password, or for a method that it lacks.
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        problem = f"this is not a workbook or a compressed file that can be read ({error})."
        raise InputError(f"{problem} Save it again.") from None


def _only_member(file: IO[bytes]) -> IO[bytes] | None:
    """None for a workbook, which is a zip file too."""
    import zipfile

    archive = zipfile.ZipFile(file)
    if not _IN_WORKBOOKS.isdisjoint(archive.namelist()):
        return None
    names = [x for x in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store$", x)]
    if len(names) != 1:
        held = quoted(names[:10]) if names else "no file"
        raise InputError(f"this archive holds {held}. Unpack the one that is the table.")
    return archive.open(names[0])
