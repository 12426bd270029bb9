"""Former names, until the callers are mended."""

from .engine import RunLog as RunLog
