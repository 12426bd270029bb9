"""The host's own commands."""

import itertools
import sys
from pathlib import Path
from typing import Annotated, Any

import oslex
import typer
from typer import Argument, Option

import equifinal

from .._errors import InputError, blamed
from .._first_party import FIRST_PARTY, how_to_install
from .._registry import registry
from ..cli import NoReport, Overwrite, Settings, Timings, Workers, conclude, cores


def run(
    study: Annotated[Path, Argument(help="The study file.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The result folder. By default, STUDY-result.")
    ] = None,
    workers: Workers = None,
    settings: Settings = None,
    overwrite: Overwrite = False,
    timings: Timings = False,
    no_report: NoReport = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check it, make a few runs, and estimate its cost.")
    ] = False,
    each: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Run it for each row: a `name`, and keys as for --set."),
    ] = None,
) -> None:
    """Run or resume a study, and write its result folder, by default beside the study."""
    changes = dict(map(equifinal.parse_setting, settings or ()))
    out = out or study.with_name(f"{study.stem}-result")
    how: dict[str, Any] = {"workers": cores(workers), "overwrite": overwrite}
    how |= {} if dry_run else {"timings": timings, "report": not no_report}
    try:
        if each:
            given = {"study": study, "table": each, "out": out, "changes": changes, "how": how}
            if (status := equifinal.hooks().equifinal_run_each(**given, dry=dry_run)) is None:
                raise InputError(f'--each needs the "sites" plugin. {how_to_install("sites")}')
            raise typer.Exit(status)
        loaded = equifinal.load_study(study, changes)
        if dry_run:
            return print(loaded.dry_run(out, **how))
        result = loaded.run(out, **how)
    except KeyboardInterrupt:
        print("\nStopped. The same command will go on from here.", file=sys.stderr)
        raise
    return conclude(result, out, timings)


def demo(
    context: typer.Context,
    name: Annotated[str, Argument(help="Which; `equifinal plugins` lists them.")] = "catchment",
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="A new or empty folder. By default, equifinal-demo."),
    ] = None,
) -> None:
    """Write an example on generated data into a folder, and run it."""

    def is_free(folder: Path) -> bool:
        return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))

    write = registry().find("example", name).load()
    names = (f"equifinal-demo-{n}" if n > 1 else "equifinal-demo" for n in itertools.count(1))
    folder = out or next(filter(is_free, map(Path, names)))
    if not is_free(folder):
        raise InputError("this is not a new or empty folder. Choose another.", str(folder))
    folder.mkdir(parents=True, exist_ok=True)
    with blamed(f'the example "{name}"'):
        arguments = write(folder)
    print(f"The example is in {folder}. Its data is generated.")
    for command in arguments if isinstance(arguments[0], list) else [arguments]:
        print(f"\n$ equifinal {oslex.join(command)}\n", flush=True)
        if status := context.find_root().command.main(command, "equifinal", standalone_mode=False):
            raise typer.Exit(status)


def plugins() -> None:
    """List the installed plugins and their components."""
    found = registry()
    for plugin in found.plugins:
        print(plugin.name, plugin.version)
        if plugin.error:
            print(f"  disabled: {plugin.error}")
        for kind, listings in itertools.groupby(plugin.listings, lambda listing: listing.kind):
            heading = found.plurals[kind].replace("_", " ") + ":"
            print(f"  {heading:<10}", ", ".join(map(found.shortest_name, listings)))
    if absent := sorted(FIRST_PARTY.keys() - set(found.names)):
        print(f"\nNot installed: {', '.join(absent)}. {how_to_install()}")


def describe(
    name: Annotated[
        str | None, Argument(help='A component, "file.py:Class", or a section, such as "data".')
    ] = None,
    kind: Annotated[str | None, Option(help="sampler, model, measure, and so on.")] = None,
    every: Annotated[bool, Option("--all", help="Everything, as Markdown.")] = False,
) -> None:
    """Show what a component does, and its options."""
    from .describing import described, reference

    if every == (name is not None):
        raise InputError("name one component or section, or else ask for --all.")
    print("\n\n".join(filter(None, reference() if name is None else described(name, kind))))
