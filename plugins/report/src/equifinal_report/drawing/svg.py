"""A figure as markup for a page. Its text stays text, for the browser to draw in any script."""

import base64
import io
import re
import warnings

import matplotlib
from matplotlib.figure import Figure

from .lettering import FONT

_MOST_CHARACTERS = 700_000
_TYPEFACE = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif"

# Each pattern begins with a tag, and "<" in a text is escaped, so none can alter a user's text.
_OUTLINE = re.compile(r'<path d="[^"]*"')
_FINE_DIGITS = re.compile(r"(?<=\.\d\d)\d+")
_GROUP_NAME = re.compile(r'<g id="[^"]*"')
_FAMILY = re.compile(f'(<text style="[^"]*?)\'{FONT}\'[^;"]*')
_PAGE_WIDE_STYLE = re.compile(r"<style.*?</style>", re.DOTALL)


def markup(figure: Figure, salt: str = "") -> str:
    """An `<svg>`, or an `<img>` if that would be too large. `salt` keeps ids in a page apart."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        svg = _svg(figure, salt)
        return svg if len(svg) <= _MOST_CHARACTERS else _image(figure)


def _svg(figure: Figure, salt: str) -> str:
    file = io.StringIO()
    unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    settings = {"svg.fonttype": "none", "svg.hashsalt": salt, "svg.image_inline": True}
    with matplotlib.rc_context(settings):  # type: ignore[arg-type]
        figure.savefig(file, format="svg", dpi=170, metadata=unsigned)
    svg = file.getvalue().partition("<svg ")[2]
    svg = _OUTLINE.sub(lambda x: _FINE_DIGITS.sub("", x[0]).replace(" \n", ""), svg)
    svg = _FAMILY.sub(rf"\1{_TYPEFACE}", _GROUP_NAME.sub("<g", svg))
    return '<svg stroke-linejoin="round" ' + _PAGE_WIDE_STYLE.sub("", svg, count=1)


def _image(figure: Figure) -> str:
    file = io.BytesIO()
    dpi = 1500 / max(figure.get_size_inches())
    figure.savefig(file, format="png", dpi=dpi, metadata={"Software": None})
    return f'<img alt="" src="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}">'
