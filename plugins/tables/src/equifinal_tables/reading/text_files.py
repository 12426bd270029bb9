"""Bytes into text. No code page is guessed: a table has too few letters to tell which it is in."""

import codecs
import contextlib
import re
from collections.abc import Iterator

from equifinal import InputError

#: In a file of unknown encoding, each byte beyond ASCII is kept as a character for private use.
UNKNOWN = re.compile("[\uf780-\uf7ff]")
UNKNOWN_ENCODING = (
    "this has letters that are not UTF-8. Save the file as UTF-8, or set encoding to its code "
    'page, such as "cp1252" in western Europe and the Americas, "cp1250", "cp1251" or "shift_jis".'
)
_KEPT = "".join(chr(byte if byte < 0x80 else 0xF700 + byte) for byte in range(256))
#: The no-break space, ° and µ are the same from Windows-1250 to 1258. Beside other bytes beyond
#: ASCII, they may be halves of East Asian letters.
_SIGNS = re.compile(
    "(?=[\uf7a0\uf7b0\uf7b5])(?<![\uf780-\uf7ff])\uf7a0*[\uf7b0\uf7b5]?\uf7a0*(?![\uf780-\uf7ff])"
)
_BYTES = {0xF700 + byte: byte for byte in range(0x80, 0x100)}
#: All that Windows saves text in.
_CODE_PAGES = ["utf-8", *(f"cp{page}" for page in (874, 932, 936, 949, 950, *range(1250, 1259)))]
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def as_utf8(raw: bytes, encoding: str | None) -> tuple[bytes, bool]:
    """The text, and whether its encoding is known. If not, its other letters are `UNKNOWN`."""
    encoding = next((name for mark, name in _MARKS.items() if raw.startswith(mark)), encoding)
    try:
        text, known = raw.decode(encoding or "utf-8"), True
    except LookupError:
        raise InputError(f'no encoding is named "{encoding}". Try one such as "cp1252".') from None
    except UnicodeError as error:
        if encoding:
            line = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
            problem = f"this is not text in {encoding}. Correct it, or set another encoding."
            raise InputError(problem, f"line {line}") from None
        kept = codecs.charmap_decode(raw, "strict", _KEPT)[0]
        text, known = _SIGNS.sub(lambda signs: signs[0].translate(_BYTES), kept), False
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            "there is a zero byte, so this is no text, workbook or Parquet file that can be read. "
            'Save it again, or unpack it, or set encoding, such as "utf-16-le".',
            f"line {line}",
        )
    return text.removeprefix("\ufeff").removesuffix("\x1a").encode(errors="replace"), known


def in_code_pages(text: str) -> Iterator[str]:
    """What text with `UNKNOWN` letters reads as, in each code page that has its bytes."""
    for page in _CODE_PAGES:
        with contextlib.suppress(UnicodeError):
            yield text.translate(_BYTES).encode("latin-1").decode(page)


def escaped(message: str) -> str:
    """With the number of each unknown byte, as in `D\\xe9bit`."""
    return UNKNOWN.sub(lambda byte: f"\\x{_BYTES[ord(byte[0])]:x}", message)
