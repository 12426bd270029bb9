"""Fitted learners as JSON, which is safe to open: a file never chooses code to run."""

import hashlib
import json
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from equifinal import InputError, drafted, listed, located

FORMAT = "equifinal learner"
VERSION = 1
MOST_BYTES = 1 << 30

# What JSON cannot hold is an object with one of these keys alone.
_NUMBER, _TUPLE, _PAIRS = "$number", "$tuple", "$pairs"


class Storable:
    """A mixin that gives a learner `save(path)` and `load(path)`.

    The learner writes `to_dict` and `restore`. Its options and its dictionary may hold None,
    booleans, numbers (NaN and infinities too), text, lists, tuples and dictionaries. NumPy arrays
    come back as lists. It raises `storage_version` when its dictionary changes meaning.
    """

    storage_version: ClassVar[int] = 1
    roles_: Mapping[str, Any] = MappingProxyType({})
    """The columns of each role, such as "weights", in the table that `equifinal fit` read."""
    ranges_: Mapping[str, tuple[float, float]] = MappingProxyType({})
    """The least and the greatest value of each numeric input in that table's fitted rows."""

    def to_dict(self) -> dict[str, Any]:
        """All that fitting learned."""
        raise NotImplementedError

    def restore(self, fitted: dict[str, Any]) -> None:
        """Become fitted, from what `to_dict` returned.

        Anyone may have written `fitted`: check it, and never evaluate it.
        """
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted learner to `path`, whole or not at all."""
        path = Path(path)
        with located(str(path)), drafted(path.parent, [path.name]) as draft:
            (draft / path.name).write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. `Storable.load` reads any installed learner."""
        with located(str(path)):
            return cls.from_json(_read(Path(path)))

    def to_json(self) -> str:
        """The text that `save` writes."""
        check_is_fitted(self)
        options = self.get_params(deep=False)  # type: ignore[attr-defined]
        content = {"options": _encode(options), "fitted": _encode(self.to_dict())}
        content |= {"roles": self.roles_} if self.roles_ else {}
        content |= {"ranges": self.ranges_} if self.ranges_ else {}
        header = {
            "format": FORMAT,
            "version": VERSION,
            "learner": _stored_name(type(self)),
            "learner_version": self.storage_version,
            "sha256": _checksum(content),
        }
        return json.dumps(header | content, allow_nan=False) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """The learner that `to_json` wrote."""
        document = _parsed(text)
        learner_class = _learner_class(cls, str(document.get("learner")))
        _require_version(document.get("learner_version"), learner_class.storage_version)
        try:
            return _restored(learner_class, document)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Whatever a learner trips over here came from the file.
            raise _damaged(f"{type(error).__name__}: {error}") from error


def _restored(learner_class: Any, document: dict[str, Any]) -> Any:
    keys = "options", "fitted", "roles", "ranges"
    content = {key: document[key] for key in keys if key in document}
    if _checksum(content) != document["sha256"]:
        raise ValueError("its checksum is wrong")
    learner = learner_class(**_decode(content["options"]))
    learner.restore(_decode(content["fitted"]))
    if "roles" in content:
        learner.roles_ = {
            role: list(map(str, name)) if isinstance(name, list) else str(name)
            for role, name in content["roles"].items()
        }
    if "ranges" in content:
        ranges = content["ranges"].items()
        learner.ranges_ = {name: (float(low), float(high)) for name, (low, high) in ranges}
    return learner


def _stored_name(kind: type) -> str:
    """Package and class, so that saved files outlive a move between the package's modules."""
    return f"{kind.__module__.partition('.')[0]}:{kind.__qualname__}"


def _learner_class(wanted: type, name: str) -> Any:
    """The class called `name`: one that is already imported, or that a plugin lists."""
    for known in _family(wanted):
        if known is not Storable and _stored_name(known) == name:
            return known
    if wanted is not Storable:
        raise InputError(f'this file holds a "{name}", not a {wanted.__name__}.')
    learners = listed("learner")
    # Importing is slow, and a package is mostly named after its learner.
    for listing in sorted(learners, key=lambda listing: listing not in name):
        if _stored_name(learners[listing]) == name and issubclass(learners[listing], Storable):
            return learners[listing]
    raise InputError(f'this file holds a "{name}". Install the plugin that provides it.')


def _family(parent: type[object]) -> Iterator[type]:
    yield parent
    for child in parent.__subclasses__():
        yield from _family(child)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"a saved learner can be at most {MOST_BYTES >> 20:,} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"this file cannot be read: {error.strerror}.") from error


def _parsed(text: str | bytes) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is no saved learner, or it is damaged: {error}.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("this JSON is no saved learner. Name a file that `equifinal fit` wrote.")
    _require_version(document.get("version"), VERSION)
    return document


def _require_version(found: Any, known: int) -> None:
    if type(found) is not int:
        raise _damaged("it states no version")
    if found > known:
        raise InputError(f"this file is newer (version {found}, not {known}). Upgrade to read it.")
    if found < known:
        raise InputError(f"this file is older (version {found}, not {known}). Fit it again.")


def _damaged(cause: str) -> InputError:
    return InputError(f"this saved learner is damaged or was edited ({cause}). Fit it again.")


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, allow_nan=False).encode()).hexdigest()


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biuf" and np.isfinite(value).all():
            return value.tolist()
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {_NUMBER: str(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item) for item in value]
    if isinstance(value, tuple):
        return {_TUPLE: _encode(list(value))}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _encode(item) for key, item in value.items()}
        return {_PAIRS: _encode([list(pair) for pair in value.items()])}
    raise InputError(f"a {type(value).__name__} cannot be saved as JSON. Use text or numbers.")


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    for tag, kind in ((_NUMBER, float), (_TUPLE, tuple), (_PAIRS, dict)):
        if tag in value:
            return kind(_decode(value[tag]))
    return {key: _decode(item) for key, item in value.items()}
