"""A table's file out of gzip, bzip2, xz or zip, which are known by their first bytes."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from typing import IO, Any

from equifinal import InputError, quoted

_IN_WORKBOOKS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}
#: zipfile raises a RuntimeError for a password, or for a method that it lacks.
_DAMAGE = OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError


def unpacked(raw: bytes, most_bytes: int) -> bytes:
    """The file's content, of which no more than `most_bytes` and one are unpacked."""
    openers: dict[bytes, Any] = {b"\x1f": gzip.open, b"B": bz2.open, b"\xfd": lzma.open}
    try:
        return openers.get(raw[:1], _only_member)(io.BytesIO(raw)).read(most_bytes + 1)
    except (*_DAMAGE, zipfile.BadZipFile) as error:
        problem = f"this is not a workbook or a compressed file that can be read ({error})."
        raise InputError(f"{problem} Save it again.") from None


def _only_member(file: io.BytesIO) -> IO[bytes]:
    """A workbook is a zip file too, and is left whole."""
    archive = zipfile.ZipFile(file)
    if not _IN_WORKBOOKS.isdisjoint(archive.namelist()):
        return io.BytesIO(file.getvalue())
    names = [x for x in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store$", x)]
    if len(names) != 1:
        held = quoted(names) if names else "no file"
        raise InputError(f"this archive holds {held}. Unpack the one that is the table.")
    return archive.open(names[0])
