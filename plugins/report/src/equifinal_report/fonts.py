"""Users' names in a figure: how much room they take, and which fonts can draw them."""

import functools
import re
import warnings
import zlib
from pathlib import Path

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from .style import FONT
from .wording import shortened

MISSING_GLYPHS = "Glyph .* missing from|Matplotlib currently does not"
_LONGEST = 140


@functools.lru_cache(4096)
def text_width(text: str, points: float = 8.5) -> float:
    """The width of a text's longest line in the figures' font, in inches."""
    font = font_manager.FontProperties(family=FONT, size=points)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", MISSING_GLYPHS)
        measure = text_to_path.get_text_width_height_descent
        return max(measure(line, font, ismath=False)[0] for line in text.split("\n")) / 72


def wrapped(text: str, inches: float) -> str:
    """In lines that fit. A text too long for any figure is cut, and a checksum tells it apart."""
    if text_width(text) <= inches:
        return text
    if len(text) > _LONGEST:
        text = f"{shortened(text, _LONGEST // 2)} #{zlib.crc32(text.encode()):x}"
    lines = [""]
    for word in re.split(r"(?<=[\s_])", text):
        for piece in [word] if text_width(word) <= inches else word:
            if lines[-1] and text_width(lines[-1] + piece) > inches:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip("\n") for line in lines)


def add_fallback_fonts(figure: Figure) -> None:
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
