"""The code that a result names, which is run only if this user made the result or trusts it."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from equifinal import InputError, Option, Result, is_own, listings, open_result, options_of

from .recorded_keys import CONTRACTS, declared_options, texts_in

# These hold plain values, tables, or expressions, which can call only what is installed.
_NO_CODE = ("data", "forcing", "observations", "parameters", "constraints", "likelihood")
_LABELS = ("name", "output", "period", "target", "at")
# A slash after the last colon makes it a path on a drive, for which nothing is imported.
_IMPORT_PATH = re.compile(r"(.+\.py|[^\W\d][\w.-]*):(?![\\/][^:]*\Z)\S+", re.DOTALL)

# A model may open further results while its study is built, as an emulator does.
_trusted = ContextVar("trusted", default=False)


@contextmanager
def trusting(result: Result, trust: bool, say: Callable[[str], None]) -> Iterator[None]:
    if not isinstance(trust, bool):
        raise InputError(f'"trust" must be True or False, not {trust!r}.')
    if trust and (code := untrusted_code(result, result.record["study"])):
        say(f"Trusting the code that this result names:\n{code}")
    token = _trusted.set(trust)
    try:
        yield
    finally:
        _trusted.reset(token)


def is_trusted(result: Result) -> bool:
    return _trusted.get() or is_own(result)


def check_trusted(result: Result, keys: Mapping[str, Any]) -> None:
    """A refusal shows all of the result's code, since `trust` allows all of it."""
    if code := untrusted_code(result, keys):
        raise InputError(
            "this result was not made by this user, and names code to run:\n"
            f"{untrusted_code(result, result.record['study']) or code}\n"
            "Read that code. If you trust it, add --trust (in Python, trust=True).",
            str(result.folder or ""),
        )


def untrusted_code(result: Result, keys: Mapping[str, Any]) -> str:
    """The commands, files and modules that a study's `keys` have from another user's result.

    They come one a line, as text that is safe to print. Nothing that they name is imported. The
    text is empty if there are none, or if `revise` or `predict` was told to trust the result.
    """
    if is_trusted(result):
        return ""
    theirs = set(texts_in(result.record["study"]))
    lines = [
        f"  {place} = {json.dumps(value, ensure_ascii=False, default=repr)}"
        for place, value in _code_in_study(keys, follow=True)
        if not theirs.isdisjoint(texts_in(value))
    ]
    return "\n".join("".join(x if x.isprintable() else ascii(x)[1:-1] for x in y) for y in lines)


def _code_in_study(keys: Mapping[str, Any], follow: bool) -> Iterator[tuple[str, Any]]:
    """Each dotted key that names code, with its value."""
    for name, value in ((name, value) for name, value in keys.items() if name not in _NO_CODE):
        several = isinstance(value, list | tuple)
        own = [
            x
            for listing in listings("study-section", name)
            for x in options_of(listing.load()).values()
        ]
        for number, section in enumerate(value if several else [value], 1):
            if isinstance(section, Mapping) and name in ("measures", "learners"):
                section = {key: x for key, x in section.items() if key not in _LABELS}
            place = name + f".{number}" * several
            yield from _code_in_component(
                place, section, follow, [x for x in own if x.name != "use"]
            )


def _code_in_component(
    place: str, section: Any, follow: bool, own: Sequence[Option] = ()
) -> Iterator[tuple[str, Any]]:
    section = section if isinstance(section, Mapping) else {"use": section}
    if any(":" in text for text in texts_in(section.get("use"))):
        yield place, section  # Its options cannot be known without importing it.
        return
    options = [*own, *declared_options(section)]
    for key, value in section.items():
        at, declared = f"{place}.{key}", [x for x in options if x.name == key]
        if any(x.allows(*CONTRACTS.values()) for x in declared):
            for inner in value if isinstance(value, list | tuple) else [value]:
                yield from _code_in_component(at, inner, follow)
        elif follow and any(x.allows(Result) for x in declared):
            yield at, [value, *_code_in_result(value)]
        elif any(map(_runs_code, declared)):
            yield at, value
        else:
            yield from _code_in_value(at, value, follow)


def _code_in_value(place: str, value: Any, follow: bool) -> Iterator[tuple[str, Any]]:
    """Whatever an option's type, its component may pass it to `equifinal.component`."""
    if isinstance(value, Mapping) and "use" in value:
        yield from _code_in_component(place, value, follow)
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            yield from _code_in_value(f"{place}.{key}", item, follow)
    elif isinstance(value, str) and _IMPORT_PATH.fullmatch(value):
        yield place, value


def _code_in_result(path: Any) -> Iterator[dict[str, Any]]:
    with suppress(InputError):
        study = open_result(str(path)).record["study"]
        yield from ({place: value} for place, value in _code_in_study(study, follow=False))


def _runs_code(option: Option) -> bool:
    by_type = option.allows(Callable, Path)
    return by_type if option.runs_code is None else option.runs_code
