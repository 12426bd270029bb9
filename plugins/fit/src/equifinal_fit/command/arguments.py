"""The options of a learner and of the table reader, as typed on the command line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import attrs

from equifinal import InputError, Option, did_you_mean, options_of, parse_setting
from equifinal_tables import TableLayout

_WORDS = {"True": True, "False": False, "None": None}
_TABLE = "table_"
_COMMAND = "target columns exclude weights time shuffle set cv seed level predict out overwrite"


@attrs.frozen
class Arguments:
    options: dict[str, Any]
    layout: TableLayout
    loose: list[str]
    """Words that belong to no option."""


def read_arguments(
    learner: type | None, settings: Sequence[str], words: Sequence[str]
) -> Arguments:
    """`settings` are `KEY=VALUE`, and `words` are `--key value`.

    A key is the learner's if it has such an option. `table.KEY` is always the reader's.
    """
    of_learner = options_of(learner) if learner else {}
    of_table = options_of(TableLayout)
    known = of_table | {_TABLE + name: each for name, each in of_table.items()} | of_learner
    loose: list[str] = []
    pairs = [(parse_setting(text)[0], text.partition("=")[2]) for text in settings]
    options: dict[str, Any] = {}
    layout: dict[str, Any] = {}
    for typed, text in [*pairs, *_pairs(words, known, loose)]:
        key = _key(typed, known)
        chosen = options if key in of_learner else layout
        chosen[known[key].name] = typed_value(known[key], text)
    return Arguments(options, TableLayout(**layout), loose)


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


def _pairs(
    words: Sequence[str], known: Mapping[str, Option], loose: list[str]
) -> Iterator[tuple[str, str]]:
    waiting = list(words)
    while waiting:
        word = waiting.pop(0)
        typed, equals, text = word.removeprefix("--").partition("=")
        if not word.startswith("--"):
            loose.append(word)
        elif equals:
            yield typed, text
        elif typed.startswith("no-") and _plain(typed) not in known:
            yield typed.removeprefix("no-"), "false"
        elif _is_switch(known[_key(typed, known)]):
            stated = waiting and waiting[0].lower() in ("true", "false")
            yield typed, waiting.pop(0).lower() if stated else "true"
        elif waiting and not waiting[0].startswith("--"):
            yield typed, waiting.pop(0)
        else:
            raise InputError(f"{word} needs a value: {known[_plain(typed)].accepts}.")


def _plain(typed: str) -> str:
    return typed.replace("-", "_").replace(".", "_")


def _key(typed: str, known: Mapping[str, Option]) -> str:
    if _plain(typed) not in known:
        choices = [*(key for key in known if not key.startswith(_TABLE)), *_COMMAND.split()]
        raise InputError(f'there is no option "{typed}". {did_you_mean(_plain(typed), choices)}')
    return _plain(typed)


def _is_switch(option: Option) -> bool:
    unannotated = option.annotation is Any and isinstance(option.default, bool)
    return unannotated or option.annotation in (bool, bool | None)
