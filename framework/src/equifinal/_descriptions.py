"""Help text for a component, made from its definition."""

import contextlib
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any

from ._errors import InputError
from ._option_types import shown
from ._options import Option, options_of


def description(component: Any) -> str:
    about = (inspect.getdoc(component) or "").partition("\nParameters\n---")[0].strip()
    if not inspect.isclass(component):
        return about
    options = options_of(component).values()
    paragraphs = [
        about,
        "\n".join(["Options:", *map(_option, options)]) if options else "No options.",
    ]
    if not any(each.required for each in options):
        with contextlib.suppress(InputError):  # It needs one of several options.
            paragraphs.append("\n".join(_declarations(component())))
    return "\n\n".join(filter(None, paragraphs))


def _option(each: Option) -> str:
    unset = each.default is None or each.default in ((), {}, [])
    default = (
        "required" if each.required else "optional" if unset else f"default {shown(each.default)}"
    )
    help = textwrap.fill(each.help, 96, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return f"  {each.name} ({each.accepts}; {default})\n{help}".rstrip()


def _declarations(component: Any) -> Iterator[str]:
    """What it says of itself when made with its default options."""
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
