"""Pickling a study for workers, which may not be able to import the code that it uses."""

import io
import pickle
import sys
import types
from functools import cache
from typing import Any

import cloudpickle

from .._components import Used
from .._import_paths import Neighbours, entered, origin_of


def pickled(value: Any, within: Neighbours | None = None) -> bytes:
    """Code from a module that was loaded from a path, not imported by name, travels whole.

    It may refer to its neighbours by name, so it is packed and unpacked `within` them.
    """
    importable = cache(lambda name: any(x.find_spec(name, None) for x in sys.meta_path))

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if within and value is within:
                return entered, ()
            is_code = isinstance(value, type | types.FunctionType)
            source = value if isinstance(value, Used) else is_code and origin_of(value)
            if source and source.neighbours and not within:
                with source.neighbours.importable():
                    return _unpickled, (source.neighbours, pickled(value, source.neighbours))
            module = sys.modules.get(value.__module__) if is_code else None
            if getattr(module, "__file__", None) and not importable(value.__module__.split(".")[0]):
                cloudpickle.register_pickle_by_value(module)
            reduced = super().reducer_override(value)
            if reduced is not NotImplemented and (slots := vars(value).get("__slots__")):
                return _with_fields, (slots, *reduced[:2]), *reduced[2:]
            return reduced

    file = io.BytesIO()
    Pickler(file).dump(value)
    return file.getvalue()


def _with_fields(slots: tuple[str, ...], build: Any, arguments: tuple[Any, ...]) -> Any:
    """cloudpickle rebuilds a class without slots, so a contract's property would hide a field."""
    built = build(*arguments)
    for name in slots:
        if isinstance(getattr(built, name, None), property):
            setattr(built, name, None)
    return built


def _unpickled(neighbours: Neighbours, content: bytes) -> Any:
    neighbours.enter()  # For good: copied code has no other way to them outside a component's call.
    return pickle.loads(content)
