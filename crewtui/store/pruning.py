"""Deleting old runs, and none that a newer run still needs."""

from __future__ import annotations

import contextlib
import json
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from ..runs.errors import JournalFull
from .journal import Journal, RunSummary
from .recorded_runs import announce_files, file_names, path_of
from .reserve import release_room

_SMALL_BATCH = 50  # rows; their changed pages fit in the room that the reserve file gives back
# The writes that a run knows to have been made. A finished tool stands for the requests inside it.
_WRITES = """SELECT kind, name, digest FROM spans AS call WHERE run = :run AND kind IN ('tool', 'request')
    AND started NOT NULL AND (source = 'live' OR NOT :is_sample AND (source = 'reused' OR original NOT NULL))
    AND (info ->> 'writes' OR :format = 1 AND coalesce(info ->> 'effect', 'writes') = 'writes')
    AND (info ->> 'stand_in' IS NOT 1 OR info ->> 'write_id' NOT NULL)
    AND NOT EXISTS (SELECT 1 FROM spans WHERE run = :run AND id = call.parent AND kind = 'tool'
        AND exited NOT NULL AND info ->> 'stand_in' IS NOT 1)"""
# The next `crewtui test` reuses these.
_LATEST_OF_EACH_CASE = """SELECT max(id) FROM runs WHERE is_sample AND happened AND plan ->> 'batch' LIKE 'test %'
    GROUP BY plan ->> 'batch'"""
# Notes about variables and files apply to a whole tree, so a deleted run's notes move to another run.
_HAND_ON_NOTES = """UPDATE notes SET run = ?3 WHERE rowid IN (
    SELECT rowid FROM notes WHERE run = ?1 AND section IN ('watch', 'file') LIMIT ?2)"""


FindRuns = Callable[[Journal], set[int]]


def prune(folder: Path, keep: int, of_deleted_cases: FindRuns = lambda _: set()) -> tuple[list[int], int]:
    """Keep the newest `keep` runs, and as many samples of them. Returns the ids deleted, and how many runs are left."""
    if not ((folder / "journal.db").exists() or file_names(folder)):
        return [], 0
    release_room(folder)
    try:
        return _prune_folder(folder, keep, of_deleted_cases)
    except JournalFull:
        log = folder / "journal.db-wal"
        megabytes = 2 + (log.stat().st_size >> 20 if log.exists() else 0)
        raise JournalFull(f"the disk is too full even to prune. Free {megabytes} MB on it, and try again.") from None


def _prune_folder(folder: Path, keep: int, of_deleted_cases: FindRuns) -> tuple[list[int], int]:
    with contextlib.closing(Journal(folder)) as journal:
        # Overwriting deleted pages would take as much room as they held. They leave the file anyway.
        journal.database.rows("PRAGMA temp_store = MEMORY; PRAGMA secure_delete = OFF; PRAGMA wal_checkpoint(TRUNCATE)")
        with contextlib.suppress(JournalFull):
            announce_files(journal)
        before, given_up = journal.runs(), of_deleted_cases(journal)
        try:
            _prune(journal, keep, given_up, batch=-1)
        except JournalFull:
            _prune(journal, keep, given_up, _SMALL_BATCH)
        left = {run.id for run in journal.runs()}
        return sorted(run.id for run in before if run.id not in left), len(left)


def _prune(journal: Journal, keep: int, given_up: set[int], batch: int) -> None:
    """`batch` is how many rows one transaction may delete, or -1 for all."""
    database = journal.database

    def make_room() -> None:
        if batch > 0:
            database.rows(f"PRAGMA incremental_vacuum({batch})")
            database.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    make_room()
    while _hide_unneeded(journal, keep, given_up, batch):
        make_room()
    for (recording,) in database.rows("SELECT recording FROM runs WHERE NOT happened AND recording NOT NULL"):
        with contextlib.suppress(OSError):
            path_of(journal, recording).unlink()
    for run_id, root, status in database.rows("SELECT id, root, status FROM runs WHERE NOT happened"):
        if journal.status(run_id, status) != "running":
            [(heir,)] = database.rows("SELECT max(id) FROM runs WHERE root = ? AND happened", [root])
            while heir and database.change(_HAND_ON_NOTES, (run_id, batch, heir)):
                make_room()
            some_spans = "DELETE FROM spans WHERE run = ?1 AND id IN (SELECT id FROM spans WHERE run = ?1 LIMIT ?2)"
            some_notes = "DELETE FROM notes WHERE rowid IN (SELECT rowid FROM notes WHERE run = ?1 LIMIT ?2)"
            while database.change(some_spans, (run_id, batch)) or database.change(some_notes, (run_id, batch)):
                make_room()
            journal.delete(run_id)
    unreferenced: list[str] = []
    version = None
    while unreferenced or version is None:
        with database.transaction():
            if version != (version := database.rows("PRAGMA data_version")):  # another process may now need some
                unreferenced = journal.values.unreferenced()
            taken = unreferenced[:batch] if batch > 0 else unreferenced
            database.change("DELETE FROM pieces WHERE hash IN (SELECT value FROM json_each(?))", [json.dumps(taken)])
        unreferenced = unreferenced[len(taken) :]
        make_room()
    if batch > 0:
        while database.rows("PRAGMA auto_vacuum") == [(2,)] and database.rows("PRAGMA freelist_count") != [(0,)]:
            make_room()
    else:
        database.rows("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")


def _hide_unneeded(journal: Journal, keep: int, given_up: set[int], batch: int) -> bool:
    """Take some runs out of the list, newest first, and say whether there were any."""
    database = journal.database
    with database.transaction():
        runs = journal.runs()
        needed = _needed(journal, runs, keep, given_up)
        unneeded = [run.id for run in runs if run.id not in needed]
        for run_id in unneeded[: max(batch // 10, 1)] if batch > 0 else unneeded:
            database.change("UPDATE runs SET happened = 0, status = 'stopped', log = '\"\"' WHERE id = ?", [run_id])
            orphan = "UPDATE runs SET parent = NULL, plan = json_set(plan, '$.base', NULL) WHERE parent = ?"
            database.change(orphan, [run_id])
    return bool(unneeded)


def _needed(journal: Journal, runs: list[RunSummary], keep: int, given_up: set[int]) -> set[int | None]:
    real = _ids([run for run in runs if not run.is_sample][:keep])
    needed = real | _ids([run for run in runs if run.is_sample and run.parent in real][:keep])
    for run_id, parent, status in journal.database.rows("SELECT id, parent, status FROM runs WHERE status = 'running'"):
        needed |= {run_id, parent} if journal.status(run_id, status) == "running" else set()
    needed |= {run_id for (run_id,) in journal.database.rows(_LATEST_OF_EACH_CASE)} - given_up
    trees = {run.root for run in runs if run.id in needed}
    # Keep an imported root, since replays of an imported tree ask about more writes.
    needed |= trees & {run_id for (run_id,) in journal.database.rows("SELECT id FROM runs WHERE imported")}
    known = {root: Counter[object]() for root in trees}  # the writes that each tree's kept runs know of
    for run in (run for run in runs if run.root in trees):
        facts = {"run": run.id, "format": run.format, "is_sample": run.is_sample}
        writes = Counter(journal.database.rows(_WRITES, facts))
        # Without the only run that knows of a write, a replay would make it again.
        if run.id in needed or writes - known[run.root]:
            known[run.root] |= writes
            # A finished run holds every result that it used, except those under an edit.
            needed |= {run.id} if run.status == "finished" and not run.plan.edits else {run.id, run.parent}
    return needed


def _ids(runs: Iterable[RunSummary]) -> set[int | None]:
    return {run.id for run in runs}
