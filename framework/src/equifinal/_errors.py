"""The errors that users see: each says where, what, and what to do next."""

import difflib
import reprlib
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


class EquifinalError(Exception):
    """An error that the command line shows as a message, with no traceback."""

    exit_status = 1


class InputError(EquifinalError, ValueError):
    """Something in the user's study, data or options is wrong.

    `place` says where, as in `catchment.csv, line 812, column "P"`. An error without one gets it
    from the nearest enclosing `located`.
    """

    exit_status = 2

    def __init__(self, problem: str, place: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.place = place

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}" if self.place else self.problem


class InputErrors(InputError):
    """Several at once, so that the user need not mend them one run at a time."""

    def __init__(self, errors: list[InputError]) -> None:
        super().__init__(" ".join(error.problem for error in errors))
        self.args = (errors,)
        self.errors = errors

    def __str__(self) -> str:
        for error in self.errors:
            error.place = error.place or self.place
        return "\n  ".join([f"{len(self.errors)} things need mending.", *map(str, self.errors)])


class Gathering:
    """Runs checks that do not depend on each other, and raises what they found together."""

    def __init__(self) -> None:
        self._errors: dict[str, InputError] = {}

    @contextmanager
    def check(self, place: str = "") -> Iterator[None]:
        try:
            with located(place):
                yield
        except InputError as raised:
            for error in raised.errors if isinstance(raised, InputErrors) else [raised]:
                error.place = error.place or raised.place
                self._errors.setdefault(str(error), error)

    def add(self, problem: str, place: str = "") -> None:
        with self.check():
            raise InputError(problem, place)

    def attempt(self, place: str, function: Callable[..., T], *arguments: Any) -> T | None:
        """What the function returns, or None if it finds something wrong."""
        with self.check(place):
            return function(*arguments)
        return None

    def settle(self) -> None:
        errors = list(self._errors.values())
        if errors:
            raise errors[0] if len(errors) == 1 else InputErrors(errors)


class PluginError(EquifinalError):
    """A plugin or a component broke its contract."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Give `place` to any `InputError` that is raised inside without one."""
    try:
        yield
    except InputError as error:
        error.place = error.place or place
        raise


@contextmanager
def blamed(component: object) -> Iterator[None]:
    """Name `component` as the cause of any unexpected exception that is raised inside.

    Every call into a study's component passes here, so this is also where it gets its own modules.
    """
    try:
        with getattr(component, "running", nullcontext)():
            yield
    except (EquifinalError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"{component} raised {explain(error)}") from error


@contextmanager
def survived(extra: str, but: type[Exception] = OSError) -> Iterator[None]:
    """Turn a fault in an analysis or a report into a warning, so that the result is not lost."""
    try:
        yield
    except (OSError, but):
        raise
    except Exception as error:
        warnings.warn(f"{extra} is left out: it raised {explain(error)}", stacklevel=3)


def explain(error: BaseException) -> str:
    """An exception in one line, with the innermost line of the author's code that raised it."""
    import sysconfig
    import traceback
    from pathlib import Path

    libraries = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<frozen", "<dynamic")
    host = str(Path(__file__).parent / "_")
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(host)
    ]
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    outside = [frame for frame in frames if not frame.filename.startswith(libraries[2:])]
    frame = own[-1] if own else next(iter(outside), None)
    if frame is None or isinstance(error, SyntaxError):  # That names its own line.
        return f"{type(error).__name__}: {error}"
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"


def quoted(names: Iterable[object], most: int = 12) -> str:
    """Names for a message: `"a", "b" and "c"`, cut short after `most`."""
    words = [f'"{name}"' for name in names]
    if len(words) > most:
        words[most:] = [f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or "none"


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that this may be a misspelling of."""
    by_spelling = {other.casefold(): other for other in known}
    matches = difflib.get_close_matches(name.casefold(), by_spelling, n=1)
    return by_spelling[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them all."""
    known = list(dict.fromkeys(known))
    if meant := nearest(name, known):
        return f'Did you mean "{meant}"?'
    return f"The choices are {quoted(known)}." if known else "There are none."


def shown(value: Any) -> str:
    """A value as a study file writes it, cut short if it is long."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f'"{value[:60]}..."' if len(value) > 60 else f'"{value}"'
    return reprlib.repr(list(value) if isinstance(value, tuple) else value)
