"""The journal of runs, from which a study that was stopped goes on.

It is an SQLite file, for that library's atomic commits, and for its lock, which keeps a second
process out of the folder and ends with the process that holds it.
"""

import errno
import io
import json
import os
import platform
import sqlite3
import sys
import tempfile
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any
from urllib.parse import quote

import numpy as np
import psutil

from .._arrays import Bools, Ints
from .._drafts import DISK_FULL
from .._errors import InputError
from .._study.identity import identity
from .runner import Runs, joined

FILE, _OWNER = "journal.sqlite", "journal.owner"
FILES = (FILE, _OWNER, *(f"{FILE}-{kind}" for kind in ("journal", "wal", "shm")))
"""All the names that it takes for its own."""
OVERWRITE = "--overwrite (in Python, overwrite=True)"

_SECONDS_AT_RISK = 1.0
_BUSY = "another process is running a study in this folder."
# Freed pages are wiped, so that a damaged pointer cannot bring forgotten runs back.
# Empty tables are not worth a wait for the disk. The first runs that are written take them along.
_OPENING = """PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = 16384; PRAGMA secure_delete = ON;
    PRAGMA synchronous = OFF; BEGIN EXCLUSIVE; CREATE TABLE IF NOT EXISTS study (entry BLOB);
    CREATE TABLE IF NOT EXISTS batches (structure, aborted, entry BLOB); COMMIT;
    PRAGMA synchronous = FULL"""

_Choice = Callable[[Ints], Bools]


class DamagedJournal(InputError):
    def __init__(self, folder: Path) -> None:
        problem = f"{FILE} is damaged, or not a journal of this release."
        super().__init__(f"{problem} Delete it, or start again with {OVERWRITE}.", str(folder))


class Journal:
    """Takes the runs of the study with this `record`. `holder` is the record of the study whose
    runs it held when it was opened, if any, and `ended` is whether that study came to its end."""

    def __init__(self, folder: Path, record: Mapping[str, Any]) -> None:
        self._folder, self._record, self._flushed = folder, record, monotonic()
        self._waiting: list[Runs] = []
        self._discarded = False
        with ExitStack() as stack, _explained(folder):
            self._owner = None if _has_locks(folder) else stack.enter_context(_owned(folder))
            # With `nolock` instead, SQLite still asks for a lock to undo a killed write.
            options = "vfs=unix-none" if self._owner else ""
            self._file = stack.enter_context(_opened(folder, options))
            self._file.executescript(_OPENING)
            if self._file.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise DamagedJournal(folder)
            self.holder, self.ended = _study_in(self._file, folder)
            self._closing = stack.pop_all()

    @property
    def extended(self) -> bool:
        """Whether this study may make more runs than the `holder` might."""
        return bool(self.holder) and identity(self.holder).runs < identity(self._record).runs

    def add(self, runs: Runs) -> None:
        self._waiting.append(runs)
        if monotonic() - self._flushed + runs.seconds > _SECONDS_AT_RISK:
            self.flush()

    def flush(self, ended: bool = False) -> None:
        """The record is written only with runs, so that a study which is refused leaves no mark."""
        waiting, self._waiting, rows = self._waiting, [], []
        for structure in {runs.structure for runs in waiting}:
            parts = [runs for runs in waiting if runs.structure == structure]
            runs, series = joined(parts), [pair for part in parts for pair in part.series]
            # Aborted runs stand apart, so that they can be forgotten alone.
            rows.append((structure, False, _packed_runs(runs[~runs.aborted], series)))
            if runs.aborted.any():
                rows.append((structure, True, _packed_runs(runs[runs.aborted], [])))
        if rows or ended:
            with self._transaction() as file:
                study = _packed([self._record, ended], [])
                file.execute("REPLACE INTO study (rowid, entry) VALUES (1, ?)", (study,))
                file.executemany("INSERT INTO batches VALUES (?, ?, ?)", rows)
        self._flushed = monotonic()

    def batches(self) -> Iterator[Runs]:
        """A damaged one is dropped, so that its runs are made again."""
        with self._transaction() as file:
            for row, runs in _batches_in(file):
                if runs is None:
                    warnings.warn(
                        f"some runs in {FILE} are damaged, and are made again.", stacklevel=2
                    )
                    file.execute("DELETE FROM batches WHERE rowid = ?", (row,))
                elif len(runs):
                    yield runs

    def has_aborted_runs(self) -> bool:
        with self._transaction() as file:
            return bool(file.execute("SELECT 1 FROM batches WHERE aborted").fetchone())

    def forget(self, structure: int | None = None, only_aborted: bool = False) -> None:
        """Drop the runs of one structure, or of all."""
        self._waiting = [x for x in self._waiting if structure not in (None, x.structure)]
        query = "DELETE FROM batches WHERE structure IS coalesce(?, structure) AND (aborted OR ?)"
        with self._transaction() as file:
            file.execute(query, (structure, not only_aborted))

    def forget_from(self, structure: int, first: int) -> None:
        """Drop a structure's runs from this id on."""
        self._rewrite(structure, lambda ids: ids < first, lambda ids: ids < first)

    def keep_series(self, structure: int, of: Ints) -> None:
        """Drop the series of the structure's other runs."""
        self._rewrite(structure, lambda ids: ids >= 0, lambda ids: np.isin(ids, of))

    def size(self) -> int:
        """Of its runs and their series, in bytes."""
        with self._transaction() as file:
            return int(file.execute("SELECT total(length(entry)) FROM batches").fetchone()[0])

    def discard(self) -> None:
        """The file goes when it is closed, which is quicker than wiping it."""
        self._discarded, self._waiting = True, []

    def _rewrite(self, structure: int, run_stays: _Choice, series_stays: _Choice) -> None:
        self.flush()
        size, query = self.size(), "SELECT rowid FROM batches WHERE structure = ?"
        with self._transaction() as file:
            rows = file.execute(query, (structure,)).fetchall()
        for (row,) in rows:  # A transaction for each, so that the disk needs no room for a copy.
            with self._transaction() as file:
                ((_, runs),) = _batches_in(file, f"WHERE rowid = {row}")
                if not runs:
                    continue
                stay, kept = run_stays(runs.ids), [series_stays(ids) for ids, _ in runs.series]
                if not all(each.all() for each in (stay, *kept)):
                    pairs = zip(runs.series, kept, strict=True)
                    series = [(ids[which], x[..., which]) for (ids, x), which in pairs]
                    entry = _packed_runs(runs[stay], series)
                    file.execute("UPDATE batches SET entry = ? WHERE rowid = ?", (entry, row))
        if self.size() < size:
            with suppress(sqlite3.OperationalError):  # With no room to shrink, it is still sound.
                self._file.execute("VACUUM")

    def close(self) -> None:
        with self._closing:
            self.flush()
            with self._transaction() as file:
                holder, _ = _study_in(file, self._folder)
            self._file.close()
            if self._discarded or not holder:
                with suppress(FileNotFoundError, PermissionError):  # On Windows, if it is open.
                    (self._folder / FILE).unlink()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        if self._owner and self._owner != _owner_of(self._folder):
            problem = "another process has taken over this folder, so this one has stopped."
            raise InputError(problem, str(self._folder))
        with _explained(self._folder), self._file:
            self._file.execute("BEGIN")
            yield self._file


def stored_batches(folder: Path, record: Mapping[str, Any]) -> Iterator[Runs]:
    """Whichever of this study's runs can be read from the folder, which may be read-only."""
    with suppress(InputError), _explained(folder), _opened(folder, "immutable=1&mode=ro") as file:
        holder, _ = _study_in(file, folder)
        theirs, ours = identity(holder or record), identity(record)
        same_course = record["target"]["extensible"] or theirs.runs == ours.runs
        if holder and theirs.continues(ours) and same_course:
            yield from (runs for _, runs in _batches_in(file) if runs)


def _opened(folder: Path, options: str) -> closing[sqlite3.Connection]:
    # `as_uri` would give the server of a Windows share as a host, which SQLite refuses.
    address = f"file:{quote(bytes(folder.absolute() / FILE), safe='')}?{options}"
    return closing(sqlite3.connect(address, timeout=0, isolation_level=None, uri=True))


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite may quote the damaged bytes.
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_NOMEM")):
            problem = (
                f"{FILE} cannot be read or written: {error} ({name}). Check the file system, your "
                "permissions and your quota, or choose another folder."
            )
        elif name in ("SQLITE_BUSY", "SQLITE_FULL"):
            problem = _BUSY if name == "SQLITE_BUSY" else DISK_FULL
        else:
            raise DamagedJournal(folder) from error
        raise InputError(problem, str(folder)) from error


def _study_in(file: sqlite3.Connection, folder: Path) -> Any:
    """The record of the study whose runs it holds, if any, and whether that study ended."""
    if not file.execute("SELECT structure FROM batches").fetchone():
        return None, False
    (entry,) = file.execute("SELECT CAST(entry AS BLOB) FROM study").fetchone() or [None]
    if not (study := _unpacked(entry)):
        raise DamagedJournal(folder)
    return study[0]


def _batches_in(file: sqlite3.Connection, which: str = "") -> Iterator[tuple[int, Runs | None]]:
    """Each with its row. A damaged one is None."""
    for row, entry in file.execute(f"SELECT rowid, CAST(entry AS BLOB) FROM batches {which}"):
        if batch := _unpacked(entry):
            (structure, failures), ids, values, scores, aborted, *series = batch
            kept = [(series[0], series[1])] if series else []
            yield row, Runs(structure, ids, values, scores, aborted, dict(failures), kept)
        else:
            yield row, None


def _packed_runs(runs: Runs, series: list[Any]) -> bytes:
    ids_and_series = [np.concatenate(each, axis=-1) for each in zip(*series, strict=True)]
    return _packed([runs.structure, [*runs.failures.items()]], [*runs.arrays, *ids_and_series])


def _packed(header: Any, arrays: list[Any]) -> bytes:
    """A CRC-32, since SQLite checks nothing; a line of JSON; and the arrays in NumPy's format."""
    content = io.BytesIO()
    content.write(json.dumps([len(arrays), header]).encode() + b"\n")
    for array in arrays:
        np.save(content, array)
    return zlib.crc32(content.getvalue()).to_bytes(4) + content.getvalue()


def _unpacked(entry: bytes | None) -> list[Any] | None:
    if not entry or len(entry) <= 4 or zlib.crc32(entry[4:]).to_bytes(4) != entry[:4]:
        return None
    content = io.BytesIO(entry[4:])
    count, header = json.loads(content.readline())
    return [header, *(np.load(content) for _ in range(count))]


def _has_locks(folder: Path) -> bool:
    """Lustre and some NFS mounts have none, and SQLite takes their refusal for another's lock."""
    if sys.platform != "win32":
        import fcntl

        with tempfile.TemporaryFile(dir=folder) as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if error.errno in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP):
                    return False
                raise
    return True


@contextmanager
def _owned(folder: Path) -> Iterator[Any]:
    """In place of a lock, name this process in a file, unless that names a live one on this node.

    Whether one on another node lives cannot be seen, and a killed job must be able to resume on
    any node, so the newcomer takes over and the other stops.
    """
    if (owner := _owner_of(folder)) and owner == _process(owner[0]):
        raise InputError(_BUSY, str(folder))
    ours = _process(os.getpid())
    (folder / _OWNER).write_text(json.dumps(ours))
    try:
        yield ours
    finally:
        if _owner_of(folder) == ours:
            (folder / _OWNER).unlink()


def _owner_of(folder: Path) -> Any:
    with suppress(FileNotFoundError, ValueError, TypeError):
        pid, started, node = json.loads((folder / _OWNER).read_bytes())
        return [abs(int(pid)), started, node]


def _process(pid: int) -> Any:
    """If it is alive. Its start tells it from a later process with the same number."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return [pid, str(process.create_time()), platform.node()]
    return None
