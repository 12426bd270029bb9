"""`equifinal plugins` and `equifinal describe`."""

from pathlib import Path
from typing import Annotated

import typer

import equifinal

from .._errors import InputError, did_you_mean
from .._first_party import FIRST_PARTY, how_to_install


def plugins() -> None:
    """List the installed plugins and their components."""
    from .._registry import registry

    found = registry()
    for plugin in found.plugins:
        print(plugin.name, plugin.version)
        if plugin.error:
            print(f"  disabled: {plugin.error}")
        for kind, plural in found.plurals.items():
            listed = [listing for listing in plugin.listings if listing.kind == kind]
            if listed:
                print(
                    f"  {plural.replace('_', ' ') + ':':<10}",
                    ", ".join(map(found.shortest_name, listed)),
                )
    absent = sorted(FIRST_PARTY.keys() - {plugin.name for plugin in found.plugins})
    if absent:
        print(f"\nNot installed: {', '.join(absent)}. {how_to_install()}")


def describe(
    name: Annotated[
        str | None,
        typer.Argument(help='A component, "file.py:Class", or a section, such as "data".'),
    ] = None,
    kind: Annotated[
        str | None, typer.Option(help="sampler, model, measure, criterion, learner or example.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Every section and component, as Markdown.")
    ] = False,
) -> None:
    """Show what a component does, and its options."""
    from .._registry import registry
    from .descriptions import description, public_name, sections

    if every == (name is not None):
        raise InputError("name one component or section, or else ask for --all.")
    if name is None:
        from .reference import reference

        print(reference())
        return
    if kind is not None and kind not in (kinds := registry().plurals):
        raise InputError(f'there is no kind "{kind}". {did_you_mean(kind, kinds)}', "--kind")
    if kind is None and (name in sections() or name == "table"):
        print(description(sections().get(name) or equifinal.TableLayout))
    elif ":" in name:
        print(description(registry().load(kind, name, Path())))
    else:
        listing = registry().find(kind, name)
        about = description(listing.load())
        print(f'{listing.name}: a {listing.kind} from the plugin "{listing.plugin}"')
        print(f"In Python: {public_name(listing.path)}\n\n{about}")
