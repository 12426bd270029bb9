"""Former names, until the callers are mended."""

from ._import_paths import Neighbours as Neighbours
from ._import_paths import with_imports as with_imports
