"""Help text for a component, made from its definition."""

import importlib
import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._errors import InputError
from .._option_types import shown
from .._options import Option, options_of
from .._registry import registry
from .._study.data import DataSection
from .._study.scores import Scope
from .._study.structures import Structure
from .._study.written import StudyKeys


def sections() -> dict[str, type]:
    """The class that defines the keys of each section of a study."""
    own = {"study": StudyKeys, "data": DataSection, "structures": Structure, "measures": Scope}
    return own | {x.name: x.load() for x in registry().listings("study-section")}


def description(component: Any) -> str:
    if not inspect.isclass(component):
        return about(component)
    options = options_of(component).values()
    listed = "\n".join(["Options:", *map(_option, options)]) if options else "No options."
    return "\n\n".join(filter(None, [about(component), listed, "\n".join(declarations(component))]))


def about(component: Any) -> str:
    """Its docstring, after how it is called if it is a function for derived columns."""
    text = (inspect.getdoc(component) or "").partition("\nParameters\n---")[0].strip()
    arguments = inspect.signature(component).parameters if inspect.isfunction(component) else {}
    if not {"dates", "step"} & set(arguments):
        return text
    given = ", ".join(name for name in arguments if name not in ("dates", "step"))
    return f"`{component.__name__}({given})`: {text}"


def public_name(path: str) -> str:
    module, _, name = path.partition(":")
    package = module.partition(".")[0]
    return f"{package if hasattr(importlib.import_module(package), name) else module}.{name}"


def default_in_words(option: Option) -> str:
    if option.required:
        return "required"
    if isinstance(option.default, Path):
        return "the study's folder" if option.default == Path() else shown(str(option.default))
    return "none" if option.default in (None, "", (), {}, []) else shown(option.default)


def _option(option: Option) -> str:
    default = default_in_words(option)
    default = {"required": "required", "none": "optional"}.get(default, f"default {default}")
    help = textwrap.fill(option.help, 96, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return f"  {option.name} ({option.accepts}; {default})\n{help}".rstrip()


def declarations(definition: type) -> Iterator[str]:
    """What it says of itself when made with its default options, if it can be."""
    if any(option.required for option in options_of(definition).values()):
        return
    try:
        component = definition()
    except InputError:  # It needs one of several options.
        return
    if (direction := getattr(component, "direction", None)) is not None:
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
            yield f"  {each.name}{unit}: {prior}. {each.meaning}".rstrip()
