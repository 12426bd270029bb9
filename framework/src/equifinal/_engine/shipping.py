"""Pickling a study for workers, which may not be able to import the code that it uses."""

import functools
import io
import sys
import types
from typing import Any

import cloudpickle


def shipped(value: Any) -> bytes:
    with io.BytesIO() as file:
        _Pickler(file).dump(value)
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    """Code from a module that was loaded from a path, not imported by name, travels whole."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | types.FunctionType):
            module = sys.modules.get(value.__module__)
            if getattr(module, "__file__", None) and not _importable(
                value.__module__.partition(".")[0]
            ):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)


@functools.cache
def _importable(package: str) -> bool:
    return any(finder.find_spec(package, None) for finder in sys.meta_path)
