"""Help on the sections of a study and on components, made from their definitions."""

import importlib
import inspect
import re
import textwrap
from collections import defaultdict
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
            lines += [f"  {option.name} ({option.accepts}; {_default(option)})"]
            lines += (" " * 6 + line for line in textwrap.wrap(option.help, 90))
        yield from map("\n".join, (lines, _declarations(component)))


def reference() -> Iterator[str]:
    """Paragraphs of Markdown."""
    by_heading = {registry().plurals[kind]: listings(kind) for kind in _KINDS if listings(kind)}
    yield (
        "# Reference\n\n`equifinal describe --all` writes this page from the definitions. A key is"
        " optional unless it is marked as required. One that several entries share is explained"
        " under the first; `equifinal describe NAME` gives any entry in full. A heading gives the"
        " name for `use`, and the line below it the name in Python and the plugin."
    )
    yield "\n".join(
        f"- [{heading.capitalize()}](#{heading}): "
        + ", ".join(f"`{registry().shortest_name(listing)}`" for listing in listed)
        for heading, listed in by_heading.items()
    )
    yield "## The study file"
    explained: dict[tuple[type, str], str] = {}
    for name, section in _sections().items():
        yield f"### The keys of `{name}`"
        yield from _entry(section, f"[`{name}`](#the-keys-of-{name})", explained)
    for heading, listed in by_heading.items():
        yield f"## {heading.capitalize()}"
        unasked = [x for x in listed if x.kind == "analysis" and inspect.isfunction(x.load())]
        if unasked:
            yield "These run unasked wherever they apply, and need no `[[analyses]]`:"
            yield "\n".join(
                f"- `{registry().shortest_name(x)}` (`{x.plugin}`): "
                + " ".join(_doc(x.load()).split())
                for x in unasked
            )
        for listing in (x for x in listed if x not in unasked):
            name = registry().shortest_name(listing)
            yield from (f"### `{name}`", f"`{_public_name(listing)}` (`{listing.plugin}`)")
            yield from _entry(listing.load(), f"[`{name}`](#{name})", explained)


def _sections() -> dict[str, type]:
    own = {"study": StudyKeys, "data": DataSection, "structures": Structure, "measures": Scope}
    return own | {listing.name: listing.load() for listing in listings("study-section")}


def _entry(component: Any, link: str, explained: dict[tuple[type, str], str]) -> Iterator[str]:
    """`explained` gathers the link to each option's first entry, by the class that defines it."""
    yield _about(component)
    if not inspect.isclass(component):
        return
    lines, shared = [], defaultdict(list)
    for x in options_of(component).values():
        owners = (base for base in component.__mro__ if x.name in inspect.get_annotations(base))
        first = explained.setdefault((next(owners, component), x.name), link)
        if first != link:
            shared[first].append(f"`{x.name}`" + " (required)" * x.required)
            continue
        facts = [] if x.annotation is Any else [x.accepts]
        facts += [] if _default(x) == "optional" else [_default(x)]
        brackets = f" ({'; '.join(facts)})" if facts else ""
        lines.append(f"- `{x.name}`{brackets}: {x.help}")
    lines += (f"- As for {first}: {', '.join(names)}." for first, names in shared.items())
    lines += (re.sub("^ *", r"\g<0>- ", line) for line in _declarations(component))
    yield "\n".join(lines)


def _doc(component: Any) -> str:
    return (inspect.getdoc(component) or "").partition("\nParameters\n---")[0].strip()


def _about(component: Any) -> str:
    text = _doc(component)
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
        folder = "the study's folder" if option.default == Path() else shown(str(option.default))
        return f"default {folder}"
    if option.required:
        return "required"
    empty = option.default in (None, "", (), {}, [])
    return "optional" if empty else f"default {shown(option.default)}"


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
