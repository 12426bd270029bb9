"""How numba kernels are compiled and cached. The decorators pass options on to `numba.njit`."""

import functools
import gc
import hashlib
import inspect
import pickle
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import llvmlite
import numba
import numpy as np

from .cache import read_cached, write_cached
from .views import view_type

P = ParamSpec("P")
T = TypeVar("T")

_ONE_AT_A_TIME = threading.Lock()
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_LIGHT = {"OPT": type(numba.config.OPT)(1), "LOOP_VECTORIZE": False}


def kernel(
    *types: Any, views: bool = False, **options: Any
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Makes a function a numba kernel, which Python can call, and which runs without the GIL.
    Its first call compiles it, or finds it on disk.

    Given the `types` of its arguments, one compilation serves all that can be converted to them.
    With `views`, its arrays are views and it is optimised lightly, with no vector instructions.
    That compiles much sooner, and suits code that is mostly branches and indexing.
    """

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        package = Path(inspect.getfile(sys.modules[function.__module__.partition(".")[0]])).parent
        imported = _first_source_digest(package)
        by_kinds: dict[Any, Any] = {}

        @functools.cache
        def compiled(signature: tuple[Any, ...]) -> Any:
            # With both digests, a process that outlives an upgrade leaves no old code to others.
            source = inspect.getfile(function), imported, _source_digest(package), _OWN_DIGEST
            versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
            key = repr((function.__qualname__, signature, source, versions))
            with _configured(**_LIGHT if views else {}), _without_collection():
                return _compile(function, signature, key, no_rewrites=views, **_OPTIONS | options)

        @functools.wraps(function)
        def call(*arguments: Any) -> T:
            kinds = None if types else _kind(arguments)
            if kinds not in by_kinds:
                with _ONE_AT_A_TIME:
                    signature = types or tuple(map(view_type if views else numba.typeof, arguments))
                    found = compiled(signature)
                    by_kinds[kinds] = found.get_overload(signature) if views else found
            return by_kinds[kinds](*arguments)

        return call

    return decorate


def _kind(value: Any) -> Any:
    """All that decides a value's type in numba. `numba.typeof` takes longer than a small kernel."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return tuple(map(_kind, value)) if isinstance(value, tuple) else type(value)


def _compile(function: Any, signature: tuple[Any, ...], key: str, **options: Any) -> Any:
    """numba's own cache looks only at the file of the kernel itself, runs damaged code, and mixes
    up the entries of racing processes. So it gets a private folder, whose files we store."""
    with suppress(OSError), _private_cache() as folder:
        for name, content in pickle.loads(read_cached(key) or pickle.dumps([])):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        compiled = numba.njit([signature], cache=True, **options)(function)
        if compiled.stats.cache_misses:
            files = [(x.relative_to(folder), x.read_bytes()) for x in folder.glob("*/*")]
            write_cached(key, pickle.dumps(files))
        return compiled
    return numba.njit([signature], **options)(function)  # No room even for temporary files.


@contextmanager
def _private_cache() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as x, _configured(CACHE_DIR=x, CACHE_LOCATOR_CLASSES=""):
        yield Path(x)


@contextmanager
def _configured(**settings: Any) -> Iterator[None]:
    usual = {name: getattr(numba.config, name) for name in settings}
    vars(numba.config).update(settings)
    try:
        yield
    finally:
        vars(numba.config).update(usual)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Searching the compiler's many objects for garbage takes a tenth of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _source_digest(package: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, package.rglob("*.py"))):
        digest.update(f"\0{path.relative_to(package)}\0".encode() + path.read_bytes())
    return digest.hexdigest()


_first_source_digest = functools.cache(_source_digest)
_OWN_DIGEST = _source_digest(Path(__file__).parent)
