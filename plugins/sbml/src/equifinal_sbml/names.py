"""The names that a model's quantities have in our equations."""

import re
from collections.abc import Callable, Iterable

from equifinal import InputError

TIME = "t"
_TAKEN = {TIME, "if", "elif", "else", "and", "or", "not", "True", "False"}
_TAKEN |= {"for", "while", "def", "import", "from", "return", "class"}
_NAME = re.compile(r"`([^`]*)`|(?<![\w.])([^\W\d][\w.]*+(?:\[\w+\])?+)(?!\()")


class Names:
    """Gives each id a name that is its own, and makes up others that no id has."""

    def __init__(self, ids: Iterable[str], reserved: Iterable[str]) -> None:
        ids = list(ids)
        self.used = {*_TAKEN, *ids, *reserved}
        self.of = {x: self.new(x) if x in _TAKEN else _checked(x) for x in ids}

    def new(self, name: str) -> str:
        while name in self.used:
            name += "_"
        self.used.add(name)
        return _checked(name)


def _checked(name: str) -> str:
    """libsbml should have refused any other, but a name is all of a file that enters the text."""
    if not (name.isascii() and name.isidentifier()):
        raise InputError(f"{name!r} is not a valid id.")
    return name


def written(name: str) -> str:
    """As it stands in an expression."""
    return name if name.isidentifier() else f"`{name}`"


def names_in(text: str) -> list[str]:
    """Those that an expression reads, among its constants and words such as `if`."""
    return [quoted or plain for quoted, plain in _NAME.findall(text)]


def with_names(text: str, replace: Callable[[str], str | None]) -> str:
    """The expression, with each name replaced for which there is a replacement."""
    return _NAME.sub(lambda found: replace(found[1] or found[2]) or found[0], text)
