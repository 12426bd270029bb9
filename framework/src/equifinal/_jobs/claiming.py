"""Holding a result folder for one study, so that nothing in it is mixed up or lost unasked."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from .._drafts import check_spared, remove_drafts, write_error
from .._engine.journal import FILE, SIDE_FILES, DamagedJournal, Journal
from .._engine.locking import OWNER
from .._errors import InputError
from .._results.folder import NETCDF, result_files, write_files
from .._results.netcdf import read_record
from .._results.result import Result
from .._study.checksums import inputs_of
from .._study.identity import Identity, differences, identity


def save_result(result: Result, path: str | os.PathLike[str], overwrite: bool = False) -> Result:
    """Write a result folder. Another study's result is replaced only with `overwrite`."""
    study_file = result.study and result.study.source
    with claimed(Path(path), result.record, overwrite, [study_file]):
        return write_files(result, Path(path))


@contextmanager
def claimed(
    folder: Path, record: Mapping[str, Any], overwrite: bool, inputs: Sequence[object]
) -> Iterator[Journal]:
    """The folder's journal, with those runs in it that this study can go on from."""
    _check_no_input(folder, inputs_of(record, *inputs))
    _make_writable(folder)
    try:
        journal = Journal(folder)
    except DamagedJournal:
        if not overwrite:
            raise
        (folder / FILE).unlink()
        journal = Journal(folder)
    with closing(journal):
        stale = _stale_runs(journal, folder, record, overwrite)
        if stale == "all":
            journal.forget()
        elif stale == "refused":
            journal.forget_refusals()
        remove_drafts(folder)
        journal.begin(record)
        yield journal


@contextmanager
def inspected(
    folder: Path | None, record: Mapping[str, Any], overwrite: bool, inputs: Sequence[object]
) -> Iterator[Journal | None]:
    """Refuse a folder that `claimed` would refuse, and leave its runs as they are.

    This gives its journal if the study can go on only from the runs in it.
    """
    if folder is not None:
        _check_no_input(folder, inputs_of(record, *inputs))
        _make_writable(next(x for x in (folder, *folder.absolute().parents) if x.exists()))
    if folder is None or overwrite or not folder.exists():
        yield None
    else:
        with closing(Journal(folder)) as journal:
            yield None if _stale_runs(journal, folder, record, overwrite) == "all" else journal


def _check_no_input(folder: Path, inputs: Iterable[Path]) -> None:
    check_spared(folder, [*result_files(), FILE, *SIDE_FILES, OWNER], inputs)


def _stale_runs(
    journal: Journal, folder: Path, record: Mapping[str, Any], overwrite: bool
) -> Literal["all", "refused", "none"]:
    """Which of the journal's runs this study cannot go on from. It may lose none unasked."""
    ours, earlier = identity(record), journal.holder
    holder = identity(earlier) if earlier else None
    resumes = holder is not None and ours.continues(holder)
    retries = holder is not None and holder.limits != ours.limits and journal.has_refusals()
    # A sampler that steers would take another course from the first run that now succeeds.
    steered = resumes and retries and record["target"]["targeted"]
    if steered and not overwrite:
        raise _occupied(folder, "runs that failed under another limit, and steered the sampler")
    if not resumes and not overwrite:
        _check_no_other_result(folder, record, ours)
        if earlier:
            raise _occupied(folder, f"the runs so far of {_another(earlier, record)}")
    if steered or not resumes or (overwrite and journal.ended):
        return "all"
    return "refused" if retries else "none"


def _make_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise write_error(error, folder) from error


def _check_no_other_result(folder: Path, record: Mapping[str, Any], ours: Identity) -> None:
    taken = [name for name in result_files() if (folder / name).exists()]
    if not taken:
        return
    try:
        theirs = read_record(folder / NETCDF)
    except InputError:
        unreadable = f'a "{NETCDF}" that is damaged, edited or not from this release'
        raise _occupied(folder, unreadable if NETCDF in taken else f'"{taken[0]}"') from None
    if not ours.continues(identity(theirs)) or ours.limits != identity(theirs).limits:
        raise _occupied(folder, f"the result of {_another(theirs, record)}")


def _another(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> str:
    differing = ", ".join(differences(theirs, ours))
    return f"another study, which differs in {differing}" if differing else "another study"


def _occupied(folder: Path, held: str) -> InputError:
    return InputError(
        f"this folder holds {held}. Choose another, or ask to replace it with --overwrite "
        "(in Python, overwrite=True).",
        str(folder),
    )
