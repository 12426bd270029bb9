"""Users' names in a figure: how much room they take, and which fonts can draw them."""

import functools
import unicodedata
from pathlib import Path

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

FONT = "DejaVu Sans"
LETTER = 0.068
"""The width of an average letter, in inches."""


def width_of(text: str) -> float:
    """Roughly, in inches."""
    return LETTER * sum(1.7 if unicodedata.east_asian_width(x) in "WF" else 1 for x in text)


def fitted(name: object, inches: float) -> str:
    """On one line, and cut in the middle if too wide, since names often differ at their ends."""
    text = " ".join(str(name).split())
    if width_of(text) <= inches:
        return text
    kept = max(int(len(text) * inches / width_of(text)) - 1, 2)
    return text[: kept - kept // 2] + "\N{HORIZONTAL ELLIPSIS}" + text[-(kept // 2) :]


def lend_fonts(figure: Figure) -> None:
    """Give each text the installed fonts that have the letters which the usual font lacks."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            families = [*text.get_fontfamily(), *map(_family_with, text.get_text())]
            text.set_fontfamily(list(dict.fromkeys(families)))


@functools.cache
def _family_with(letter: str) -> str:
    plain = [x for x in font_manager.fontManager.ttflist if (x.style, x.weight) == ("normal", 400)]
    for font in sorted(plain, key=lambda x: (x.name != FONT, "Sans" not in x.name, x.name)):
        # matplotlib's own last resort has a box for every letter.
        usable = "Last Resort" not in font.name and Path(font.fname).is_file()
        if usable and font_manager.get_font(font.fname).get_char_index(ord(letter)):
            return font.name
    return FONT
