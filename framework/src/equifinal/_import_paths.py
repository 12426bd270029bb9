"""Importing what is named by text: `"package.module:name"` or `"file.py:name"`.

A file's neighbours, the modules beside it, are kept apart from those of every other study. Python
has one table of modules, so a study's own stand in it only while that study's code runs. They keep
their plain names, which pickles and numba's cache depend on.
"""

import ast
import builtins
import hashlib
import importlib
import itertools
import site
import sys
import threading
import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from ._errors import InputError, did_you_mean, explain

_FILE_MODULE = "_equifinal_file_"
_RESERVED = {*sys.stdlib_module_names, "__main__", "equifinal"}


class Origin(NamedTuple):
    """Where an object that was named as `"file.py:name"` came from."""

    file: Path
    name: str
    neighbours: "Neighbours"


class Reading(dict[Path, "Neighbours"]):
    """The folders of the files that one study names."""

    def edited(self) -> bool:
        sources = (pair for neighbours in self.values() for pair in neighbours.sources.items())
        return any(file.is_file() and file.read_bytes() != text for file, text in sources)


_reading: ContextVar[Reading] = ContextVar("reading")
_origins: weakref.WeakKeyDictionary[Any, Origin] = weakref.WeakKeyDictionary()
_switching = threading.RLock()
_entered: list["Neighbours"] = []
"""The last is the one whose modules are in `sys.modules`."""
_extensions: dict[str, int] = {}
"""A hash of each compiled module that was loaded, since Python cannot load one twice."""


@contextmanager
def one_reading() -> Iterator[Reading]:
    token = _reading.set(Reading())
    try:
        yield _reading.get()
    finally:
        _reading.reset(token)


def import_object(path: str, folder: Path) -> Any:
    """Import what `path` names; a file is relative to `folder`. This runs that file's code.

    A file is run afresh, since whatever it reads may have changed, except within `one_reading`.
    """
    source, _, name = path.rpartition(":")
    if not source or not name or name[0] in "\\/":  # The colon may be a drive's.
        raise InputError(f'"{path}" must name a file or module and an object, as "model.py:name".')
    neighbours = None
    if source.endswith(".py"):
        if not (folder / source).is_file():
            raise InputError(f'there is no file "{folder / source}".')
        file = (folder / source).resolve()
        neighbours = _reading.get(Reading()).setdefault(file.parent, Neighbours(file.parent))
    try:
        found: Any = neighbours.module(file) if neighbours else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        cause = error.problem if isinstance(error, InputError) else explain(error)
        raise InputError(f"{source} could not be imported: {cause}") from error
    for part in name.split("."):
        if not hasattr(found, part):
            public = (each for each in dir(found) if not each.startswith("_"))
            raise InputError(f'{source} has no "{name}". {did_you_mean(part, public)}')
        found = getattr(found, part)
    for target, called in (type(found), type(found).__qualname__), (found, name):
        if neighbours and not _is_a_librarys(target):
            with suppress(TypeError):  # Not every object can be a key.
                _origins[target] = Origin(file, called, neighbours)
    return found


def _is_a_librarys(target: Any) -> bool:
    """Whether it has a name of its own in a module that any study can import."""
    home = getattr(target, "__module__", None) or ""
    named = getattr(sys.modules.get(home), getattr(target, "__name__", ""), None)
    return home == "builtins" or (named is target and not home.startswith(_FILE_MODULE))


def origin_of(target: Any) -> Origin | None:
    with suppress(TypeError):
        return _origins.get(target)
    return None


def import_path(target: Any) -> str:
    """The text that names a class or function: the reverse of `import_object`."""
    if origin := origin_of(target):
        return f"{origin.file}:{origin.name}"
    module = getattr(target, "__module__", None) or type(target).__module__
    source = sys.modules[module].__file__ if module.startswith(_FILE_MODULE) else module
    return f"{source}:{getattr(target, '__qualname__', type(target).__qualname__)}"


class Neighbours:
    """One folder's modules, as they were on disk when they were first read."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.sources = folder, dict[Path, bytes]()
        self._files: dict[Path, ModuleType] = {}
        """Those that the study names, which import the others."""
        self._names, self._modules = set[str](), dict[str, ModuleType]()
        self._search_path: list[str] = []
        """The folders that its code has put on `sys.path`."""

    def __getstate__(self) -> Any:
        """A file that imports its neighbours may also set them up, so a worker runs it too."""
        files = list(self._files) if self._modules else []
        return self.folder, self.sources, self._names, self._search_path, files

    def __setstate__(self, state: Any) -> None:
        self.folder, self.sources, self._names, self._search_path, files = state
        self._modules = {}
        self._files = {file: self._run(file) for file in files}

    def module(self, file: Path) -> ModuleType:
        """The file, run once. As for a script, what it imports is looked for beside it first."""
        import pkgutil

        if file in self._files:
            return self._files[file]
        importlib.invalidate_caches()
        files = with_imports(file)
        self.sources = {each: each.read_bytes() for each in files} | self.sources
        imported = {x.relative_to(self.folder).parts[0].removesuffix(".py") for x in files[1:]}
        for _, name, _ in pkgutil.iter_modules([str(self.folder)]):
            if name in _RESERVED and name in imported:
                problem = f'it imports "{name}", which is both a module beside it and one that'
                raise InputError(f"{problem} Equifinal needs. Rename yours.")
            installed = name in _RESERVED or PathFinder.find_spec(name, _site_packages())
            if name in imported or not (installed or name == file.stem):
                self._names.add(name)
        return self._files.setdefault(file, self._run(file))

    def _run(self, file: Path) -> ModuleType:
        name = _FILE_MODULE + hashlib.sha256(bytes(file) + self.sources[file]).hexdigest()[:16]
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        with self.importable():
            _Loader(name, str(file), self).exec_module(module)
        return module

    @contextmanager
    def importable(self) -> Iterator[None]:
        self.enter()
        try:
            yield
        finally:
            with _switching:
                last = len(_entered) - 1 - _entered[::-1].index(self)
                _switch_to(_entered[:last] + _entered[last + 1 :])

    def enter(self) -> None:
        with _switching:
            if _Finder not in sys.meta_path:
                sys.meta_path.insert(0, _Finder)
            _switch_to([*_entered, self])

    def _builtins(self) -> dict[str, Any]:
        """With these, an `import` inside a function finds its own neighbour, whoever calls it."""

        def own_import(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> Any:
            if not level and name in sys.modules and name.partition(".")[0] not in self._names:
                return builtins.__import__(name, globals, locals, fromlist)
            with _switching, self.importable():
                return builtins.__import__(name, globals, locals, fromlist, level)

        return vars(builtins) | {"__import__": own_import}

    def _show(self) -> None:
        self._displaced, self._outer_path = _taken_out(self._names), sys.path[:]
        sys.modules.update(self._modules)
        sys.path[:0] = self._search_path
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))

    def _hide(self) -> None:
        self._modules = _taken_out(self._names)
        sys.modules.update(self._displaced)
        ours = list(filter(self._has_added, dict.fromkeys(sys.path)))
        self._search_path = [entry for entry in ours if entry != str(self.folder)]
        sys.path[:] = [entry for entry in sys.path if entry not in ours]

    def _has_added(self, entry: str) -> bool:
        """An entry among the installed packages is a library's, which all studies share."""
        if entry in self._outer_path:
            return False
        place = Path(entry).resolve()
        installed = (place.is_relative_to(Path(x).resolve()) for x in _site_packages())
        return place.is_relative_to(self.folder) or not any(installed)

    def _find(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if top not in self._names and (path is not None or not self._adopts(name)):
            return None
        ahead = itertools.takewhile(self._has_added, sys.path)
        spec = PathFinder.find_spec(name, path or [*ahead, str(self.folder), *sys.path])
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin, self)
        elif spec and spec.origin and isinstance(spec.loader, ExtensionFileLoader):
            content = hash(Path(spec.origin).read_bytes())
            if _extensions.setdefault(spec.origin, content) != content:
                raise ImportError(
                    f"{spec.origin} was built again since it was loaded. Restart Python"
                )
        return spec

    def _adopts(self, name: str) -> bool:
        """One that Python itself finds here, as in a subfolder or a folder with no `__init__`."""
        if name not in _RESERVED and (spec := PathFinder.find_spec(name)):
            for place in spec.submodule_search_locations or [spec.origin or ""]:
                added = (Path(entry).resolve() for entry in filter(self._has_added, sys.path))
                parent = Path(place).parent.resolve()
                if parent == self.folder or parent in added:
                    self._names.add(name)
        return name in self._names


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        neighbours = entered()
        return neighbours._find(name, path) if neighbours else None


class _Loader(SourceFileLoader):
    """It takes no cached bytecode, which misses an edit of the same size within a second."""

    def __init__(self, name: str, path: str, neighbours: Neighbours) -> None:
        super().__init__(name, path)
        self._neighbours = neighbours

    def get_code(self, fullname: str) -> CodeType:
        sources, file = self._neighbours.sources, Path(self.path)
        if file not in sources:
            sources[file] = file.read_bytes()
        return self.source_to_code(sources[file], self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._neighbours._builtins()
        super().exec_module(module)


def entered() -> Neighbours | None:
    return _entered[-1] if _entered else None


def _switch_to(stack: list[Neighbours]) -> None:
    before, after = entered(), stack[-1] if stack else None
    _entered[:] = stack
    if before and before is not after:
        before._hide()
    if after and before is not after:
        after._show()


def _taken_out(names: Collection[str]) -> dict[str, ModuleType]:
    """Those of these modules that are imported, with their submodules."""
    found = [name for name in names if name in sys.modules]
    if packages := tuple(f"{x}." for x in found if hasattr(sys.modules[x], "__path__")):
        found += [name for name in list(sys.modules) if name.startswith(packages)]
    return {name: sys.modules.pop(name) for name in found}


def _site_packages() -> list[str]:
    return [*site.getsitepackages(), site.getusersitepackages()]


def with_imports(file: Path) -> list[Path]:
    """A Python file, and the modules and packages beside it that it imports, however indirectly."""
    files, seen = [file], {file.stem}
    for each in files:
        for name in sorted(_imported_by(each) - seen):
            seen.add(name)
            found = [file.with_name(f"{name}.py"), *sorted((file.parent / name).glob("**/*.py"))]
            files += filter(Path.is_file, found)
    return files


def _imported_by(file: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):  # Not Python, such as a compiled extension.
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [x.module for x in nodes if isinstance(x, ast.ImportFrom) and x.module and not x.level]
    return {name.partition(".")[0] for name in names}
