"""Users' names in a figure: how much room they take, and which fonts can draw them."""

import functools
import unicodedata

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
    upright = {x.name for x in font_manager.fontManager.ttflist if x.style == "normal"}
    others = sorted(upright - {"Last Resort High-Efficiency"}, key=lambda x: ("Sans" not in x, x))
    return next((family for family in (FONT, *others) if _has(family, letter)), FONT)


def _has(family: str, letter: str) -> bool:
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return bool(font_manager.get_font(path).get_char_index(ord(letter)))
