"""`equifinal plugins` and `equifinal describe`."""

from pathlib import Path
from typing import Annotated

import typer

from .._errors import InputError, did_you_mean
from .._first_party import FIRST_PARTY, how_to_install


def plugins() -> None:
    """List the installed plugins and their components."""
    from .._registry import PLURALS, registry

    found = registry()
    for plugin in found.plugins:
        print(plugin.name, plugin.version)
        if plugin.error:
            print(f"  disabled: {plugin.error}")
        for kind, plural in PLURALS.items():
            listed = [listing for listing in plugin.listings if listing.kind == kind]
            if listed:
                print(f"  {plural + ':':<10}", ", ".join(map(found.shortest_name, listed)))
    absent = sorted(FIRST_PARTY.keys() - {plugin.name for plugin in found.plugins})
    if absent:
        print(f"\nNot installed: {', '.join(absent)}. {how_to_install()}")


def describe(
    name: Annotated[
        str, typer.Argument(help='A component, "file.py:Class", or a section, such as "data".')
    ],
    kind: Annotated[
        str | None, typer.Option(help="sampler, model, measure, criterion, learner or example.")
    ] = None,
) -> None:
    """Show what a component does, and its options."""
    from .._descriptions import description
    from .._registry import PLURALS, registry

    if kind is not None and kind not in PLURALS:
        raise InputError(f'there is no kind "{kind}". {did_you_mean(kind, PLURALS)}', "--kind")
    if name in _SECTIONS and kind is None:
        name = _SECTIONS[name]
    if ":" in name:
        print(description(registry().load(kind, name, Path())))
    else:
        listing = registry().find(kind, name)
        print(f'{listing.name}: a {listing.kind} from the plugin "{listing.plugin}"')
        print(f"In Python: {_public_name(listing.path)}\n\n{description(listing.load())}")


_SECTIONS = {
    "study": "equifinal._study.sections:Sections",
    "data": "equifinal:Data",
    "observations": "equifinal:ObservationTable",
    "structures": "equifinal._study.sections:Structure",
    "learners": "equifinal._study.learners:Aim",
    "measures": "equifinal._study.scores:Scope",
}


def _public_name(path: str) -> str:
    import importlib

    module, _, name = path.partition(":")
    package = module.partition(".")[0]
    return f"{package if hasattr(importlib.import_module(package), name) else module}.{name}"
