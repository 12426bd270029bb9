"""From equations as people write them to text that Python's parser takes.

Every name is swapped for a numbered stand-in, so that `lambda`, `yield` and `S₁` are names like
any other, and `^` becomes a power before precedence is decided.
"""

import re
import unicodedata
from collections.abc import Callable

from equifinal import InputError

from .errors import fault

_WORDS = {"if", "elif", "else", "and", "or", "not", "True", "False"}
_LOOPS_AND_DEFINITIONS = re.compile(r"\s*(for|while|def|import|from|return|class) +(?!if\b)\w")
_SYMBOLS = str.maketrans(
    {
        "^": "**",
        "\N{MINUS SIGN}": "-",
        "\N{MULTIPLICATION SIGN}": "*",
        "\N{MIDDLE DOT}": "*",
        "\N{DOT OPERATOR}": "*",
        "\N{LESS-THAN OR EQUAL TO}": "<=",
        "\N{GREATER-THAN OR EQUAL TO}": ">=",
        "\N{NOT EQUAL TO}": "!=",
        "\N{ZERO WIDTH NO-BREAK SPACE}": "",
    }
)
_NAME = r"[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*"
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+]?[0-9]+)?)(?P<stuck>{_NAME})?"
    rf"|(?<![^;:\s])d(?P<state>{_NAME}) */ *dt(?= *[-+]?=(?!=))"
    rf"|(?P<name>{_NAME})"
    r"|(?P<stray>[^\s()+\-*/%<>=!,:;\\.])"
)


def normal_form(name: str) -> str:
    """One spelling for names that look alike, such as the micro sign and the Greek mu."""
    return unicodedata.normalize("NFKC", name)


def respell(lines: list[str], place: Callable[[int], str]) -> tuple[str, dict[str, str]]:
    """The text to parse, line for line, and the name that each stand-in stands for."""
    stand_ins: dict[str, str] = {}

    def swap(token: re.Match[str]) -> str:
        if token["stray"]:
            raise InputError(f"{_described(token['stray'])} has no meaning in equations.")
        if token["stuck"]:
            product = f"{token['number']} * {token['stuck']}"
            raise InputError(f'"{token[0]}" is not a number. For a product, write {product}.')
        if token["number"] or token["name"] in _WORDS:
            return token[0]
        name = f"d{_checked(token['state'])}/dt" if token["state"] else _checked(token["name"])
        return stand_ins.setdefault(name, f"n{len(stand_ins)}")

    respelled = []
    for number, line in enumerate(lines, start=1):
        code = re.sub(r"[^\S\t]", " ", line.partition("#")[0].translate(_SYMBOLS)).rstrip()
        try:
            if word := _LOOPS_AND_DEFINITIONS.match(code):
                raise InputError(f'equations have no "{word[1]}": only assignments and "if".')
            respelled.append(_TOKEN.sub(swap, code))
        except InputError as error:
            raise fault(error.problem, place(number)) from None
    return _without_margin(respelled), {new: old for old, new in stand_ins.items()}


def _without_margin(lines: list[str]) -> str:
    first = next(filter(None, lines), "")
    margin = first.removesuffix(first.lstrip())
    return "\n".join(line.removeprefix(margin) for line in lines)


def _checked(name: str) -> str:
    for letter in name:
        if unicodedata.name(letter, "").startswith("SUPERSCRIPT"):
            raise InputError(f'"{name}" holds a superscript. Write a power as x**2 or x^2.')
        if not normal_form(f"_{letter}").isidentifier():
            raise InputError(f"{_described(letter)} has no meaning in equations.")
    return normal_form(name)


def _described(letter: str) -> str:
    if letter.isascii() and letter.isprintable():
        return f"the sign {letter}"
    return f"the character U+{ord(letter):04X} {unicodedata.name(letter, '')}".strip()
