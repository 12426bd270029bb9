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
        reduced = super().reducer_override(value)
        # cloudpickle rebuilds a class without its slots, and a field that overrides one of a
        # contract's properties then cannot be set.
        slotted = isinstance(value, type) and "__slots__" in vars(value)
        if (
            slotted
            and reduced is not NotImplemented
            and reduced[0].__name__ == "_make_skeleton_class"
        ):
            _, _, _, namespace, *_ = reduced[1]
            namespace["__slots__"] = value.__slots__
        return reduced


@functools.cache
def _importable(package: str) -> bool:
    return any(finder.find_spec(package, None) for finder in sys.meta_path)
