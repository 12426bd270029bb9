"""Former names, until the callers are mended."""

from .runner import Runs as Runs
