"""The look of every figure, whatever the user's own matplotlib settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np

INK = "#1f2933"
MUTED = "#5f6b78"
GREY = "#b4bcc5"
PALE = "#eef0f3"
BLUE = "#1f5f99"
MID_BLUE = "#7fabd3"
BAND_BLUE = "#bdd5ea"
ORANGE = "#dd8a1c"
ACCENT = "#c8501e"
# Told apart with any common colour vision.
SERIES = (BLUE, ORANGE, "#2a9d8f", "#a04a8f", "#6b7280", MID_BLUE, "#8c5a2b", "#b5b031")

FONT = "DejaVu Sans"
_TICKS = {"color": GREY, "labelcolor": MUTED, "labelsize": 7.5, "major.size": 2.5, "major.pad": 2.5}
SETTINGS: Any = {
    "font.family": "sans-serif",
    "font.sans-serif": FONT,
    "font.size": 8,
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=SERIES),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 8.5,
    "axes.titlepad": 4,
    # Left to matplotlib, placing a title measures every tick label again.
    "axes.titley": 1.0,
    "lines.linewidth": 1.0,
    "legend.frameon": False,
    "legend.handlelength": 1.3,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.borderpad": 0,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in _TICKS.items()},
}


@contextmanager
def styled() -> Iterator[None]:
    """A context, or a decorator, that draws in the report's style.

    Results hold NaN and 1e300, which figures leave out without complaint.
    """
    settings: Any = matplotlib.rcParams
    usual = {x: value for x, value in matplotlib.rcParamsDefault.items() if x != "backend"}
    changed = {x: value for x, value in usual.items() if settings[x] != value}
    with matplotlib.rc_context(changed | SETTINGS), np.errstate(all="ignore"):
        yield
