"""Going on from a result folder's runs: only if they are this study's, and the model still gives
them. Nothing in the folder is mixed up or lost unasked."""

import math
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from .._arrays import Floats
from .._contracts.measure import merit
from .._drafts import check_spared, explained_writes, remove_drafts
from .._errors import InputError
from .._results.folder import NETCDF, open_result, result_files, write_files
from .._results.netcdf import read_record
from .._results.result import Result
from .._study.checksums import inputs_of
from .._study.identity import differences, identity
from .costs import nearest_existing
from .engine import CRASHED, Engine
from .journal import FILE, FILES, OVERWRITE, DamagedJournal, Journal
from .runner import Runs, joined
from .series_store import SeriesStore

Record = Mapping[str, Any]


def save_result(result: Result, path: str | os.PathLike[str], overwrite: bool = False) -> Result:
    """Write a result folder. Another study's result is replaced only with `overwrite`."""
    study_file = result.study and result.study.source
    with claimed(Path(path), result.record, overwrite, [study_file]):
        return write_files(result, Path(path))


@contextmanager
def claimed(
    folder: Path | None, record: Record, overwrite: bool, inputs: Sequence[Any], dry: bool = False
) -> Iterator[Journal | None]:
    """The folder's journal, with those runs in it that this study can go on from.

    A `dry` claim refuses the same folders, changes nothing, and may give no journal.
    """
    if folder:
        check_spared(folder, [*result_files(), *FILES], inputs_of(record, *inputs))
        place = nearest_existing(folder) if dry else folder
        with explained_writes(place):
            place.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=place).close()
    if not folder or (dry and (overwrite or not folder.exists())):
        yield None
        return
    try:
        journal = Journal(folder, record)
    except DamagedJournal:
        if not overwrite:
            raise
        with explained_writes(folder):
            (folder / FILE).unlink()
        journal = Journal(folder, record)
    with closing(journal):
        ours, theirs = identity(record), journal.holder
        resumes = bool(theirs) and ours.continues(identity(theirs))
        retries = resumes and identity(theirs).limits != ours.limits and journal.has_aborted_runs()
        # A sampler that steers would take another course from the first run that now succeeds.
        steered = retries and record["target"]["targeted"]
        if not overwrite and steered:
            raise _occupied(folder, "runs that failed under another limit, and steered the sampler")
        if not overwrite and record["target"]["targeted"]:
            _check_needs_more_runs(folder, record)
        if not overwrite and not resumes:
            _check_no_other_result(folder, record)
            if theirs:
                raise _occupied(folder, f"the runs so far of {_another(theirs, record)}")
        if not dry:
            remove_drafts(folder)
            if steered or not resumes or (overwrite and journal.ended):
                journal.forget()
            elif retries:
                journal.forget(only_aborted=True)
        yield journal


def _check_no_other_result(folder: Path, record: Record) -> None:
    if taken := [name for name in result_files() if (folder / name).exists()]:
        try:
            theirs, ours = read_record(folder / NETCDF), identity(record)
        except InputError:
            unreadable = f'a "{NETCDF}" that is damaged, edited or not from this release'
            raise _occupied(folder, unreadable if NETCDF in taken else f'"{taken[0]}"') from None
        if not ours.continues(identity(theirs)) or ours.limits != identity(theirs).limits:
            raise _occupied(folder, f"the result of {_another(theirs, record)}")


def _check_needs_more_runs(folder: Path, record: Record) -> None:
    """A sampler that steers may drop stored runs as it goes on, which a sound result is spared."""
    try:
        theirs = read_record(folder / NETCDF)
    except InputError:
        return
    if identity(theirs).runs < identity(record).runs and open_result(folder).status == "done":
        raise _occupied(folder, f"the result of {_another(theirs, record)}")


def _another(theirs: Record, ours: Record) -> str:
    differing = ", ".join(differences(theirs, ours))
    return f"another study, which differs in {differing}" if differing else "another study"


def _occupied(folder: Path, held: str) -> InputError:
    remedy = f"Choose another, or ask to replace it with {OVERWRITE}."
    return InputError(f"this folder holds {held}. {remedy}", str(folder))


def resume(engine: Engine, tolerance: float, overwrite: bool) -> None:
    """Take up the journal's runs. With `overwrite`, runs that do not repeat are forgotten."""
    if not (journal := engine.journal):
        return
    batches = defaultdict(list)
    for runs in journal.batches():
        engine.stores[runs.structure].add(runs.series)
        batches[runs.structure].append(attrs.evolve(runs, series=[]))
    for structure, parts in batches.items():
        every = joined(parts)
        _, in_order = np.unique(every.ids, return_index=True)
        engine.earlier[structure] = every[in_order]
        engine.progress.stage("Repeating a stored run")
        if problem := not_repeated(engine, engine.earlier[structure], tolerance):
            if not overwrite:
                raise InputError(
                    f"{problem} To start again, choose another folder, or replace the runs in this "
                    f"one with {OVERWRITE}."
                )
            journal.forget()
            engine.earlier, engine.stores[:] = {}, [SeriesStore() for _ in engine.stores]
            return


def retry_failures(engine: Engine) -> None:
    """If one of the runs that the model gave up on now succeeds, its cause may be gone for all."""
    for structure, runs in engine.earlier.items():
        # One that crashed a worker might now end the study's own process.
        crashed = np.isin(runs.ids, [run for run, why in runs.failures.items() if why == CRASHED])
        again = engine.run(runs[runs.aborted & ~crashed][:1], lambda: "none")
        if engine.journal and any(not run.aborted[0] for run in again):
            engine.journal.forget(structure, only_aborted=True)
            engine.earlier[structure] = runs[~runs.aborted]


def not_repeated(engine: Engine, runs: Runs, tolerance: float) -> str | None:
    """Make one of these scored runs again, and say what is wrong if its scores or series differ.

    Checksums know only the files that a study names; this notices a change in any other. If the
    engine stores series, but not the chosen run's, a second run stands for them.
    """
    problem, store = engine.problems[runs.structure], engine.stores[runs.structure]
    # The best run matters most, but some would be the same under another model: one that failed,
    # one on a plateau of equal scores, and one in which a parameter of 0 switches a term off.
    _, groups, sizes = np.unique(runs.scores[:, 0], return_inverse=True, return_counts=True)
    zeros, unscored = (runs.values == 0).sum(axis=1), (~np.isfinite(runs.scores)).sum(axis=1)
    merits = merit(runs.scores[:, 0], problem.judge.scores[0].measure.direction)
    ranked = np.lexsort((-merits, zeros, sizes[groups] > 1, unscored))
    with_series = ranked[np.isin(runs.ids[ranked], store.ids())]
    for place in dict.fromkeys([*ranked[:1], *with_series[:1]]):
        stored, run = runs[place : place + 1], int(runs.ids[place])
        stored.series = list(store.blocks(stored.ids))
        (again,) = engine.run(stored, lambda: "all")
        difference = _difference(stored, again)
        if difference <= tolerance:
            continue
        if failure := again.failures.get(run, "").rstrip("."):
            return f"{problem.model} now fails on run {run:,}, which it made before: {failure}."
        differs = f"run {run:,} was made again, and differs from the stored one by {difference:.2g}"
        # A second repeat tells a model that has changed from one that never repeats.
        scatter = _difference(again, *engine.run(stored, lambda: "all"))
        if scatter <= tolerance:
            return (
                f"{differs} of its size. So {problem.model} has changed, or a file, library or "
                "machine that it uses. If that is only rounding, raise `repeat_tolerance`."
            )
        enough = min(10.0 ** math.ceil(math.log10(max(difference, scatter)) + 1), 1)
        return (
            f"{differs} of its size, but {problem.model} never gives the same values twice, so a "
            "change in it cannot be ruled out. Draw its random numbers from the run's seed, or "
            f"accept the stored runs with `--set repeat_tolerance={enough:g}`."
        )
    return None


def _difference(one: Runs, other: Runs) -> float:
    """The largest, from 0 to 1, in any score or in any output's series that both have."""
    pairs = list(zip(one.scores.T, other.scores.T, strict=True))
    for (_, ours), (_, theirs) in zip(one.series, other.series, strict=False):
        pairs += zip(ours[..., 0].T, theirs[..., 0].T, strict=True)
    return max(_relative_difference(np.array(pair)) for pair in pairs)


def _relative_difference(pair: Floats) -> float:
    finite = np.isfinite(pair).all(axis=0)
    if not np.array_equal(pair[0, ~finite], pair[1, ~finite], equal_nan=True):
        return 1.0
    gap = np.ptp(pair[:, finite], axis=0).max(initial=0)
    return min(float(gap / np.abs(pair[:, finite]).max()), 1.0) if gap else 0.0
