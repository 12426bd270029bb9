"""The command `import`."""

from collections.abc import Sized
from pathlib import Path
from typing import Annotated

import oslex
import typer

import equifinal
from equifinal import InputError

from ..libraries import require


def import_problem(
    problem: Annotated[Path, typer.Argument(help="The YAML file of a PEtab problem.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the study.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the files of an earlier import.")
    ] = False,
) -> None:
    """Write a PEtab problem as a study: study.toml, its tables, and nominal.csv."""
    require("libsbml")
    require("yaml")
    from .files import read_files
    from .problem import read_problem
    from .study import FILES, STUDY, ImportedStudy

    files = read_files(problem)
    for file in (out / name for name in FILES if not overwrite):
        if file.exists() or file.is_symlink():
            advice = "Choose another folder, or add --overwrite to replace it."
            raise InputError(f"this file exists already. {advice}", str(file))
    study = ImportedStudy(read_problem(files))
    with equifinal.drafted(out, FILES, [problem, *files.all, *study.symbols.files]) as draft:
        study.write(draft)
    counts: dict[str, Sized] = {
        "states": study.symbols.model.states,
        "experiments": study.observations.steps,
        "measurements": study.problem.measurements,
        "estimated parameters": study.estimated,
    }
    print(", ".join(f"{name}: {len(its):,}" for name, its in counts.items()).capitalize() + ".")
    print(*study.notes(), f"To run it: equifinal run {oslex.quote(str(out / STUDY))}", sep="\n")
