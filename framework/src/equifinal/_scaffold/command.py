"""`equifinal new-plugin`."""

from pathlib import Path
from typing import Annotated

import oslex
import typer


def new_plugin(
    name: Annotated[str, typer.Argument(help="Of the plugin and its component, as peak-error.")],
    kind: Annotated[str, typer.Option(help="model, measure, criterion, sampler or learner.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new or empty folder. By default, NAME.")
    ] = None,
) -> None:
    """Write a package with a working component, its contract test and an example study."""
    from .package import NewPlugin

    plugin, folder = NewPlugin.called(name, kind), out or Path(name)
    plugin.write(folder)
    print(f'The {kind} "{plugin.name}" is in {folder / plugin.source}. It works as it is:\n')
    # Without a leading "./", pip would look the name up on its index.
    local = folder if folder.is_absolute() else f"./{folder}"
    print(f"  pip install -e {oslex.quote(str(local))}")
    print(f"  equifinal check {plugin.name}")
    print(f"  equifinal run {oslex.quote(str(folder / 'example' / 'study.toml'))}")
