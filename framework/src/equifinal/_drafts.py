"""Writing files so that none takes its place until all are whole, and none replaces an input."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ._errors import InputError

DISK_FULL = "the disk is full. Make room, and the same command will go on."
_DRAFT = ".unfinished-"


@contextmanager
def drafted(folder: Path, names: Sequence[str], inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A scratch folder to write in. If nothing is raised, its files then move into `folder`.

    `names` are all the files concerned, in the order in which they move. Any of them that was not
    written is removed from `folder`, since it would describe what was there before. If one of them
    is among the `inputs`, by any path, nothing is written.
    """
    check_spared(folder, names, inputs)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory("", _DRAFT, folder, ignore_cleanup_errors=True) as scratch:
            draft = Path(scratch)
            yield draft
            for name in names:
                if (draft / name).exists():
                    (draft / name).replace(folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise write_error(error, folder) from error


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


def _inode(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def write_error(error: OSError, folder: Path) -> InputError:
    if error.errno == errno.ENOSPC:
        return InputError(DISK_FULL, str(folder))
    cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror or error
    return InputError(f"files cannot be written here: {cause}.", str(folder))
