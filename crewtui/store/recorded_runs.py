"""The recorder's files as runs of the journal. Each is listed by its first and last lines, and read when it is used.

A run's `recording` is its file's name, a slash, and the size that the file had.
"""

from __future__ import annotations

import contextlib
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..runs.errors import DebuggerError, JournalError
from ..runs.plan import Plan, Target
from ..runs.run import Run
from ..wire.names import one_line
from ..wire.protocol import Json
from ..wire.run_files import FOLDER, SUFFIX, Head
from ..wire.system import is_locked
from .catalog import Listing, enter_in_catalog, listing_of
from .journal import Journal, journal_of

_RECENT = 500  # of the runs that have ended, only these are checked for work that has outlived its request
_AT_ONCE = 1000  # files in one transaction


class _Known(NamedTuple):
    id: int
    recording: str
    unread: bool
    status: str


def file_names(state_folder: Path) -> list[str]:
    try:
        return [name for name in os.listdir(state_folder / FOLDER) if name.endswith(SUFFIX)]  # noqa: PTH208
    except OSError:
        return []


def path_of(journal: Journal, recording: str) -> Path:
    assert journal.folder
    return journal.folder / FOLDER / recording.partition("/")[0]


def announce_files(journal: Journal) -> list[str]:
    """List the new files, look again at those that have grown, and forget those that are gone. Returns the problems."""
    if journal.folder is None:
        return []
    names, problems = set(file_names(journal.folder)), list[str]()
    [(names_and_sizes,)] = journal.database.rows(_LISTED)
    listed = set(names_and_sizes.split("/")[::2] if names_and_sizes else ())
    if gone := listed - names:
        _forget(journal, gone)
    grown = [known for known in map(_Known._make, journal.database.rows(_GROWING)) if _has_grown(journal, known)]
    new = sorted(names - listed)
    for start in range(0, len(new), _AT_ONCE):
        with journal.database.transaction():
            problems += filter(None, (_announce(journal, name) for name in new[start : start + _AT_ONCE]))
    for known in grown:
        with contextlib.suppress(DebuggerError):
            journal.database.change("UPDATE runs SET unread = 1 WHERE id = ?", [known.id])
            journal.forget(known.id)
            journal.load(known.id)
    return problems


_LISTED = "SELECT group_concat(recording, '/') FROM runs WHERE recording NOT NULL"
_GROWING = f"""SELECT id, recording, unread, status FROM runs WHERE recording NOT NULL AND happened
    AND (status = 'interrupted' OR id > (SELECT max(id) FROM runs) - {_RECENT})"""


def draft_of(head: Head, store: Journal) -> Run:
    """The run as it is listed. Whichever machine it comes from, its code is this project's."""
    target = Target(head["kind"], head["path"], os.path.normpath(Path.cwd() / head["within"]), head["engine"])
    title = one_line(Path(head["path"].partition(":")[0]).stem or head["label"])
    run = Run(0, Plan(target), store, title, head["created"], 0, head["created"], "interrupted")
    run.folder, run.label, run.trace_id = head["folder"], one_line(head["label"]), head["trace_id"]
    return run


def fill(journal: Journal, run_id: int, read: Run, recording: str, inputs: Json) -> None:
    """Give a listed run the spans of `read`, which lies in a journal of its own. `inputs` are its kickoff's."""
    source, database = journal_of(read), journal.database
    with database.transaction():
        if not database.rows("SELECT 1 FROM runs WHERE id = ? AND unread", [run_id]):
            return  # another process has been quicker
        database.change("DELETE FROM spans WHERE run = ?", [run_id])
        database.change("DELETE FROM notes WHERE run = ?", [run_id])
        journal.values.add(source.values.of_run(read.id))
        journal.notes.write(run_id, source.notes_to_export(read))
        journal.add_spans(run_id, source.span_rows(read.id))
        row = (read.status, json.dumps(read.error), json.dumps(read.log), read.title, recording, run_id)
        ending = "status = ?, error = ?, log = ?, title = ?, recording = ?, unread = 0"
        database.change(f"UPDATE runs SET {ending} WHERE id = ?", row)
        listing, read.id = listing_of(read), run_id
        journal.save_plan(read)
        enter_in_catalog(database, read, replace(listing, inputs=listing.inputs or inputs))


def _announce(journal: Journal, name: str) -> str | None:
    from .recorder_files import opened

    path = path_of(journal, name)
    if one_line(name) != " ".join(name.split()):
        return f"{one_line(name)} has a name that is not UTF-8. Rename it."
    if journal.database.rows("SELECT 1 FROM runs WHERE recording > ?1 || '/' AND recording < ?1 || '0'", [name]):
        return None  # another process has been quicker
    try:
        if not (path.is_file() and path.stat().st_size) or is_locked(path):
            return None  # it is under way
    except OSError:
        pass  # a folder without locks. Any other fault comes up again
    try:
        with opened(path) as file:
            run, end = draft_of(file.head, journal), file.last_end()
            listing = Listing(file.head["inputs"], cost=None)
            if end:
                run.status, run.error = end["status"], end["error"] and dict(end["error"])
                listing = Listing(listing.inputs, run.error["message"] if run.error else end["result"], end["cost"])
            journal.announce(run, f"{name}/{file.size}", listing)
    except JournalError:
        raise
    except DebuggerError as error:
        return str(error)
    return None


def _has_grown(journal: Journal, known: _Known) -> bool:
    name, _, size = known.recording.partition("/")
    try:
        path = f"{journal.folder}/{FOLDER}/{name}"
        return os.stat(path).st_size > int(size) and not is_locked(path)  # noqa: PTH116
    except OSError:
        return False


def _forget(journal: Journal, names: set[str]) -> None:
    """A run that has been read stays, since it may have replays."""
    unread = journal.database.rows("SELECT id, recording FROM runs WHERE recording NOT NULL AND unread")
    if ids := [run_id for run_id, recording in unread if recording.partition("/")[0] in names]:
        with journal.database.transaction():
            for run_id in ids:
                journal.delete(run_id)
