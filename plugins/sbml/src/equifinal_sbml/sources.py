"""A first look at an SBML file and those that it draws on, for what would overwhelm libsbml."""

import collections
import functools
from pathlib import Path
from typing import NoReturn, TypeAlias
from xml.parsers import expat

from equifinal import InputError

MOST_NESTING = 1_000
MOST_IN_A_FORMULA = 10_000
"""libsbml follows a formula by recursion, and nests a sum two operands at a time."""
MOST_SUBMODELS, MOST_LEVELS = 1_000, 20

_Model: TypeAlias = tuple[Path, str]
"""A file and an id, which may be empty for its main model."""


def checked_files(file: Path) -> tuple[Path, ...]:
    """The file, and then those that hold its external submodels."""
    files, parts = [file], dict[_Model, list[_Model]]()
    for each in files:
        parts |= (found := _Scan(each).parts)
        named = dict.fromkeys(path for models in found.values() for path, _ in models)
        files += [path for path in named if path not in files]

    @functools.cache
    def submodels(model: _Model, level: int) -> int:
        if level > MOST_LEVELS:
            problem = f"its submodels hold themselves, or are nested over {MOST_LEVELS} deep."
            raise InputError(problem, str(file))
        return sum(1 + submodels(x, level + 1) for x in parts.get(model, ()))

    if any(submodels(model, 0) > MOST_SUBMODELS for model in parts):
        raise InputError(f"it has over {MOST_SUBMODELS:,} submodels in all.", str(file))
    return tuple(files)


class _Scan:
    def __init__(self, file: Path) -> None:
        self.file, self.parser = file, expat.ParserCreate()
        self.parts: dict[_Model, list[_Model]] = collections.defaultdict(list)
        """The models that each is made of, or stands for."""
        self.current: list[_Model] = []
        self.open: list[int] = []
        """For each open element, how many came before it."""
        self.count = 0
        self.parser.StartElementHandler = self._opened
        self.parser.EndElementHandler = self._closed
        self.parser.EntityDeclHandler = lambda *_: self._refuse("XML entities are not supported.")
        if not file.is_file():
            raise InputError("there is no such file.", str(file))
        try:
            with file.open("rb") as stream:
                self.parser.ParseFile(stream)
        except InputError:
            raise
        except (OSError, LookupError, ValueError, expat.ExpatError) as error:
            raise InputError(f"it cannot be read as XML: {error}.", str(file)) from None

    def _refuse(self, problem: str) -> NoReturn:
        raise InputError(problem, f"{self.file}, line {self.parser.CurrentLineNumber}")

    def _opened(self, tag: str, attributes: dict[str, str]) -> None:
        self.open.append(self.count)
        self.count += 1
        if len(self.open) > MOST_NESTING:
            self._refuse(f"its elements are nested over {MOST_NESTING:,} deep.")
        given = collections.defaultdict(str, {_bare(key): x for key, x in attributes.items()})
        match _bare(tag):
            case "model":
                self.current = self.parts[self.file, given["id"]] = self.parts[self.file, ""]
            case "modelDefinition":
                self.current = self.parts[self.file, given["id"]]
            case "submodel":
                self.current.append((self.file, given["modelRef"]))
            case "externalModelDefinition":
                source = self.file.parent / given["source"].removeprefix("file:")
                if not source.is_file():
                    self._refuse(f'the submodel\'s source "{given["source"]}" is no local file.')
                self.parts[self.file, given["id"]].append((source.resolve(), given["modelRef"]))

    def _closed(self, tag: str) -> None:
        if self.count - self.open.pop() > MOST_IN_A_FORMULA and _bare(tag) == "math":
            self._refuse(f"a formula has over {MOST_IN_A_FORMULA:,} elements.")


def _bare(name: str) -> str:
    return name.rpartition(":")[2]
