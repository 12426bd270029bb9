"""`equifinal demo`."""

import itertools
import shlex
from pathlib import Path
from typing import Annotated

import typer

from .._errors import InputError, blamed


def demo(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(help="Which; `equifinal plugins` lists them.")
    ] = "catchment",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder. By default, equifinal-demo."),
    ] = None,
) -> None:
    """Write an example on generated data into a folder, and run it."""
    from .._registry import registry

    write = registry().find("example", name).load()
    numbered = (Path(f"equifinal-demo-{number}") for number in itertools.count(2))
    folder = out or next(filter(_is_free, itertools.chain([Path("equifinal-demo")], numbered)))
    if not _is_free(folder):
        raise InputError("this is not a new or empty folder. Choose another.", str(folder))
    folder.mkdir(parents=True, exist_ok=True)
    with blamed(f'the example "{name}"'):
        arguments = write(folder)
    print(f"The example is in {folder}. Its data is generated.")
    for command in arguments if isinstance(arguments[0], list) else [arguments]:
        print(f"\n$ equifinal {shlex.join(command)}\n", flush=True)
        try:
            context.find_root().command.main(command, prog_name="equifinal")
        except SystemExit as ended:
            if ended.code:
                raise


def _is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
