"""Text with placeholders: `{{name}}`, or `{{name:10.4f}}` with a Python format."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import attrs

from equifinal import InputError

_MOST_BYTES = 2**26
_PLACEHOLDER = re.compile(rb"\{\{\s*([^\s:{}]+)\s*(?::([^{}\n]*))?\}\}")
_FORMAT = re.compile(r"[<>^]?[-+ ]?#?0?(?P<width>\d{0,3})(?:\.\d\d?)?[eEfFgGd]?")


class DoesNotFit(Exception):
    """A value is wider than its field, and would shift the columns after it."""


@attrs.frozen
class Placeholder:
    name: str
    format: str
    place: str

    def filled(self, value: float) -> bytes:
        if self.format.endswith("d") and value % 1:
            raise InputError(f'"{self.name}" is {value}, which "d" cannot format.', self.place)
        text = format(int(value) if self.format.endswith("d") else value, self.format)
        width = (match := _FORMAT.fullmatch(self.format)) and match["width"]
        if width and len(text) > int(width):
            raise DoesNotFit(f'"{self.name}" does not fit its {width} characters ({self.place})')
        return text.encode()


@attrs.frozen
class Template:
    """It is kept as bytes, so that a file's encoding and line ends come through untouched."""

    parts: tuple[bytes | Placeholder, ...]

    @classmethod
    def parse(cls, content: bytes, called: str) -> "Template":
        parts: list[bytes | Placeholder] = []
        for number, line in enumerate(content.splitlines(keepends=True), 1):
            place, end = f"{called}, line {number}", 0
            for match in _PLACEHOLDER.finditer(line):
                name, format = (x.decode(errors="replace").strip() for x in match.groups(b""))
                if not _FORMAT.fullmatch(format):
                    raise InputError(f'"{format}" is no format such as 10.4f, .6e or 5d.', place)
                parts += [line[end : match.start()], Placeholder(name, format, place)]
                end = match.end()
            if re.search(rb"\{\{\s*[^\W\d]", _PLACEHOLDER.sub(b"", line)):
                raise InputError("a placeholder reads {{name}} or {{name:10.4f}}.", place)
            parts.append(line[end:])
        return cls(tuple(parts))

    @classmethod
    def read(cls, file: Path) -> "Template":
        if not file.is_file():
            raise InputError(f'there is no template "{file}".')
        if file.stat().st_size > _MOST_BYTES:
            raise InputError(f"a template holds at most {_MOST_BYTES >> 20} MB.", file.name)
        return cls.parse(file.read_bytes(), file.name)

    def filled(self, values: Mapping[str, float]) -> bytes:
        return b"".join(x if isinstance(x, bytes) else x.filled(values[x.name]) for x in self.parts)


def placeholders_in(templates: Iterable[Template]) -> list[Placeholder]:
    return [part for each in templates for part in each.parts if isinstance(part, Placeholder)]
