"""Former names, until the callers are mended."""

from .._engine.costs import check_fits as check_fits
from .._engine.costs import trial as trial
