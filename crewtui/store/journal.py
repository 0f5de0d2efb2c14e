"""Every run of a project, with each live call committed before its verdict is sent."""

from __future__ import annotations

import functools
import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from ..runs.errors import DebuggerError, JournalError
from ..runs.plan import NEXT_RUN, Plan
from ..runs.run import Run, Span
from ..wire.secrets import Secrets
from .catalog import Listing, as_searched, enter_in_catalog, listing_of
from .catalog import RunSummary as RunSummary
from .database import Database
from .notes import Note, Notes, Section
from .reserve import reserve_room
from .run_locks import RunLocks
from .run_rows import RunRows
from .stored_spans import DETAIL_COLUMNS, LISTED_COLUMNS, StoredSpans
from .values import ValueRow, Values, chain_by_chain

COLUMNS = [*LISTED_COLUMNS, *DETAIL_COLUMNS]
_MOST_DEFERRED = 200  # spans
_listed_values = attrgetter("run.id", *("parent_id" if name == "parent" else name for name in LISTED_COLUMNS))
_detail_values = attrgetter(*DETAIL_COLUMNS[:-1])
_info_json = json.JSONEncoder(check_circular=False).encode
_SAVE_SPAN = f"INSERT OR REPLACE INTO spans VALUES (?{', ?' * len(COLUMNS)})"


class Journal:
    """With no folder it lives in memory, which is how an exported file is opened."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.database = Database(folder and folder / "journal.db")
        self.values = Values(self.database)
        self.value = self.values.get
        self.notes = Notes(self.database)
        self.last_secrets = Secrets({})  # those of the run that began last in this process, outside a batch
        # Stores the spans of an announced run, given its id and its file. Whoever takes recordings in sets it.
        self.read_announced: Callable[[int, str], None] | None = None
        self.begun: list[int] = []  # the runs that this process has made, for what it has spent
        self._locks = RunLocks(folder)
        self.status = self._locks.status
        self._rows = RunRows(self.database, folder, self._locks)
        self._secrets: dict[int, Secrets] = {}  # of the runs under way
        self._ended: dict[int, Run] = {}  # these no longer change, and each replay reads its ancestors again
        self._kept: set[int] = set()  # the runs in which something has happened; the others are dropped when they end
        self._deferred: dict[Span, None] = {}
        self._spans = StoredSpans(self.database)
        self.detail = self._spans.detail

    @functools.cached_property
    def salt(self) -> str:
        """The key under which credentials are hashed. It never leaves this journal."""
        [(salt,)] = self.database.rows("SELECT value FROM settings WHERE name = 'salt'")
        return str(salt)

    def close(self) -> None:
        self._spans.close()
        self.database.close()

    def begin(self, plan: Plan, title: str, secrets: Secrets | None = None, service: Run | None = None) -> Run:
        """A new run, locked for as long as this process is at it. `secrets` are those to hide in it.

        `service` has the label and the trace id of a run that happens in a program that is watched.
        """
        plan = plan.scrubbed(secrets.scrub) if secrets else plan
        base = self.load(plan.base) if plan.base else None
        now = time.time()
        with self.database.transaction():
            for (idle,) in self.database.rows("SELECT id FROM runs WHERE NOT happened"):
                if self.status(idle, "running") != "running":  # killed before anything happened
                    self.delete(idle)
            run_id = self._rows.next_id()
            edits = tuple(replace(edit, run=run_id) if edit.run == NEXT_RUN else edit for edit in plan.edits)
            plan = replace(plan, edits=edits)
            run = Run(run_id, plan, self, title, now, base.root if base else run_id, base.memory_as_of if base else now)
            run.folder, run.label = plan.target.folder, base.label if base else ""
            if service:
                run.label, run.trace_id, run.imported = service.label, service.trace_id, True
            self._rows.insert(run)
            self.begun.append(run_id)
            if secrets:
                self._secrets[run_id] = secrets
                self.last_secrets = self.last_secrets if plan.is_batch else secrets
            if self.folder:
                reserve_room(self.folder)
                self._locks.take(run_id)
        return run

    def secrets_of(self, run: Run) -> Secrets:
        """Each run under way has its own, or what one hides would change the keys of the runs beside it."""
        return self._secrets.get(run.id) or Secrets({})

    def save(self, span: Span, keep_run: bool = False) -> None:
        """Commit a span. Unless some span is saved with `keep_run`, the run is dropped when it ends."""
        with self.database.lock:
            self._deferred[span] = None
            with self._committing():
                if keep_run and span.run.id not in self._kept:
                    self.database.change("UPDATE runs SET happened = 1 WHERE id = ?", [span.run.id])
            if keep_run:
                self._kept.add(span.run.id)

    def save_with_next(self, span: Span) -> None:
        """Put off the commit of a span that a crash may lose. It is committed with the next, so no gap is left."""
        with self.database.lock:
            self._deferred[span] = None
            if len(self._deferred) >= _MOST_DEFERRED:
                self.save(span)

    def save_plan(self, run: Run) -> None:
        plan = run.plan.scrubbed(self.secrets_of(run).scrub)
        self.database.change("UPDATE runs SET plan = ? WHERE id = ?", (self._rows.plan_text(plan), run.id))

    def save_title(self, run: Run) -> None:
        self.database.change("UPDATE runs SET title = ? WHERE id = ?", (run.title, run.id))

    def save_log(self, run: Run) -> None:
        self.database.change("UPDATE runs SET log = ? WHERE id = ?", (json.dumps(run.log), run.id))

    def is_kept(self, run: Run) -> bool:
        return run.id in self._kept

    def end(self, run: Run) -> None:
        """Store how the run ended, or forget it if nothing happened in it."""
        with self.database.lock:  # to the end, since the next run may take the id of one that is dropped
            try:
                with self._committing():
                    if self.is_kept(run):
                        row = (run.status, json.dumps(run.error), json.dumps(run.log), run.id)
                        self.database.change("UPDATE runs SET status = ?, error = ?, log = ? WHERE id = ?", row)
                        self._ended[run.id] = run
                        if not run.plan.is_batch:
                            enter_in_catalog(self.database, run, listing_of(run))
                    else:
                        self.delete(run.id)
                    self._locks.remove(run.id)
            finally:
                # If the disk is full, these are lost.
                self._deferred = {span: None for span in self._deferred if span.run is not run}
                self._secrets.pop(run.id, None)
                self._locks.release(run.id)

    def adopt(self, run: Run, spans: Iterable[Sequence[Any]], values: list[ValueRow], notes: list[Note]) -> Run:
        """Take in a run from elsewhere, as the root of a new tree. `spans` are rows of `COLUMNS`."""
        with self.database.transaction():
            run_id = self._rows.next_id() if self.folder else run.id
            edits = tuple(replace(edit, run=run_id) for edit in run.plan.edits)
            plan = replace(run.plan, base=None, cut=None, edits=edits)
            self._rows.insert(replace(run, id=run_id, root=run_id, plan=plan, imported=True), keep=True)
            self.values.add(chain_by_chain(values))
            self.notes.write(run_id, notes)
            self.add_spans(run_id, spans)
        return self.load(run_id)

    def add_spans(self, run_id: int, spans: Iterable[Sequence[Any]]) -> None:
        """Store rows of `COLUMNS` from elsewhere as this run's own. Call inside a transaction."""
        origin = COLUMNS.index("origin")
        self.database.change_each(_SAVE_SPAN, ((run_id, *row[:origin], run_id, *row[origin + 1 :]) for row in spans))

    def announce(self, run: Run, recording: str, listing: Listing) -> int:
        """List a run whose spans are still in a recorder's file, and return its id. Call inside a transaction."""
        run_id = self._rows.next_id()
        self._rows.insert(run := replace(run, id=run_id, root=run_id, imported=True), keep=True, recording=recording)
        enter_in_catalog(self.database, run, listing)
        return run_id

    def forget(self, run_id: int) -> None:
        """Its recorder's file has grown, so the next `load` must not give the run as it was."""
        self._ended.pop(run_id, None)

    def notes_to_export(self, run: Run) -> list[Note]:
        """Its own kept values, and what the whole tree knows about reads and files, which its served calls rely on."""
        sections: dict[Section, dict[str, list[Any]]] = {
            "kept": self.notes.of_tree(run.root, "kept").get(run.id, {}),
            "watch": self.notes.merged(run.root, "watch"),
            "file": self.notes.merged(run.root, "file"),
        }
        return [(name, key, value) for name, notes in sections.items() for key in notes for value in notes[key]]

    def span_rows(self, run_id: int) -> list[Any]:
        return self.database.rows(f"SELECT {', '.join(COLUMNS)} FROM spans WHERE run = ? ORDER BY id", [run_id])

    def runs(self, limit: int = -1, samples: bool = True) -> list[RunSummary]:
        """Newest first."""
        return self._rows.summaries("(? OR NOT is_sample)", [samples], limit)

    def listed(self, find: str = "", limit: int = -1) -> list[RunSummary]:
        """The runs that people see, with their inputs and cost, newest first. `find` is a text that they must hold."""
        self._complete_catalog()
        return self._rows.summaries("NOT is_sample AND (?1 = '' OR instr(searched, ?1))", [as_searched(find)], limit)

    def load(self, run_id: int) -> Run:
        if run_id in self._ended:
            return self._ended[run_id]
        query = """SELECT plan, title, created, root, memory_as_of, status, error, log, format, imported, folder,
            label, trace_id, iif(unread, recording, NULL) FROM runs WHERE id = ? AND happened"""
        rows = self.database.rows(query, [run_id])
        if not rows:
            raise DebuggerError(f"there is no run {run_id}. `crewtui runs` lists them.")
        [(plan, title, created, root, as_of, status, error, log, form, imported, folder, label, trace_id, unread)] = (
            rows
        )
        if unread and self.read_announced:
            self.read_announced(run_id, unread)  # it clears `unread`
            return self.load(run_id)
        status = self.status(run_id, status)
        run = Run(run_id, self._rows.plan(plan), self, title, created, root, as_of, status)
        run.error, run.log = json.loads(error), json.loads(log)
        run.format, run.imported, run.folder = form, bool(imported), json.loads(folder)
        run.label, run.trace_id = json.loads(label), trace_id
        self._spans.load(run)
        self._kept.add(run_id)
        if run.status != "running":
            self._ended[run_id] = run
        return run

    def load_whole(self, run_id: int) -> Run:
        """With every span's detail in memory, for a reader that goes through them all."""
        run = self.load(run_id)
        if run.spans and run.spans[-1].own_detail is None:
            self._spans.load_details(run)
        return run

    def created_at(self, created: float) -> list[int]:
        query = "SELECT id FROM runs WHERE created = ? AND happened ORDER BY id"
        return [run_id for (run_id,) in self.database.rows(query, [created])]

    def tree(self, root: int) -> list[RunSummary]:
        """The runs that descend from this one, and itself, newest first."""
        return self._rows.summaries("root = ?", [root])

    def output_file_digests(self, name: str) -> set[str]:
        """The digests of the `file` spans that have written this file, in any run."""
        query = """SELECT DISTINCT digest FROM spans WHERE kind IN ('tool', 'file') AND name = ? AND kind = 'file'
            AND source = 'live' AND started NOT NULL"""
        return {digest for (digest,) in self.database.rows(query, [name])}

    @contextmanager
    def _committing(self) -> Iterator[None]:
        """A transaction that begins with all that is unsaved. If it fails, that is still unsaved."""
        with self.database.lock:
            with self.database.transaction():
                self.values.write_unsaved()
                self.notes.write_unsaved()
                self.database.change_each(_SAVE_SPAN, map(_row_of, self._deferred))
                yield
            for unsaved in (self.values.unsaved, self.notes.unsaved, self._deferred):
                unsaved.clear()

    def _complete_catalog(self) -> None:
        """Enter the runs that are under way, that were killed, or that an earlier release made."""
        query = """SELECT id FROM runs WHERE happened AND NOT is_sample AND NOT unread
            AND (status = 'running' OR id NOT IN (SELECT run FROM catalog))"""
        for (run_id,) in self.database.rows(query):
            with suppress(JournalError):  # a full disk must not keep the runs from being listed
                run = self.load(run_id)
                self._ended.pop(run_id, None)  # or all of an old journal would stay in memory
                enter_in_catalog(self.database, run, listing_of(run))
                if run.status == "interrupted":
                    ended = "UPDATE runs SET status = 'interrupted' WHERE id = ? AND status = 'running'"
                    self.database.change(ended, [run_id])

    def delete(self, run_id: int) -> None:
        self.database.change("DELETE FROM spans WHERE run = ?", [run_id])
        self.database.change("DELETE FROM notes WHERE run = ?", [run_id])
        self.database.change("DELETE FROM catalog WHERE run = ?", [run_id])
        self.database.change("DELETE FROM runs WHERE id = ?", [run_id])
        self._locks.remove(run_id)
        self.begun = [each for each in self.begun if each != run_id]


def _row_of(span: Span) -> tuple[Any, ...]:
    detail = span.detail
    return *_listed_values(span), *_detail_values(detail), _info_json(detail.info)


def journal_of(run: Run) -> Journal:
    assert isinstance(run.store, Journal)
    return run.store
