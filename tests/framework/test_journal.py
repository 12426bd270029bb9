"""The journal on disks that damage it, have no locks, or fail."""

import errno
import json
import os
import sqlite3
import sys
import warnings
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

import equifinal
from equifinal._engine.journal import FILE, Journal
from equifinal._engine.runner import Runs


def batch(structure):
    values, scores = np.array([[1.5], [2.5]]), np.array([[0.5], [np.nan]])
    series = [(np.array([0]), np.ones((2, 1, 1)))]
    return Runs(structure, np.arange(2), values, scores, failures={1: "NaN"}, series=series)


def test_no_changed_byte_gives_a_wrong_run_or_a_traceback(tmp_path):
    with closing(Journal(tmp_path, {"seed": 1})) as journal:
        journal.add(batch(0))
        journal.add(batch(1))
    sound, rng, lost = (tmp_path / FILE).read_bytes(), np.random.default_rng(0), 0
    in_use = np.flatnonzero(np.convolve(np.frombuffer(sound, np.uint8), np.ones(5), "same"))
    for place in rng.choice(in_use, 100, replace=False):
        damaged, read = bytearray(sound), []
        damaged[place] ^= int(rng.integers(1, 256))
        (tmp_path / FILE).write_bytes(damaged)
        with (
            warnings.catch_warnings(action="ignore"),
            suppress(equifinal.InputError),
            closing(Journal(tmp_path, {})) as journal,
        ):
            read = list(journal.batches())
            assert journal.holder == {"seed": 1} or not read
        assert set(map(repr, read)) <= {repr(batch(0)), repr(batch(1))}
        assert len({x.structure for x in read}) == len(read)
        lost += len(read) < 2
    assert lost > 60


@pytest.mark.parametrize(("text", "refused"), [(b"NUMPY", False), (b"monte-carlo", True)])
def test_damaged_runs_are_made_again_and_a_damaged_study_is_refused(line_folder, text, refused):
    study, file = equifinal.load_study("study.toml"), Path("out", FILE)
    right = study.run("out", workers=1).runs
    file.write_bytes(file.read_bytes().replace(text, text.swapcase(), 1))
    with (
        pytest.raises(equifinal.InputError, match=r"damaged.*--overwrite")
        if refused
        else pytest.warns(UserWarning, match="are made again")
    ):
        assert study.run("out", workers=1).runs.equals(right)
    assert equifinal.revise("out", {"criteria.min": 0.7}, workers=1).status == "done"
    assert study.run("out", workers=1, overwrite=True).runs.equals(right)


@pytest.fixture(params=[errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def no_locks(request, monkeypatch):
    def refuse(*arguments):
        raise OSError(request.param, os.strerror(request.param))

    def connect(address, connect=sqlite3.connect, **options):
        assert "vfs=unix-none" in address
        return connect(address, **options)

    monkeypatch.setattr("fcntl.lockf", refuse)
    monkeypatch.setattr(sqlite3, "connect", connect)


@pytest.mark.skipif(sys.platform == "win32", reason="it always has locks")
def test_without_locks_a_study_resumes_and_has_its_folder_to_itself(line_folder, no_locks):
    study, owner = equifinal.load_study("study.toml"), Path("out/journal.owner")
    study.run("out", workers=1)
    with closing(Journal(Path("out"), {})):
        pid, started, _ = json.loads(owner.read_text())
        with pytest.raises(equifinal.InputError, match="another process is running"):
            study.run("out")
    elsewhere = json.dumps([pid, started, "another node"])
    owner.write_text(elsewhere)
    assert (study.run("out", workers=1).resumed, owner.exists()) == (300, False)
    with (
        pytest.raises(equifinal.InputError, match="taken over"),
        closing(Journal(Path("out"), {})) as journal,
    ):
        owner.write_text(elsewhere)
        journal.forget()
    assert study.run("out", workers=1).resumed == 300


def test_an_io_error_is_not_called_a_full_disk(line_folder, command, monkeypatch):
    def connect(*arguments, **options):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorname = "SQLITE_IOERR_FSYNC"
        raise error

    monkeypatch.setattr(sqlite3, "connect", connect)
    status, printed = command("run", "study.toml")
    assert (status, "disk I/O error" in printed, "full" in printed.split()) == (2, True, False)
