"""From a file's bytes to text. No code page is guessed: a table has too few letters to tell."""

import codecs
import re

from equifinal import InputError

#: In a file that is not Unicode, Python keeps each byte beyond ASCII as one of these surrogates.
UNKNOWN = re.compile("[\udc80-\udcff]")
UNKNOWN_ENCODING = (
    "this has letters that are not UTF-8. Save the file as UTF-8, or set encoding to its code "
    'page, such as "cp1252" in western Europe and the Americas, "cp1250", "cp1251" or "shift_jis".'
)
#: The no-break space, ° and µ are the same from Windows-1250 to 1258. Beside other bytes beyond
#: ASCII, they may be halves of East Asian letters.
_SIGNS = re.compile(
    "(?=[\udca0\udcb0\udcb5])(?<![\udc80-\udcff])\udca0*[\udcb0\udcb5]?\udca0*(?![\udc80-\udcff])"
)
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}


def decoded(raw: bytes, encoding: str | None) -> str:
    encoding = next((name for name, x in _BYTE_ORDER_MARKS.items() if raw.startswith(x)), encoding)
    try:
        text = raw.decode(encoding or "utf-8")
    except LookupError:
        raise InputError(f'no encoding is named "{encoding}". Try one such as "cp1252".') from None
    except UnicodeError as error:
        if encoding:
            line = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
            problem = f"this is not text in {encoding}. Correct it, or set another encoding."
            raise InputError(problem, f"line {line}") from None
        text = _SIGNS.sub(lambda x: recoded(x[0], "cp1252"), raw.decode("ascii", "surrogateescape"))
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            "there is a zero byte, so this is no text, and no installed plugin reads such a file. "
            'Save it again, or unpack it, or set encoding, such as "utf-16-le".',
            f"line {line}",
        )
    return text.removeprefix("\ufeff").removesuffix("\x1a")


def recoded(text: str, code_page: str, errors: str = "replace") -> str:
    """What text with `UNKNOWN` letters reads as in a code page."""
    return text.encode("latin-1", "surrogateescape").decode(code_page, errors)


def escaped(message: str) -> str:
    """With the number of each unknown byte, as in `D\\xe9bit`."""
    return UNKNOWN.sub(lambda byte: recoded(byte[0], "ascii", "backslashreplace"), message)
