"""The options of a learner, the table reader and a splitter, as typed on the command line."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from equifinal import InputError, Option, definition, did_you_mean, options_of, parse_setting
from equifinal_tables import TableLayout

from ..capabilities import calling
from ..class_weights import by_class

_WORDS = {"True": True, "False": False, "None": None}


def read_arguments(learner: type | None, given: Any) -> dict[str, Any]:
    """`fit`'s columns, options, layout and cv, from `--set KEY=VALUE` and `--key value`.

    A key is the learner's if it has such an option. `table.KEY` is always the reader's, and
    `cv.KEY` the splitter's.
    """
    splitter = definition("splitter", given.cv) if ":" in (given.cv or "") else None
    layout, folds, options = (dict[str, Any]() for _ in range(3))
    owners: list[Any] = [("", TableLayout, layout), ("table_", TableLayout, layout)]
    owners += [("cv_", splitter, folds), ("", learner, options)]
    known, into = {}, {}
    for prefix, owner, values in owners:
        for name, option in (options_of(owner) if owner else {}).items():
            known[prefix + name], into[prefix + name] = option, values
    loose: list[str] = []
    pairs = [(parse_setting(text)[0], text.partition("=")[2]) for text in given.settings or ()]
    for typed, text in [*pairs, *_pairs(given, known, loose)]:
        if typed == "class_weight":
            given.class_weight = [*(given.class_weight or ()), text]
        else:
            key = _key(typed, known, given)
            if known[key].name in into[key]:
                raise InputError(f'"{typed}" is given twice. Keep one.')
            into[key][known[key].name] = typed_value(known[key], text)
    if loose and not given.columns:
        raise InputError(f'"{loose[0]}" belongs to no option. Quote text with spaces.')
    cv = given.cv and (int(given.cv) if given.cv.isdecimal() else given.cv.lower())
    if splitter:
        with calling(splitter.__name__):
            for name in (x.name for x in options_of(splitter).values() if x.required):
                if name not in folds:
                    raise InputError(f"{splitter.__name__} needs --set cv.{name}=VALUE.")
            cv = splitter(**folds)
    columns = [*(given.columns or ()), *loose] or None
    return {"columns": columns, "options": options, "layout": TableLayout(**layout), "cv": cv}


def class_weights(given: Any) -> Any:
    """A word, a table as in a study file, or `CLASS=WEIGHT,...`."""
    found = _read(",".join(given.class_weight)) if given.class_weight else None
    if not isinstance(found, str) or "=" not in found:
        return found
    pairs = (pair.rpartition("=") for pair in found.split(","))
    return by_class((name.strip(), _read(weight)) for name, _, weight in pairs)


def typed_value(option: Option, text: str) -> Any:
    """The first reading that suits the option: as in a study file, as a list, or as typed."""
    first = _read(text)
    listed = [part.strip() for part in text.split(",")]
    readings = [first, text.replace("\\t", "\t"), [_read(part) for part in listed], listed]
    if first == text.strip():  # Nothing but text, whose blanks or commas may matter.
        readings = readings[1:]
    for reading in readings:
        with suppress(InputError):
            is_list = isinstance(option.checked(reading), list | tuple)
            if not (is_list and reading == text and len(listed) > 1):
                return reading
    return first


def _read(text: str) -> Any:
    text = text.strip()
    return _WORDS[text] if text in _WORDS else parse_setting(f"value={text}")[1]


def _pairs(given: Any, known: Mapping[str, Option], loose: list[str]) -> Iterator[tuple[str, str]]:
    waiting = list(given.context.args)
    while waiting:
        word = waiting.pop(0)
        typed, equals, text = word.removeprefix("--").partition("=")
        if not word.startswith("--"):
            loose.append(word)
        elif equals:
            yield typed, text
        elif typed.startswith("no-") and _plain(typed) not in known:
            yield typed.removeprefix("no-"), "false"
        elif _is_switch(known[_key(typed, known, given)]):
            stated = waiting and waiting[0].lower() in ("true", "false")
            yield typed, waiting.pop(0).lower() if stated else "true"
        elif waiting and not waiting[0].startswith("--"):
            yield typed, waiting.pop(0)
        else:
            raise InputError(f"{word} needs a value: {known[_plain(typed)].accepts}.")


def _plain(typed: str) -> str:
    return typed.replace("-", "_").replace(".", "_")


def _key(typed: str, known: Mapping[str, Option], given: Any) -> str:
    if _plain(typed) not in known:
        choices = [*(key for key in known if not key.startswith("table_")), *vars(given), "set"]
        raise InputError(f'there is no option "{typed}". {did_you_mean(_plain(typed), choices)}')
    return _plain(typed)


def _is_switch(option: Option) -> bool:
    unannotated = option.annotation is Any and isinstance(option.default, bool)
    return unannotated or option.annotation in (bool, bool | None)
