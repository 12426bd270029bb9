"""Help on the sections of a study and on components, made from their definitions."""

import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._errors import InputError, did_you_mean, shown
from .._options import Option, options_of
from .._registry import Listing, listings, registry
from .._study.data import DataSection
from .._study.scores import Scope
from .._study.structures import Structure
from .._study.written import StudyKeys

_KINDS = ("model", "sampler", "measure", "criterion", "learner", "analysis", "executor", "function")


def described(name: str, kind: str | None) -> Iterator[str]:
    """Paragraphs for the terminal."""
    kinds = registry().plurals
    if kind is not None and kind not in kinds:
        raise InputError(f'there is no kind "{kind}". {did_you_mean(kind, kinds)}', "--kind")
    component = (kind is None and _sections().get(name)) or registry().load(kind, name, Path())
    if ":" not in name and component not in _sections().values():
        listing = registry().find(kind, name)
        origin = f'{listing.name}: a {listing.kind} from the plugin "{listing.plugin}"'
        yield f"{origin}\nIn Python: {_public_name(listing)}"
    yield _about(component)
    if inspect.isclass(component):
        lines = ["Options:" if options_of(component) else "No options."]
        for option in options_of(component).values():
            default = _default(option)
            default = {"required": default, "none": "optional"}.get(default, f"default {default}")
            lines += [f"  {option.name} ({option.accepts}; {default})"]
            lines += (" " * 6 + line for line in textwrap.wrap(option.help, 90))
        yield from map("\n".join, (lines, _declarations(component)))


def reference() -> Iterator[str]:
    """Paragraphs of Markdown."""
    by_heading = {registry().plurals[kind]: listings(kind) for kind in _KINDS if listings(kind)}
    yield "# Reference\n\n`equifinal describe --all` writes this page from the definitions."
    yield "\n".join(
        f"- [{heading.capitalize()}](#{heading}): "
        + ", ".join(f"`{registry().shortest_name(listing)}`" for listing in listed)
        for heading, listed in by_heading.items()
    )
    yield "## The study file"
    for name, section in _sections().items():
        yield from (f"### The keys of `{name}`", *_entry(section))
    for heading, listed in by_heading.items():
        yield f"## {heading.capitalize()}"
        for listing in listed:
            yield f"### `{registry().shortest_name(listing)}`"
            yield f"`{_public_name(listing)}`, from the plugin `{listing.plugin}`."
            if listing.kind == "analysis" and inspect.isfunction(listing.load()):
                yield "It runs unasked wherever it applies, and needs no `[[analyses]]`."
            yield from _entry(listing.load())


def _sections() -> dict[str, type]:
    own = {"study": StudyKeys, "data": DataSection, "structures": Structure, "measures": Scope}
    return own | {listing.name: listing.load() for listing in listings("study-section")}


def _entry(component: Any) -> Iterator[str]:
    yield _about(component)
    if inspect.isclass(component):
        rows = [
            (f"`{x.name}`", "" if x.annotation is Any else x.accepts, _default(x), x.help)
            for x in options_of(component).values()
        ]
        rows = rows and [("Key", "Takes", "Default", "Meaning"), ("---",) * 4, *rows]
        yield "\n".join(f"| {' | '.join(x.replace('|', '&#124;') for x in row)} |" for row in rows)
        yield "\n".join(re.sub("^ *", r"\g<0>- ", line) for line in _declarations(component))


def _about(component: Any) -> str:
    text = (inspect.getdoc(component) or "").partition("\nParameters\n---")[0].strip()
    arguments = inspect.signature(component).parameters if inspect.isfunction(component) else {}
    given = [name for name in arguments if name not in ("dates", "step")]  # These are supplied.
    return f"`{component.__name__}({', '.join(given)})`: {text}" if arguments else text


def _public_name(listing: Listing) -> str:
    module, _, name = listing.path.partition(":")
    package = module.partition(".")[0]
    exported = getattr(importlib.import_module(package), "__all__", ())
    return f"{package if name in exported else module}.{name}"


def _default(option: Option) -> str:
    if isinstance(option.default, Path):
        return "the study's folder" if option.default == Path() else shown(str(option.default))
    if option.required:
        return "required"
    return "none" if option.default in (None, "", (), {}, []) else shown(option.default)


def _declarations(definition: type) -> Iterator[str]:
    """What it says of itself when made with its default options, if it can be."""
    component = None
    with suppress(InputError, TypeError):
        component = definition()
    direction = getattr(component, "direction", None)
    if direction is not None:
        better = direction if isinstance(direction, str) else f"nearer {direction:g}"
        yield f"Better scores are {better}."
    for role in ("inputs", "outputs"):
        if names := getattr(component, role, ()):
            yield f"{role.capitalize()}: {', '.join(names)}"
    if parameters := getattr(component, "parameters", ()):
        yield "Parameters, with their default priors:"
        for each in parameters:
            unit = f" [{each.unit}]" if each.unit else ""
            prior = "no default" if each.prior is None else each.prior
            size = f" (size {each.size})" if each.size else ""
            yield f"  {each.name}{size}{unit}: {prior}. {each.meaning}".rstrip()
