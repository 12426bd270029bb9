"""Writing files so that none takes its place until all are whole, and none replaces an input."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from errno import ENOSPC
from pathlib import Path
from time import sleep

from ._errors import InputError

DISK_FULL = "the disk is full. Make room, and the same command will go on."
_DRAFT = ".unfinished-"


@contextmanager
def drafted(folder: Path, names: Sequence[str], inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A scratch folder to write in. If nothing is raised, its files then move into `folder`.

    `names` are all the files concerned, in the order in which they move. Any of them that was not
    written is removed from `folder`, since it would describe what was there before. If one is among
    the `inputs`, by any path, nothing is written; and if one cannot be replaced, none is.
    """
    check_spared(folder, names, inputs)
    draft = folder / f"{_DRAFT}{os.urandom(4).hex()}"
    with ExitStack() as cleanup, explained_writes(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (old := draft / ".old").mkdir(parents=True)  # `tempfile` would make the files private.
        cleanup.callback(shutil.rmtree, draft, ignore_errors=True)
        yield draft
        # The old ones leave before a new one comes, so that not even a kill mixes them.
        moves = [(folder / x, old / x) for x in reversed(names) if (folder / x).is_file()]
        moves += [(draft / x, folder / x) for x in names if (draft / x).exists()]
        try:
            with ExitStack() as undo:
                for source, target in moves:
                    undo.callback(_move, _move(source, target), source)
                undo.pop_all()
        except OSError as error:
            cleanup.pop_all()
            problem = f'"{source.name}" cannot be replaced: {error.strerror}. If it is open, as in '
            problem += f'Excel, close it. The old files stay, and the new ones are in "{draft}".'
            raise InputError(problem, str(folder)) from error


def _move(source: Path, target: Path) -> Path:
    """Windows moves no file that is open, which it is for a moment to be scanned or synced."""
    for _ in range(10):
        with suppress(PermissionError):
            return source.replace(target)
        sleep(0.1)
    return source.replace(target)


def remove_drafts(folder: Path) -> None:
    """Those of processes that were killed. The caller has the folder to itself."""
    for draft in folder.glob(f"{_DRAFT}*"):
        shutil.rmtree(draft, ignore_errors=True)


def check_spared(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Refuse to write these files if one is an input, or would lie in a folder that is one."""
    folder = Path(os.path.realpath(folder))
    around = filter(Path.is_dir, (folder, *folder.parents))
    touched = {_inode(path): path for path in (*around, *map(folder.joinpath, names))}
    for path in inputs:
        if (inode := _inode(path)) and inode in touched:
            harm = "be written into it" if path.is_dir() else f'replace it as "{touched[inode]}"'
            raise InputError(
                f"this is an input, and the output would {harm}. An input is never overwritten: "
                "choose another folder.",
                str(path),
            )


def _inode(path: Path) -> object:
    with suppress(OSError, ValueError):  # Some network drives give every file the number 0.
        return (status := path.stat()).st_dev, status.st_ino or path.resolve()
    return None


@contextmanager
def explained_writes(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror or error
        problem = f"files cannot be written here: {cause}."
        raise InputError(DISK_FULL if error.errno == ENOSPC else problem, str(folder)) from error
